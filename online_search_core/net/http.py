"""The HTTP client, which sends every request but those of ddgs and the browser."""

import http.client
import math
import re
import ssl
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from enum import Enum
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import requests
import urllib3

from online_search_core import PRODUCT_NAME, VERSION
from online_search_core.context import DEADLINE_MARGIN, CallContext
from online_search_core.errors import ErrorCode, ToolError, logger
from online_search_core.net.body import SizeHook, read_body
from online_search_core.net.connection import Connector, get_adapter, thread_state
from online_search_core.net.guard import guard_proxied_url
from online_search_core.net.memory import reserve_memory
from online_search_core.net.proxy import Proxy, select_proxy
from online_search_core.net.response import Response
from online_search_core.net.urls import (
    build_auth_headers,
    get_host,
    get_origin,
    matches_domain_filter,
    prepare_url,
)
from online_search_core.settings import get_settings

_MAX_REDIRECT_COUNT = 10
_METHOD_PRESERVING_STATUSES = (307, 308)
# The errors of a kept-alive connection that the server has closed.
_STALE_CONNECTION_ERRORS = (ConnectionError, http.client.BadStatusLine, http.client.UnknownProtocol)

CookieJar = requests.cookies.RequestsCookieJar
type RequestHook = Callable[[str], None]  # Receives a URL before it is requested, and may raise.


def ignore_url(_: str) -> None:
    """The default `RequestHook`."""


class TrustLevel(Enum):
    """Who supplied a URL, which decides its proxy and how the guard applies to it."""

    PAGE = "a caller or a web page"
    API = "the source code, for a site's API"
    SEARCH = "the source code, for a search engine"
    CONFIGURED = "the user's settings, so it may be private"


@dataclass(frozen=True)
class HttpClient:
    """Follows redirects itself, so that the guard and `before_hop` see every hop."""

    trust_level: TrustLevel
    cookies: CookieJar = field(default_factory=CookieJar)
    before_hop: RequestHook = ignore_url
    follows_redirects: bool = True
    connect_timeout: float = math.inf

    def get(
        self,
        call: CallContext,
        url: str,
        headers: Mapping[str, str] = {},
        body: bytes | None = None,
    ) -> Response:
        """Send a GET to `url`, or with `body` a POST. Returns the response whatever its status.

        `trust_level`, and `headers` other than Accept-*, apply to the first origin only, so that a
        redirect can obtain neither a key nor access to a private network.
        """
        url = prepare_url(url)
        first_origin = get_origin(url)
        accept_headers = {
            name: value for name, value in headers.items() if name.startswith("Accept")
        }
        for _ in range(_MAX_REDIRECT_COUNT + 1):
            if get_origin(url) == first_origin:
                response = self._request_hop(call, url, self.trust_level, headers, body)
            else:
                response = self._request_hop(call, url, TrustLevel.PAGE, accept_headers, body)
            if not (self.follows_redirects and response.location):
                return response
            _, separator, fragment = url.partition("#")
            url = response.location
            if "#" not in url:  # A redirect with no fragment inherits the previous one.
                url = f"{url}{separator}{fragment}"
            if response.status not in _METHOD_PRESERVING_STATUSES:
                body = None
        message = f"{get_host(url)} redirected more than {_MAX_REDIRECT_COUNT} times"
        raise ToolError(ErrorCode.FETCH_ERROR, message)

    def _request_hop(
        self,
        call: CallContext,
        url: str,
        trust_level: TrustLevel,
        headers: Mapping[str, str],
        body: bytes | None,
    ) -> Response:
        is_search = self.trust_level in (TrustLevel.SEARCH, TrustLevel.CONFIGURED)
        proxy = select_proxy(url, is_search)
        # The hosts of engines and APIs are fixed, and a poisoned DNS answer must not block them.
        if proxy and trust_level is TrustLevel.PAGE:
            url = guard_proxied_url(call, url)
        self.before_hop(url)
        method = "POST" if body else "GET"
        headers = {**_build_default_headers(url), **headers}
        request = requests.Request(method, url, headers, data=body, cookies=self.cookies)
        is_cleartext = url.startswith("http:")
        is_trusted = trust_level is TrustLevel.CONFIGURED

        def send_request(step: CallContext) -> Response:
            timeout = self.connect_timeout
            connector = Connector(step, proxy, is_cleartext, ExitStack(), is_trusted, timeout)
            return _send_with_retry(connector, request, partial(reserve_memory, call, step))

        return call.run_with_timeout(send_request, get_host(url))


def _build_default_headers(url: str) -> dict[str, str]:
    user_agent = f"{PRODUCT_NAME}/{VERSION}"
    contact = get_settings().fetch_contact
    if contact and matches_domain_filter(url, ["wikipedia.org"]):
        user_agent = f"{user_agent} ({contact})"  # Wikimedia then allows 20 times the requests.
    return {"User-Agent": user_agent, "Accept-Encoding": "gzip", "Accept": "*/*"}


def _send_with_retry(connector: Connector, request: Any, reserve: SizeHook) -> Response:
    """Send `request`. It is retried once, and only if the server closed the connection."""
    host = get_host(request.url)
    logged_url = request.url if get_settings().search_log_query else f"{host}/..."
    logger.info("%s %s", request.method, logged_url)
    thread_state.connector = connector
    for _ in range(2):
        try:
            return _send_request(connector, request, reserve)
        except (OSError, urllib3.exceptions.HTTPError) as error:
            is_expired = connector.call.remaining_seconds < DEADLINE_MARGIN
            if is_expired or isinstance(error, requests.Timeout):
                raise ToolError(ErrorCode.TIMEOUT, f"{host} did not answer in time") from None
            cause = _get_root_cause(error)
        if not isinstance(cause, _STALE_CONNECTION_ERRORS):
            break
    raise _convert_transport_error(cause, host, connector.proxy)


def _send_request(connector: Connector, request: Any, reserve: SizeHook) -> Response:
    timeout = connector.call.raise_if_expired()
    adapter = get_adapter(connector.proxy, connector.is_trusted, get_settings().fetch_allow_hosts)
    proxies = {"all": connector.http_proxy_url}
    prepared = request.prepare()
    with (
        connector.cleanup,
        adapter.send(prepared, stream=True, timeout=timeout, proxies=proxies) as response,
    ):
        requests.cookies.extract_cookies_to_jar(request.cookies, prepared, response.raw)
        body, is_partial = read_body(response, reserve)
        return Response(request.url, response.status_code, response.headers, body, is_partial)


def _get_root_cause(error: BaseException) -> BaseException:
    """requests and urllib3 wrap the standard library's error in several of their own."""
    while error.__context__:
        error = error.__context__
    return error


def _convert_transport_error(cause: BaseException, host: str, proxy: Proxy | None) -> ToolError:
    """Describe `cause` without its message, which can contain the URL and so the query."""
    code = ErrorCode.UNREACHABLE
    message = f"the connection to {host} broke off"
    hint = ""
    detail = str(cause)
    # http.client has no exception type of its own for too many headers or for a refused tunnel.
    if isinstance(cause, http.client.LineTooLong) or type(cause) is http.client.HTTPException:
        code = ErrorCode.FETCH_ERROR
        message = f"{host} sent more headers, or longer ones, than Python's client accepts"
        hint = 'Try render_mode="browser"'
    elif tunnel_status := re.match(r"Tunnel connection failed: (\d+)", detail):
        status = tunnel_status[1]
        message = f"the proxy {proxy} is up but gave HTTP {status} for {host}"
        if status == "407":
            hint = "Check the proxy's user name and password"
    elif isinstance(cause, ssl.SSLCertVerificationError):
        message = f"the certificate of {host} is not trusted"
        hint = (
            "The site may have left out an intermediate certificate, which a browser can find: try "
            'render_mode="browser". If all sites fail, name your own CA in SSL_CERT_FILE'
        )
        if reason := re.search("has expired|hostname mismatch", detail.lower()):
            message = f"{message} ({reason[0]})"
            hint = "That is the site's fault. Use another source"
    elif proxy and proxy.url.startswith("https") and "WRONG_VERSION_NUMBER" in detail:
        message = f"the proxy {proxy} does not speak TLS"
        hint = "Write its URL with http://"
    elif proxy:
        message = f"{message} beyond or at the proxy {proxy}"
    return ToolError(code, message, hint)


def fetch_configured_url(
    call: CallContext, url: str, before_hop: RequestHook = ignore_url
) -> Response:
    """Request a `url` from the user's settings, which may be private and may have userinfo."""
    headers = build_auth_headers(url, "Authorization")
    headers |= {"Accept": "application/json, text/html", "Accept-Language": "en"}
    parts = urlsplit(url)
    client = HttpClient(TrustLevel.CONFIGURED, before_hop=before_hop)
    return client.get(call, f"{get_origin(url)}{parts.path}?{parts.query}", headers)
