"""Selects the pages of a PDF that a result needs."""

import base64
import io
import itertools
import re
import threading
import time
from collections import defaultdict, deque
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from online_search_core.context import CallContext
from online_search_core.document import ExtractedDocument, OutlineItem
from online_search_core.errors import ErrorCode, ToolError
from online_search_core.formats.pdf import (
    PAGE_STRIDE,
    PdfPage,
    build_page,
    clean_title,
    render_page,
)
from online_search_core.net.session import FetchSession
from online_search_core.paging import ReadOptions, Selection, select_from_page, select_outline
from online_search_core.passages.source import PassageSource
from online_search_core.text import strip_control_chars
lazy from online_search_core.net.pdf_worker import MAX_WORKER_COUNT, run_pdf_requests
lazy from online_search_core.passages.symbols import get_word_set

_READER_SLOTS = threading.BoundedSemaphore(4)
_MAX_PAGE_COUNT = 50_000  # In one call.
_MIN_PAGES_PER_WORKER = 30  # Fewer would not repay its start-up.
_RUNNING_HEAD_PERIOD = 2  # Left and right pages have different ones.


@dataclass(frozen=True)
class _PdfFile:
    """A PDF whose parts come from `cache`, or else from a worker and then go into `cache`."""

    data: bytes
    cache: dict[str, Any]

    def send_request(self, request: str) -> Any:
        [result] = run_pdf_requests(CallContext.current.get(), self.data, [request])
        return result

    def get_info(self) -> dict[str, Any]:
        """Return the "title" and the "page_count"."""
        info: dict[str, Any] = self.cache.get("info") or self.send_request("info")
        if not info:
            message = "the PDF could not be read: the pypdfium2 process failed while opening it"
            hint = "Use another source. If every PDF fails, reinstall pypdfium2"
            raise ToolError(ErrorCode.UNSUPPORTED_CONTENT, message, hint)
        if "error" in info:
            message = f"the PDF could not be read: it is {info['error']}"
            raise ToolError(ErrorCode.UNSUPPORTED_CONTENT, message)
        self.cache["info"] = info
        return info

    def get_bookmarks(self) -> list[OutlineItem]:
        if "bookmarks" not in self.cache:
            self.cache["bookmarks"] = [
                (depth, strip_control_chars(title), page_index * PAGE_STRIDE)
                for depth, title, page_index in self.send_request("bookmarks") or ()
            ]
        return list(map(OutlineItem._make, self.cache["bookmarks"]))

    def iter_pages(self, numbers: range, max_worker_count: int) -> Generator[PdfPage]:
        """Yield the pages with these 1-based `numbers`."""
        keys = list(map(str, numbers))
        missing = [key for key in keys if key not in self.cache]
        worker_count = min(max_worker_count, 1 + len(missing) // _MIN_PAGES_PER_WORKER)
        results = run_pdf_requests(CallContext.current.get(), self.data, missing, worker_count)
        with closing(results):
            for key in keys:
                if key not in self.cache:
                    self.cache[key] = build_page(next(results))
                yield PdfPage(*self.cache[key])


_MAX_SEARCHED_LENGTH = 10_000_000
_MAX_SUMMARIZED_LENGTH = 300_000
_MAX_SUGGESTED_BOOKMARK_COUNT = 200
_MAX_QUOTED_LENGTH = 80
_MAX_SINGLE_WORKER_LENGTH = 100_000
_MIN_PAGE_LENGTH = 500  # Assumed, to find the page that a negative `start_index` is on.
_PAGE_FRAGMENT_PATTERN = re.compile(r"\bpage=0*([1-9]\d{0,8})")


@dataclass
class _PageSelector:
    """Selects content from `pdf`, and reads no further page after `deadline`."""

    pdf: _PdfFile
    page_count: int
    deadline: float
    include_links: bool
    page_offsets: dict[int, int] = field(default_factory=dict)  # Of each page in the text.

    def select(self, options: ReadOptions) -> Selection:
        if options.mode == "outline":
            indexes = range(min(self.page_count, _MAX_PAGE_COUNT))
            pages = [OutlineItem(0, f"Page {i + 1}", i * PAGE_STRIDE) for i in indexes]
            return select_outline(self.pdf.get_bookmarks() or pages, options)
        if match := _PAGE_FRAGMENT_PATTERN.search(options.anchor):
            return self.select_pages((int(match[1]) - 1) * PAGE_STRIDE, 0)
        if options.start < 0:
            page_index = max(0, self.page_count + options.start // _MIN_PAGE_LENGTH)
            selection = self.select_pages(page_index * PAGE_STRIDE, _MAX_SEARCHED_LENGTH)
            return replace(selection, start=options.start, query=options.query)
        if options.mode == "summary":
            return self.select_pages(options.start, _MAX_SUMMARIZED_LENGTH)
        if options.query:
            return self.select_by_query(options)
        selection = self.select_pages(options.start, options.budget)
        if options.anchor:
            note = f"#{options.anchor[:_MAX_QUOTED_LENGTH]} was not found"
            return replace(selection, notes=[note, *selection.notes])
        return selection

    def select_by_query(self, options: ReadOptions) -> Selection:
        """Select the section whose bookmark equals the query, or else all pages."""
        bookmarks = [] if options.start else self.pdf.get_bookmarks()
        for index, bookmark in enumerate(bookmarks):
            if get_word_set(bookmark.title.lstrip("0123456789. ")) == get_word_set(options.query):
                selection = self.select_pages(bookmark.offset, 2 * options.budget)
                later = (other for other in bookmarks[index + 1 :] if other.depth <= bookmark.depth)
                start = self.find_bookmark_offset(bookmark, selection.text.markdown)
                end = self.find_bookmark_offset(next(later, bookmark), selection.text.markdown)
                note = f"the bookmark {bookmark.title[:_MAX_QUOTED_LENGTH]} starts here"
                selection = replace(selection, start=start, notes=[note, *selection.notes])
                return replace(selection, end=end) if end > start else selection
        selection = self.select_pages(options.start, _MAX_SEARCHED_LENGTH)
        suggestions = bookmarks[:_MAX_SUGGESTED_BOOKMARK_COUNT]
        return replace(selection, query=options.query, bookmarks=suggestions)

    def find_bookmark_offset(self, bookmark: OutlineItem, text: str) -> int:
        """Find the title of `bookmark` on its page, below the first line (a running head)."""
        number = bookmark.offset // PAGE_STRIDE + 1
        start = self.page_offsets.get(number, 0)
        title = re.compile(rf"(?m)^(?:\| )?(?:[\dA-Z.]+ )?{re.escape(bookmark.title)}(?![\w.(-])")
        second_line = start + len(f"## Page {number}\n\n.")
        match = title.search(text, second_line, self.page_offsets.get(number + 1, 0))
        return match.start() if match else start

    def read_pages(self, first: int, min_length: int) -> tuple[str, list[str]]:
        """Return the text and notes from page `first` on, up to `min_length` or the deadline."""
        last = min(self.page_count, first + _MAX_PAGE_COUNT)
        numbers = range(max(1, first - _RUNNING_HEAD_PERIOD), last + 1)
        worker_count = MAX_WORKER_COUNT if min_length > _MAX_SINGLE_WORKER_LENGTH else 1
        buffer = io.StringIO()
        numbers_by_warning = defaultdict(list)
        previous_pages: deque[PdfPage] = deque(maxlen=_RUNNING_HEAD_PERIOD)
        with closing(self.pdf.iter_pages(numbers, worker_count)) as pages:
            for number, page in zip(numbers, pages, strict=True):
                text, warning = render_page(page, previous_pages, self.include_links)
                previous_pages.appendleft(page)
                if number < first:
                    continue
                self.page_offsets[number] = buffer.tell()
                buffer.write(text and f"## Page {number}\n\n{text}\n\n")
                numbers_by_warning[warning].append(number)
                if buffer.tell() > min_length or time.monotonic() > self.deadline:
                    break
        numbers_by_warning.pop("", None)
        notes = list(itertools.starmap(_format_warning, numbers_by_warning.items()))
        return buffer.getvalue().rstrip(), notes

    def select_pages(self, start_index: int, min_length: int) -> Selection:
        skipped_count, start = divmod(start_index, PAGE_STRIDE)
        count = self.page_count
        if skipped_count >= count:
            message = f"that is past the end of the PDF's {count} pages"
            raise ToolError(ErrorCode.INVALID_ARGUMENT, message, "There is no more to read")
        first = skipped_count + 1
        markdown, notes = self.read_pages(first, start + min_length)
        read_count = len(self.page_offsets)
        last = skipped_count + read_count
        self.page_offsets[last + 1] = len(markdown)
        page_range = f"pages {first} to {last}" if read_count > 1 else f"page {last}"
        if read_count < count:
            notes.insert(0, f"from {page_range} of {count}")
        elif not markdown:
            message = f"the PDF could not be read: {'; '.join(notes)}"
            raise ToolError(ErrorCode.UNSUPPORTED_CONTENT, message)
        unread_chars = len(markdown) * (count - read_count) // read_count
        scope = f"in the text of {page_range} of {count}"
        text = PassageSource(markdown, get_start_index=self.get_start_index, scope=scope)
        return Selection(text, start, notes=notes, unread_chars=unread_chars, has_more=last < count)

    def get_start_index(self, offset: int) -> int:
        number = max(number for number, start in self.page_offsets.items() if start <= offset)
        return (number - 1) * PAGE_STRIDE + offset - self.page_offsets[number]


_MAX_LISTED_PAGE_COUNT = 20


def _format_warning(warning: str, numbers: list[int]) -> str:
    listed = ", ".join(map(str, numbers[:_MAX_LISTED_PAGE_COUNT]))
    if len(numbers) > _MAX_LISTED_PAGE_COUNT:
        listed += f" and {len(numbers) - _MAX_LISTED_PAGE_COUNT} more"
    return f"{'pages' if len(numbers) > 1 else 'page'} {listed}: {warning}"


@contextmanager
def _open_pdf(session: FetchSession, document: ExtractedDocument) -> Iterator[_PdfFile]:
    data = base64.b64decode(document.pdf)
    context = CallContext.current.get()
    with context.acquire_slot(_READER_SLOTS), session.cache_pdf_text(data) as cache:
        yield _PdfFile(data, cache)


def read_pdf_title(session: FetchSession, document: ExtractedDocument) -> str:
    """Return the title of `document.pdf`. Raises ToolError if the file cannot be opened."""
    with _open_pdf(session, document) as pdf:
        return clean_title(pdf.get_info()["title"])


_READ_TIME_RATIO = 0.7  # Of the remaining time. The rest is for selecting passages.


def select_content(
    session: FetchSession,
    document: ExtractedDocument,
    options: ReadOptions,
    timeout: float,
    include_links: bool = False,
) -> Selection:
    """Select the content for `options`. PDF pages are read for at most `timeout` seconds."""
    if not document.pdf:
        return select_from_page(document, options)
    with _open_pdf(session, document) as pdf:
        page_count = pdf.get_info()["page_count"]
        timeout = min(timeout, _READ_TIME_RATIO * CallContext.current.get().remaining_seconds)
        selector = _PageSelector(pdf, page_count, time.monotonic() + timeout, include_links)
        return selector.select(options)
