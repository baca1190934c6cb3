"""Filters, deduplicates and merges the hits of one or more engines."""

import itertools
import re
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from online_search_core.errors import ToolError
from online_search_core.net.urls import get_hash_route, prepare_url
from online_search_core.results import SearchResult
from online_search_core.search.backends.base import Backend
from online_search_core.search.dates import parse_latest_day
from online_search_core.search.query import Query
from online_search_core.text import collapse_whitespace, strip_control_chars

_MAX_HIT_URL_LENGTH = 2000
_MAX_TITLE_LENGTH = 200
_MAX_SNIPPET_LENGTH = 400
_MAX_DATE_LENGTH = 30
# A tracking parameter, or an empty one.
_TRACKING_PATTERN = re.compile(r"(?:utm_\w+|gclid|fbclid|msclkid|srsltid|yclid|spm|mc_[ce]id)=.*|")
_DIRECTORY_INDEX_PATTERN = re.compile(r"/index\.(?:s?html?|php)$")


@dataclass
class HitMerger:
    """Collects each page once, and only if it passes the filters of `query`."""

    query: Query
    backends: list[Backend] = field(default_factory=list)
    # The stored fields of each `SearchResult`, by deduplication key.
    hits: dict[str, dict[str, str]] = field(default_factory=dict)
    filtered_count: int = 0
    duplicate_count: int = 0
    is_timelimit_ignored: bool = False  # A hit has no date, and may be older than `timelimit`.

    def add_hits(self, backend: Backend, hits: list[SearchResult]) -> None:
        self.backends.append(backend)
        days = [parse_latest_day(hit.date) for hit in hits]
        stale_days = {day for day in days if day and day < self.query.start_day}
        is_timelimit_applied = backend.enforces_timelimit and backend.supports_timelimit(self.query)
        # One stale hit shows that the engine did not apply the timelimit to the others either.
        needs_date = self.query.timelimit and (stale_days or not is_timelimit_applied)
        for hit, day in zip(hits, days, strict=True):
            if day in stale_days:
                self.filtered_count += 1
            elif self._add_hit(hit) and needs_date and not day:
                self.is_timelimit_ignored = True

    def _add_hit(self, hit: SearchResult) -> bool:
        """Return whether `hit` was added."""
        try:
            url, key = _canonicalize_url(hit.url)
        except ToolError:  # A link that is not a valid http(s) URL is not a result.
            return False
        if len(url) > _MAX_HIT_URL_LENGTH or not self.query.allows_url(url):
            self.filtered_count += 1
            return False
        if key in self.hits:
            self.duplicate_count += 1
            return False
        self.hits[key] = {
            "title": collapse_whitespace(hit.title, _MAX_TITLE_LENGTH),
            "url": url,
            "snippet": collapse_whitespace(hit.snippet, _MAX_SNIPPET_LENGTH),
            "date": collapse_whitespace(hit.date, _MAX_DATE_LENGTH),
        }
        return True


def _canonicalize_url(url: str) -> tuple[str, str]:
    """Return `url` without tracking parameters, and a key that its other spellings share."""
    prepared_url, _, _ = prepare_url(strip_control_chars(url)).partition("#:~:")  # A text fragment.
    parts = urlsplit(prepared_url)
    params = list(itertools.filterfalse(_TRACKING_PATTERN.fullmatch, parts.query.split("&")))
    host = re.sub(r"^(www|m)\.|:(80|443)$", "", parts.netloc)
    path = _DIRECTORY_INDEX_PATTERN.sub("", unquote(parts.path)).rstrip("/")
    # `ref` usually names the referrer. It stays in the URL, because it can also name a Git branch.
    key_params = sorted(param for param in params if not param.startswith(("ref=", "ref_src=")))
    key = f"{host}{path}?{key_params}{get_hash_route(url)}"
    return parts._replace(query="&".join(params)).geturl(), key
