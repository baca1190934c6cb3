# /// script
# requires-python = ">=3.15"
# dependencies = [
#   "anyio>=4.10,<5", "beautifulsoup4>=4.13.4,<5", "ddgs>=9.16.3,<10", "feedparser>=6.0.12,<7",
#   "frostwork>=0.2.2,<1", "lxml>=6.2.1,<7", "markdownify>=1.2.2,<2", "mcp>=2.4.1,<3",
#   "protego>=0.7,<1", "pysocks>=1.7.1,<2", "pyyaml>=6.0.5,<7", "requests[socks]>=2.32.4,<3",
#   "soupsieve>=2.7,<5", "truststore>=0.10.4,<1", "urllib3>=2.7,<3", "w3lib>=2.6,<3",
# ]
# ///
"""Web search and page reading for agents: the five tools, and the order of attempts for a URL."""

__lazy_modules__ = ["channels", "online_search"]  # The two ways to import `channels` below.

import itertools
import re
from collections.abc import Callable, Sequence
from concurrent import futures
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from http import HTTPStatus
from typing import TYPE_CHECKING
from urllib.parse import unquote, urldefrag, urlsplit

from online_search_core.arguments import Tool, normalize_url, wrap_tool
from online_search_core.context import CallContext, HedgedRunner
from online_search_core.errors import ErrorCode, ToolError
from online_search_core.results import (
    GitHubResults,
    Page,
    SearchResult,
    SearchResults,
    Status,
    drop_excess_results,
    fit_to_byte_limit,
)
from online_search_core.search.query import Query
from online_search_core.settings import get_settings
from online_search_core.text import (
    collapse_whitespace,
    escape_markdown,
    get_weighted_length,
    resolve_link,
)
lazy from online_search_core.cli import run_cli
lazy from online_search_core.conversion_slots import acquire_conversion_slot
lazy from online_search_core.doctor import run_doctor
lazy from online_search_core.document import (
    Document,
    DocumentKind,
    ExtractedDocument,
    ExtractOptions,
    PageClass,
)
lazy from online_search_core.formats.converters import convert_document
lazy from online_search_core.formats.json import unescape_json
lazy from online_search_core.html.extract import extract
lazy from online_search_core.html.interstitials import LOADING_TEXT_PATTERN, MIN_CONTENT_LENGTH
lazy from online_search_core.html.metadata import get_refresh_url
lazy from online_search_core.json_views import select_json_view
lazy from online_search_core.net.page_cache import get_change_note
lazy from online_search_core.net.session import FetchSession, build_document
lazy from online_search_core.net.urls import get_hash_route, get_host, prepare_url
lazy from online_search_core.paging import ReadOptions, render_selection
lazy from online_search_core.passages.selection import (
    DEFAULT_QUERY_BUDGET,
    excerpt,
)
lazy from online_search_core.pdf_paging import read_pdf_title, select_content
lazy from online_search_core.result_passages import (
    FetchedPage,
    attach_passages,
    build_sources,
    order_for_reading,
)
lazy from online_search_core.search.site.routing import build_site_hint, run_search
lazy from online_search_core.status import collect_status

# The wheel has both modules in one package, because Django's `channels` owns that top-level name.
if TYPE_CHECKING or not __package__:
    import channels
else:
    from . import channels

__all__ = [
    "ToolError",
    "excerpt",
    "extract",
    "fetch_url_content",
    "research",
    "search_github",
    "search_web",
    "status",
]

# ---- The five tools ------------------------------------------------------------------------------

_MAIN_CONTENT_SCOPE = "in the main content"
_RESEARCH_RESULT_COUNT = 10
_PAGE_HEDGE_DELAY = 2.5  # After this, the next result's page is requested too.
_PDF_SEARCH_TIMEOUT = 20
_MAX_SHOWN_URL_LENGTH = 1500


@wrap_tool
def search_web(  # noqa: PLR0913 (its parameters are the tool's schema)
    query: str,
    max_results: int = 8,
    timelimit: str | None = None,
    region: str = "wt-wt",
    fetch_top: int = 0,
    include_domains: Sequence[str] = (),
    exclude_domains: Sequence[str] = (),
    engine: str | None = None,
) -> SearchResults:
    """Search the web for titles, URLs and snippets. Use it rather than recall for anything recent,
    versioned or uncertain: releases, APIs, error messages, prices, news. If you know the
    documentation site but not the page, pass engine="site" and that one domain, with its path."""
    request = Query(query, timelimit, region, include_domains, exclude_domains)
    listing = run_search(request, max_results, engine and engine.partition("/")[0])
    if not fetch_top:
        return drop_excess_results(listing)
    pages, errors = _read_results(listing.results[:fetch_top], fetch_top, 2 * _PAGE_HEDGE_DELAY)
    return drop_excess_results(attach_passages(listing, pages, errors))


@wrap_tool
def search_github(query: str, max_results: int = 8, sort: str = "best-match") -> GitHubResults:
    """Find GitHub repositories, with stars, licence and last push. With is:issue or is:pr in the
    query it finds those instead: use that for error messages. Every word must match; qualifiers
    such as repo:owner/name, language:rust or stars:>500 work."""
    items, notes = channels.query_github_search(CallContext.current.get(), query, max_results, sort)
    return drop_excess_results(GitHubResults(query, items, notes))


@wrap_tool
def fetch_url_content(  # noqa: PLR0913 (its parameters are the tool's schema)
    url: str,
    max_chars: int | None = None,
    start_index: int = 0,
    query: str | None = None,
    extract_mode: str = "full",
    render_mode: str = "auto",
    include_links: bool = False,
    refresh: bool = False,
) -> Page:
    """Read a web page, PDF, text file or OpenAPI spec as Markdown. GitHub, PyPI, Stack Overflow and
    Wikipedia URLs use their APIs. To look something up, give query: the name of a function, option
    or API operation gets its whole entry, a question gets the best passages, and "a quoted phrase"
    is literal. Or ask for the outline."""
    url = normalize_url(url)
    reader = _PageReader(url, ExtractOptions(render_mode, extract_mode == "page", include_links))
    max_length = get_settings().fetch_max_length
    budget = max_chars or (min(max_length, DEFAULT_QUERY_BUDGET) if query else max_length)
    read_options = ReadOptions(start_index, query or "", extract_mode, budget=budget)
    page, miss_count = _build_page(reader, read_options, refresh)
    if not (miss_count and reader.is_main_content) or start_index:
        return page
    # A miss is reported only after the rest of the page has been searched too.
    reader.options = replace(reader.options, whole_page=True)
    try:
        whole_page, whole_miss_count = _build_page(reader, read_options)
    except ToolError:
        notes = [note.replace(ReadOptions.scope, _MAIN_CONTENT_SCOPE) for note in page.notes]
        return replace(page, notes=[*notes, "the rest of the page could not be searched"])
    if whole_miss_count >= miss_count:
        return page
    whole_page.notes.append('found outside the main content: offsets are for extract_mode="page"')
    return whole_page


@wrap_tool
def research(  # noqa: PLR0913 (its parameters are the tool's schema)
    query: str,
    max_pages: int = 4,
    max_chars: int = 12000,
    timelimit: str | None = None,
    region: str = "wt-wt",
    include_domains: Sequence[str] = (),
    exclude_domains: Sequence[str] = (),
) -> SearchResults:
    """Search, read several sites, and return their best passages under numbered sources. Use it
    when a question needs evidence from more than one page."""
    request = Query(query, timelimit, region, include_domains, exclude_domains)
    listing = run_search(request, _RESEARCH_RESULT_COUNT)
    candidates = order_for_reading(listing.query, listing.results)
    pages, errors = _read_results(candidates, max_pages, _PAGE_HEDGE_DELAY)
    failed = [replace(result, error=error) for result, error in errors.items()]
    pages = dict(itertools.islice(pages.items(), max_pages))
    unread = [result for result in candidates if result not in pages and result not in errors]
    listing = replace(listing, results=candidates[:max_pages], failed=failed, unread=unread)
    if pages:
        return fit_to_byte_limit(partial(build_sources, listing, pages), max_chars)
    if failed:
        listing.notes.append("no page could be read, so these are snippets")
    return listing


@wrap_tool
def status() -> Status:
    """Show which engines are ready, and the proxy, browser, cache and ignored settings. Use it
    when searches fail. It uses no network."""
    return collect_status()


_TOOLS = (
    Tool(search_web, "search", "Search the web"),
    Tool(search_github, "github", "Search GitHub"),
    Tool(fetch_url_content, "fetch", "Read a page"),
    Tool(research, "research", "Research a question"),
    Tool(status, "status", "Show search status"),
)


def _build_page(
    reader: _PageReader, read_options: ReadOptions, refresh: bool = False
) -> tuple[Page, int]:
    """Return the requested part of a page, and how many parts of the query it does not contain."""
    extracted, cache_note = reader.read_cached(refresh)
    read_options = replace(read_options, fragment=reader.get_fragment(extracted))
    is_summary = read_options.mode in ("outline", "summary")
    is_lookup = bool(is_summary or read_options.query or read_options.fragment)
    url = reader.session.url
    start = read_options.start
    change_note = get_change_note(url, reader.options, extracted, start, is_lookup or start < 0)
    extracted, read_options = select_json_view(extracted, read_options)
    call = CallContext.current.get()
    paths, path_notes = channels.find_matching_paths(call, url, extracted, read_options)
    prefix = paths and f"{paths}\n\n"
    selection = select_content(
        reader.session, extracted, read_options, _PDF_SEARCH_TIMEOUT, reader.options.include_links
    )
    via_note = "" if extracted.via == "HTTP" else f"via {extracted.via}"
    notes = [via_note, cache_note, change_note, *extracted.notes, *path_notes, *selection.notes]
    miss_count = 0

    def render_page(budget: int) -> Page:
        nonlocal miss_count
        content_slice = render_selection(selection, read_options.mode, max(1, budget - len(prefix)))
        miss_count = len(content_slice.absent) + (not content_slice.matched)
        all_notes = notes + content_slice.notes
        if miss_count and not reader.channel:
            all_notes.append(build_site_hint(extracted))
        return Page(
            title=_get_title(extracted),
            url=collapse_whitespace(extracted.url, _MAX_SHOWN_URL_LENGTH),
            published=extracted.published,
            content=prefix + content_slice.content,
            total_chars=len(selection.text.markdown) + selection.unread_chars,
            next_index=content_slice.next_index,
            via=extracted.via,
            cached=bool(cache_note),
            notes=list(filter(None, all_notes)),
        )

    return fit_to_byte_limit(render_page, read_options.budget), miss_count


def _get_title(extracted: ExtractedDocument) -> str:
    _, _, file_name = extracted.url.partition("?")[0].rstrip("/").rpartition("/")
    return collapse_whitespace(extracted.title or unquote(file_name), 200)


# ---- The order of attempts for a URL -------------------------------------------------------------

_MAX_REFRESH_COUNT = 10
_MAX_STUB_LENGTH = 1000
# A component that Markdown only names, and whose text is in the HTML.
_COMPONENT_TAG_PATTERN = re.compile(r"(?m)^<[A-Z][a-z]\w*+(?:\s[^<>]*)?/> *$")
_PREFER_HTML = frozendict(Accept="text/html, */*;q=0.8")
_SENTENCE_PUNCTUATION = ".,;:!?)]'*"
_MAX_ERROR_BODY_LENGTH = 20_000
_CHALLENGE_HEADERS = ("cf-mitigated", "x-vercel-mitigated", "x-amzn-waf-action")
_BOT_BLOCKING_STATUSES = (HTTPStatus.FORBIDDEN, HTTPStatus.TOO_MANY_REQUESTS)
_FINAL_BROWSER_ERRORS = (ErrorCode.BLOCKED, ErrorCode.FORBIDDEN_ADDRESS, ErrorCode.RATE_LIMITED)
# JSON, HTML or a one-line notice, which an app sends for any URL that it does not know.
_NOT_MARKDOWN_PATTERN = re.compile(r"(?i)\{|<(?:!d|html|div|script|meta)|.{0,40}$")
_STORED_FIELDS = ("url", "title", "published", "markdown", "anchors", "notes", "kind", "via")
_OPTIONAL_STORED_FIELDS = ("pdf", "is_transient")


class _PageReader:
    """Tries the cache, a site's API, HTTP, the site's Markdown copy, and then the browser."""

    def __init__(self, url: str, options: ExtractOptions, is_auto_selected: bool = False) -> None:
        self.url = url
        self.options = options
        self.session = FetchSession(CallContext.current.get(), url, is_auto_selected)
        self.channel = channels.find_channel(self.session.url)
        self.is_main_content = False  # Whether the last read selected a part of an HTML page.
        # A second view of the page reuses the last response.
        self.fetch = lru_cache(maxsize=1)(self.session.fetch)
        self.render = lru_cache(maxsize=1)(self.session.render)

    def get_fragment(self, extracted: ExtractedDocument) -> str:
        """Return the fragment without its text directive. A redirect's has priority."""
        fragment = urlsplit(extracted.url).fragment or urlsplit(self.url).fragment
        if extracted.kind == DocumentKind.PAGE and get_hash_route(f"#{fragment}"):
            return ""
        return unquote(fragment).partition(":~:")[0]

    def read_cached(self, refresh: bool = False) -> tuple[ExtractedDocument, str]:
        """Return the page, and a note if it came from the cache. Every tool reads through this."""

        def load_fields() -> tuple[object, bool]:
            extracted = self.read()
            names = [*_STORED_FIELDS, *filter(vars(extracted).get, _OPTIONAL_STORED_FIELDS)]
            return {name: getattr(extracted, name) for name in names}, not extracted.is_transient

        # The end of this context releases the memory that is reserved for a large body.
        with CallContext.current.get().create_child() as self.session.call:
            if not self.channel:
                self.session.check_robots(self.session.url)
            stored, cache_note = self.session.get_or_load(self.options, load_fields, refresh)
        names = filter(stored.__contains__, _STORED_FIELDS + _OPTIONAL_STORED_FIELDS)
        extracted = ExtractedDocument(**{name: stored[name] for name in names})
        is_html = extracted.kind == DocumentKind.PAGE and not extracted.pdf
        is_web_page = is_html and extracted.via in ("HTTP", "browser")
        self.is_main_content = is_web_page and not self.options.whole_page
        return extracted, cache_note

    def read(self) -> ExtractedDocument:
        self.session.call.report_progress(f"Reading {get_host(self.session.url)}")
        if self.options.render_mode == "browser":
            return self.read_in_browser(self.session.url)
        if not self.channel:
            return self.read_over_http()
        try:
            return self.read_from_api(self.channel.read)
        except ToolError as error:
            if error.is_final:
                raise replace(error, message=escape_markdown(error.message)) from None
            note = f"{self.channel.api} failed: {error.message}. {error.hint}".rstrip(". ")
        try:
            extracted = self.read_over_http()
        except ToolError as error:
            raise replace(error, message=f"{error.message} ({note})") from None
        return replace(extracted, notes=[note, *extracted.notes])

    def read_from_api(self, read: Callable[[CallContext], Document]) -> ExtractedDocument:
        timeout = (
            self.session.call.remaining_seconds / 2
        )  # The rest is for the fallback to the page.
        extracted = self.convert(self.session.call.run_with_timeout(read, "it", timeout))
        if not (extracted.markdown or extracted.pdf):
            raise ToolError(ErrorCode.EMPTY_PAGE, "it gave no text")
        return extracted

    def read_over_http(self) -> ExtractedDocument:
        url = self.session.url
        for _ in range(_MAX_REFRESH_COUNT):
            document = self.fetch_complete(url)
            bare_url = url.rstrip(_SENTENCE_PUNCTUATION)
            if document.status == HTTPStatus.NOT_FOUND and bare_url != url:
                document = self.fetch_complete(url := bare_url)
            extracted, error = self.convert_and_check(document)
            target = prepare_url(extracted.refresh_url, document.url)
            is_same_page = urldefrag(target).url == urldefrag(document.url).url
            if is_same_page or extracted.page_class is PageClass.CHALLENGE:
                return self.apply_fallbacks(url, document, extracted, error)
            url = target
        raise ToolError(ErrorCode.FETCH_ERROR, f"{get_host(url)} keeps redirecting")

    def fetch_complete(self, url: str) -> Document:
        """Fetch `url`, and then its HTML if negotiated Markdown may lack a part of the page."""
        document = self.fetch(url)
        is_markdown = "markdown" in document.headers.get("content-type", "")
        if (
            document.error
            or not is_markdown
            or urlsplit(document.url).path.endswith((".md", ".mdx"))
        ):
            return document
        prose, component_count = _COMPONENT_TAG_PATTERN.subn("", document.text)
        if self.options.whole_page or (component_count and len(prose) < _MAX_STUB_LENGTH):
            with suppress(ToolError):
                html = build_document(self.session.fetch_response(url, _PREFER_HTML))
                return document if html.error else html
        return document

    def apply_fallbacks(
        self, url: str, document: Document, extracted: ExtractedDocument, error: ToolError | None
    ) -> ExtractedDocument:
        """Return the result of the HTTP fetch, or a better one. This decides on the browser."""
        needs_browser = extracted.page_class in (PageClass.SHELL, PageClass.CHALLENGE)
        is_interstitial = extracted.page_class in (PageClass.CHALLENGE, PageClass.LOGIN)
        if document.kind is DocumentKind.PAGE and not (document.error or is_interstitial):
            if get_hash_route(url) and "<script" in document.text:
                needs_browser = True
            elif _is_short(extracted) and (copy := self.read_markdown_copy(document, extracted)):
                return copy
        if needs_browser or _may_succeed_in_browser(document):
            return self.retry_in_browser(url, extracted, error)
        if error:
            raise error
        return extracted

    def read_markdown_copy(
        self, document: Document, extracted: ExtractedDocument
    ) -> ExtractedDocument | None:
        """Read the copy that a page declares or, for an empty page, one at a usual URL."""
        targets = [extracted.markdown_url, document.find_link("type", "text/markdown")]
        url = extracted.url
        if extracted.page_class is PageClass.SHELL or not extracted.markdown:
            targets += _guess_markdown_urls(url)
        for target in dict.fromkeys(targets):
            if not target or target.endswith("llms.txt"):  # That is an index, not this page.
                continue
            with suppress(ToolError):
                copy = self.session.fetch_optional(prepare_url(target, url))
                is_text = copy.kind in (DocumentKind.MARKDOWN, DocumentKind.TEXT) and not copy.error
                if is_text and not _NOT_MARKDOWN_PATTERN.match(copy.text.strip()):
                    copy = replace(copy, kind=DocumentKind.MARKDOWN, url=url, via="Markdown copy")
                    return self.convert(copy)
        return None

    def retry_in_browser(
        self, url: str, unrendered: ExtractedDocument, http_error: ToolError | None
    ) -> ExtractedDocument:
        """Render `url`. If that is no better, keep the HTTP fetch's text or error."""
        message = 'render_mode is "request"'
        hint = 'Try render_mode="auto"'
        if self.options.render_mode != "request":
            try:
                rendered = self.read_in_browser(url)
                is_longer = len(rendered.markdown) > len(unrendered.markdown)
                return rendered if http_error or get_hash_route(url) or is_longer else unrendered
            except ToolError as error:
                if error.code in _FINAL_BROWSER_ERRORS:
                    raise
                message = error.message
                hint = error.hint
        if http_error:
            messages = dict.fromkeys([http_error.message, message])
            raise replace(http_error, message="; ".join(messages), hint=hint)
        note = f"scripts may add text, but {message}. {hint}".rstrip(". ")
        return replace(unrendered, notes=[*unrendered.notes, note], is_transient=True)

    def read_in_browser(self, url: str) -> ExtractedDocument:
        document = self.render(url)
        if document.status == HTTPStatus.NOT_FOUND and self.options.render_mode == "browser":
            # Static hosts serve a working app with this status.
            note = "the site answered HTTP 404, so this may be its error page"
            app = self.convert(replace(document, notes=(note,)))
            if app.page_class is PageClass.CONTENT and not _is_short(app):
                return app
        extracted, error = self.convert_and_check(document)
        # After its scripts have run, a heading may really be all that a page has.
        is_heading = extracted.page_class is PageClass.SHELL and extracted.markdown.startswith("#")
        if error and not is_heading:
            raise error
        return extracted

    def convert_and_check(self, document: Document) -> tuple[ExtractedDocument, ToolError | None]:
        """Return the document's Markdown, and the error to raise if no fallback succeeds."""
        host = get_host(document.url)
        extracted = empty = ExtractedDocument("", None, "", url=document.url)
        error = document.error and _append_error_body(document.error, document)
        if error and document.has_retry_after:
            raise error
        # An error page is converted too, because a challenge needs a different hint.
        if not error or document.kind is DocumentKind.PAGE:
            extracted = self.convert(document)
        if any(name in document.headers for name in _CHALLENGE_HEADERS):
            extracted = replace(extracted, page_class=PageClass.CHALLENGE)
        if extracted.page_class in (PageClass.CHALLENGE, PageClass.LOGIN):
            message = f"{host} showed a {extracted.page_class.value} page, not the content"
            return extracted, ToolError(ErrorCode.BLOCKED, message)
        if error:
            return empty, error
        text = extracted.markdown.strip()
        if extracted.page_class is PageClass.SHELL:
            text = re.sub(rf"(?i){LOADING_TEXT_PATTERN}|\W", "", text.replace(extracted.title, ""))
        if not (text or extracted.pdf):
            error = ToolError(ErrorCode.EMPTY_PAGE, f"{host} sent a page with no text of its own")
        return extracted, error

    def convert(self, document: Document) -> ExtractedDocument:
        headers = document.headers
        if document.kind is DocumentKind.BINARY:
            media_type = re.sub(r";.*|[^\w/.+-]", "", headers.get("content-type", "unlabelled"))
            message = f"the content is binary ({media_type[:60]}), not text"
            raise ToolError(ErrorCode.UNSUPPORTED_CONTENT, message)
        with acquire_conversion_slot(len(document.body)):
            extracted = convert_document(document, self.options)
        if extracted.pdf:
            extracted = replace(extracted, title=read_pdf_title(self.session, extracted))
        notes = [*document.notes, *extracted.notes]
        if next_url := document.find_link("rel", "next"):
            notes.append(f"the next page is {resolve_link(document.url, next_url)}")
        header_refresh_url = get_refresh_url(headers.get("refresh", ""), document.url)
        return replace(
            extracted,
            url=document.url,
            title=document.title or extracted.title,
            published=document.published or extracted.published,
            notes=list(dict.fromkeys(notes)),
            via=document.via,
            is_transient=document.is_partial,
            refresh_url=extracted.refresh_url or header_refresh_url,
        )


def _guess_markdown_urls(url: str) -> list[str]:
    """Return the URLs that the llms.txt convention gives to a page's Markdown copy."""
    parts = urlsplit(url)._replace(fragment="")
    stem = parts.path.rstrip("/") or "/index"
    stems = [stem, stem.removesuffix(".html")]
    if parts.path.endswith("/"):
        stems.append(f"{parts.path}index.html")
    return [parts._replace(path=f"{stem}.md").geturl() for stem in stems]


def _is_short(extracted: ExtractedDocument) -> bool:
    return get_weighted_length(extracted.markdown[:MIN_CONTENT_LENGTH]) < MIN_CONTENT_LENGTH


def _may_succeed_in_browser(document: Document) -> bool:
    """Whether the status is one that interstitials use. An API's own error is final."""
    if document.status == HTTPStatus.PRECONDITION_FAILED:
        return "<script" in document.text
    is_server_error = document.status >= HTTPStatus.INTERNAL_SERVER_ERROR
    is_page = document.kind is DocumentKind.PAGE
    return document.status in _BOT_BLOCKING_STATUSES or (is_server_error and is_page)


def _append_error_body(error: ToolError, document: Document) -> ToolError:
    """An API or a server under development explains its error in the body."""
    if document.kind not in (DocumentKind.TEXT, DocumentKind.MARKDOWN):
        return error
    body = escape_markdown(unescape_json(document.text[:_MAX_ERROR_BODY_LENGTH]))
    return replace(error, message=f"{error.message} and said: {body}") if body else error


# ---- The thread pool that reads search results ---------------------------------------------------

_MAX_HEDGE_ROUNDS = 4
_READ_TIME_RATIO = 0.9  # Of the remaining time. The rest is for selecting passages.
_RESULT_PDF_TIMEOUT = 1
_MAX_RESULT_PDF_LENGTH = 300_000


def _read_result(url: str, _: CallContext) -> FetchedPage:
    reader = _PageReader(url, ExtractOptions(), is_auto_selected=True)
    extracted, _cache_note = reader.read_cached()
    read_options = ReadOptions(
        fragment="" if extracted.pdf else reader.get_fragment(extracted),
        budget=_MAX_RESULT_PDF_LENGTH,
        scope=_MAIN_CONTENT_SCOPE if reader.is_main_content else ReadOptions.scope,
    )
    selection = select_content(reader.session, extracted, read_options, _RESULT_PDF_TIMEOUT)
    if extracted.is_transient and len(selection.text.markdown) < MIN_CONTENT_LENGTH:
        raise ToolError(ErrorCode.EMPTY_PAGE, "; ".join(extracted.notes))
    warnings = extracted.notes if extracted.is_transient else []
    if extracted.pdf:
        warnings = [*warnings, *selection.notes]
    url = collapse_whitespace(extracted.url, _MAX_SHOWN_URL_LENGTH)
    return FetchedPage(url, extracted.published, selection, warnings)


def _read_results(
    results: list[SearchResult], page_count: int, hedge_delay: float
) -> tuple[dict[SearchResult, FetchedPage], dict[SearchResult, str]]:
    """Read `results` concurrently until `page_count` succeed. A failed or slow one starts the next.

    Return the pages that were read, and the error for each other result that was tried.
    """
    call = CallContext.current.get()
    timeout = min(_READ_TIME_RATIO * call.remaining_seconds, _MAX_HEDGE_ROUNDS * hedge_delay)
    pool = futures.ThreadPoolExecutor(_RESEARCH_RESULT_COUNT)
    pages: dict[SearchResult, FetchedPage] = {}
    errors = {}

    def start_read(result: SearchResult) -> futures.Future[FetchedPage]:
        errors[result] = "TIMEOUT: it was too slow"  # Unless it finishes.
        return pool.submit(step.run_inline, partial(_read_result, result.url))

    runner = HedgedRunner(results, start_read, lambda _: hedge_delay)
    with call.create_child(timeout) as step:
        while step.remaining_seconds and len(pages) < page_count:
            runner.fill(page_count - len(pages))
            if not runner.running or (pages and not runner.get_remaining_hedge_delays()):
                break
            for result, job in runner.wait(step).items():
                try:
                    pages[result] = job.result()
                    del errors[result]
                except ToolError as error:
                    errors[result] = f"{error.code}: {collapse_whitespace(error.message, 200)}"
    pool.shutdown(wait=False)  # Reads that are still running were cancelled with `step`.
    return {result: pages[result] for result in results if result in pages}, errors


# ---- The entry point -----------------------------------------------------------------------------


def _probe_page(url: str, render_mode: str, _: CallContext) -> str:
    """Read `url` for `doctor`, with no cache and no fallback from a site's API."""
    reader = _PageReader(url, ExtractOptions(render_mode))
    extracted = reader.read_from_api(reader.channel.read) if reader.channel else reader.read()
    return f"{len(extracted.markdown)} characters"


def main() -> None:
    run_cli(_TOOLS, lambda offline: run_doctor(_probe_page, channels.probe_github, offline))


if __name__ == "__main__":
    main()
