"""Builds the ordered chain of engines from the settings."""

from collections.abc import Container, Iterable, Iterator

from online_search_core.errors import warn_once
from online_search_core.search.backends.base import Backend
from online_search_core.search.engines import DEFAULT_CHAIN, ENGINES
from online_search_core.settings import get_settings
from online_search_core.text import split_list

_CHAIN_SETTINGS = ("SEARCH_ENGINE", "SEARXNG_URL")


def build_chain() -> tuple[list[str], list[str]]:
    """Return the engine names in order, and the problems with the settings that select them."""
    settings = get_settings()
    requested = list(dict.fromkeys(split_list(settings.search_engine)))
    chain = []
    problems = []
    for name in requested:
        if problem := _check_engine_name(name):
            problems.append(warn_once(f"SEARCH_ENGINE: {name!r} {problem}"))
        else:
            chain.append(name)
    # A user who named only unknown engines, or a private SearXNG, did not choose the public ones.
    invalid = [problem for problem in settings.ignored if problem.startswith(_CHAIN_SETTINGS)]
    if invalid and (not chain or "searxng" in requested):
        return [], invalid
    is_unknown = requested and ENGINES.keys().isdisjoint(requested)
    if chain or is_unknown or "searxng" in requested:
        return chain, problems
    if settings.searxng_url:
        chain.append("searxng")
    return chain + DEFAULT_CHAIN, problems


def _check_engine_name(name: str) -> str:
    """Return the reason why the engine `name` cannot be in the chain, or "" if it can."""
    if name not in ENGINES:
        return f"is not in {', '.join(ENGINES)}"
    setting = ENGINES[name].required_setting
    if setting and not getattr(get_settings(), setting):
        return f"needs {setting.upper()}"
    return ""


def iter_variants(backends: Iterable[Backend], chain: Container[str]) -> Iterator[Backend]:
    """Expand engines into their variants lazily, so that ddgs is imported only when reached."""
    for backend in backends:
        yield from backend.list_variants(chain)
