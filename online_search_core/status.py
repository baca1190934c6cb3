"""Collects the state of this process for the `status` tool."""

from collections.abc import Callable
from functools import partial

from online_search_core.errors import ToolError
from online_search_core.net.browser import find_browsers
from online_search_core.net.health import list_cooldowns
from online_search_core.net.proxy import select_proxy
from online_search_core.net.store import describe_store
from online_search_core.results import Status
from online_search_core.search.diagnostics import describe_chain
from online_search_core.settings import get_settings


def _describe_result(find: Callable[[], object]) -> str:
    """Return what `find` returns, or "none" with the reason."""
    try:
        return str(find() or "none")
    except ToolError as error:
        return f"none: {error.message}. {error.hint}"


def collect_status() -> Status:
    """It uses no network."""
    browser = _describe_result(lambda: find_browsers()[0])
    chain, engines, chain_problems = describe_chain(not browser.startswith("none"))
    for name, state in list_cooldowns().items():
        engines.setdefault(name, state)
    cache, store_problems = describe_store()
    proxy = _describe_result(partial(select_proxy, "https://a.example"))
    search_proxy = _describe_result(partial(select_proxy, "https://a.example", is_search=True))
    if search_proxy != proxy:
        proxy = f"{proxy}; for search, {search_proxy}"
    ignored = dict.fromkeys([*get_settings().ignored, *chain_problems, *store_problems])
    return Status(chain, engines, cache, proxy, browser, list(ignored))
