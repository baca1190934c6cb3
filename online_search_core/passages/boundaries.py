"""Finds the boundaries of pages, sentences and headers."""

import re
from collections.abc import Iterable

from online_search_core.context import iter_cancellable
from online_search_core.passages.blocks import BLOCK_PATTERN, INTRO_NODE_TYPES, NodeType, Span
from online_search_core.passages.structure import Node

# These blocks are never shown without their content.
HEADER_NODE_TYPES = (NodeType.SECTION, NodeType.TERM, NodeType.LABEL, NodeType.TABLE)
_BREAK_PATTERNS = ("\n", "[.!?] |[。！？]", " ")


def find_page_end(text: str, start: int, max_chars: int) -> int:
    """The end offset of a page: between blocks if possible, else between lines or words."""
    end = start + max(0, max_chars)
    if end >= len(text):
        return len(text)
    boundary = start
    follows_header = True
    is_before_code = False
    for block in iter_cancellable(BLOCK_PATTERN.finditer(text, start, end + max_chars)):
        block_start, block_end = block.span()
        if block_start > end:
            break
        if block["code"] and len(block[0]) <= max_chars < block_end - start:
            is_before_code = True  # It will fit whole on the next page.
        if is_before_code or not follows_header:
            boundary = block_start
        follows_header = block.lastgroup in HEADER_NODE_TYPES
    midpoint = start + max_chars // 2
    min_boundary = start if is_before_code else midpoint
    if boundary > min_boundary:
        return boundary
    for pattern in _BREAK_PATTERNS:
        if match := re.match(f"(?s).*(?:{pattern})", text[midpoint:end]):
            return midpoint + match.end()
    return end


def get_prefix(text: str, max_chars: int) -> str:
    return text[: find_page_end(text, 0, max_chars)].rstrip()


SMALL_NODE_LENGTH = 600  # A section, a table or a list item this short is not split.
# Text with no full stops is split every 400 characters, so that it still has passages.
_SENTENCE_PATTERN = re.compile(
    r"""(?sx) \S .{0,400}? (?: (?<!\b[A-Z]) [.!?] ["”)]? (?=\s+[^a-z\s]) | [。！？；।] [”」]? | $ )
    | \S .{0,400} (?=\s) | \S .{0,400}"""
)
_LINE_CHUNK_PATTERN = re.compile(r".{1,400}")


def iter_candidate_spans(node: Node) -> Iterable[Span]:
    """Split the block of `node` into sentences or lines, unless it is a short unit."""
    is_prose = node.node_type in (NodeType.PARAGRAPH, *INTRO_NODE_TYPES)
    if node.node_type in (NodeType.LINE, NodeType.COMMENT):
        pattern = _LINE_CHUNK_PATTERN
    elif is_prose or node.block_end - node.start > SMALL_NODE_LENGTH:
        pattern = _SENTENCE_PATTERN
    else:
        return [node.block_span]
    return map(re.Match.span, pattern.finditer(node.text, *node.block_span))


_MAX_HEADER_LENGTH = 200
_MAX_TABLE_HEADER_LENGTH = 1000


def get_header_span(node: Node) -> Span:
    """The part of `node` that is shown above any passage from inside it."""
    start, end = node.block_span
    if node.node_type in INTRO_NODE_TYPES:  # Its last sentence.
        tail_start = max(start, end - SMALL_NODE_LENGTH)
        return max(map(re.Match.span, _SENTENCE_PATTERN.finditer(node.text, tail_start, end)))
    if node.node_type is NodeType.LINE:  # Without the comments above it.
        start = node.text.rfind("\n", 0, node.title_start) + 1
    max_length = (
        _MAX_TABLE_HEADER_LENGTH if node.node_type is NodeType.TABLE else _MAX_HEADER_LENGTH
    )
    header = node.text[start : min(end, start + max_length)]
    if node.node_type in (NodeType.LINE, NodeType.CODE):
        header, _, _ = header.partition("\n")
    return start, start + len(header)
