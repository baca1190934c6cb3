"""Decides when a search goes to the `site` engine, and when a reply recommends that engine."""

import re
from dataclasses import replace

from online_search_core.context import CallContext
from online_search_core.document import DocumentKind, ExtractedDocument
from online_search_core.errors import ErrorCode, ToolError
from online_search_core.results import SearchResults
from online_search_core.search.query import Query
from online_search_core.text import extract_terms
lazy from online_search_core.search.site.listing import search_site
lazy from online_search_core.search.web import search_engines

_CHAIN_TIME_RATIO = 0.5  # Of the remaining time, when `site` may have to follow the chain.
_MANUAL_URL_WORDS = frozenset(
    {"doc", "docs", "documentation", "manual", "guide", "guides", "reference", "api", "readthedocs"}
)
_MANUAL_ROOT_PATTERN = re.compile(
    r"""(?x) \w+://[^/]+  # The origin, and the path to the last directory that may be the root.
    (?: [^?#]*? (?: /(?: docs? | manual | latest | stable | v?[1-9]\d?(?:\.\d+)* ) (?=/) )+
    | (?<=\.github\.io) /[\w.-]+ (?=/) )?"""
)


def run_search(query: Query, count: int, engine: str | None = None) -> SearchResults:
    """Search with `engine` first. With one domain, `site` takes over if the chain finds nothing."""
    call = CallContext.current.get()
    if engine == "site":
        return search_site(call, query, count)
    if len(query.get_typed_domains()) != 1:
        return search_engines(query, count, engine)
    try:
        with call.create_child(_CHAIN_TIME_RATIO * call.remaining_seconds) as chain_call:
            listing = chain_call.run_inline(lambda _: search_engines(query, count, engine))
    except ToolError as error:
        if error.code == ErrorCode.INVALID_ARGUMENT:
            raise
        site_listing, outcome = _try_site(query, count, "the search engines failed")
        if site_listing:
            return site_listing
        raise replace(error, message=f"{error.message}; {outcome}") from None
    if listing.results and not listing.unrelated:
        return listing
    site_listing, outcome = _try_site(query, count, "the search engines found nothing")
    return site_listing or replace(listing, notes=[*listing.notes, outcome])


def _try_site(query: Query, count: int, reason: str) -> tuple[SearchResults | None, str]:
    """Return the results of `site`, or else None and why it has none."""
    try:
        listing = search_site(CallContext.current.get(), query, count)
    except ToolError as error:
        return None, f"site search failed: {error.message[:200]}"
    if not listing.results:
        return None, "site search found nothing"
    return replace(listing, switched={"chain": reason}, notes=[*listing.notes, reason]), ""


def build_site_hint(page: ExtractedDocument) -> str:
    """Return a note on how to search the site of `page`, or "" if it is not a manual's page."""
    root = _MANUAL_ROOT_PATTERN.match(page.url)
    is_manual = _MANUAL_URL_WORDS.intersection(extract_terms(page.url)) or "\n```" in page.markdown
    if not (root and is_manual and page.kind in (DocumentKind.PAGE, DocumentKind.MARKDOWN)):
        return ""
    domain = root[0].removeprefix("https://")[:200]
    return f'for other pages, use search_web with engine="site", include_domains="{domain}"'
