"""An HTTP response."""

import time
from collections.abc import Container, Mapping
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any
from urllib.parse import quote
lazy from email.utils import parsedate_to_datetime

lazy from requests.utils import parse_header_links

from online_search_core.durations import DAY, HOUR, MINUTE
from online_search_core.errors import ErrorCode, ToolError, build_rate_limit_error
from online_search_core.json_fields import load_json
from online_search_core.net.urls import get_host, prepare_url
from online_search_core.text import decode_html

_REDIRECT_STATUSES = (301, 302, 303, 307, 308)
BUSY_STATUSES = (429, 503)


@dataclass(frozen=True)
class Response:
    url: str
    status: int
    headers: Mapping[str, str]
    body: bytes
    is_partial: bool = False  # The body is truncated.
    notes: tuple[str, ...] = ()  # What the browser observed while it rendered the page.
    is_api_reference: bool = False  # The browser rendered an OpenAPI document as this page.

    @property
    def is_ok(self) -> bool:
        return self.status == HTTPStatus.OK

    @property
    def text(self) -> str:
        return decode_html(self.body, self.headers.get("content-type", ""), self.url)

    @property
    def data(self) -> Any:
        """The body as JSON, or an empty object if it is not JSON, as an error's often is not."""
        return load_json(self.body)

    @property
    def location(self) -> str:
        """The target URL of a redirect, or "" for any other response."""
        target = self.headers.get("location")
        if self.status not in _REDIRECT_STATUSES or target is None:
            return ""
        # Header bytes are decoded as Latin-1, so quoting them as such restores the site's bytes.
        return prepare_url(quote(target.strip(), "%/:?#[]@!$&'()*+,;=\\", "latin-1"), self.url)

    @property
    def links(self) -> list[dict[str, str]]:
        """The entries of the Link header, each with its `url` and its parameters, such as `rel`."""
        return parse_header_links(self.headers.get("link", ""))

    def get_retry_after(self, statuses: Container[int], max_seconds: float = DAY) -> float:
        """Return Retry-After in seconds, or 0 if it is invalid or the status not in `statuses`."""
        if self.status in statuses:
            value = self.headers.get("retry-after", "").strip()
            with suppress(ValueError, OverflowError):
                if value.isdigit():
                    seconds = float(value)
                else:
                    seconds = parsedate_to_datetime(value).timestamp() - time.time()
                return min(max(1, seconds), max_seconds)
        return 0

    @property
    def retry_after(self) -> float:
        """The cooldown in seconds that an ordinary site requests, or 0."""
        return self.get_retry_after(BUSY_STATUSES, HOUR)

    def to_error(self) -> ToolError:
        host = get_host(self.url)
        if self.retry_after or self.status == HTTPStatus.TOO_MANY_REQUESTS:
            subject = f"{host} (HTTP {self.status})"
            return build_rate_limit_error(subject, self.retry_after or MINUTE)
        return ToolError(ErrorCode.FETCH_ERROR, f"{host} answered HTTP {self.status}")

    def raise_for_status(self) -> Response:
        """Return this response if it is a complete 200. Raises ToolError otherwise."""
        if not self.is_ok:
            raise self.to_error()
        if self.is_partial:
            raise ToolError(
                ErrorCode.FETCH_ERROR, f"the response from {get_host(self.url)} broke off"
            )
        return self
