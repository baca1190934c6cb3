"""Locates a query's terms in a text, and scores spans by the terms in them."""

import bisect
import itertools
import math
import re
from collections.abc import Iterable

from online_search_core.context import iter_cancellable
from online_search_core.passages.terms import Term

MAX_MATCH_COUNT = 50_000  # For one term. Above it in total, the terms of lower weight are ignored.
_AVERAGE_PASSAGE_LENGTH = 400  # For IDF, each block of this many characters is a document.
_IDF_SMOOTHING = 10  # Added documents, so that a term in all of a few documents keeps some weight.
_MAX_SCORED_LENGTH = 1000
_BM25_K1 = 1.2
_BM25_B = 0.75


def compute_idf(document_frequency: int, document_count: int) -> float:
    return math.log((document_count + _IDF_SMOOTHING) / (document_frequency + 0.5))


def _find_offsets(pattern: str, text: str, start: int) -> list[int]:
    matches = re.compile(pattern).finditer(text, start)
    return list(map(re.Match.start, itertools.islice(matches, MAX_MATCH_COUNT)))


class TermMatches:
    """The offsets of `terms` in `text`, from `start` on, and each term's weight times its IDF."""

    def __init__(self, text: str, terms: Iterable[Term], start: int) -> None:
        lowercase = text.replace("İ", "I").lower()  # The only letter that shifts the offsets.
        passage_count = len(text) // _AVERAGE_PASSAGE_LENGTH
        self.offsets_by_term: dict[Term, list[int]] = {}
        self.weights: dict[Term, float] = {}
        for term in iter_cancellable(terms, 1):
            offsets = _find_offsets(term.pattern, lowercase, start)
            if term.fallback_pattern and not offsets:
                offsets = _find_offsets(term.fallback_pattern, lowercase, start)
            passages = {offset // _AVERAGE_PASSAGE_LENGTH for offset in offsets}
            self.offsets_by_term[term] = offsets
            self.weights[term] = term.weight * compute_idf(len(passages), passage_count)
        located: list[tuple[int, Term]] = []
        for term in sorted(self.weights, key=self.weights.__getitem__, reverse=True):
            if len(located) < MAX_MATCH_COUNT:
                located += zip(self.offsets_by_term[term], itertools.repeat(term))
        located.sort()
        self.offsets = [offset for offset, _ in located]
        self.terms = [term for _, term in located]

    def get_terms(self, start: int, end: int) -> list[Term]:
        first = bisect.bisect_left(self.offsets, start)
        return self.terms[first : bisect.bisect_left(self.offsets, end, first)]

    def sum_weights(self, terms: Iterable[Term]) -> float:
        """The total weight of the distinct `terms`."""
        return math.fsum(map(self.weights.__getitem__, set(terms)))

    def score_bm25(self, start: int, end: int) -> float:
        relative_length = min(end - start, _MAX_SCORED_LENGTH) / _AVERAGE_PASSAGE_LENGTH
        saturation = _BM25_K1 * (1 - _BM25_B + _BM25_B * relative_length)
        terms = self.get_terms(start, end)
        score = 0.0
        for term in dict.fromkeys(terms):
            count = terms.count(term)
            score += self.weights[term] * count / (count + saturation)
        return score * (1 + _BM25_K1)
