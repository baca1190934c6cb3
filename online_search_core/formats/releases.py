"""Formats the recent releases of a package."""

import re
from operator import attrgetter
from typing import NamedTuple

from online_search_core.json_fields import format_list

_MAX_RELEASE_COUNT = 20
_PREFERRED_PRERELEASE_COUNT = 5  # Older ones are listed only if too few releases are stable.
# npm's 1.0.0-next.1, or PyPI's 1.0a1, 1.0b1, 1.0rc1 and 1.0.dev1. Build metadata follows a "+".
_PRERELEASE_PATTERN = re.compile(r"[^+]*?(?:-|[abc]|dev)")


class Release(NamedTuple):
    timestamp: str  # ISO 8601, or "" if it is unknown.
    version: str
    mark: str  # Why it should not be installed, or "".


def format_releases(releases: list[Release]) -> str:
    """List the newest `releases`. Of those with no timestamp, the last counts as the newest."""
    by_age = sorted(releases, key=attrgetter("timestamp"))[::-1]
    prereleases = [item for item in by_age if _PRERELEASE_PATTERN.match(item.version)]
    deferred = set(prereleases[_PREFERRED_PRERELEASE_COUNT:])
    preferred = sorted(by_age, key=deferred.__contains__)[:_MAX_RELEASE_COUNT]
    listed = list(filter(preferred.__contains__, by_age))
    count = f"{len(listed)} of {len(releases)}"
    if listed != by_age[:_MAX_RELEASE_COUNT]:
        count += ", with some pre-releases omitted"
    lines = format_list(f"{version} {timestamp:.10} {mark}" for timestamp, version, mark in listed)
    return lines and f"Recent releases ({count}):\n{lines}"
