"""Records why engines gave no results, and builds the error for a search that failed."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto

from online_search_core.errors import ErrorCode, ToolError
from online_search_core.search.backends.base import Backend


class SkipReason(Enum):
    """Why a search did not use an engine, when the engine itself raised no error."""

    DEFERRED = auto()  # It is degraded or lacks a filter, so the others are queried first.
    LOCAL_RATE_LIMIT = auto()  # SEARCH_RPM has been reached.
    NO_BROWSER = auto()
    UNRELATED = auto()


@dataclass(frozen=True)
class EngineFailure:
    kind: ErrorCode | SkipReason
    message: str
    hint: str = ""
    retry_after: float = 0  # Seconds until the engine may be queried again.


_NETWORK_HINT = "The likely cause is the network or the proxy: check HTTPS_PROXY"
_BLOCKING_HINT = "The likely cause is blocking: wait, or add other engines to SEARCH_ENGINE"
_DEFAULT_HINT = (
    "The likely cause is a changed layout or a wrong setting: run `online-search doctor`"
)
LIKELY_CAUSES = {
    ErrorCode.UNREACHABLE: _NETWORK_HINT,
    ErrorCode.TIMEOUT: _NETWORK_HINT,
    ErrorCode.BLOCKED: _BLOCKING_HINT,
    ErrorCode.RATE_LIMITED: _BLOCKING_HINT,
}

type Failures = Mapping[Backend, EngineFailure]


def filter_by_kind(failures: Failures, kind: SkipReason) -> list[Backend]:
    return [backend for backend, failure in failures.items() if failure.kind is kind]


def build_search_error(failures: Failures, setting_problems: list[str]) -> ToolError:
    """Return the error for a search that no engine answered, with each engine's reason."""
    reasons = "; ".join(f"{backend.name}: {why.message}" for backend, why in failures.items())
    retry_after = min(filter(None, (why.retry_after for why in failures.values())), default=0)
    retry_hint = _build_retry_hint(failures, retry_after)
    codes = [why.kind for why in failures.values() if isinstance(why.kind, ErrorCode)]
    causes = [LIKELY_CAUSES.get(code, _DEFAULT_HINT) for code in codes]
    is_rate_limited = filter_by_kind(failures, SkipReason.LOCAL_RATE_LIMIT)
    if (is_rate_limited and _NETWORK_HINT not in causes) or set(codes) == {ErrorCode.RATE_LIMITED}:
        message = f"no engine can be queried now ({reasons})"
        return ToolError(ErrorCode.RATE_LIMITED, message, retry_hint, retry_after)
    likely_cause = max(causes, key=causes.count, default="")
    engine_hint = next((why.hint for why in failures.values() if why.hint), "")
    hint = ". ".join(filter(None, [*setting_problems, likely_cause, retry_hint, engine_hint]))
    message = f"no engine answered ({reasons})"
    return ToolError(ErrorCode.SEARCH_FAILED, message, hint, retry_after)


def _build_retry_hint(failures: Failures, retry_after: float) -> str:
    """Name an engine only if SEARCH_RPM delays it: the others have just failed."""
    action = "try again"
    for backend in filter_by_kind(failures, SkipReason.LOCAL_RATE_LIMIT):
        if failures[backend].retry_after == retry_after:
            action = f'try engine="{backend.engine}"'
    return f"Wait {math.ceil(retry_after)} s, then {action}" if retry_after else ""
