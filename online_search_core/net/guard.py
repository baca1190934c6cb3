"""The address guard, which refuses hosts that are not public."""

import fnmatch
import re
import socket
from collections.abc import Iterable
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from online_search_core.context import CallContext
from online_search_core.errors import ErrorCode, ToolError
from online_search_core.net.urls import get_endpoint
from online_search_core.settings import get_settings
from online_search_core.text import split_list

type IPAddress = IPv4Address | IPv6Address

# In fake-IP mode, proxy clients such as Clash resolve every name to an address in this network.
FAKE_IP_NETWORK = ip_network("198.18.0.0/15")
_NAT64_NETWORK = ip_network("64:ff9b::/96")
# A single-label name, or a name under a domain that is reserved for local networks.
_LOCAL_NAME_PATTERN = re.compile(r"[^.]*|.*\.(localhost|localdomain|local|internal|lan|home\.arpa)")
# Behind a proxy. With TLS the certificate authenticates the name, so the lookup is only advisory.
_TLS_LOOKUP_TIMEOUT = 0.3
_CLEARTEXT_LOOKUP_TIMEOUT = 5
_HTTP_PORT = 80


def _parse_ip_literal(host: str) -> IPAddress | None:
    """Parse `host` as an IP address in any notation that a resolver accepts, such as 0x7f.1."""
    with suppress(ValueError):
        return ip_address(host)
    with suppress(OSError, ValueError):
        return ip_address(socket.inet_aton(host))
    return None


def _is_public(address: IPAddress) -> bool:
    if isinstance(address, IPv6Address):
        if address in _NAT64_NETWORK:
            return _is_public(IPv4Address(address.packed[-4:]))
        if embedded := address.ipv4_mapped or address.sixtofour:
            return _is_public(embedded)
        if address.is_site_local:
            return False
    return address.is_global and not (address.is_multicast or address.is_reserved)


def matches_host_list(entries: Iterable[str], host: str, port: int) -> bool:
    """Match `entries` of the forms `host`, `host:port`, wildcard and CIDR, with no DNS lookup."""
    address = _parse_ip_literal(host)
    authorities = (host, f"{host}:{port}", f"[{host}]", f"[{host}]:{port}")
    for entry in entries:
        with suppress(ValueError):
            if address and address in ip_network(entry, strict=False):
                return True
        pattern = re.sub(r"^https?://|/$", "", entry)
        if pattern in authorities or ("*" in pattern and fnmatch.filter(authorities, pattern)):
            return True
    return False


def is_allowlisted(host: str, port: int) -> bool:
    """Whether FETCH_ALLOW_HOSTS lists `host` and `port`."""
    return matches_host_list(split_list(get_settings().fetch_allow_hosts), host, port)


def resolve_host(host: str) -> list[IPAddress]:
    """Return the addresses of `host`, or an empty list if the lookup fails."""
    with suppress(OSError, ValueError):
        records = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
        return [ip_address(socket_address[0]) for _, _, _, _, socket_address in records]
    return []


def filter_permitted_addresses(host: str, port: int, addresses: list[IPAddress]) -> list[IPAddress]:
    """The guard: return those `addresses` of `host` that may be connected to.

    Raises FORBIDDEN_ADDRESS if there is none. For a name that did not resolve, the result is empty.
    """
    if is_allowlisted(host, port):
        return addresses
    if literal := _parse_ip_literal(host):
        addresses = [literal]
        public = list(filter(_is_public, addresses))
    elif _LOCAL_NAME_PATTERN.fullmatch(host):
        public = []
    elif not addresses:
        return []
    else:
        public = [ip for ip in addresses if _is_public(ip) or ip in FAKE_IP_NETWORK]
    if permitted := [ip for ip in addresses if ip in public or is_allowlisted(str(ip), port)]:
        return permitted
    raise ToolError(ErrorCode.FORBIDDEN_ADDRESS, f"{host}:{port} is not a public address")


def check_cleartext_allowed(host: str, port: int, addresses: list[IPAddress]) -> None:
    """With no `addresses` or a fake one, the destination is unknown, and may be this machine.

    TLS is then safe, because the certificate authenticates `host`. Cleartext is limited to port 80.
    """
    is_unverified = not addresses or any(ip in FAKE_IP_NETWORK for ip in addresses)
    if is_unverified and port != _HTTP_PORT and not is_allowlisted(host, port):
        message = f"{host}:{port} may not be public, and plain http to such a name needs port 80"
        hint = "Use https, or the user can list it in FETCH_ALLOW_HOSTS"
        raise ToolError(ErrorCode.FORBIDDEN_ADDRESS, message, hint)


def guard_proxied_url(call: CallContext, url: str) -> str:
    """Apply the guard to a `url` whose host a proxy will resolve.

    Returns the URL to request, which is `url` or its https form.
    """
    host, port = get_endpoint(url)
    if is_allowlisted(host, port):
        return url
    is_cleartext = url.startswith("http:")
    timeout = _TLS_LOOKUP_TIMEOUT
    if is_cleartext:
        timeout = min(_CLEARTEXT_LOOKUP_TIMEOUT, call.remaining_seconds / 2)
    lookup = call.submit(lambda _: resolve_host(host))
    call.wait([lookup], timeout)
    addresses = lookup.result() if lookup.done() else []
    # Censoring resolvers answer 0.0.0.0 for the sites that need a proxy. A proxy that got the same
    # answer would connect to itself, so such a host is requested over TLS.
    specified = [ip for ip in addresses if not ip.is_unspecified]
    permitted = filter_permitted_addresses(host, port, specified)
    if specified != addresses:
        return re.sub(r"^http(://[^/]*?)(:80)?(?=/|$)", r"https\1", url)
    if is_cleartext:
        check_cleartext_allowed(host, port, permitted)
    return url
