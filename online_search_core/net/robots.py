"""Downloads and enforces robots.txt (RFC 9309)."""

import functools
import re
from http import HTTPStatus

from protego import Protego

from online_search_core import PRODUCT_NAME
from online_search_core.context import CallContext
from online_search_core.errors import ErrorCode, ToolError
from online_search_core.net.cache import build_cache_entry, get_or_load
from online_search_core.net.health import raise_if_cooling, start_cooldown
from online_search_core.net.http import HttpClient, RequestHook, TrustLevel
from online_search_core.net.store import Namespace
from online_search_core.net.urls import get_host, get_origin

_ROBOTS_SOFT_TIMEOUT = 4
_MAX_ROBOTS_BYTES = 512_000
# A User-agent line in any spelling that protego accepts, and its product token.
_USER_AGENT_PATTERN = re.compile(r"(?i)\s*user[-\s]*agent[\s:]+([^\s/#]*)")


def _normalize_query(text: str) -> str:
    """In the query of a rule or a URL, %2F equals a slash. protego keeps the two distinct."""
    path, separator, query = text.partition("?")
    return f"{path}{separator}{re.sub('%2[Ff]', '/', query)}"


@functools.lru_cache(maxsize=8)
def _parse_robots(text: str) -> Protego:
    """All other crawlers get one name first.

    protego copies each rule to each agent of its group, which takes quadratic time and memory. It
    would also apply a group for any prefix of our product token.
    """
    lines = []
    for line in text.splitlines():
        if match := _USER_AGENT_PATTERN.match(line):
            token = match[1].lower()
            line = f"User-agent: {token if token in ('*', PRODUCT_NAME) else 'other'}"
        lines.append(_normalize_query(line))
    return Protego.parse("\n".join(lines))


def _download_robots(call: CallContext, origin: str, before_hop: RequestHook) -> tuple[str, bool]:
    # Versions before 0.3.0 cached parsed rules, under a key of their own.
    if old_entry := build_cache_entry(Namespace.ROBOTS, f"{origin!a}").read():
        _, rules = old_entry
        lines = [f"{'Allow' if allows else 'Disallow'}: {pattern}" for pattern, allows in rules]
        return "\n".join(["User-agent: *", *lines]), False
    host = get_host(origin)
    raise_if_cooling(host)
    with call.create_child(_ROBOTS_SOFT_TIMEOUT) as step:
        client = HttpClient(TrustLevel.PAGE, before_hop=before_hop)
        response = client.get(step, f"{origin}/robots.txt")
    start_cooldown(host, response.retry_after)
    status = response.status
    if status >= HTTPStatus.INTERNAL_SERVER_ERROR or status == HTTPStatus.TOO_MANY_REQUESTS:
        raise ToolError(ErrorCode.ROBOTS_DISALLOWED, f"robots.txt gave HTTP {status}")
    body = response.body[:_MAX_ROBOTS_BYTES] if response.is_ok else b""
    return body.decode("utf-8-sig", errors="replace"), True


def load_robots(call: CallContext, url: str, before_hop: RequestHook) -> Protego:
    """Return the robots.txt of the origin of `url`. `before_hop` sees each request for it."""
    origin = get_origin(url)
    entry = build_cache_entry(Namespace.ROBOTS, f"'{origin}/robots.txt'")
    text, _ = get_or_load(call, entry, lambda: _download_robots(call, origin, before_hop))
    return _parse_robots(text)


def enforce_robots(call: CallContext, url: str, before_hop: RequestHook) -> None:
    """Raise ROBOTS_DISALLOWED unless robots.txt allows `url`."""
    if not load_robots(call, url, before_hop).can_fetch(_normalize_query(url), PRODUCT_NAME):
        message = f"robots.txt of {get_host(url)} disallows this URL"
        raise ToolError(ErrorCode.ROBOTS_DISALLOWED, message)
