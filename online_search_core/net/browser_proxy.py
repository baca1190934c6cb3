"""A loopback proxy that applies the address guard to the browser's requests."""

import http.client
import secrets
import select
import socket
import socketserver
import threading
from contextlib import ExitStack, suppress
from dataclasses import replace
from email.message import Message
from typing import Any

from online_search_core import PRODUCT_NAME
from online_search_core.context import CallContext
from online_search_core.errors import ErrorCode, ToolError
from online_search_core.net.connection import Connector, get_tls_context
from online_search_core.net.guard import guard_proxied_url
from online_search_core.net.memory import MAX_BODY_BYTES
from online_search_core.net.proxy import select_proxy
from online_search_core.net.urls import build_auth_headers, get_endpoint, get_host, get_origin

_MAX_RELAYED_BYTES = 2 * MAX_BODY_BYTES
_MAX_REQUEST_LINE_BYTES = 65536
_RECEIVE_SIZE = 65536
_CANCEL_POLL_INTERVAL = 0.25
_SHUTDOWN_POLL_INTERVAL = 0.05
_TLS_HANDSHAKE_PREFIX = b"\x16"
_AUTH_HEADER = "Proxy-Authorization"
_HOP_BY_HOP_HEADERS = ("connection", "proxy-connection", "proxy-authorization")
_AUTH_REQUIRED_RESPONSE = (
    b"HTTP/1.1 407 Proxy Authentication Required\r\nProxy-Authenticate: Basic realm=browser\r\n"
    b"Content-Length: 0\r\nConnection: close\r\n\r\n"
)
_REDIRECT_RESPONSE = (
    "HTTP/1.1 307 Use TLS\r\nLocation: {url}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
)


class FilteringProxy(socketserver.ThreadingTCPServer):
    """The browser's proxy for one render. Playwright's request hooks miss redirects and workers."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, call: CallContext, is_search: bool) -> None:
        call.raise_if_expired()
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.call = call
        self.is_search = is_search
        self.last_error: ToolError | None = None  # Explains a failed page load.
        password = secrets.token_hex()  # Other users of this machine can reach the port.
        self.expected_auth = build_auth_headers(f"//{PRODUCT_NAME}:{password}@", _AUTH_HEADER)
        self.playwright_settings: Any = {
            "server": f"127.0.0.1:{self.server_address[1]}",
            "username": PRODUCT_NAME,
            "password": password,
            "bypass": "<-loopback>",  # By default, requests to loopback bypass a proxy.
        }
        arguments = (_SHUTDOWN_POLL_INTERVAL,)
        threading.Thread(target=self.serve_forever, args=arguments, daemon=True).start()

    def server_close(self) -> None:
        self.shutdown()
        super().server_close()

    def finish_request(self, request: Any, client_address: Any) -> None:
        try:
            with ExitStack() as cleanup, suppress(OSError, ValueError, http.client.HTTPException):
                request.settimeout(self.call.raise_if_expired())
                self._forward_request(request, cleanup)
        except ToolError as error:
            self.last_error = replace(error)

    def _forward_request(self, client: socket.socket, cleanup: ExitStack) -> None:
        """Read one request from `client`, check its password and its host, and relay it."""
        reader = cleanup.enter_context(client.makefile("rb"))
        method, target, _ = reader.readline(_MAX_REQUEST_LINE_BYTES).decode("latin-1").split()
        headers = http.client.parse_headers(reader)
        auth = headers.get(_AUTH_HEADER, "")
        if not (auth.isascii() and secrets.compare_digest(auth, self.expected_auth[_AUTH_HEADER])):
            client.sendall(_AUTH_REQUIRED_RESPONSE)
            return
        is_tunnel = method == "CONNECT"
        url = f"https://{target}" if is_tunnel else target
        proxy = select_proxy(url, self.is_search)
        if proxy and (guarded_url := guard_proxied_url(self.call, url)) != url:
            client.sendall(_REDIRECT_RESPONSE.format(url=guarded_url).encode())
            return
        connector = Connector(self.call, proxy, url.startswith("http:"), cleanup)
        server = cleanup.enter_context(connector.connect(*get_endpoint(url)))
        upstream_url = connector.http_proxy_url
        if upstream_url.startswith("https"):
            server = get_tls_context().wrap_socket(server, server_hostname=get_host(upstream_url))
            cleanup.enter_context(server)
        if is_tunnel and not upstream_url:
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        else:
            body_size = min(int(headers.get("content-length", 0)), MAX_BODY_BYTES)
            head = _build_request_head(method, target, headers, upstream_url)
            server.sendall(head + reader.read(body_size))
        self._relay_bytes(client, server, target if is_tunnel else "")

    def _relay_bytes(self, client: socket.socket, server: socket.socket, tunnel_to: str) -> None:
        """`tunnel_to` is the authority of a CONNECT request, and "" after any other request."""
        peers = {client: server, server: client}
        byte_count = 0
        is_checked = False
        while self.call.remaining_seconds and byte_count < _MAX_RELAYED_BYTES:
            readable, _, _ = select.select(peers, [], [], _CANCEL_POLL_INTERVAL)
            for source in readable:
                chunk = source.recv(_RECEIVE_SIZE)
                # A second cleartext request on this connection could name an unchecked host.
                if not chunk or (source is client and not tunnel_to):
                    return
                if source is client and not is_checked:
                    is_checked = True
                    self._guard_tunnel(tunnel_to, chunk)
                byte_count += len(chunk)
                peers[source].sendall(chunk)

    def _guard_tunnel(self, authority: str, first_chunk: bytes) -> None:
        """A ws:// connection is cleartext HTTP inside a tunnel, and is guarded as such."""
        url = f"http://{authority}/"
        is_tls = first_chunk.startswith(_TLS_HANDSHAKE_PREFIX)
        if not is_tls and guard_proxied_url(self.call, url) != url:
            raise ToolError(ErrorCode.FORBIDDEN_ADDRESS, f"{authority} is not a public address")


def _build_request_head(method: str, target: str, headers: Message, upstream_url: str) -> bytes:
    """Rewrite a request for the user's proxy at `upstream_url`, or else for the site."""
    for name in _HOP_BY_HOP_HEADERS:
        del headers[name]
    if method != "CONNECT":
        headers["Connection"] = "close"
    if not upstream_url:
        target = target.removeprefix(get_origin(target))
    fields = {**headers, **build_auth_headers(upstream_url, _AUTH_HEADER)}
    lines = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
    return f"{method} {target} HTTP/1.1\r\n{lines}\r\n".encode("latin-1")
