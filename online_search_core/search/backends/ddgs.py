"""Queries the engines of the ddgs package, whose HTTP clients are its own."""

import functools
import re
import threading
import time
from collections.abc import Container, Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any
from urllib.parse import unquote

from requests.structures import CaseInsensitiveDict

from online_search_core.context import CallContext
from online_search_core.errors import ErrorCode, ToolError
from online_search_core.install import format_install_hint
from online_search_core.net.proxy import Proxy, select_proxy
from online_search_core.net.response import Response
from online_search_core.results import SearchResult
from online_search_core.search.backends.base import Backend, check_result_page
from online_search_core.search.dates import split_leading_date
from online_search_core.search.query import Query
from online_search_core.settings import get_settings

_REQUEST_TIMEOUT = 8
_STARTPAGE_TOKEN_TTL = 600  # SearXNG reuses the same token for an hour.
# Anubis, Cloudflare, or an element that is named as a captcha or a challenge.
_CHALLENGE_PATTERN = re.compile(
    rb"(?i)anubis[_/]|_cf_chl|(?:id|class|action)=.?[\w /-]{0,80}(?:captcha|challenge|anomaly)"
)
_ddgs_lock = threading.Lock()  # Building native clients concurrently can freeze the interpreter.
_last_page: ContextVar[bytes] = ContextVar("last_page", default=b"")


@dataclass(frozen=True, kw_only=True, eq=False)
class DdgsBackend(Backend):
    """`variant` is the name of an engine in the ddgs package."""

    excluded_variants: Sequence[str]

    def list_variants(self, chain: Container[str]) -> Sequence[Backend]:
        backend = replace(self, repair_hint=format_install_hint("ddgs"))
        names = _load_engine_classes().keys() - self.excluded_variants
        if not names:
            return [replace(backend, unavailable_reason="the ddgs package cannot be imported")]
        if "duckduckgo" not in chain:
            names.add("duckduckgo")
        return list(map(backend.select_variant, sorted(names, reverse=True)))

    def search(self, context: CallContext, query: Query) -> list[SearchResult]:
        if self.unavailable_reason:
            raise ToolError(ErrorCode.SEARCH_FAILED, self.unavailable_reason, self.repair_hint)
        from ddgs.exceptions import DDGSException, TimeoutException

        region = f"{query.locale.country or 'us'}-{query.locale.language or 'en'}"
        try:
            client = _get_client(self.variant)
            items = client.search(query.text_with_operators, region, "moderate", query.timelimit)
        except TimeoutException:
            raise ToolError(ErrorCode.TIMEOUT, "it did not answer in time") from None
        except DDGSException:
            raise ToolError(ErrorCode.UNREACHABLE, "the connection failed") from None
        if items:
            return list(map(_convert_item, items))
        if _CHALLENGE_PATTERN.search(_last_page.get()):
            raise ToolError(ErrorCode.BLOCKED, "it showed a challenge")
        raise ToolError(ErrorCode.SEARCH_FAILED, "ddgs found no results and cannot tell why")


def _load_engine_classes() -> dict[str, Any]:
    """Return ddgs's engine classes by name, or none if the package is missing or broken."""
    with _ddgs_lock, suppress(Exception):
        from ddgs.engines import ENGINES  # Not `lazy`, because a broken package must be caught.

        return ENGINES["text"]
    return {}


def _get_client(variant: str) -> Any:
    engine_class = _load_engine_classes()[variant]
    proxy = select_proxy(engine_class.search_url, is_search=True)
    settings = get_settings()
    ca_file = settings.ssl_cert_file or settings.requests_ca_bundle
    with _ddgs_lock:
        return _create_client(engine_class, proxy, ca_file)


@functools.cache  # A client picks a browser identity when it is created, and we never rotate it.
def _create_client(engine_class: Any, proxy: Proxy | None, ca_file: str) -> Any:
    # ddgs's own result class decodes URLs twice and removes <T> from text.
    patched_class = type(engine_class.name, (engine_class,), {"result_type": SimpleNamespace})
    client = patched_class(proxy and proxy.url, _REQUEST_TIMEOUT, verify=ca_file or True)
    send_request = client.http_client.request

    def send_checked_request(*args: Any, **kwargs: Any) -> Any:
        """ddgs discards the status, after which a block and an empty result look alike."""
        raw = send_request(*args, **kwargs)
        CallContext.current.get().on_connect()
        headers = CaseInsensitiveDict(raw._resp.headers)
        check_result_page(Response(engine_class.search_url, raw.status_code, headers, raw.content))
        _last_page.set(raw.content)
        return raw

    client.http_client.request = send_checked_request
    if fetch_token := getattr(client, "get_sc", None):  # Startpage's, fetched for every search.
        get_cached_token = functools.lru_cache(1)(lambda _: fetch_token())
        client.get_sc = lambda: get_cached_token(time.monotonic() // _STARTPAGE_TOKEN_TTL)
    return client


def _convert_item(item: Any) -> SearchResult:
    # ddgs extracts the target of DuckDuckGo's redirect URL, but leaves it percent-encoded.
    url = unquote(item.href) if re.match("https?%3A", item.href) else item.href
    return SearchResult(item.title, url, *split_leading_date(item.body))
