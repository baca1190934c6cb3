"""Expands ranked candidates to whole units, such as a definition or a sample, and adds them."""

import itertools
from collections.abc import Iterator
from operator import attrgetter

from online_search_core.context import iter_cancellable
from online_search_core.passages.blocks import INTRO_NODE_TYPES, NodeType, Span
from online_search_core.passages.boundaries import (
    HEADER_NODE_TYPES,
    SMALL_NODE_LENGTH,
    get_header_span,
)
from online_search_core.passages.ranking import Candidate
from online_search_core.passages.rendering import PassageSet
from online_search_core.passages.structure import Node
from online_search_core.passages.symbols import DEFINITION_PATTERN, get_node_title

_ADJACENT_LINE_COUNT = 2  # On each side of a line that is in no function.


def _expand_to_adjacent_lines(text: str, span: Span) -> Span:
    """Expand `span` to its paragraph if that is short, or else to the adjacent lines."""
    start, end = span
    _, has_start, above = text[max(0, start - SMALL_NODE_LENGTH) : start].rpartition("\n\n")
    below, has_end, _ = text[end : end + SMALL_NODE_LENGTH].partition("\n\n")
    if not (has_start and has_end):
        above = "\n".join(above.split("\n")[-_ADJACENT_LINE_COUNT - 1 :])
        below = "\n".join(below.split("\n")[: _ADJACENT_LINE_COUNT + 1])
    return start - len(above), end + len(below)


def get_display_span(node: Node) -> Span:
    """The span of `node`. A line that is no definition, as in a log, includes adjacent lines."""
    span = (node.start, node.end)
    title = get_node_title(node)
    is_definition = (node.has_body and title) or DEFINITION_PATTERN.match(title)
    if is_definition or node.node_type is not NodeType.LINE:
        return span
    return _expand_to_adjacent_lines(node.text, span)


def _is_self_contained(node: Node) -> bool:
    """Whether `node` is a list item, a JSON container, a definition or a function."""
    if node.node_type in (NodeType.TERM, NodeType.LINE):
        return bool(node.has_body and get_node_title(node))
    return node.has_body and node.node_type in (NodeType.ITEM, NodeType.MEMBER)


def _iter_expansions(candidate: Candidate, small_length: int) -> Iterator[tuple[Span, Node]]:
    """Yield the spans that can show `candidate`, each with its node, from largest to smallest."""
    node = candidate.node
    lineage = [node, *node.ancestors]
    containers = [ancestor for ancestor in lineage if ancestor.size <= small_length][-1:]
    containers += itertools.islice(filter(_is_self_contained, lineage), 1)
    containers += node.get_lineage(NodeType.CODE)
    if node.node_type in (*INTRO_NODE_TYPES, NodeType.LINE):
        containers.append(node)
    for container in sorted(containers, key=attrgetter("size"), reverse=True):
        if container.has_body or container is not node:
            yield get_display_span(container), container
    if node.node_type in (NodeType.LINE, NodeType.COMMENT):
        yield _expand_to_adjacent_lines(node.text, candidate.span), node


def _add_candidate(passages: PassageSet, candidate: Candidate, max_length: float) -> None:
    """Add the largest expansion of `candidate` that fits, of at most `max_length` characters."""
    _, span, node, _ = candidate
    small_length = min(SMALL_NODE_LENGTH, passages.remaining_chars // 2)
    for (start, end), container in _iter_expansions(candidate, small_length):
        if end - start <= max_length and passages.add((start, end), container):
            return
    if _add_with_content(passages, span, node):
        return
    max_block_length = min(max_length, max(SMALL_NODE_LENGTH, passages.budget // 3))
    if node.block_end - node.start > max_block_length or not passages.add(node.block_span, node):
        _add_sentence(passages, span, node)


_MIN_PREVIEW_LENGTH = 60
_MAX_PREVIEW_LENGTH = 300


def _add_with_content(passages: PassageSet, span: Span, node: Node) -> bool:
    """Add a header or an introduction with the start of its content. Return whether it is done.

    If no content fits, the header or introduction is omitted, unless it is the first passage.
    """
    start, end = span
    if node.block_end - node.start < SMALL_NODE_LENGTH:
        start, end = node.block_span
    has_content = node.has_body and node.node_type in HEADER_NODE_TYPES + INTRO_NODE_TYPES
    if end < node.block_end or not has_content:
        return False
    min_end = min(node.end - 1, end + _MIN_PREVIEW_LENGTH)
    max_end = min(node.end, end + _MAX_PREVIEW_LENGTH)
    passages.add_prefix((start, max_end), node, min_end)
    return bool(passages.spans)


def _add_sentence(passages: PassageSet, span: Span, node: Node) -> None:
    has_name = node.node_type in (NodeType.ITEM, NodeType.ROW, NodeType.MEMBER)
    name_spans = [get_header_span(node)] if has_name else []  # A value is shown with its name.
    if passages.add(span, node, *name_spans) or passages.spans or passages.excluded:
        return
    # Even the best candidate does not fit, so it loses its context lines, and then its end.
    empty_node = passages.tree.get_node(0)
    if not passages.add(span, empty_node):
        passages.add_prefix(span, empty_node, span[0])


_STRONG_SCORE_RATIO = 0.9  # Of the best score. A weaker candidate is expanded to at most
_EXPANSION_BUDGET_RATIO = 0.25  # this part of the budget.
_MIN_DUPLICATE_LENGTH = 20


def add_candidates(passages: PassageSet, ranked: list[Candidate], min_score_ratio: float) -> None:
    """Add `ranked` in order, until one scores below `min_score_ratio` times the first."""
    is_nearly_full = False
    for candidate in iter_cancellable(ranked, 1):
        score_ratio = candidate.score / ranked[0].score
        if score_ratio < min_score_ratio or passages.remaining_chars <= 0:
            break
        if passages.spans and not passages.can_fit(candidate.span):
            is_nearly_full = True
            continue
        start, end = candidate.span
        previous_end = start - len("\n\n")
        follows_passage = passages.contains((previous_end, previous_end))
        if is_nearly_full and not (candidate.has_term or follows_passage):
            continue  # It fits only because it is short, and it would need its own label.
        text = passages.markdown[start:end]
        is_duplicate = len(text) > _MIN_DUPLICATE_LENGTH and text in passages.tree.source.shown_text
        max_length: float = passages.budget
        if score_ratio < _STRONG_SCORE_RATIO:
            max_length = max(SMALL_NODE_LENGTH, _EXPANSION_BUDGET_RATIO * max_length)
        if not (is_duplicate or passages.contains(candidate.span)):
            _add_candidate(passages, candidate, max_length)
