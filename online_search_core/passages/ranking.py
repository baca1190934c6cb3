"""Ranks the sentences and lines of a document, or a list of short texts, against a query."""

import functools
import heapq
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from online_search_core.context import iter_cancellable
from online_search_core.passages.blocks import NodeType, Span
from online_search_core.passages.boundaries import get_header_span, iter_candidate_spans
from online_search_core.passages.matches import TermMatches, compute_idf
from online_search_core.passages.structure import Node, Tree
from online_search_core.passages.terms import ParsedQuery, Term

_MAX_NODE_COUNT = 1500  # Scored for one query.
_MAX_QUESTION_NODE_COUNT = 400  # With more words than a name has, fewer regions tie.
_REGION_LENGTH = 1000


def find_matching_nodes(tree: Tree, matches: TermMatches, is_question: bool = False) -> list[Node]:
    """The nodes that contain a term, each with the node after it, in document order.

    Above the maximum count, those near the most terms are kept, and then the least deep.
    """
    region_terms = defaultdict(set)
    for offset, term in zip(matches.offsets, matches.terms, strict=True):
        region = offset // _REGION_LENGTH
        region_terms[region].add(term)
        region_terms[region + 1].add(term)
    region_scores = {region: matches.sum_weights(terms) for region, terms in region_terms.items()}
    priorities = {}
    for offset in matches.offsets:
        index = tree.find_index(offset)
        priorities[index] = region_scores[offset // _REGION_LENGTH], -tree.table.depths[index]
    max_count = _MAX_QUESTION_NODE_COUNT if is_question else _MAX_NODE_COUNT
    indexes = set(heapq.nlargest(max_count, priorities, key=priorities.__getitem__))
    indexes |= {index + 1 for index in indexes}
    indexes.discard(len(tree.table.depths))
    return list(filter(_has_own_text, map(tree.get_node, sorted(indexes))))


def _has_own_text(node: Node) -> bool:
    """A fence or an empty section is never shown alone. The lines in a fence are separate nodes."""
    if node.node_type is NodeType.SECTION:
        return node.has_body
    return node.node_type is not NodeType.CODE


class Candidate(NamedTuple):
    """The smallest span of a block that can be shown: a sentence, a line, or a short block."""

    score: float
    span: Span
    node: Node
    has_term: bool = True  # False if it scores only for the text around it.


_MAX_CANDIDATE_COUNT = 300


def get_top_candidates(candidates: Iterable[Candidate]) -> list[Candidate]:
    return heapq.nlargest(_MAX_CANDIDATE_COUNT, candidates, key=attrgetter("score"))


# A candidate's score is its BM25, plus its block's, plus the following. The weights are round
# numbers, checked with `benchmarks/answers.py`.
_HEADER_WEIGHT = 0.5  # For the terms in its ancestors' headers.
_COVERAGE_WEIGHT = 1.0  # For the terms in those headers and its block together.
_WINDOW_WEIGHT = 0.5  # For the terms within `_WINDOW_LENGTH` characters.
_WINDOW_LENGTH = 500
_LINE_WINDOW_LENGTH = 200  # A line or a JSON member is too short to be its own block.
# The next two are fractions of that sum.
_FIRST_CHILD_BONUS = 0.3  # For the first sentence of a section or a definition.
_POSITION_BONUS = 0.5  # At the start of the text. It is halved at the offset `_POSITION_SCALE`.
_POSITION_SCALE = 3000


def rank_candidates(
    nodes: list[Node], matches: TermMatches, required: set[Term]
) -> list[Candidate]:
    """The best spans of `nodes`, in order. If `required` has terms, each span has one."""
    candidates = _iter_candidates(nodes, matches)
    if required:
        candidates = (c for c in candidates if required.intersection(matches.get_terms(*c.span)))
    return get_top_candidates(map(_demote_cross_reference, get_top_candidates(candidates)))


# An entry of a table of contents, an index or a reference list. It has keywords but no answer.
_CROSS_REFERENCE_PATTERN = re.compile(
    r"""(?mx) …[ |]++\d++(?:,\ \d++)*+(?:\ \|)?$  # A dot leader and page numbers, or a source.
    | doi(?::|\.org/)\s?10\. | arXiv:\d | PubMed\ ?\] | Retrieved\ .{0,15}\d{4}"""
)
_AUTHOR_YEAR_PATTERN = re.compile(r"[\w-]++,? [A-Z][A-Z.]*+[, ].{0,150}?\(\d{4}[a-z]?\)\.")
_CROSS_REFERENCE_SCORE_RATIO = 0.5


def _demote_cross_reference(candidate: Candidate) -> Candidate:
    text = candidate.node.raw_title
    if _CROSS_REFERENCE_PATTERN.search(text) or _AUTHOR_YEAR_PATTERN.match(text):
        return candidate._replace(score=_CROSS_REFERENCE_SCORE_RATIO * candidate.score)
    return candidate


def _iter_candidates(nodes: list[Node], matches: TermMatches) -> Iterator[Candidate]:
    @functools.cache
    def get_header_terms(ancestors: tuple[Node, ...]) -> list[Term]:
        return [term for node in ancestors for term in matches.get_terms(*get_header_span(node))]

    for node in iter_cancellable(nodes):
        start, end = node.block_span
        if node.node_type in (NodeType.LINE, NodeType.MEMBER):
            start -= _LINE_WINDOW_LENGTH
            end += _LINE_WINDOW_LENGTH
        header_terms = get_header_terms(node.ancestors)
        coverage = matches.sum_weights(header_terms + matches.get_terms(start, end))
        node_score = matches.score_bm25(start, end) + _COVERAGE_WEIGHT * coverage
        node_score += _HEADER_WEIGHT * matches.sum_weights(header_terms)
        for span in iter_cancellable(iter_candidate_spans(node)):
            first, last = span
            own_score = matches.score_bm25(first, last)
            window_terms = matches.get_terms(first - _WINDOW_LENGTH, last + _WINDOW_LENGTH)
            score = node_score + own_score + _WINDOW_WEIGHT * matches.sum_weights(window_terms)
            yield Candidate(score * _compute_prior(first, node), span, node, bool(own_score))


def _compute_prior(start: int, node: Node) -> float:
    prior = 1 + _POSITION_BONUS / (1 + start / _POSITION_SCALE)
    if node.ancestors and not node.sibling_index and start <= node.title_start:
        prior += _FIRST_CHILD_BONUS
    return prior


_LENGTH_PENALTY_SCALE = 2000  # A text of this length has half the score.


def score_texts(query: str, texts: Sequence[str]) -> list[float]:
    """Score each title or snippet from 0 to 1: the IDF-weighted fraction of `query` in it."""
    lowercase_texts = list(map(str.lower, texts))
    scores = [0.0] * len(texts)
    query_weight = 0.0
    for term in iter_cancellable(ParsedQuery(query).terms, 1):
        matches = map(re.compile(term.pattern).search, lowercase_texts)
        indexes = [index for index, match in enumerate(matches) if match]
        weight = term.weight * compute_idf(len(indexes), len(texts))
        query_weight += weight
        for index in indexes:
            length_penalty = 1 + len(texts[index]) / _LENGTH_PENALTY_SCALE
            scores[index] += weight / length_penalty
    return [score and score / query_weight for score in scores]
