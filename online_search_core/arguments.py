"""Declares the tools' parameters, and parses their arguments leniently."""

import functools
import inspect
import re
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from online_search_core.context import CallContext
from online_search_core.errors import ErrorCode, ToolError
from online_search_core.search.query import parse_domains
from online_search_core.search.regions import parse_region
from online_search_core.settings import BOOLEANS, get_settings
from online_search_core.text import collapse_whitespace
lazy from online_search_core.net.urls import prepare_url

_MAX_QUERY_LENGTH = 1000
_MAX_ARGUMENT_LENGTH = 100_000
_DEFAULT_VALUE_WORDS = ("null", "none", "all", "any")
_TIMELIMIT_ALIASES = frozendict(day="d", week="w", month="m", year="y")
_CALL_SLOTS = threading.BoundedSemaphore(32)
_MIN_DEADLINE_RATIO = 0.8  # A call stops a second early, or at this ratio of a short timeout.
_STRING: Mapping[str, object] = {"type": "string"}
_INTEGER: Mapping[str, object] = {"type": "integer"}
_BOOLEAN: Mapping[str, object] = {"type": "boolean"}
_LIST: Mapping[str, object] = {"type": "array", "items": _STRING}


class Tool(NamedTuple):
    """A tool as the MCP server and the command line present it."""

    function: Callable[..., Any]
    command: str
    title: str

    @property
    def parameters(self) -> Mapping[str, inspect.Parameter]:
        return inspect.signature(self.function).parameters


def _parse_query(text: str) -> str:
    if len(text) > _MAX_QUERY_LENGTH:
        raise ValueError(text)
    return text


def _parse_boolean(text: str) -> bool:
    return BOOLEANS[text.lower()]


@dataclass(frozen=True)
class _Parameter:
    """The source of one parameter's MCP schema, command-line flag and parser."""

    description: str
    schema: Mapping[str, object]
    parse: Callable[[str], object]  # Returns None for the default, and raises for invalid text.
    expected: str  # Completes "NAME must be ...".


def _define_integer(description: str, minimum: int | None, maximum: int) -> _Parameter:
    """Values are clamped. With no `minimum`, a value below 1 means the default."""

    def parse_integer(text: str) -> int | None:
        number = min(int(float(re.sub(r",(?=\d{3}\b)", "", text))), maximum)
        if minimum is None:
            return max(number, 0) or None
        return max(number, minimum)

    return _Parameter(description, _INTEGER, parse_integer, "a number")


def _define_choice(description: str, *choices: str) -> _Parameter:
    def parse_choice(text: str) -> str:
        word = re.sub(r"^(past|last|1)-?", "", re.sub("[ _]", "-", text.lower()))
        return choices[choices.index(_TIMELIMIT_ALIASES.get(word, word))]

    schema = {**_STRING, "enum": choices}
    return _Parameter(description, schema, parse_choice, f"one of {', '.join(choices)}")


_ONE_TEXT = f"one piece of text of at most {_MAX_QUERY_LENGTH} characters"
PARAMETERS = frozendict(
    query=_Parameter("Specific words, a name or a question", _STRING, _parse_query, _ONE_TEXT),
    url=_Parameter(
        "http(s) URL; #anchor, #L10-L20, #page=3 or #/json/pointer gives that part",
        _STRING,
        str,
        "one URL (call once for each)",
    ),
    max_results=_define_integer("Number of results, up to 20", 1, 20),
    timelimit=_define_choice("Only the past day, week, month or year", "d", "w", "m", "y"),
    region=_Parameter(
        "Such as us-en or cn-zh; wt-wt is none",
        _STRING,
        parse_region,
        "a code such as us-en or cn-zh, or wt-wt for none",
    ),
    fetch_top=_define_integer("Also read passages from this many top results, up to 3", 0, 3),
    include_domains=_Parameter("Only these domains", _LIST, parse_domains, "at most 20 domains"),
    exclude_domains=_Parameter("Never these domains", _LIST, parse_domains, "at most 20 domains"),
    engine=_Parameter(
        '"site", or an engine from status to ask first', _STRING, str.lower, _ONE_TEXT
    ),
    sort=_define_choice("Order", "best-match", "stars", "forks", "updated"),
    max_chars=_define_integer(
        "Most characters of page text; with a query the default is small", None, 1_000_000
    ),
    start_index=_define_integer(
        "Offset from a reply or the outline; negative counts from the end", -(10**12), 10**12
    ),
    extract_mode=_define_choice(
        "full: main content; page: all text", "full", "summary", "outline", "page"
    ),
    render_mode=_define_choice(
        "auto uses a browser only when needed", "auto", "request", "browser"
    ),
    include_links=_Parameter("Keep link and image URLs", _BOOLEAN, _parse_boolean, "true or false"),
    refresh=_Parameter("Skip the cache", _BOOLEAN, _parse_boolean, "true or false"),
    max_pages=_define_integer("Sources to read, up to 8", 1, 8),
)


def _parse_argument(name: str, value: object) -> object:
    """Return the parsed `value`, or None if the parameter's default applies."""
    parameter = PARAMETERS[name]
    text = collapse_whitespace(str(value), _MAX_ARGUMENT_LENGTH)
    if value is None or not text or (name != "query" and text.lower() in _DEFAULT_VALUE_WORDS):
        return None
    with suppress(ValueError, OverflowError, KeyError):
        if parameter.schema is _LIST or isinstance(value, (str, int, float)):
            return parameter.parse(text)
    message = f"{name} must be {parameter.expected}, not {collapse_whitespace(text, 40)!r}"
    raise ToolError(ErrorCode.INVALID_ARGUMENT, message)


def wrap_tool[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Give `function` lenient arguments, one deadline, and ToolError as its only exception."""
    signature = inspect.signature(function)

    @functools.wraps(function)
    def run_tool(*args: P.args, **kwargs: P.kwargs) -> T:
        arguments = signature.bind_partial(*args, **kwargs).arguments
        values: Any = {}
        for name, parameter in signature.parameters.items():
            if (value := _parse_argument(name, arguments.get(name))) is not None:
                values[name] = value
            elif parameter.default is parameter.empty:
                raise ToolError(ErrorCode.INVALID_ARGUMENT, f"{name} is missing or empty")

        def run_in_slot(call: CallContext) -> T:
            with call.acquire_slot(_CALL_SLOTS):
                return function(**values)  # type: ignore[call-arg]

        parent = CallContext.current.get(None) or CallContext(get_settings().fetch_timeout)
        seconds = parent.remaining_seconds
        timeout = max(_MIN_DEADLINE_RATIO * seconds, seconds - 1)
        return parent.run_with_timeout(run_in_slot, function.__name__, timeout)

    return run_tool


# A Markdown link, or any text in one pair of brackets or quotes.
_WRAPPED_URL_PATTERN = re.compile(r"\[[^\]]*\]\((.*)\)|[<(\"'`“‘「（《] ?(.*?) ?[>)\"'`”’」）》]")
_SCHEME_PATTERN = re.compile(r"(?i)[a-z][a-z0-9+-]*:(?!\d+([/?#]|$))")  # But not host:port.
_NO_HOST_PATTERN = re.compile(r"[^/?#]*\s|/(?!/)|\.")
# localhost, an IP address, or a name with a port other than 443: such a server seldom has TLS.
_LOCAL_AUTHORITY_PATTERN = re.compile(r"(localhost|[\d.]+|[^/]+:(?!443\b)\d+)([/?#]|$)")


def normalize_url(text: str) -> str:
    """Accept a URL as people paste it: wrapped, with no scheme, or ending a sentence."""
    url = text.rstrip("。，、； ")
    while match := _WRAPPED_URL_PATTERN.fullmatch(url):
        url = match[1] or match[2] or ""
    if not _SCHEME_PATTERN.match(url):
        if _NO_HOST_PATTERN.match(url):
            message = "url is not an http or https URL"
            raise ToolError(ErrorCode.INVALID_ARGUMENT, message, "Try search_web")
        scheme = "http" if _LOCAL_AUTHORITY_PATTERN.match(url) else "https"
        url = f"{scheme}://{url.removeprefix('//')}"
    path, question_mark, query = url.partition("?")
    query = query.replace("&amp;", "&")  # As a URL is written in HTML or XML source.
    return prepare_url(path + question_mark + query)
