"""Queries a search service's JSON API."""

import html
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from http import HTTPStatus
from urllib.parse import urlencode

from online_search_core.context import CallContext
from online_search_core.durations import DAY, HOUR, get_seconds_until_midnight
from online_search_core.errors import ErrorCode, ToolError
from online_search_core.json_fields import get_json_field, get_json_text
from online_search_core.net.http import HttpClient, TrustLevel, fetch_configured_url
from online_search_core.net.response import Response
from online_search_core.net.urls import get_endpoint
from online_search_core.results import SearchResult
from online_search_core.search.backends.base import (
    BLOCKING_STATUSES,
    Backend,
    classify_failure,
    reject_other_site,
)
from online_search_core.search.query import Query
from online_search_core.settings import get_settings


@dataclass(frozen=True, kw_only=True, eq=False)
class ApiBackend(Backend):
    """Each `_path` field is a path for `get_json_text`. Only the hits are ever shown or stored."""

    url: str
    build_params: Callable[[Query], Mapping[str, object]]  # Empty values are not sent.
    headers: Mapping[str, str] = frozendict()  # {key} is the value of `required_setting`.
    uses_post: bool = True
    hits_path: str = "results"
    snippet_path: str = "content"
    date_path: str = ""
    error_code_path: str = "error.code"
    upstream_failures_path: str = ""
    # By error code, or else by status: an explanation, and the default cooldown in seconds.
    known_errors: Mapping[str, tuple[str, float]] = frozendict()
    omits_empty_hits: bool = False
    returns_html: bool = False
    has_quota: bool = True

    def search(self, context: CallContext, query: Query) -> list[SearchResult]:
        params = {name: value for name, value in self.build_params(query).items() if value}
        response = self._send_request(context, params)
        data = response.data
        error_code = get_json_text(data, self.error_code_path)
        if not response.is_ok or error_code not in ("", "0"):
            raise self._build_error(response, error_code)
        return self._parse_hits(data)

    def _send_request(self, context: CallContext, params: Mapping[str, object]) -> Response:
        key = getattr(get_settings(), self.required_setting, "")
        headers = {name: value.format(key=key) for name, value in self.headers.items()}
        client = HttpClient(TrustLevel.SEARCH, before_hop=partial(reject_other_site, [self.url]))
        if self.uses_post:
            headers["Content-Type"] = "application/json"
            return client.get(context, self.url, headers, json.dumps(params).encode())
        return client.get(context, f"{self.url}?{urlencode(params)}", headers)

    def _build_error(self, response: Response, error_code: str) -> ToolError:
        lookup_key = error_code if error_code in self.known_errors else str(response.status)
        explanation, default_cooldown = self.known_errors.get(lookup_key, ("", 0))
        cooldown = response.get_retry_after(BLOCKING_STATUSES) or default_cooldown
        stated_seconds = get_json_text(response.data, "error.retry_after_seconds").partition(".")[0]
        if stated_seconds.isdecimal():
            cooldown = min(max(1, float(stated_seconds)), DAY)
        elif cooldown == DAY:
            cooldown = max(HOUR, get_seconds_until_midnight())
        if not explanation:
            return classify_failure(response, cooldown)
        code = ErrorCode.RATE_LIMITED if cooldown else ErrorCode.SEARCH_FAILED
        return ToolError(code, f"HTTP {response.status}, {explanation}", retry_after=cooldown)

    def _parse_hits(self, data: object) -> list[SearchResult]:
        """Raises for a response that only looks like "no results"."""
        items = get_json_field(data, self.hits_path)
        if items is None and data and self.omits_empty_hits:
            return []
        if not (isinstance(items, list) and isinstance(data, dict)):
            raise ToolError(ErrorCode.SEARCH_FAILED, "its response was not the expected JSON")
        if not items and (failures := get_json_text(data, self.upstream_failures_path)):
            raise ToolError(ErrorCode.SEARCH_FAILED, f"its own engines failed: {failures[:200]}")
        hits = [self._parse_hit(item) for item in items]
        if hits and not any(hit.url for hit in hits):
            raise ToolError(ErrorCode.SEARCH_FAILED, "its results had no URLs")
        return hits

    def _parse_hit(self, item: object) -> SearchResult:
        title = self._get_plain_text(item, "title")
        snippet = self._get_plain_text(item, self.snippet_path)
        url = get_json_text(item, "url")
        return SearchResult(title, url, snippet, get_json_text(item, self.date_path))

    def _get_plain_text(self, item: object, path: str) -> str:
        text = get_json_text(item, path)
        return html.unescape(re.sub("</?strong>", "", text)) if self.returns_html else text


class SearxngBackend(ApiBackend):
    """The user's own instance, whose URL is SEARXNG_URL and may be private."""

    def _send_request(self, context: CallContext, params: Mapping[str, object]) -> Response:
        base_url, _, _ = get_settings().searxng_url.partition("?")
        base_url = base_url.rstrip("/").removesuffix(self.url)
        url = f"{base_url}{self.url}?{urlencode(params)}"
        response = fetch_configured_url(context, url, partial(reject_other_site, [base_url]))
        if get_endpoint(response.url) == get_endpoint(base_url) and response.url.endswith("/"):
            # Its limiter also refuses with a redirect to the home page.
            return replace(response, status=HTTPStatus.TOO_MANY_REQUESTS)
        return response
