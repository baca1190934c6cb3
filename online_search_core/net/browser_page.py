"""Loads one page in the browser until its text is stable."""

import re
import time
from contextlib import suppress
from http import HTTPStatus
from typing import Any, NamedTuple

lazy from playwright import sync_api as playwright

from online_search_core.errors import ErrorCode, ToolError
from online_search_core.formats.json import OPENAPI_FIELD_PATTERN
from online_search_core.net.browser_proxy import FilteringProxy
from online_search_core.net.browser_script import INIT_SCRIPT
from online_search_core.net.response import Response
from online_search_core.net.urls import get_origin

# The text is stable once it has been unchanged for this many seconds on an idle page,
_IDLE_STABLE_SECONDS = 0.4
# or for this many while a timer or a request could still change it.
_ACTIVE_STABLE_SECONDS = 2.5
_MAX_STABILIZE_SECONDS = 8  # After its first text, a page that keeps changing is read as it is.
_SNAPSHOT_TIMEOUT = 10  # A page that cannot run our script for this long is in an endless loop.
_SNAPSHOT_INTERVAL_MS = 100
_MAX_SNAPSHOT_SECONDS = 1  # A snapshot that takes longer has waited for a script of the page.
_MIN_LOADED_LENGTH = 200  # A busy page with less text is awaited until the render times out.
_MAX_APP_SHELL_LENGTH = 2000  # With less text, a page may be an app shell that awaits its data.
_BLOCKED_RESOURCE_TYPES = ("image", "font", "media")
_DATA_RESOURCE_TYPES = ("fetch", "xhr")
_MAX_INSPECTED_COUNT = 10  # Of a page's data requests, in search of an OpenAPI document.
_API_VIEWER_PATTERN = re.compile("(?i)swagger|redoc|openapi")
_SWAGGER_UI_TAG = '<div class="swagger-ui'  # Its document may be inline, with no request.
_UNSTABLE_NOTE = "the page was still loading or changing when it was read, so text may be missing"


class _Snapshot(NamedTuple):
    """The state of a page at one moment."""

    url: str = ""
    markup: str = ""
    length: int = -1  # Of the text.
    may_change: bool = False  # It has no text or a pending timer, or was just scrolled.
    has_placeholder: bool = False  # A loading indicator is visible.


class PageLoader:
    """One page in the browser, from its first request until its text is stable."""

    def __init__(self, proxy: FilteringProxy, page: playwright.Page) -> None:
        self.proxy = proxy
        self.page = page
        self.pending_requests: set[object] = set()
        self.response: Any = None  # The latest response for the main frame's document.
        self.data_requests: list[Any] = []  # The finished requests of its scripts.
        self.snapshot = _Snapshot()
        page.route("**/*", self._on_request)
        page.on("requestfinished", self._on_request_finished)
        page.on("requestfailed", self._on_request_end)
        page.on("response", self._on_response)
        page.add_init_script(INIT_SCRIPT)

    def _on_request(self, route: Any) -> None:
        self.pending_requests.add(route.request)
        if route.request.resource_type in _BLOCKED_RESOURCE_TYPES:
            route.abort()
        else:
            route.continue_()

    def _on_request_end(self, request: Any) -> None:
        self.pending_requests.discard(request)

    def _on_request_finished(self, request: Any) -> None:
        self._on_request_end(request)
        if request.resource_type in _DATA_RESOURCE_TYPES:
            self.data_requests.append(request)

    def _on_response(self, response: Any) -> None:
        if response.request.is_navigation_request() and response.frame == self.page.main_frame:
            self.response = response

    def load(self, url: str) -> Response:
        timeout_ms = self.proxy.call.raise_if_expired() * 1000
        try:
            self.page.goto(url, wait_until="commit", timeout=timeout_ms)
        except playwright.Error as error:
            # Chromium fails the navigation for an error status with an empty body.
            if self.response and self.response.status >= HTTPStatus.BAD_REQUEST:
                return Response(url, self.response.status, self.response.headers, b"")
            raise self.proxy.last_error or error from None
        notes: tuple[str, ...] = (_UNSTABLE_NOTE,)
        with suppress(playwright.TimeoutError):
            if self._wait_until_stable():
                notes = ()
        if not self.snapshot.markup:
            message = "the page's scripts kept the browser busy"
            raise ToolError(ErrorCode.TIMEOUT, message, "Use another source")
        if not (self.response and self.page.url.startswith("http")):
            message = "the page navigated to a URL that could not be loaded"
            raise self.proxy.last_error or ToolError(ErrorCode.FETCH_ERROR, message)
        if spec_url := self._find_spec_url():
            notes += (f"its OpenAPI document, with every operation, is {spec_url}",)
        headers = {**self.response.headers, "content-type": "text/html; charset=utf-8"}
        body = self.snapshot.markup.encode(errors="replace")
        return Response(
            self._get_url(),
            self.response.status,
            headers,
            body,
            notes=notes,
            is_api_reference=spec_url != "" or _SWAGGER_UI_TAG in self.snapshot.markup,
        )

    def _get_url(self) -> str:
        """Return the page's URL before it was scrolled. A script can forge the snapshot's URL."""
        is_same_origin = self.snapshot.url.startswith(f"{get_origin(self.page.url)}/")
        return self.snapshot.url if is_same_origin else self.page.url

    def _find_spec_url(self) -> str:
        """Return the URL of the OpenAPI document that a viewer such as Swagger UI loaded, or ""."""
        if _API_VIEWER_PATTERN.search(self.snapshot.markup):
            for request in self.data_requests[:_MAX_INSPECTED_COUNT]:
                with suppress(playwright.Error):  # A redirect has no body.
                    if OPENAPI_FIELD_PATTERN.search(request.response().body().decode("latin-1")):
                        return str(request.url)
        return ""

    def _update_snapshot(self) -> bool:
        """Take a snapshot. Returns whether the page awaits a response or ran a long script."""
        # Unlike evaluate() and content(), this has a timeout and survives a navigation.
        timeout_ms = min(_SNAPSHOT_TIMEOUT, self.proxy.call.remaining_seconds) * 1000 + 1
        expected_time = time.monotonic() + _MAX_SNAPSHOT_SECONDS
        handle = self.page.wait_for_function("() => onlineSearchSnapshot()", timeout=timeout_ms)
        self.snapshot = _Snapshot(**handle.json_value())
        return bool(self.pending_requests) or time.monotonic() > expected_time

    def _wait_until_stable(self) -> bool:
        """Take snapshots until the text stops changing. Returns False if the time ran out first."""
        start_time = change_time = activity_time = time.monotonic()
        was_active = False
        while self.proxy.call.remaining_seconds:
            previous_length = self.snapshot.length
            is_busy = self._update_snapshot()
            _, _, length, may_change, has_placeholder = self.snapshot
            now = time.monotonic()
            is_starting = is_busy and length < _MAX_APP_SHELL_LENGTH
            if length != previous_length or is_starting or has_placeholder:
                change_time = activity_time = now
            # The effect of a timer or a request appears shortly after it ends.
            is_active = is_busy or may_change
            if is_active or was_active:
                activity_time = now
            was_active = is_active
            if now > min(
                activity_time + _IDLE_STABLE_SECONDS, change_time + _ACTIVE_STABLE_SECONDS
            ):
                return True
            if is_busy and length < _MIN_LOADED_LENGTH:
                start_time = now
            if now > start_time + _MAX_STABILIZE_SECONDS:
                break
            self.page.wait_for_timeout(_SNAPSHOT_INTERVAL_MS)
        return False
