"""Detects a result page that is unrelated to its query."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from urllib.parse import unquote

from online_search_core.results import SearchResult
from online_search_core.text import extract_terms, get_weighted_length

UNRELATED_MESSAGE = "its results were unrelated to the query"
_MIN_MATCHED_RATIO = 0.25  # Of the query beyond its first term.
_MIN_TERM_LENGTH = 3
_MIN_STEM_LENGTH = 4
_MAX_SUFFIX_LENGTH = 3
_OPERATOR_PATTERN = re.compile(r"-?\w+:\S+|(?<!\S)-\S+")  # Such as site:x and -word.


def are_hits_related(query_text: str, hits: Sequence[SearchResult]) -> bool:
    """Bing's unrelated pages share almost nothing with the query, or only its first word."""
    terms = extract_terms(_OPERATOR_PATTERN.sub("", query_text))
    terms = [term for term in terms if get_weighted_length(term) >= _MIN_TERM_LENGTH]
    hit_count_by_script: Counter[str] = Counter()
    text = ""
    for hit in hits:
        hit_count_by_script.update(set(map(_get_script, set(hit.title + hit.snippet))))
        text += f" {hit.title} {hit.snippet} {unquote(hit.url)}".lower().replace("-", "")
    # Hits in another script cannot repeat a term, however relevant they are.
    min_hit_count = len(hits) / 2
    checked = [term for term in terms if hit_count_by_script[_get_script(term[0])] >= min_hit_count]
    if checked == terms and len(terms) > 1:
        checked = terms[1:]
    matched_length = total_length = 0
    for term in checked:
        length = get_weighted_length(term)
        total_length += length
        if term[: max(_MIN_STEM_LENGTH, len(term) - _MAX_SUFFIX_LENGTH)] in text:
            matched_length += length
    return not checked or matched_length > _MIN_MATCHED_RATIO * total_length


def _get_script(character: str) -> str:
    """Return the start of the Unicode name, which distinguishes LATin, CYRillic and CJK."""
    return unicodedata.name(character, "")[:3]
