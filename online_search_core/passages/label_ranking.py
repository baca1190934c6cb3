"""Ranks short labels, such as file paths and API operations, against a query."""

import re
from collections.abc import Iterable

from online_search_core.passages.ranking import score_texts

_MIN_SCORE = 0.3
_CAMEL_CASE_WORD_PATTERN = re.compile(r"(?<=[a-zA-Z0-9])[A-Z][a-z]+")  # Any but the first.


def rank_labels(query: str, labels: Iterable[str], allows_weak_matches: bool = False) -> list[int]:
    """Return the indexes of the `labels` that match `query`, best first."""
    texts = [" ".join([label, *_CAMEL_CASE_WORD_PATTERN.findall(label)]) for label in labels]
    scores = score_texts(query, texts)
    min_score = _MIN_SCORE
    if allows_weak_matches:  # A long question may share only one word with the best label.
        min_score = min(min_score, max(scores, default=0) / 2)
    indexes = [index for index, score in enumerate(scores) if score > min_score]
    return sorted(indexes, key=scores.__getitem__, reverse=True)
