"""Validates and compares URLs."""

import re
from collections.abc import Iterable
from urllib.parse import unquote, urljoin, urlsplit

lazy import requests
lazy from w3lib.http import basic_auth_header

from online_search_core.errors import ErrorCode, ToolError

_MAX_URL_LENGTH = 8000
_DATA_FILE_SUFFIXES = (".json", ".yaml", ".yml")
DEFAULT_PORTS = frozendict(https=443, http=80, socks5h=1080)


def prepare_url(url: str, base: str = "") -> str:
    """Return `url` as it will be sent, so that the guard and the client see the same host.

    With `base`, the page at `base` supplied `url`, and an invalid `url` is that site's error.
    """
    try:
        return _validate_url(urljoin(base, url))
    except ValueError as error:
        if base:
            message = f"{get_host(base)} redirected to something that is not a plain http(s) URL"
            raise ToolError(ErrorCode.FETCH_ERROR, message) from None
        raise ToolError(ErrorCode.INVALID_ARGUMENT, str(error)) from None


def _validate_url(url: str) -> str:
    if not re.match(r"https?://", url, re.IGNORECASE):
        raise ValueError("only http and https URLs can be read")
    if re.match(r"\w+://[^/?#]*[\\@]", url):
        raise ValueError("the URL has userinfo (user@) or a backslash before its path")
    if len(url) > _MAX_URL_LENGTH:
        raise ValueError(f"the URL is longer than {_MAX_URL_LENGTH} characters")
    request = requests.PreparedRequest()
    try:
        for _ in range(2):  # The first pass can decode %2e%2e into a dot segment.
            request.prepare_url(url, None)
            url = str(request.url)
        host, _ = get_endpoint(url)
        host.encode("idna")
    except ValueError:
        raise ValueError("the URL's host or port is malformed") from None
    return url


def get_host(url: str) -> str:
    return (urlsplit(url).hostname or "").rstrip(".")


def get_origin(url: str) -> str:
    """Return the scheme, host and port of `url`, without its userinfo."""
    parts = urlsplit(url)
    _, _, authority = parts.netloc.rpartition("@")
    return f"{parts.scheme}://{authority}"


def get_endpoint(url: str) -> tuple[str, int]:
    """Return the host and port of `url`. The port defaults to that of its scheme."""
    parts = urlsplit(url)
    return get_host(url), parts.port or DEFAULT_PORTS.get(parts.scheme, 0)


def get_hash_route(url: str) -> str:
    """Return a `#/` or `#!` fragment, which selects a page of a single-page app, or "".

    On a data file, such a fragment is a JSON pointer.
    """
    if urlsplit(url).path.lower().endswith(_DATA_FILE_SUFFIXES):
        return ""
    return "".join(re.findall(r"#[/!].+", url))


def remove_anchor(url: str) -> str:
    """Return `url` without its fragment, unless that is a hash route."""
    return url if get_hash_route(url) else url.partition("#")[0]


def matches_domain_filter(url: str, domain_filters: Iterable[str]) -> bool:
    """Whether `url` is under one of `domain_filters`, each a domain with an optional path."""
    url_path = urlsplit(url).path.lower()
    for domain_filter in domain_filters:
        domain, slash, path = domain_filter.rstrip("/").partition("/")
        is_in_domain = f".{get_host(url)}".endswith(f".{domain}")
        if is_in_domain and f"{url_path}/".startswith(f"{slash}{path}/"):
            return True
    return False


def get_credentials(url: str) -> tuple[str, str]:
    """Return the user name and password in the userinfo of `url`."""
    parts = urlsplit(url)
    return unquote(parts.username or ""), unquote(parts.password or "")


def build_auth_headers(url: str, header_name: str) -> dict[str, str]:
    """Return the header for Basic authentication with the userinfo of `url`, if it has any."""
    user, password = get_credentials(url)
    if user or password:
        return {header_name: basic_auth_header(user, password, "utf-8").decode()}
    return {}
