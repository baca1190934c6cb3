"""The error that tools raise, and the log."""

import functools
import logging
import math
from dataclasses import dataclass
from enum import StrEnum

logger = logging.getLogger("online_search")


class ErrorCode(StrEnum):
    INVALID_ARGUMENT = "INVALID_ARGUMENT"
    FORBIDDEN_ADDRESS = "FORBIDDEN_ADDRESS"
    ROBOTS_DISALLOWED = "ROBOTS_DISALLOWED"
    UNREACHABLE = "UNREACHABLE"
    TIMEOUT = "TIMEOUT"
    FETCH_ERROR = "FETCH_ERROR"
    BLOCKED = "BLOCKED"
    RATE_LIMITED = "RATE_LIMITED"
    TOO_LARGE = "TOO_LARGE"
    UNSUPPORTED_CONTENT = "UNSUPPORTED_CONTENT"
    EMPTY_PAGE = "EMPTY_PAGE"
    SEARCH_FAILED = "SEARCH_FAILED"


_DEFAULT_HINTS = {
    ErrorCode.INVALID_ARGUMENT: "Correct it and call again",
    ErrorCode.FORBIDDEN_ADDRESS: "To read it, the user can list it in FETCH_ALLOW_HOSTS",
    ErrorCode.ROBOTS_DISALLOWED: "Use another source",
    ErrorCode.UNREACHABLE: (
        "Check the address and the network; some sites need a proxy (HTTPS_PROXY)"
    ),
    ErrorCode.TIMEOUT: "Try again or use another source; FETCH_TIMEOUT sets the limit",
    ErrorCode.FETCH_ERROR: "Check the URL, or search for another source",
    ErrorCode.BLOCKED: "Use another source; asking again will not help",
    ErrorCode.RATE_LIMITED: "Wait, or use another source",
    ErrorCode.TOO_LARGE: "Look for a smaller copy, or download it with another tool",
    ErrorCode.UNSUPPORTED_CONTENT: "Look for a web page or text copy of it",
    ErrorCode.EMPTY_PAGE: "Use another source",
    ErrorCode.SEARCH_FAILED: "Run `online-search doctor`",
}


@dataclass(eq=False)
class ToolError(Exception):
    """The only exception that a tool raises. `retry_after` is in seconds, or 0 if unknown."""

    code: ErrorCode
    message: str
    hint: str = ""
    retry_after: float = 0
    is_final: bool = False  # No fallback could succeed, so none is tried.

    def __post_init__(self) -> None:
        self.args = (self.code, self.message, self.hint, self.retry_after)  # For pickling.

    def __str__(self) -> str:
        return f"{self.code}: {self.message}. {self.hint or _DEFAULT_HINTS[self.code]}."


class BrowserUnavailableError(ToolError):
    """No browser is available, which does not count as a failure of the site or the engine.

    To the caller the page stays empty, so its code is EMPTY_PAGE.
    """


def build_rate_limit_error(service_name: str, seconds: float) -> ToolError:
    hint = ""
    if service_name.startswith("GitHub"):
        hint = "Wait, or set GITHUB_TOKEN for a higher limit"
    message = f"{service_name} is rate-limited for another {math.ceil(seconds)} s"
    return ToolError(ErrorCode.RATE_LIMITED, message, hint, seconds)


@functools.lru_cache(maxsize=64)
def warn_once(problem: str) -> str:
    """Log `problem` once, and return it for `status` to list."""
    logger.warning("%s", problem)
    return problem
