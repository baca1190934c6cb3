"""Runs one web search: orders the chain, uses the cache, and writes the notes."""

from collections.abc import Iterator
from datetime import date

from online_search_core.context import CallContext
from online_search_core.errors import ErrorCode, ToolError
from online_search_core.net.cache import SEARCH_KEY_TEMPLATE, build_cache_entry, get_or_load
from online_search_core.net.store import Namespace
from online_search_core.results import SearchResult, SearchResults
from online_search_core.search.chain import build_chain
from online_search_core.search.engines import ENGINES
from online_search_core.search.failover import FailoverSearch
from online_search_core.search.failures import build_search_error
from online_search_core.search.overrides import load_backends
from online_search_core.search.query import Query, remove_recent_year
from online_search_core.settings import get_settings
from online_search_core.text import collapse_whitespace

_ERROR_REPORT_MARGIN = 0.3  # Seconds held back, so that a failed search can still give its reasons.
_MAX_NOTE_LENGTH = 120
_MAX_SWITCH_NOTE_COUNT = 2
# Format 1 of the cache identifies the default chain without these engines.
_UNKEYED_DEFAULT_ENGINES = ("tavily-free", "keenable", "anysearch")
# The note for each field of `SearchResults` that is set.
_FIELD_NOTES = {
    "rewritten": 'query rewritten without its year, and timelimit="y" inferred',
    "timelimit_ignored": "timelimit possibly not applied: the results with no date may be older",
    "filtered": "{} filtered out",
    "duplicates": "{} duplicates removed",
}


def search_engines(
    requested_query: Query, count: int, first_engine: str | None = None
) -> SearchResults:
    """Return up to `count` results from the chain, in which `first_engine` is moved first."""
    context = CallContext.current.get()
    query = remove_recent_year(requested_query, date.today())
    for sign in ("", "-"):
        query.parse_site_operators(sign)  # Raises for a malformed one, before any request.
    chain, problems = _order_chain(query, first_engine)
    entry = build_cache_entry(Namespace.SEARCHES, _build_key(query, count, chain, first_engine))

    def load_results() -> tuple[object, bool]:
        with context.create_child(context.remaining_seconds - _ERROR_REPORT_MARGIN) as child:
            engines, _ = load_backends(child, chain)
            search = FailoverSearch(child, query, count, first_engine)
            search.run_chain(engines, chain)
        return _serialize_search(search, chain, problems), bool(search.accepted.hits)

    stored, cache_note = get_or_load(context, entry, load_results)
    hits = [SearchResult(**hit) for hit in stored["results"][:count]]
    results = SearchResults(
        **stored | {"results": hits},
        query=query.text,
        failed=[],
        rewritten=query != requested_query,
        timelimit=query.timelimit,
        cached=bool(cache_note),
        notes=[],
    )
    for note in _iter_notes(results, query, cache_note, problems):
        results.notes.append(collapse_whitespace(note, _MAX_NOTE_LENGTH))
    return results


def _order_chain(query: Query, first_engine: str | None) -> tuple[list[str], list[str]]:
    chain, problems = build_chain()
    if not chain:
        message = f"no engine can be used ({'; '.join(problems)})"
        raise ToolError(ErrorCode.SEARCH_FAILED, message, "Correct that setting and restart")
    if first_engine and first_engine not in chain:
        message = f"engine must be one of the chain: {', '.join(chain)}"
        raise ToolError(ErrorCode.INVALID_ARGUMENT, message)
    if get_settings().search_lang_routing and query.is_chinese:
        chain.sort(key=lambda name: ENGINES[name].prefers_chinese, reverse=True)
    chain.sort(key=lambda name: name != first_engine)
    return chain, problems


def _build_key(query: Query, count: int, chain: list[str], first_engine: str | None) -> str:
    settings = get_settings()
    if not settings.search_engine:
        chain = [name for name in chain if name not in _UNKEYED_DEFAULT_ENGINES]
    return SEARCH_KEY_TEMPLATE.format(
        query=query, count=count, chain=chain, first=first_engine, searxng_url=settings.searxng_url
    )


def _serialize_search(search: FailoverSearch, chain: list[str], problems: list[str]) -> object:
    """Return the fields of `SearchResults` that the cache stores. Raises if no engine answered."""
    merger = search.accepted if search.accepted.backends else search.unrelated
    in_chain_order = sorted(search.failures.items(), key=lambda item: chain.index(item[0].engine))
    failures = {backend: why for backend, why in in_chain_order if backend not in merger.backends}
    if not merger.backends:
        raise build_search_error(failures, problems)
    hits = list(merger.hits.values())
    engines = [backend.name for backend in merger.backends]
    return {
        "results": hits,
        "engines": engines,
        "switched": {backend.name: failure.message for backend, failure in failures.items()},
        "filtered": merger.filtered_count,
        "duplicates": merger.duplicate_count,
        "timelimit_ignored": merger.is_timelimit_ignored,
        "unrelated": merger is search.unrelated,
    }


def _iter_notes(
    results: SearchResults, query: Query, cache_note: str, problems: list[str]
) -> Iterator[str]:
    if results.unrelated:
        yield "WARNING: these look unrelated to the query, and no engine did better"
    yield f"answered by {' + '.join(results.engines)}"
    for problem in problems:
        yield f"skipped an engine of {problem}"
    switches = [f"switched from {name}: {reason}" for name, reason in results.switched.items()]
    yield from [cache_note] if cache_note else switches[:_MAX_SWITCH_NOTE_COUNT]
    if any(_is_truncated_by(name, query) for name in results.engines):
        yield "the query's last words were over the engine's limit, and were left out"
    for field_name, template in _FIELD_NOTES.items():
        if value := getattr(results, field_name):
            yield template.format(value)


def _is_truncated_by(backend_name: str, query: Query) -> bool:
    engine, _, variant = backend_name.partition("/")
    return ENGINES[engine].select_variant(variant).truncate_query(query).text != query.text
