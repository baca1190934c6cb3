"""Opens guarded sockets and TLS connections, and pools them."""

import functools
import gc
import math
import socket
import ssl
import sys
import threading
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any

import requests
import urllib3
lazy import socks
lazy import truststore

from online_search_core.context import CallContext
from online_search_core.errors import ErrorCode, ToolError
from online_search_core.net.guard import (
    check_cleartext_allowed,
    filter_permitted_addresses,
    resolve_host,
)
from online_search_core.net.proxy import Proxy
from online_search_core.net.urls import build_auth_headers, get_credentials, get_endpoint
from online_search_core.settings import get_settings

_ADDRESS_TIMEOUT = 3.0  # For each address of a host but the last, so that broken IPv6 costs little.
_POOL_LIFETIME = 60

# Holds the current `connector`, because urllib3 passes a connection only its host and port.
thread_state = threading.local()


@dataclass(frozen=True)
class Connector:
    """Opens the socket for one request, and shuts it down if `call` is cancelled."""

    call: CallContext
    proxy: Proxy | None
    is_cleartext: bool
    cleanup: ExitStack  # Closed when the request is over.
    is_trusted: bool = False  # The user configured the URL, so the guard does not apply.
    connect_timeout: float = math.inf

    @property
    def http_proxy_url(self) -> str:
        """The URL of the proxy if it speaks HTTP; "" for a SOCKS proxy or a direct connection."""
        return self.proxy.url if self.proxy and not self.proxy.url.startswith("socks") else ""

    def shut_down_on_cancel(self, sock: socket.socket) -> None:
        # TLS detaches the original socket object, so a duplicate is held for the request.
        duplicate = self.cleanup.enter_context(socket.fromfd(sock.fileno(), sock.family, sock.type))

        def shut_down(_: object) -> None:
            with suppress(OSError):
                duplicate.shutdown(socket.SHUT_RDWR)

        self.call.cancelled.add_done_callback(shut_down)

    def connect(self, host: str, port: int) -> socket.socket:
        """Open a socket to `host`, or to the HTTP proxy if there is one.

        The socket's timeout also limits a proxy's tunnel set-up and the TLS handshake.
        """
        step = self.call.create_child(self.connect_timeout)
        if self.proxy:
            sock = self._connect_to_proxy(self.proxy, host, port, step.raise_if_expired())
        else:
            sock = self._connect_directly(step, host, port)
        self.shut_down_on_cancel(sock)
        return sock

    def _connect_directly(self, step: CallContext, host: str, port: int) -> socket.socket:
        """Connect only to addresses that the guard has checked, with no second lookup."""
        addresses = resolve_host(host)
        if not self.is_trusted:
            addresses = filter_permitted_addresses(host, port, addresses)
            if addresses and self.is_cleartext:
                check_cleartext_allowed(host, port, addresses)
        reason = "its name was not found"
        for address in addresses:
            timeout = step.raise_if_expired()
            if address != addresses[-1]:
                timeout = min(timeout, _ADDRESS_TIMEOUT)
            try:
                return socket.create_connection((str(address), port), timeout)
            except OSError as error:
                reason = error.strerror or "no answer"
        raise ToolError(ErrorCode.UNREACHABLE, f"could not connect to {host}:{port} ({reason})")

    def _connect_to_proxy(
        self, proxy: Proxy, host: str, port: int, timeout: float
    ) -> socket.socket:
        proxy_host, proxy_port = get_endpoint(proxy.url)
        user, password = get_credentials(proxy.url)
        try:
            if self.http_proxy_url:
                return socket.create_connection((proxy_host, proxy_port), timeout)
            return socks.create_connection(
                (host, port),
                timeout,
                proxy_type=socks.SOCKS5,
                proxy_addr=proxy_host,
                proxy_port=proxy_port,
                proxy_rdns=True,
                proxy_username=user,
                proxy_password=password,
            )
        except (socks.GeneralProxyError, socks.SOCKS5Error) as error:
            message = f"the proxy {proxy} gave no connection to {host} ({error})"
            raise ToolError(ErrorCode.UNREACHABLE, message) from None
        except OSError:
            message = f"the proxy {proxy} is not answering"
            hint = "Start the proxy program, or correct the setting"
            raise ToolError(ErrorCode.UNREACHABLE, message, hint) from None


def get_tls_context() -> ssl.SSLContext:
    """Return a context that trusts the system's roots, SSL_CERT_FILE and REQUESTS_CA_BUNDLE."""
    settings = get_settings()
    defaults = ssl.get_default_verify_paths()
    ca_files = frozenset({settings.ssl_cert_file, settings.requests_ca_bundle})
    ca_files -= {"", defaults.cafile}
    # truststore holds a lock during each handshake, so on a shared context one stalled site would
    # block all others. Where OpenSSL finds the system's roots itself, one context is shared.
    if sys.platform == "linux" and (defaults.cafile or defaults.capath):
        return _get_shared_context(ssl.SSLContext, ca_files)
    return _create_context(truststore.SSLContext, ca_files)


def _create_context(context_type: type[ssl.SSLContext], ca_files: frozenset[str]) -> ssl.SSLContext:
    context = context_type(ssl.PROTOCOL_TLS_CLIENT)
    context.set_default_verify_paths()
    for ca_file in ca_files:
        # An invalid file adds no trust, and the verification error then names the setting.
        with suppress(ssl.SSLError):
            context.load_verify_locations(ca_file)
    return context


_get_shared_context = functools.lru_cache(maxsize=2)(_create_context)


class _GuardedConnection(urllib3.connection.HTTPConnection):
    """Gets its socket from this thread's connector."""

    def _new_conn(self) -> socket.socket:
        sock: socket.socket = thread_state.connector.connect(self.host.strip("[]"), self.port)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return sock

    def request(self, *args: Any, **kwargs: Any) -> None:
        if self.sock:
            thread_state.connector.shut_down_on_cancel(self.sock)
        else:
            self.connect()
        thread_state.connector.call.on_connect()
        super().request(*args, **kwargs)


class _GuardedTLSConnection(_GuardedConnection, urllib3.connection.HTTPSConnection):
    def connect(self) -> None:
        self.ssl_context = get_tls_context()
        super().connect()


class _GuardedAdapter(requests.adapters.HTTPAdapter):
    """Used without a Session, which would read redirect bodies, .netrc and the environment."""

    def get_connection_with_tls_context(self, *args: Any, **kwargs: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*args, **kwargs)
        pool.ConnectionCls = _GuardedTLSConnection if pool.scheme == "https" else _GuardedConnection
        return pool

    def proxy_headers(self, proxy: str) -> dict[str, str]:
        """The base method encodes credentials as Latin-1 only."""
        return build_auth_headers(proxy, "Proxy-Authorization")

    def cert_verify(self, *args: Any, **kwargs: Any) -> None:
        """Leave trust to `get_tls_context`. The base method loads certifi for each connection."""


# One timer serves all pools: a garbage collection for each would hold the GIL for seconds.
_pool_timer_running = threading.Lock()


def _close_pools() -> None:
    """Leave an idle server with no open socket. urllib3 closes a pool only when it is collected."""
    _pool_timer_running.release()
    get_adapter.cache_clear()
    gc.collect()


@functools.lru_cache(maxsize=8)
def get_adapter(proxy: Proxy | None, is_trusted: bool, allowed_hosts: str) -> _GuardedAdapter:
    """A pooled connection skips the guard, so each combination of arguments has its own pools."""
    if _pool_timer_running.acquire(blocking=False):
        timer = threading.Timer(_POOL_LIFETIME, _close_pools)
        timer.daemon = True
        timer.start()
    return _GuardedAdapter(pool_connections=32, pool_maxsize=4)
