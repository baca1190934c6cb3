"""Fetches one URL under the cooldown, robots.txt and cache policies."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any

from online_search_core.context import CallContext
from online_search_core.document import Document, DocumentKind, ExtractOptions
from online_search_core.formats.detection import detect_kind
from online_search_core.net.cache import Loader, build_cache_entry, get_or_load
from online_search_core.net.guard import is_allowlisted
from online_search_core.net.health import raise_if_cooling, start_cooldown
from online_search_core.net.http import HttpClient, RequestHook, TrustLevel, ignore_url
from online_search_core.net.page_cache import build_view_entry, delete_views
from online_search_core.net.response import Response
from online_search_core.net.store import Namespace
from online_search_core.net.urls import get_endpoint, get_host, remove_anchor
from online_search_core.settings import get_settings
lazy from online_search_core.net.browser import render_page
lazy from online_search_core.net.robots import enforce_robots, load_robots

_OPTIONAL_FETCH_SOFT_TIMEOUT = 4
_PREFER_MARKDOWN = {"Accept": "text/markdown, text/html;q=0.9, */*;q=0.8"}


def build_document(response: Response, via: str = "HTTP") -> Document:
    kind, body = detect_kind(response.body, response.headers.get("content-type", ""), response.url)
    if response.is_api_reference:  # Its operations are short, and would be taken for boilerplate.
        kind = DocumentKind.HTML
    content_range = response.headers.get("content-range", "")
    is_whole_range = content_range.endswith(f"/{len(response.body)}")
    notes: tuple[str, ...] = ()
    if response.is_partial:
        notes = ("the download broke off, so the end is missing",)
    elif response.status == HTTPStatus.PARTIAL_CONTENT and not is_whole_range:
        notes = ("incomplete: the site sent only a part (HTTP 206)",)
    error = response.to_error() if response.status >= HTTPStatus.MULTIPLE_CHOICES else None
    return Document(
        kind,
        response.url,
        body,
        notes=notes + response.notes,
        via=via,
        status=response.status,
        headers=response.headers,
        error=error,
        links=response.links,
        is_partial=bool(notes),
        has_retry_after=bool(response.retry_after),
    )


class FetchSession:
    """The requests made to read one URL. They share cookies, which end with the session.

    A host in a cooldown is not requested. By default robots.txt applies if `is_auto_selected`,
    which means that the tool chose the URL; FETCH_ROBOTS overrides that. `before_request` sees the
    URL of every request first, also of one for robots.txt.
    """

    def __init__(
        self,
        call: CallContext,
        url: str,
        is_auto_selected: bool = False,
        before_request: RequestHook = ignore_url,
    ) -> None:
        self.call = call
        self.url = remove_anchor(url)
        self.before_request = before_request
        policy = get_settings().fetch_robots
        self.obeys_robots = is_auto_selected if policy == "auto" else policy == "always"
        self.client = HttpClient(TrustLevel.PAGE, before_hop=self._prepare_hop)
        self.is_cacheable = True
        self.is_refresh = False

    def check_robots(self, url: str) -> None:
        if self.obeys_robots:
            enforce_robots(self.call, url, self.before_request)

    def get_sitemap_urls(self, url: str) -> list[str]:
        """Return the Sitemap lines in the robots.txt of the origin of `url`, unvalidated."""
        return list(load_robots(self.call, url, self.before_request).sitemaps)

    def _prepare_hop(self, url: str) -> None:
        self.before_request(url)
        raise_if_cooling(get_host(url))
        self.check_robots(url)
        if self.is_refresh and url != self.url:  # The target of a redirect has its own views.
            delete_views(remove_anchor(url))

    def _apply_headers(self, response: Response) -> Response:
        """Obey the Retry-After and Cache-Control of `response`, and return it."""
        start_cooldown(get_host(response.url), response.retry_after)
        # The user's own server is read to see recent changes. Public sites send these routinely.
        cache_control = response.headers.get("cache-control", "")
        forbids_caching = re.search("(?i)no-store|no-cache", cache_control)
        if forbids_caching and is_allowlisted(*get_endpoint(response.url)):
            self.is_cacheable = False
        return response

    def fetch_response(self, url: str, headers: Mapping[str, str] = {}) -> Response:
        return self._apply_headers(self.client.get(self.call, url, headers))

    def fetch(self, url: str) -> Document:
        """Fetch `url` over HTTP, with Markdown as the preferred type."""
        response = self.fetch_response(url, _PREFER_MARKDOWN)
        if response.status == HTTPStatus.NOT_ACCEPTABLE:
            response = self.fetch_response(url)
        return build_document(response)

    def fetch_optional(self, url: str) -> Document:
        """Fetch a `url` that may not exist, with a short timeout."""
        with self.call.create_child(_OPTIONAL_FETCH_SOFT_TIMEOUT) as step:
            return build_document(self._apply_headers(self.client.get(step, url)))

    def render(self, url: str) -> Document:
        """Load `url` in the browser, which is started if it is not running."""
        self._prepare_hop(url)
        return build_document(self._apply_headers(render_page(self.call, url)), via="browser")

    def get_or_load(
        self, options: ExtractOptions, loader: Loader, refresh: bool
    ) -> tuple[Any, str]:
        """Return the cached view of this URL for `options`, or else the value of `loader`.

        `refresh` deletes all views first, so none outlives a page that has changed or is gone.
        """

        def load_view() -> tuple[Any, bool]:
            value, is_cacheable = loader()
            return value, is_cacheable and self.is_cacheable

        self.is_refresh = refresh
        if refresh:
            delete_views(self.url)
        entry = build_view_entry(Namespace.PAGES, self.url, options)
        return get_or_load(self.call, entry, load_view)

    @contextmanager
    def cache_pdf_text(self, pdf: bytes) -> Iterator[dict[str, Any]]:
        """Yield the text extracted from `pdf` so far. Items that the caller adds are cached."""
        entry = build_cache_entry(Namespace.PDF_TEXT, f"'{hashlib.sha256(pdf).hexdigest()}'")
        cached = entry.read() or {}
        extracted = dict(cached)
        try:
            yield extracted
        finally:
            if self.is_cacheable and extracted != cached:
                entry.write(extracted)
