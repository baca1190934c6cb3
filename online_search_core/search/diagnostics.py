"""Engine states for `status`, and engine probes for `doctor`."""

import math
from collections.abc import Callable
from functools import partial

from online_search_core.context import CallContext
from online_search_core.errors import ErrorCode, ToolError
from online_search_core.net.health import get_health, raise_if_cooling
from online_search_core.search.backends.base import Backend
from online_search_core.search.chain import build_chain, iter_variants
from online_search_core.search.failures import LIKELY_CAUSES
from online_search_core.search.overrides import load_backends
from online_search_core.search.query import Query
from online_search_core.search.relevance import UNRELATED_MESSAGE, are_hits_related

_PROBE_QUERY = Query("python programming language")


def describe_chain(has_browser: bool) -> tuple[list[str], dict[str, str], list[str]]:
    """Return the chain, the state of each backend in it, and the problems with its settings."""
    chain, chain_problems = build_chain()
    engines, override_problems = load_backends(None, chain)
    states = {}
    for backend in iter_variants(engines, chain):
        state = str(get_health(backend.name))
        if backend.uses_browser and not has_browser:
            state = "skipped: needs a browser"
        elif backend.unavailable_reason:
            state = f"down: {backend.unavailable_reason}"
        states[backend.name.removesuffix("/browser")] = state
    return chain, states, chain_problems + override_problems


def build_engine_probes() -> dict[str, Callable[[CallContext], str]]:
    """Return a probe for each backend in the chain. A probe describes its result or raises."""
    chain, _ = build_chain()
    engines, _ = load_backends(CallContext(math.inf), chain)
    backends = iter_variants(engines, chain)
    return {f"engine {backend.name}": partial(_probe_backend, backend) for backend in backends}


def _probe_backend(backend: Backend, context: CallContext) -> str:
    try:
        raise_if_cooling(backend.name)
        hits = backend.search(context, _PROBE_QUERY)
        if not (hits and are_hits_related(_PROBE_QUERY.text, hits)):
            raise ToolError(ErrorCode.SEARCH_FAILED, UNRELATED_MESSAGE)
    except ToolError as error:
        error.hint = error.hint or LIKELY_CAUSES.get(error.code, backend.repair_hint)
        raise
    return f"{len(hits)} results"
