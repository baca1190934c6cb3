"""Selects the part of a converted document that a result shows."""

import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from online_search_core.document import DocumentKind, ExtractedDocument, OutlineItem
from online_search_core.errors import ErrorCode, ToolError
from online_search_core.passages.source import PassageSource
from online_search_core.text import normalize_name
lazy from online_search_core.passages.boundaries import find_page_end, get_prefix
lazy from online_search_core.passages.outline import (
    build_outline,
    filter_outline,
    find_section_end,
    format_outline,
)
lazy from online_search_core.passages.rendering import escape_labels
lazy from online_search_core.passages.selection import find_passages
lazy from online_search_core.passages.summary import summarize_text
lazy from online_search_core.passages.weak_matches import format_no_match_note

_MAX_QUOTED_LENGTH = 80
# GitHub's L10, L10-L20 or L10C5-L20C8.
_LINE_RANGE_PATTERN = re.compile(r"L(\d{1,9})(?:C\d+)?(?:-L?(\d{1,9})(?:C\d+)?)?")


@dataclass(frozen=True)
class ReadOptions:
    """The arguments that select a part of a document."""

    start: int = 0  # A negative value counts from the end.
    query: str = ""
    mode: str = "full"
    fragment: str = ""
    budget: int = 0
    scope: str = PassageSource.scope

    @property
    def anchor(self) -> str:
        """The fragment, unless `start`, `query` or `mode` overrides it."""
        is_overridden = self.start or self.query or self.mode in ("outline", "summary")
        return "" if is_overridden else self.fragment


@dataclass(frozen=True)
class Selection:
    """The text that a result is sliced from, and the requested span of it."""

    text: PassageSource
    start: int = 0
    end: int = sys.maxsize
    query: str = ""
    notes: Sequence[str] = ()
    unread_chars: int = 0  # An estimate, for the pages of a PDF that are outside the text.
    has_more: bool = False  # More pages of a PDF follow.
    bookmarks: Sequence[OutlineItem] = ()


def select_from_page(document: ExtractedDocument, options: ReadOptions) -> Selection:
    lines = _get_line_range(document, options.fragment)
    scope = f"in the lines of #{options.fragment}" if lines else options.scope
    text = PassageSource(lines or document.markdown, document.kind, scope=scope)
    if options.mode == "outline":
        return select_outline(build_outline(text), options)
    if lines or not options.anchor:
        return Selection(text, options.start, query=options.query)
    anchor = options.anchor
    start = document.anchors.get(anchor)
    if start is None:
        items = build_outline(text)
        start = next((item.offset for item in items if _matches_anchor(item.title, anchor)), None)
    quoted = f"#{anchor[:_MAX_QUOTED_LENGTH]}"
    if start is None:
        return Selection(text, notes=[f"{quoted} was not found"])
    return Selection(text, start, find_section_end(text, start), notes=[f"{quoted} starts here"])


def _matches_anchor(title: str, anchor: str) -> bool:
    """Whether `title` ends with `{#anchor}`, or has the same words as `anchor`."""
    return title.endswith(f"{{#{anchor}}}") or normalize_name(title) == normalize_name(anchor)


def _get_line_range(document: ExtractedDocument, fragment: str) -> str:
    """The lines of a text file that a fragment such as L10-L20 names, or "" if it names none."""
    span = _LINE_RANGE_PATTERN.fullmatch(fragment)
    if not span or document.kind == DocumentKind.PAGE:
        return ""
    first, last = sorted(map(int, span.groups(default=span[1])))
    lines = document.markdown.split("\n")
    fences = [lines.pop(0), lines.pop()] if document.kind == DocumentKind.CODE else []
    selected = lines[max(0, first - 1) : last]
    if fences and selected:
        selected = [fences[0], *selected, fences[1]]
    return "\n".join(selected)


def select_outline(items: list[OutlineItem], options: ReadOptions) -> Selection:
    outline = format_outline(filter_outline(items, options.query))
    if not outline:
        outline = "No heading matches the query." if items else "The page has no headings."
    return Selection(PassageSource(outline), options.start)


class ContentSlice(NamedTuple):
    content: str
    next_index: int | None
    notes: list[str]
    absent: Sequence[str] = ()  # The query's phrases and names that are not in the searched text.
    matched: bool = True  # False if nothing matched, unless `absent` already counts that miss.


_MAX_SUMMARY_INPUT_LENGTH = 300_000


def render_selection(selection: Selection, mode: str, budget: int) -> ContentSlice:
    text = selection.text.markdown
    size = len(text)
    if selection.start < 0:
        selection = replace(selection, start=max(0, size + selection.start))
    start = selection.start
    if start >= max(1, size):
        message = f"start_index {start} is past the end of the {size} characters"
        raise ToolError(ErrorCode.INVALID_ARGUMENT, message, "There is no more to read")
    if mode == "summary":
        summarized = text[start : start + _MAX_SUMMARY_INPUT_LENGTH]
        extent = size if summarized == text else f"{len(summarized)} of the {size}"
        note = f"key sentences of {extent} characters"
        return ContentSlice(summarize_text(summarized, budget), None, [note])
    if selection.query:
        return _render_passages(selection, budget)
    return _render_span(selection, budget)


def _render_span(selection: Selection, budget: int) -> ContentSlice:
    text = selection.text.markdown
    size = len(text)
    last = min(selection.end, size)
    end = last
    if last - selection.start > budget:  # A text that fits needs none of the parser's imports.
        end = find_page_end(text[:last], selection.start, budget)
    if end == size and not selection.has_more:
        return ContentSlice(text[selection.start :], None, [])
    next_index = selection.text.get_start_index(end)
    reason = "it ends here" if end == last else "truncated"
    total_chars = size + selection.unread_chars
    note = f"{reason}, of {total_chars} characters; next start_index={next_index}"
    return ContentSlice(text[selection.start : end], next_index, [note])


def _render_passages(selection: Selection, budget: int) -> ContentSlice:
    source = selection.text
    if selection.start:
        start_index = source.get_start_index(selection.start)
        source = replace(source, scope=f"in the text searched from start_index={start_index}")
    size = len(source.markdown)
    searched_length = size - selection.start
    content, notes, rest, relevance, absent = find_passages(
        source, selection.query, budget, selection.start
    )
    matched = bool(content or relevance)  # A tiny budget may hold no passage.
    if not matched:
        notes.append(format_no_match_note(source.scope))
        content = _build_preview(selection, budget)
    elif not content.endswith(source.markdown[selection.start :]):
        notes.append(f"passages picked from {searched_length} characters")
    next_index = None
    if rest:
        rest_start, rest_end = rest
        next_index = source.get_start_index(rest_start)
        rest_length = rest_end - rest_start
        notes.append(
            f"{rest_length} more characters of the entry: start_index={next_index}, no query"
        )
    elif selection.has_more:
        next_index = source.get_start_index(size)
        notes.append(f"to search the later pages, repeat the query with start_index={next_index}")
    return ContentSlice(content, next_index, notes, absent, matched or bool(absent))


_MAX_PREVIEW_LENGTH = 1000
_MAX_PREVIEW_ITEM_COUNT = 200
_MAX_PREVIEW_INPUT_LENGTH = 300_000


def _build_preview(selection: Selection, budget: int) -> str:
    """What a query with no match returns: the text if it fits, or else the top of the outline."""
    source = selection.text
    searched_text = escape_labels(source.markdown[selection.start : selection.start + budget + 1])
    if len(searched_text) <= budget:
        return searched_text
    head = replace(source, markdown=source.markdown[:_MAX_PREVIEW_INPUT_LENGTH])
    items = selection.bookmarks or [
        item._replace(offset=source.get_start_index(item.offset))
        for item in build_outline(head)[:_MAX_PREVIEW_ITEM_COUNT]
    ]
    return get_prefix(format_outline(items) or searched_text, min(budget, _MAX_PREVIEW_LENGTH))
