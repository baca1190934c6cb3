"""The cache: its keys, its limits, and single-flight loading."""

import hashlib
import time
from collections.abc import Callable
from concurrent import futures
from dataclasses import replace
from typing import Any

from online_search_core.context import DEADLINE_MARGIN, CallContext
from online_search_core.durations import DAY, HOUR
from online_search_core.errors import ErrorCode, ToolError
from online_search_core.net.store import CLOCK_TOLERANCE, Namespace, StoreEntry
from online_search_core.settings import get_settings

type Loader = Callable[[], tuple[Any, bool]]  # Returns a JSON value, and whether it is cacheable.

# A key is the SHA-256 of _KEY_TEMPLATE. Its `request` is one of the templates below, or a quoted
# URL or digest. The templates define format 1 of SEARCH_CACHE_FILE, so any change loses entries;
# `_Way` and `Query` in them are only text. The last two fields keep a process from reading entries
# that only a process with more permissions could have fetched.
_KEY_TEMPLATE = (
    "('{namespace}', {request}, {settings.fetch_allow_hosts!a}, {settings.github_token!a})"
)
PAGE_KEY_TEMPLATE = (
    "({url!a}, _Way(render={options.render_mode!a}, whole={options.whole_page}, "
    "links={options.include_links}))"
)
GITHUB_KEY_TEMPLATE = "({query!a}, {count}, {sort!a})"
SEARCH_KEY_TEMPLATE = (
    "(Query(text={query.text!a}, timelimit={query.timelimit!a}, region={query.region!a}, "
    "include={query.include!a}, exclude={query.exclude!a}), "
    "{count}, {chain!a}, {first!a}, {searxng_url!a})"
)
_MAX_SITE_COUNT = 500
_MAX_DIGEST_COUNT = 1000
_MAX_ROBOTS_COUNT = 256
_MAX_SELECTORS_COUNT = 4

_in_flight: dict[str, futures.Future[Any]] = {}  # By key: the loads that are running.


def build_cache_entry(namespace: Namespace, request: str) -> StoreEntry:
    settings = get_settings()
    identity = _KEY_TEMPLATE.format(namespace=namespace, request=request, settings=settings)
    limits = {
        Namespace.PAGES: (settings.fetch_cache_ttl, settings.fetch_cache_max),
        Namespace.PDF_TEXT: (settings.fetch_cache_ttl, settings.fetch_cache_max),
        Namespace.SITE: (settings.fetch_cache_ttl, settings.fetch_cache_max and _MAX_SITE_COUNT),
        Namespace.DIGESTS: (DAY, _MAX_DIGEST_COUNT),
        Namespace.SEARCHES: (settings.search_cache_ttl, settings.search_cache_max),
        Namespace.ROBOTS: (HOUR, _MAX_ROBOTS_COUNT),
        Namespace.SELECTORS: (HOUR, _MAX_SELECTORS_COUNT),
    }
    ttl, max_count = limits[namespace]
    key = hashlib.sha256(identity.encode()).hexdigest()
    return StoreEntry(namespace, key, ttl, max_count)


def get_or_load(call: CallContext, entry: StoreEntry, loader: Loader) -> tuple[Any, str]:
    """Return the cached value with a note of its age, or else the value of `loader` and "".

    Concurrent callers share one run of `loader`. An error is never cached.
    """
    own_load: futures.Future[Any] = futures.Future()
    while True:
        if cached := entry.read():
            load_time, value = cached
            if (age := time.time() - load_time) > -CLOCK_TOLERANCE:
                return value, f"cached {abs(age):.0f} s ago"
        load = _in_flight.setdefault(entry.key, own_load)
        if load is own_load:
            return _load_and_share(call, entry, loader), ""
        call.wait([load])
        call.raise_if_expired()
        outcome = load.result()
        if isinstance(outcome, ToolError):
            raise replace(outcome)
        if outcome is not None:
            return outcome, ""


def _load_and_share(call: CallContext, entry: StoreEntry, loader: Loader) -> Any:
    """Run `loader`, and pass its value or error to the waiting callers. On None, they retry."""
    outcome = None
    try:
        outcome, is_cacheable = loader()
        if is_cacheable:
            entry.write([time.time(), outcome])
        return outcome
    except ToolError as error:
        # This caller's deadline and robots.txt policy may not apply to the others.
        if call.remaining_seconds > DEADLINE_MARGIN and error.code != ErrorCode.ROBOTS_DISALLOWED:
            outcome = replace(error)
        raise
    finally:
        _in_flight.pop(entry.key).set_result(outcome)
