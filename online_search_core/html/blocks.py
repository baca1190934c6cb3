"""Builds the block tree of a normalized page."""

import functools
import itertools
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field

from lxml import etree

from online_search_core.context import iter_cancellable
from online_search_core.html.dom import (
    BLOCK_TAGS,
    HEADING_TAGS,
    Element,
    create_element,
    get_text,
    has_tag,
)
from online_search_core.html.weights import TOKEN_WEIGHTS
from online_search_core.text import get_weighted_length

type ClassTokens = frozenset[str]


@dataclass(slots=True, eq=False)
class BlockNode:
    """An element that contains the blocks from `start` to `end`. A block is a leaf node."""

    element: Element
    parent: BlockNode | None
    tag: str
    # The weighted words of its tag, class and id. BlockScorer adds those of its ancestors.
    tokens: ClassTokens
    signature: str  # Its tag and first class.
    start: int
    prose_before: int  # The prose length of all earlier blocks.
    end: int = 0
    block_count: int = 0
    path_hash: int = 0  # A hash of the signatures from the root to this node.
    link: Element | None = None  # The enclosing link.
    # The enclosing list items, definitions and quotes, itself included.
    nesting: tuple[BlockNode, ...] = ()
    group: BlockNode = field(init=False)  # Itself or its nearest ancestor with several blocks.
    token_score: float = 0  # The sum of the weights of `tokens`.
    # These four are summed over its blocks.
    length: int = 0
    link_length: int = 0  # The part of `length` that is link text.
    prose_length: int = 0  # The rest of `length`, in blocks longer than MIN_PROSE_LENGTH.
    link_line_count: int = 0  # Blocks that are mostly link text, and not very short.
    # The rest is set on blocks only.
    text: str = ""
    score: float = 0
    post: Post | None = None  # The innermost enclosing post.

    def iter_ancestors(self) -> Iterator[BlockNode]:
        """Yield this node, then each ancestor up to the root."""
        node: BlockNode | None = self
        while node:
            yield node
            node = node.parent

    def contains(self, other: BlockNode) -> bool:
        return self.start <= other.start < self.end

    @property
    def parent_signature(self) -> tuple[str, str]:
        """Its signature and its parent's, which distinguishes nodes with a generic class."""
        return self.signature, self.parent.signature if self.parent else ""


@dataclass(frozen=True, eq=False)
class Post:
    node: BlockNode
    author: str
    byline: BlockNode  # The block that contains `author`.


_MAX_ID_LENGTH = 20  # A longer id is usually a heading's slug.
# A word, in group 1. The first alternative skips a class that states a setting, a property of the
# page or a heading level, and not the element's role.
_TOKEN_PATTERN = re.compile(
    r"\b(?:has|is|no|with|enable|disable|show|tag|category|h\d)[-_A-Z]\S*|([A-Z]?[a-z]{2,})"
)


@functools.lru_cache(maxsize=4096)
def parse_class_names(tag: str, classes: str, element_id: str) -> tuple[ClassTokens, str]:
    """Return an element's tokens and signature."""
    if len(element_id) > _MAX_ID_LENGTH or tag == "section" or tag in HEADING_TAGS:
        element_id = ""
    words = _TOKEN_PATTERN.findall(f"{classes} {element_id}")
    tokens = frozenset(filter(TOKEN_WEIGHTS.__contains__, [f"<{tag}>", *map(str.lower, words)]))
    first_name, _, _ = (classes or element_id).strip().partition(" ")
    return tokens, f"{tag}.{first_name.rstrip('0123456789')}"


MIN_PROSE_LENGTH = 60
_MIN_LINK_LINE_LENGTH = 20
_MIN_LINK_LINE_RATIO = 0.7
_ATOMIC_TAGS = frozenset((*HEADING_TAGS, "dt", "pre", "table"))  # Each is always one block.
_NESTING_TAGS = ("li", "blockquote", "dd")
_MAX_NESTING_DEPTH = 10  # Deeper lists and quotes are rendered at this depth.


class BlockTree:
    """The nodes and blocks of a normalized page, each in document order."""

    def __init__(self, root: Element) -> None:
        self.blocks: list[BlockNode] = []
        self.by_element: dict[Element, BlockNode] = {}
        self.prose_length = 0
        for block in iter_cancellable(self._build_nodes(root)):
            self._add_block(block)
        for node in reversed(self.by_element.values()):
            if node.end and (parent := node.parent):
                parent.end = parent.end or node.end
                parent.length += node.length
                parent.link_length += node.link_length
                parent.prose_length += node.prose_length
                parent.link_line_count += node.link_line_count
        self.nodes = [node for node in self.by_element.values() if node.end]
        for node in self.nodes:
            node.block_count = node.end - node.start
            node.group = node.parent.group if node.parent and node.block_count == 1 else node

    def get_blocks(self, node: BlockNode) -> list[BlockNode]:
        return self.blocks[node.start : node.end]

    def find_node(self, element: Element) -> BlockNode | None:
        """Find the node of `element` or of its nearest ancestor. None if it is detached."""
        ancestor_nodes = map(self.by_element.get, element.iterancestors())
        return self.by_element.get(element) or next(filter(None, ancestor_nodes), None)

    def _build_nodes(self, root: Element) -> Iterator[BlockNode]:
        """Create every node, without recursion, and yield the leaves."""
        containers = _find_containers(root)
        stack: list[tuple[Element, BlockNode | None]] = [(root, None)]
        while stack:
            element, parent = stack.pop()
            node = self._add_node(element, parent)
            if element in containers and node.tag not in _ATOMIC_TAGS:
                children = _wrap_inline_runs(element, containers)
                stack += zip(reversed(children), itertools.repeat(node))
            else:
                yield node

    def _add_node(self, element: Element, parent: BlockNode | None) -> BlockNode:
        tag = sys.intern(str(element.tag))
        tokens, signature = parse_class_names(tag, element.get("class", ""), element.get("id", ""))
        start = len(self.blocks)
        node = BlockNode(element, parent, tag, tokens, signature, start, self.prose_length)
        if parent:
            node.path_hash = hash((parent.path_hash, signature))
            node.link = element if tag == "a" and element.get("href") else parent.link
            node.nesting = parent.nesting
        if tag in _NESTING_TAGS and len(node.nesting) < _MAX_NESTING_DEPTH:
            node.nesting += (node,)
        self.by_element[element] = node
        return node

    def _add_block(self, block: BlockNode) -> None:
        block.text = get_text(block.element)
        if block.text or has_tag(block.element, "img"):
            block.length = get_weighted_length(block.text)
            block.link_length = _measure_link_text(block)
            if block.length > MIN_PROSE_LENGTH:
                block.prose_length = block.length - block.link_length
                self.prose_length += block.prose_length
            is_mostly_linked = block.link_length > _MIN_LINK_LINE_RATIO * block.length
            block.link_line_count = is_mostly_linked and block.length > _MIN_LINK_LINE_LENGTH
            self.blocks.append(block)
            block.end = block.start + 1


_MAX_LINK_TABLE_LENGTH = 1000  # A longer table is content, however many of its cells are links.


def _measure_link_text(block: BlockNode) -> int:
    if block.link is not None:
        return block.length
    if not len(block.element) or (block.tag == "table" and block.length > _MAX_LINK_TABLE_LENGTH):
        return 0
    # A heading's link to a fragment is its permalink.
    ignored_prefixes = ("", "#") if block.tag in HEADING_TAGS else ("",)
    link_length = 0
    for link in block.element.iter("a", "iframe"):
        if link.get("href", "")[:1] not in ignored_prefixes:
            link_length += get_weighted_length(get_text(link))
    return min(link_length, block.length)


_FORMATTING_TAGS = ("font", "span", "b", "strong", "i", "em", "u", "small", "code")


def _find_containers(root: Element) -> set[Element]:
    """Find the ancestors of block-level elements, and unwrap those that only format text.

    An unclosed formatting tag would otherwise split a paragraph.
    """
    containers = {root}
    for element in root.iter(*BLOCK_TAGS):
        parent = element.getparent()
        while parent is not None and parent not in containers:
            containers.add(parent)
            parent = parent.getparent()
    for element in containers:
        if element.tag in _FORMATTING_TAGS and not (element.get("class") or element.get("id")):
            element.tag = "unwrapped"
    etree.strip_tags(root, "unwrapped")
    return containers


def _wrap_inline_runs(container: Element, containers: set[Element]) -> list[Element]:
    """Wrap each run of inline content in a <run> element, and return the new list of children."""
    wrapped = []
    children = list(container)
    run = None
    if container.text and container.text.strip():
        run = create_element("run", container.text)
        container.insert(0, run)
        wrapped.append(run)
    for child in children:
        if child.tag in BLOCK_TAGS or child in containers:
            wrapped.append(child)
            run = None
            if child.tail and child.tail.strip():
                run = create_element("run", child.tail)
                child.tail = None
                child.addnext(run)
                wrapped.append(run)
            continue
        if run is None:
            run = etree.Element("run")
            child.addprevious(run)
            wrapped.append(run)
        run.append(child)
    return wrapped
