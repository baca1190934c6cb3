"""Renders blocks as Markdown."""

import io
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from bs4.element import NavigableString, PageElement, Tag
from markdownify import MarkdownConverter

from online_search_core.context import iter_cancellable
from online_search_core.document import ExtractOptions
from online_search_core.html.dom import (
    HEADING_TAGS,
    PRESERVED_NEWLINE,
    PRESERVED_SPACE,
    Element,
    get_text,
    parse_small_int,
)
from online_search_core.html.inline import InlineRenderer, RenderContext
from online_search_core.html.tables import find_table_rows, get_cells
from online_search_core.text import collapse_whitespace, fence_code

type Nesting = tuple[tuple[object, str, str], ...]  # Outermost first: a key, a tag and a marker.

_TITLE_TAGS = ("dt", *HEADING_TAGS)
_ANCHOR_SENTINEL = "\1"  # Precedes a block that has an anchor, until offsets are computed.
_CELL_LABEL_XPATH = """string(descendant-or-self::*[@aria-label != '' or @title != ''][1]
/@*[name() = 'aria-label' or name() = 'title'][. != ''])"""
_MAX_CELL_LABEL_LENGTH = 80
_MAX_REPEATED_CHARS = 1000  # For one merged cell.
_MAX_COLSPAN = 20
_MAX_ROWSPAN = 200
_MAX_SPANNING_COLUMN = 50


class RenderItem(NamedTuple):
    """A block to render, inside its list items, definitions and quotes."""

    element: Element
    nesting: Nesting = ()
    link: Element | None = None


def _get_outermost_key(item: RenderItem) -> object:
    return item.nesting[0][0] if item.nesting else item.element


class _SoupNode(Tag):
    """A BeautifulSoup tag without the sibling links that parsing and searching need."""

    def add_child(self, name: str, **attributes: str) -> _SoupNode:
        child = _SoupNode(name=name, attrs=attributes)
        self.contents.append(child)
        return child

    def add_block(self, element: Element, text: str, has_own_tag: bool) -> None:
        node = self
        if has_own_tag:
            previous_tag = getattr(element.getprevious(), "tag", "")
            node = self.add_child(str(element.tag), previous_tag=previous_tag)
        elif self.name != "li" or self.contents or element.tag == "pre":
            node = self.add_child("p")
        if text:
            node.contents.append(NavigableString(text))

    def find_parent(self, *_: Any, **__: Any) -> None:
        """markdownify calls this on every tag to find an enclosing <pre>, and there is none."""


class _Converter(MarkdownConverter):
    """markdownify, for a soup whose text is already Markdown."""

    process_tag: Callable[[PageElement], str]  # Its type stubs omit this method.

    def process_text(self, el: str, parent_tags: object = None) -> str:
        return str(el)

    def convert_li(self, el: Tag, text: str, parent_tags: object) -> str:
        """The base method numbers a list in quadratic time, and supports no letters."""
        marker = str(el["marker"])
        indented = re.sub(r"\n(?=.)", "\n" + " " * len(marker), text.strip())
        return f"\n{marker}{indented}\n"

    def convert_dt(self, el: Tag, text: str, parent_tags: object) -> str:
        """Terms that share a definition are on consecutive lines."""
        return f"\n{text}\n" if el["previous_tag"] == "dt" else f"\n\n{text}\n"

    def convert_dd(self, el: Tag, text: str, parent_tags: object) -> str:
        """The base method leaves no blank line between two definitions."""
        return f"\n{super().convert_dd(el, text, parent_tags)}"  # type: ignore[misc]


_converter = _Converter(heading_style="atx")


class MarkdownRenderer(RenderContext):
    """Builds a small soup for each top-level block, item or quote, which markdownify converts."""

    def __init__(
        self,
        base_url: str,
        options: ExtractOptions,
        is_index: bool,
        max_chars: int,
        anchor_ids: dict[Element, list[str]],
    ) -> None:
        include_links = options.include_links or is_index
        super().__init__(base_url, include_links, options.include_links, max_chars)
        self.anchor_ids = anchor_ids  # By block or table row.
        self.emitted_ids: list[list[str]] = []  # For each _ANCHOR_SENTINEL in the output.
        self.emitted_links: set[Element] = set()
        self.root = _SoupNode(name="root")  # Reused for each soup, because creating a Tag is slow.

    def write(self, items: Iterable[RenderItem]) -> tuple[str, dict[str, int]]:
        """Return the Markdown, and for each id the offset of the line that it refers to."""
        parts = self.render_items(items).split(_ANCHOR_SENTINEL)
        markdown = "".join(parts)
        anchors: dict[str, int] = {}
        offsets = itertools.accumulate(map(len, parts))
        for ids, offset in zip(self.emitted_ids, offsets, strict=False):
            anchors |= dict.fromkeys(ids, markdown.rfind("\n", 0, offset) + 1)
        return markdown.replace(PRESERVED_SPACE, " ").replace(PRESERVED_NEWLINE, "\n"), anchors

    def render_items(self, items: Iterable[RenderItem]) -> str:
        output = io.StringIO()
        previous = ""
        for _, group in itertools.groupby(iter_cancellable(items), _get_outermost_key):
            text = self.render_group(group)
            if body := text.strip("\n"):
                if previous:
                    has_blank_line = previous.endswith("\n\n") or text.startswith("\n\n")
                    output.write("\n\n" if has_blank_line else "\n")
                self.remaining_chars -= output.write(body)
                previous = text
            if self.remaining_chars < 0:
                break
        return output.getvalue()

    def render_group(self, items: Iterable[RenderItem]) -> str:
        """Convert the soup of `items`, which share their outermost key."""
        nodes: dict[object, _SoupNode] = {}
        for item in items:
            element = item.element
            anchor = self.emit_anchor(element)
            content = self.render_content(element, item.link)
            has_own_tag = element.tag == "hr" or (content and element.tag in _TITLE_TAGS)
            if not (item.nesting or has_own_tag):
                return f"\n\n{anchor}{content}\n\n"  # Most blocks need no soup, which is slow.
            node = self.root
            for key, name, marker in item.nesting:
                if key not in nodes:
                    nodes[key] = node.add_child(name, marker=marker)
                node = nodes[key]
            node.add_block(element, anchor + content, bool(has_own_tag))
        return _converter.process_tag(self.root.contents.pop())

    def emit_anchor(self, element: Element) -> str:
        if element not in self.anchor_ids:
            return ""
        self.emitted_ids.append(self.anchor_ids[element])
        return _ANCHOR_SENTINEL

    def render_content(self, block: Element, link: Element | None) -> str:
        if block.tag == "pre":  # markdownify never lengthens a fence.
            return fence_code(block.text or "", block.get("lang", ""))
        if block.tag == "table":
            return self.render_table(block)
        # A link around several blocks is rendered once, or its URL could multiply the page's size.
        if link in self.emitted_links:
            link = None
        elif link is not None and get_text(block):
            self.emitted_links.add(link)
        return InlineRenderer(self, block).render(link)

    def render_cell(self, cell: Element) -> str:
        text = InlineRenderer(self, cell).render()
        if not text:
            label = cell.xpath(_CELL_LABEL_XPATH)
            text = collapse_whitespace(label, _MAX_CELL_LABEL_LENGTH)
        return re.sub(r"\n+|\ufdd1", "<br>", text.replace("|", r"\|"))

    def render_table(self, table: Element) -> str:
        """markdownify's tables are six times as slow, and misplace the cells after a rowspan."""
        rows = []
        remaining_chars = self.remaining_chars
        for row in self.iter_rows(table):
            rows.append(row)
            remaining_chars -= len("|".join(row))
            if remaining_chars < 0:
                break
        captions = "".join(f"{self.render_cell(child)}\n\n" for child in table.findall("caption"))
        if not rows:
            return captions
        width = max(map(len, rows))
        rows[0] += [""] * (width - len(rows[0]))
        rows.insert(1, ["---"] * width)
        return captions + "\n".join(f"| {' | '.join(row)} |" for row in rows)

    def iter_rows(self, table: Element) -> Iterator[list[str]]:
        """Yield the texts of each row, with a merged cell repeated in each position it covers."""
        row_spans: dict[int, tuple[int, str]] = {}  # By column: the end row index, and the text.
        for row_index, row in enumerate(iter_cancellable(find_table_rows(table))):
            texts = {column: text for column, (end, text) in row_spans.items() if end > row_index}
            cells = get_cells(row)
            free_columns = itertools.filterfalse(texts.__contains__, itertools.count())
            for cell in cells:
                text = self.render_cell(cell)
                colspan, rowspan = _get_spans(cell, len(texts))
                # A row with one cell is a heading, and is not repeated. Nor is a long text.
                repeated_chars = len(text) * (colspan * rowspan - 1)
                is_repeated = len(cells) > 1 and repeated_chars < _MAX_REPEATED_CHARS
                for column in itertools.islice(free_columns, colspan):
                    texts[column] = text
                    text = text if is_repeated else ""
                    if rowspan > 1:
                        row_spans[column] = (row_index + rowspan, text)
            if any(texts.values()):
                texts[0] = self.emit_anchor(row) + texts.get(0, "")
                yield [texts.get(column, "") for column in range(max(texts) + 1)]


def _get_spans(cell: Element, column: int) -> tuple[int, int]:
    if not cell.attrib or column > _MAX_SPANNING_COLUMN:
        return 1, 1
    colspan = min(parse_small_int(cell.get("colspan") or cell.get("aria-colspan"), 1), _MAX_COLSPAN)
    rowspan = parse_small_int(cell.get("rowspan") or cell.get("aria-rowspan"), 1)
    return colspan or 1, min(rowspan, _MAX_ROWSPAN)
