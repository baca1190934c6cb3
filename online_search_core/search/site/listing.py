"""Runs one site search, and turns its best pages into results and notes."""

import itertools
from collections.abc import Iterator
from contextlib import suppress

from online_search_core.context import CallContext
from online_search_core.errors import ErrorCode, ToolError
from online_search_core.net.urls import prepare_url
from online_search_core.passages.ranking import score_texts
from online_search_core.results import SearchResult, SearchResults
from online_search_core.search.query import Query
from online_search_core.search.site.crawler import Crawler
from online_search_core.search.site.entries import Entry, Role
from online_search_core.search.site.ranking import Candidate, QueryMatcher, weigh_query_terms
from online_search_core.search.site.reader import SiteReader
from online_search_core.search.site.scope import Scope, create_scope
from online_search_core.text import collapse_whitespace, resolve_link

SITE_ENGINE = "site"
_CRAWL_TIME_RATIO = 0.7  # Of the remaining time. The rest is for ranking, and for `fetch_top`.
_MIN_COVERAGE = 0.5  # Of the query's IDF weight. A best section with less is reported as a miss.
_MAX_TITLE_LENGTH = 150
_MAX_SNIPPET_LENGTH = 250
_SNIPPET_LEAD_LENGTH = 60  # Characters before the first match.
_MAX_NOTE_LENGTH = 200


def _choose_entry(page: Candidate) -> Entry:
    """Return the definition of the query in `page`, or else the entry that matches it best."""
    entries = [entry for entry in page.entries if entry[-1] != Role.TERMS]
    if page.name_score:
        definition = max(entries, key=lambda entry: (page.score_name(entry), entry[-1]))
        if definition[0] or definition[-1] != Role.LINK:
            return definition
    # What other pages say of it is used only if its own text is unknown.
    if any(text and role != Role.LINK for _, _, text, role in entries):
        entries = [entry for entry in entries if entry[-1] != Role.LINK]
    texts = [f"{label} {text}" for _, label, text, _ in entries]
    scores = dict(zip(entries, score_texts(page.matcher.parsed.text, texts), strict=True))
    return max(entries, key=scores.__getitem__)


def _build_snippet(matcher: QueryMatcher, label: str, text: str) -> str:
    lowercase_text = text.lower()
    matches = (pattern.search(lowercase_text) for pattern in matcher.patterns.values())
    offset = min((match.start() for match in matches if match), default=0)
    if offset > _SNIPPET_LEAD_LENGTH and not matcher.count_terms(label):
        text = f"…{text[offset - _SNIPPET_LEAD_LENGTH :]}"
    return collapse_whitespace(": ".join(filter(None, [label, text.strip()])), _MAX_SNIPPET_LENGTH)


def _iter_results(ranking: list[Candidate], scope: Scope) -> Iterator[SearchResult]:
    for page in ranking:
        anchor, label, text, _ = _choose_entry(page)
        titles = (label for _, label, _, role in page.entries if role == Role.TITLE)
        title = collapse_whitespace(next(titles, "") or label or page.url, _MAX_TITLE_LENGTH)
        with suppress(ToolError):  # For a malformed URL.
            url = prepare_url(resolve_link(page.url, f"#{anchor}"))
            if scope.contains(url):
                yield SearchResult(title, url, _build_snippet(page.matcher, label, text))


def _describe_miss(crawler: Crawler, best: Candidate) -> str:
    """Return a warning if `best` lacks a name or phrase of the query, or most of its weight."""
    weights = weigh_query_terms(crawler.matcher, crawler.pages.values())
    _, label, text, role = _choose_entry(best)
    matched_terms = best.terms
    if text and role != Role.LINK:  # A long page has most common words somewhere.
        matched_terms = best.title_terms.union(crawler.matcher.count_terms(f"{label} {text}"))
    literals = [*crawler.matcher.parsed.names, *crawler.matcher.parsed.phrases]
    absent = [term for term in literals if term not in best.terms]
    if sum(map(weights.__getitem__, matched_terms)) < _MIN_COVERAGE:
        absent += [term for term in weights if term not in matched_terms]
    if best.name_score or not absent:
        return ""
    keywords = ", ".join(dict.fromkeys(term.keyword for term in absent))
    return f"WARNING: weak match: the best match that was read lacks {keywords}"


def _list_notes(crawler: Crawler, query: Query) -> list[str]:
    sources = " + ".join(crawler.index_paths) or "links"
    notes = [f"answered by {SITE_ENGINE}, from its {sources}"]
    if not crawler.complete_format:
        read_count = sum(page.is_read for page in crawler.pages.values())
        notes.append(f"{read_count} of {len(crawler.pages)} known pages were requested")
    if errors := crawler.reader.errors:
        url, error = next(iter(errors.items()))
        notes.append(f"{len(errors)} not read, such as {url[:100]} ({error.message})")
    if query.timelimit:
        notes.append("timelimit was not applied: the engine has no date filter")
    return notes


def search_site(call: CallContext, query: Query, count: int) -> SearchResults:
    """Search the one domain of `query`. The query is matched locally, and is sent to no server."""
    scope = create_scope(query)
    with call.create_child(_CRAWL_TIME_RATIO * call.remaining_seconds) as crawl_call:
        crawler = Crawler(SiteReader(crawl_call, scope), QueryMatcher(query.keywords))
        ranking = crawler.search()
    matching_pages = [page for page in ranking if page.terms and not page.is_missing]
    results = list(itertools.islice(_iter_results(matching_pages, scope), count))
    has_sources = crawler.index_paths or len(ranking) > 1
    if not (results or has_sources):
        message = f"{scope.url} has no index, and no start page with links inside that path"
        hint = "Pass the directory of the manual, or search with another engine"
        error = ToolError(ErrorCode.SEARCH_FAILED, message, hint)
        raise next(iter(crawler.reader.errors.values()), error)
    warning = _describe_miss(crawler, matching_pages[0]) if results else ""
    notes = filter(None, [warning, *_list_notes(crawler, query)])
    short_notes = [collapse_whitespace(note, _MAX_NOTE_LENGTH) for note in notes]
    return SearchResults(
        query=query.text,
        results=results,
        failed=[],
        engines=[SITE_ENGINE],
        switched={},
        rewritten=False,
        timelimit=query.timelimit,
        timelimit_ignored=bool(query.timelimit),
        filtered=0,
        duplicates=0,
        unrelated=bool(warning),
        cached=not crawler.reader.request_urls,
        notes=short_notes,
    )
