"""Downloads, parses and caches the documents of one site search, within its request limit."""

import re
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from http import HTTPStatus
from urllib.parse import urldefrag

from online_search_core.context import CallContext
from online_search_core.document import DocumentKind
from online_search_core.errors import ErrorCode, ToolError
from online_search_core.net.cache import build_cache_entry, get_or_load
from online_search_core.net.response import Response
from online_search_core.net.session import FetchSession, build_document
from online_search_core.net.store import Namespace
from online_search_core.net.urls import get_host
from online_search_core.search.site.entries import Entry, Role, group_entries
from online_search_core.search.site.indexes import INDEX_FORMATS, IndexFormat
from online_search_core.search.site.pages import parse_html_page, parse_markdown_page
from online_search_core.search.site.scope import Scope
from online_search_core.text import resolve_link

MAX_REQUEST_COUNT = 24  # Redirects and robots.txt included.
BATCH_SIZE = 4  # Concurrent requests.
_READ_TIME_RATIO = 0.5  # Of the remaining time, so that a request that hangs does not take it all.
_MISSING_PAGE_STATUSES = (HTTPStatus.NOT_FOUND, HTTPStatus.GONE)
# Object stores answer 403 for a file that does not exist.
_MISSING_INDEX_STATUSES = (*_MISSING_PAGE_STATUSES, HTTPStatus.FORBIDDEN)
_HTML_START_PATTERN = re.compile(rb"(?i)\s*<(!doctype|html|head|title)")
_MALFORMED_ERRORS = (ValueError, LookupError, TypeError, AttributeError, RecursionError, zlib.error)


@dataclass(frozen=True)
class SiteDocument:
    """A parsed page or index. It has no `pages` if it does not exist or cannot be used."""

    url: str  # After redirects.
    pages: dict[str, list[Entry]] = field(default_factory=dict)  # The entries for each page URL.
    roots: dict[str, str] = field(default_factory=dict)  # By `IndexFormat.path`, as a page implies.
    problem: str = ""

    def list_pointers(self) -> list[str]:
        """Return the URLs of the nested sitemaps, or of the meta refresh."""
        roles = {url: entries[0][-1] for url, entries in self.pages.items()}
        return [url for url, role in roles.items() if role == Role.POINTER]


def _parse_page(response: Response) -> SiteDocument:
    url = resolve_link("", urldefrag(response.url).url)  # Spelled as the URLs of its entries are.
    document = build_document(response)
    if not isinstance(document.body, str):
        return SiteDocument(url)
    parse = parse_html_page if document.kind is DocumentKind.PAGE else parse_markdown_page
    roots = {}
    for index_format in INDEX_FORMATS:
        if match := re.search(index_format.root_pattern, document.body):
            directory = re.sub("(?<=[^/])$", "/", match[1] or ".")
            roots[index_format.path] = resolve_link(url, directory)
    return SiteDocument(url, group_entries(parse(document.body, url), url), roots)


def _parse_response(response: Response, index_format: IndexFormat | None) -> SiteDocument:
    if response.status in (_MISSING_INDEX_STATUSES if index_format else _MISSING_PAGE_STATUSES):
        return SiteDocument(response.url)
    response.raise_for_status()
    try:
        if not index_format:
            return _parse_page(response)
        if _HTML_START_PATTERN.match(response.body):  # An error page with status 200.
            return SiteDocument(response.url)
        entries = index_format.parse(response.body, response.url)
        return SiteDocument(response.url, group_entries(entries, response.url))
    except _MALFORMED_ERRORS:
        return SiteDocument(response.url, problem="it is malformed or too large")


class SiteReader:
    """Makes the requests of one search, and records those that fail."""

    def __init__(self, call: CallContext, scope: Scope) -> None:
        self.call = call
        self.scope = scope
        self.request_urls: list[str] = []  # With those that were refused for the limit.
        self.errors: dict[str, ToolError] = {}  # By URL.

    @property
    def can_request(self) -> bool:
        return len(self.request_urls) < MAX_REQUEST_COUNT and self.call.remaining_seconds > 0

    def _count_request(self, is_in_scope: bool, url: str) -> None:
        if not is_in_scope:
            message = f"a redirect leads to {url[:200]}, outside the domain and path"
            raise ToolError(ErrorCode.FETCH_ERROR, message, "Pass that location in include_domains")
        self.request_urls.append(url)
        if len(self.request_urls) > MAX_REQUEST_COUNT:
            # The cache does not pass an error with this code on to concurrent calls.
            message = f"the limit of {MAX_REQUEST_COUNT} requests was reached"
            raise ToolError(ErrorCode.ROBOTS_DISALLOWED, message)

    def _create_robots_session(self, call: CallContext, url: str) -> FetchSession:
        """Return a session for robots.txt, which may redirect to any path of the domain."""
        return FetchSession(
            call, url, True, lambda hop: self._count_request(self.scope.contains_host(hop), hop)
        )

    def list_declared_sitemaps(self, url: str) -> list[str]:
        """Return the sitemaps in the robots.txt of `url` that the scope allows."""
        with suppress(ToolError):
            targets = self._create_robots_session(self.call, url).get_sitemap_urls(url)
            urls = [resolve_link(url, target) for target in targets]
            return list(filter(self.scope.allows_request, urls))
        return []

    def _load(self, url: str, index_format: IndexFormat | None, call: CallContext) -> SiteDocument:
        self._create_robots_session(call, url).check_robots(url)
        session = FetchSession(
            call, url, True, lambda hop: self._count_request(self.scope.allows_request(hop), hop)
        )

        def download() -> tuple[object, bool]:
            try:
                document = _parse_response(session.fetch_response(url), index_format)
            except ToolError as error:
                if error.code != ErrorCode.TOO_LARGE:
                    raise
                document = SiteDocument(url, problem=error.message)  # Do not download it again.
            return vars(document), session.is_cacheable

        # The scope is in the key because it decides which redirects are followed.
        cache_entry = build_cache_entry(Namespace.SITE, ascii((url, self.scope.url)))
        fields, _ = get_or_load(call, cache_entry, download)
        if fields["problem"]:
            raise ToolError(ErrorCode.FETCH_ERROR, fields["problem"])
        return SiteDocument(**fields)

    def read(self, url: str, index_format: IndexFormat | None = None) -> SiteDocument | None:
        """Return the index or page at `url`, or None if that is unknown. Records `errors`."""
        self.call.report_progress(f"Searching {get_host(url)}: {len(self.request_urls)} requests")
        timeout = _READ_TIME_RATIO * self.call.remaining_seconds
        load = partial(self._load, url, index_format)
        try:
            return self.call.run_with_timeout(load, get_host(url), timeout)
        except ToolError as error:
            self.errors[url] = error
            # Other codes say nothing about the document.
            return SiteDocument(url) if error.code == ErrorCode.FETCH_ERROR else None

    def read_start_page(self) -> SiteDocument:
        """Return an empty document if the page is missing or fails, since an index may exist."""
        urls = self.scope.list_start_urls()
        for url in urls:
            document = self.read(url)
            if document and (refresh_urls := document.list_pointers()):
                document = self.read(refresh_urls[0])
            if not document:
                raise next(reversed(self.errors.values()))
            if document.pages:
                return document
        return SiteDocument(urls[0])

    def read_batch(
        self, urls: list[str], index_format: IndexFormat | None = None
    ) -> list[SiteDocument | None]:
        with ThreadPoolExecutor(BATCH_SIZE) as pool:
            return list(pool.map(partial(self.read, index_format=index_format), urls))
