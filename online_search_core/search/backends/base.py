"""The interface that every engine implements, and the classification of an engine's HTTP errors."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from online_search_core.context import CallContext
from online_search_core.errors import ErrorCode, ToolError, build_rate_limit_error
from online_search_core.net.response import Response
from online_search_core.net.urls import get_host, matches_domain_filter
from online_search_core.results import SearchResult
from online_search_core.search.query import TIMELIMITS, Query

BLOCKING_STATUSES = (202, 401, 402, 403, 418, 429, 432, 433)
_MIN_TRUNCATED_QUERY_LENGTH = 80  # The site: operators are dropped if they leave less than this.


@dataclass(frozen=True, kw_only=True, eq=False)
class Backend(ABC):
    """One way to query an engine. The failover code reads only the fields declared here."""

    engine: str  # The name in SEARCH_ENGINE.
    variant: str = ""  # Distinguishes the backends of one engine, as in ddgs/yahoo.
    # The fields in which a variant differs from its engine, by variant.
    variant_overrides: Mapping[str, Mapping[str, Any]] = frozendict()
    # The service counts requests against a quota of its own. Such a backend is exempt from
    # SEARCH_RPM and the relevance check, and is never queried only to backfill results.
    has_quota: bool = False
    uses_browser: bool = False
    retries_in_browser: bool = False  # It is queried in the browser when all others have failed.
    prefers_chinese: bool = False  # SEARCH_LANG_ROUTING moves it forward for a Chinese query.
    required_setting: str = ""  # The field of `Settings` without which it cannot be used.
    unavailable_reason: str = ""  # Why every search would fail, for `status`.
    repair_hint: str = "Check its setting, or leave it out of SEARCH_ENGINE"  # For `doctor`.
    supported_timelimits: str = TIMELIMITS
    enforces_timelimit: bool = True  # False if it is known to return older pages regardless.
    supports_operators: bool = True  # It is sent `Query.text_with_operators`, not `keywords`.
    max_domain_count: float = math.inf  # The number of domains that it can be restricted to.
    max_query_length: float = math.inf
    max_query_word_count: float = math.inf

    @abstractmethod
    def search(self, context: CallContext, query: Query) -> list[SearchResult]:
        """Send `query`. An empty list means that the engine found nothing; a failure raises."""

    @property
    def name(self) -> str:
        """The key of its health record, such as bing, ddgs/yahoo or baidu/browser."""
        variant = "browser" if self.uses_browser else self.variant
        return f"{self.engine}/{variant}".rstrip("/")

    def list_variants(self, chain: Container[str]) -> Sequence[Backend]:
        """Return the backends to query for this engine, given the engine names in `chain`."""
        return [self]

    def select_variant(self, variant: str) -> Backend:
        return replace(self, variant=variant, **self.variant_overrides.get(variant, {}))

    def supports_timelimit(self, query: Query) -> bool:
        return (query.timelimit or "") in self.supported_timelimits

    def truncate_query(self, query: Query) -> Query:
        """Return `query` without the trailing words that exceed the engine's limits."""
        if not self._exceeds_limits(query):
            return query
        query = replace(query, text=query.keywords, include=query.inclusions)
        if self._exceeds_limits(replace(query, text=query.text[:_MIN_TRUNCATED_QUERY_LENGTH])):
            query = replace(query, include=(), exclude=())  # The merger still enforces them.
        while self._exceeds_limits(query):
            query = replace(query, text=re.sub(r" \S{1,30}$|.$", "", query.text))
        return query

    def _exceeds_limits(self, query: Query) -> bool:
        text = query.text_with_operators if self.supports_operators else query.keywords
        word_count = len(text.split())
        return len(text) > self.max_query_length or word_count > self.max_query_word_count


def reject_other_site(engine_urls: Iterable[str], url: str) -> None:
    """Raise for a redirect off the engine's sites, which would pass the query to a third party."""
    domains = [re.sub(r"^(?:www|html)\.", "", get_host(own_url)) for own_url in engine_urls]
    if not matches_domain_filter(url, domains):
        message = "it redirected to another site, which was not requested"
        raise ToolError(ErrorCode.SEARCH_FAILED, message)


def classify_failure(response: Response, cooldown: float) -> ToolError:
    """Return the error for a response with no results. `cooldown` is in seconds, or 0 for none.

    The body is never quoted: it can hold sign-up instructions, and for one API credentials.
    """
    if cooldown:
        return build_rate_limit_error(f"it (HTTP {response.status})", cooldown)
    if response.is_ok or response.status in BLOCKING_STATUSES:
        return ToolError(ErrorCode.BLOCKED, f"it refused with HTTP {response.status}")
    return response.to_error()


def check_result_page(response: Response) -> None:
    """Raise unless `response` has status 200 and a body."""
    if not response.is_ok:
        raise classify_failure(response, response.get_retry_after(BLOCKING_STATUSES))
    if not response.body.strip():
        raise ToolError(ErrorCode.BLOCKED, "it sent an empty page")
