"""The results that tools return, and their Markdown."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from online_search_core import PRODUCT_NAME, VERSION
from online_search_core.text import collapse_whitespace, escape_markdown, resolve_link

_MAX_RESULT_BYTES = 44_500
_MAX_LIMITED_BUDGET = 20_000  # With a larger max_chars, the byte limit does not apply.
_SHRINK_RATIO = 0.97
# What precedes a line of page text that would look like a line of a result's header: the start of
# the text, a first-level heading, or another such line.
_HEADER_FIELD_PATTERN = re.compile(
    r"(?m)(?:\A|^# .*+\n|^(?:URL|Published): .*+\n)\s*+(?=(?:Notes|URL|Published):)"
)


def join_lines(*lines: str | None, by: str = "\n") -> str:
    """Join the `lines` that are not empty."""
    return by.join(filter(None, lines))


def _format_notes(notes: Iterable[str]) -> str:
    text = join_lines(*map(escape_markdown, notes), by="; ")
    return text and f"Notes: {text}"


@dataclass(frozen=True)
class Page:
    title: str
    url: str
    published: str | None
    content: str
    total_chars: int
    next_index: int | None
    via: str
    cached: bool
    notes: list[str]

    def __str__(self) -> str:
        title_line = f"# {escape_markdown(self.title)}"
        date_line = self.published and f"Published: {collapse_whitespace(self.published, 10)}"
        header = join_lines(title_line, f"URL: {self.url}", date_line, _format_notes(self.notes))
        body = self.content.removeprefix(f"# {self.title}\n\n")
        if any(name in body for name in ("Notes:", "URL:", "Published:")):  # Saves a slow scan.
            body = _HEADER_FIELD_PATTERN.sub(r"\g<0>\\", body)
        return f"{header}\n\n{body}"


@dataclass(frozen=True)
class SearchResult:
    """A search result or a research source. `content` and `error` come from reading its page."""

    title: str
    url: str
    snippet: str = ""
    date: str = ""
    content: str = ""
    error: str = ""

    def __str__(self) -> str:
        title = escape_markdown(self.title) or "Untitled"
        url_line = f"{self.url} ({escape_markdown(self.date)})" if self.date else self.url
        text = join_lines(escape_markdown(self.snippet), self.content, by="\n\n")
        quoted_lines = [f"> {line}".rstrip() for line in text.splitlines()]
        error_line = self.error and f"Not read: {escape_markdown(self.error)}"
        return join_lines(title, url_line, *quoted_lines, error_line, by="\n   ")


def _format_listing(title: str, notes: list[str], results: Iterable[SearchResult]) -> str:
    header = join_lines(f"# {escape_markdown(title)}", _format_notes(notes))
    rows = "\n\n".join(f"{number}. {result}" for number, result in enumerate(results, 1))
    return f"{header}\n\n{rows or 'No results. Try other words, or looser filters.'}"


@dataclass(frozen=True)
class SearchResults:
    query: str
    results: list[SearchResult]
    failed: list[SearchResult]  # Pages that `research` could not read.
    engines: list[str]
    switched: dict[str, str]  # The reason for each engine that was skipped.
    rewritten: bool  # The year was removed from the query, and `timelimit` was inferred from it.
    timelimit: str | None
    timelimit_ignored: bool
    filtered: int
    duplicates: int
    unrelated: bool
    cached: bool
    notes: list[str]
    unread: Sequence[SearchResult] = ()  # Results that `research` did not try to read.

    def __str__(self) -> str:
        lines = [f"Not read: {row.url[:200]} ({escape_markdown(row.error)})" for row in self.failed]
        lines += [f"Also found: {row.url} ({escape_markdown(row.title)})" for row in self.unread]
        listing = _format_listing(self.query, self.notes, self.results)
        return join_lines(listing, "\n".join(lines), by="\n\n")


class _GitHubItem(Protocol):
    def to_search_result(self) -> SearchResult: ...


@dataclass(frozen=True)
class GitHubResults:
    query: str
    results: Sequence[_GitHubItem]
    notes: list[str]

    def __str__(self) -> str:
        rows = (item.to_search_result() for item in self.results)
        safe_rows = (replace(row, url=resolve_link("", row.url)) for row in rows)
        return _format_listing(self.query, self.notes, safe_rows)


@dataclass(frozen=True)
class Status:
    chain: list[str]
    engines: dict[str, str]
    cache: str
    proxy: str
    browser: str
    ignored: list[str]

    def __str__(self) -> str:
        fields = [
            ("Chain", ", ".join(self.chain)),
            *self.engines.items(),
            ("Cache", self.cache),
            ("Proxy", self.proxy),
            ("Browser", self.browser),
            *(("Ignored", problem) for problem in self.ignored),
        ]
        lines = (f"- {name}: {escape_markdown(text)}" for name, text in fields)
        return join_lines(f"# {PRODUCT_NAME} {VERSION}", *lines)


def fit_to_byte_limit[T](build_result: Callable[[int], T], budget: int) -> T:
    """Build a result with `budget` characters or rows, or fewer if clients would truncate it."""
    while True:
        result = build_result(budget)
        byte_count = len(str(result).encode(errors="replace"))
        if byte_count < _MAX_RESULT_BYTES or not 1 < budget <= _MAX_LIMITED_BUDGET:
            return result
        budget = int(budget * _SHRINK_RATIO * _MAX_RESULT_BYTES / byte_count) or 1


def drop_excess_results[T: (SearchResults, GitHubResults)](listing: T) -> T:
    """Drop the last results of `listing` until it is within the byte limit."""

    def keep_first(count: int) -> T:
        dropped_count = len(listing.results) - count
        notes = [f"{dropped_count} more results were left out for size"] if dropped_count else []
        return replace(listing, results=listing.results[:count], notes=listing.notes + notes)

    return fit_to_byte_limit(keep_first, len(listing.results))
