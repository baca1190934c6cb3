"""Builds a document's outline."""

import re
from collections.abc import Iterable

from online_search_core.context import iter_cancellable
from online_search_core.document import OutlineItem
from online_search_core.passages.blocks import NodeType
from online_search_core.passages.source import PassageSource
from online_search_core.passages.structure import Node, Tree
from online_search_core.passages.symbols import (
    DEFINITION_PATTERN,
    TITLE_NODE_TYPES,
    get_node_title,
    get_word_set,
    is_outline_node,
)
from online_search_core.text import collapse_whitespace, escape_markdown

_MAX_INDENT_DEPTH = 10  # Deeper items are indented to this depth.
_MAX_TITLE_LENGTH = 200


def _is_listed(node: Node, title: str) -> bool:
    """Omit scalar values, and fields such as "Returns:"."""
    if node.node_type in TITLE_NODE_TYPES:
        return not (node.node_type is NodeType.TERM and title.endswith(":"))
    return node.has_body or bool(
        node.node_type is NodeType.LINE and DEFINITION_PATTERN.match(title)
    )


def build_outline(source: PassageSource) -> list[OutlineItem]:
    """A page's headings and terms, a source file's definitions, or the named containers of JSON."""
    listed_indexes: set[int] = set()
    items = []
    for node in Tree(source).iter_nodes(*TITLE_NODE_TYPES, NodeType.LINE, NodeType.MEMBER):
        title = get_node_title(node)
        if title and _is_listed(node, title) and is_outline_node(node):
            depth = sum(ancestor.index in listed_indexes for ancestor in node.ancestors)
            listed_indexes.add(node.index)
            items.append(OutlineItem(depth, title.replace("\n", ", "), node.start))
    return items


def filter_outline(items: list[OutlineItem], query: str) -> list[OutlineItem]:
    """Keep the items that contain the most terms of `query`, and their ancestors."""
    # A term may be part of a word, but 7.1 does not match 17.1.
    patterns = [re.compile(rf"(?i)(?<!\d){re.escape(term)}") for term in get_word_set(query)]
    counts = []
    for item in iter_cancellable(items):
        counts.append(sum(bool(pattern.search(item.title)) for pattern in patterns))
    max_count = max([*counts, bool(patterns)])
    kept = []
    kept_depth = 0  # An item with a smaller depth is an ancestor of the last one kept.
    for item, count in zip(reversed(items), reversed(counts), strict=True):
        if count == max_count or item.depth < kept_depth:
            kept.append(item)
            kept_depth = item.depth
    return kept[::-1]


def format_outline(items: Iterable[OutlineItem]) -> str:
    lines = []
    for depth, title, offset in items:
        indent = "  " * min(depth, _MAX_INDENT_DEPTH)
        line = escape_markdown(collapse_whitespace(title, _MAX_TITLE_LENGTH))
        line = line.replace("(start_index", "\\(start_index")  # A title cannot forge an offset.
        lines.append(f"{indent}- {line} (start_index={offset})")
    return "\n".join(lines)


def find_section_end(source: PassageSource, offset: int) -> int:
    """The end offset of the innermost section or symbol that contains `offset`."""
    for node in Tree(source).find_node(offset).get_lineage(*TITLE_NODE_TYPES, NodeType.LINE):
        if node.has_body and offset < node.end:
            return node.end
    return len(source.markdown)
