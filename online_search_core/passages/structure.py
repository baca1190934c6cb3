"""Builds the tree of a document's blocks, and caches it in a compact form."""

import bisect
import functools
import math
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from online_search_core.context import iter_cancellable
from online_search_core.document import DocumentKind
from online_search_core.passages.blocks import (
    BLOCK_PATTERN,
    Block,
    NodeType,
    Span,
    scan_markdown,
    scan_text,
)
from online_search_core.passages.source import PassageSource

_MAX_TITLE_LENGTH = 1000


@dataclass(slots=True, eq=False)
class Node:
    """A block with its descendants: a heading and its section, a signature and its body."""

    text: str = field(repr=False)  # The whole document.
    index: int  # In document order.
    node_type: NodeType
    ancestors: tuple[Node, ...]  # From the parent outwards.
    start: int
    block_end: int
    title_start: int
    title_end: int
    sibling_index: int
    end: int

    @property
    def size(self) -> int:
        return self.end - self.start

    @property
    def raw_title(self) -> str:
        """The block without its indentation and comments, or a JSON key. Its length is capped."""
        end = min(self.title_end, self.title_start + _MAX_TITLE_LENGTH)
        return self.text[self.title_start : end]

    @property
    def block_span(self) -> Span:
        return self.start, self.block_end

    @property
    def has_body(self) -> bool:
        return self.end > self.block_end

    def get_lineage(self, *node_types: NodeType) -> list[Node]:
        """This node and its ancestors, from the inside out, that have one of `node_types`."""
        return [node for node in (self, *self.ancestors) if node.node_type in node_types]


_MAX_DEPTH = 40
_MARKDOWN_LANGUAGES = ("md", "mdx", "markdown")
_ROW_LENGTH = 7


class _NodeTable:
    """All nodes in document order, at 37 bytes each. `Node` objects would take eight times that."""

    def __init__(self, text: str, kind: DocumentKind) -> None:
        self.text = text
        self.node_types: list[NodeType] = []
        self.rows = array("i")  # For each node: its parent's index, then `start` to `end`.
        self.depths = array("B")
        scan = scan_text if kind == DocumentKind.TEXT else scan_markdown
        # With an empty first node, each offset has a node at or before it.
        self._add_blocks([Block(NodeType.COMMENT, (0, 0), (0, 0), 0)], -1)
        self._add_blocks(scan(text, 0, len(text)), -1)
        self.starts = memoryview(self.rows)[1::_ROW_LENGTH]

    def _add_blocks(self, blocks: Iterable[Block], root_index: int) -> None:
        stack = [(root_index, -math.inf, 0)]  # Index, closing level and sibling index.
        previous_end = 0
        for node_type, span, title_span, level, closing_level in iter_cancellable(blocks):
            sibling_index = 0
            while level <= stack[-1][1]:
                closed_index, _, previous_sibling_index = stack.pop()
                self._set_end(closed_index, previous_end)
                sibling_index = previous_sibling_index + 1
            index = len(self.depths)
            _, previous_end = span
            self.node_types.append(node_type)
            self.rows.extend((stack[-1][0], *span, *title_span, sibling_index, previous_end))
            self.depths.append(len(stack))
            if len(stack) <= _MAX_DEPTH:
                stack.append((index, closing_level, sibling_index))
            if node_type is NodeType.CODE and root_index < 0:
                self._add_blocks(_scan_code(self.text, span), index)
        for open_index, _, _ in stack[1:]:
            self._set_end(open_index, previous_end)

    def _set_end(self, index: int, end: int) -> None:
        self.rows[(index + 1) * _ROW_LENGTH - 1] = end


def _scan_code(text: str, span: Span) -> Iterator[Block]:
    for match in BLOCK_PATTERN.finditer(text, *span):
        scan = scan_markdown if match["language"] in _MARKDOWN_LANGUAGES else scan_text
        yield from scan(text, *match.span("content"))


# Two caches bound the memory: at most 16 small texts and 2 large ones are retained.
_MAX_SMALL_TEXT_LENGTH = 500_000
_parse_small_text = functools.lru_cache(maxsize=16)(_NodeTable)
_parse_large_text = functools.lru_cache(maxsize=2)(_NodeTable)


class Tree:
    """A document's nodes by index or by offset. It creates only the `Node` objects in use."""

    def __init__(self, source: PassageSource) -> None:
        self.source = source
        is_small = len(source.markdown) <= _MAX_SMALL_TEXT_LENGTH
        parse = _parse_small_text if is_small else _parse_large_text
        self.table = parse(source.markdown, source.kind)
        self._lineages: dict[int, tuple[Node, ...]] = {-1: ()}

    def get_node(self, index: int) -> Node:
        table = self.table
        parent_index, *fields = table.rows[index * _ROW_LENGTH : (index + 1) * _ROW_LENGTH]
        if parent_index not in self._lineages:
            parent = self.get_node(parent_index)
            self._lineages[parent_index] = (parent, *parent.ancestors)
        ancestors = self._lineages[parent_index]
        return Node(table.text, index, table.node_types[index], ancestors, *fields)

    def find_index(self, offset: int) -> int:
        """The index of the last node that starts at or before `offset`."""
        return bisect.bisect_right(self.table.starts, offset) - 1

    def find_node(self, offset: int) -> Node:
        return self.get_node(self.find_index(offset))

    def iter_nodes(self, *node_types: NodeType) -> Iterator[Node]:
        for index, node_type in enumerate(iter_cancellable(self.table.node_types)):
            if node_type in node_types:
                yield self.get_node(index)
