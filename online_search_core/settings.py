"""The settings, each read from one environment variable."""

import functools
import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields
from typing import Annotated, Any, get_args
from urllib.parse import urlsplit

from online_search_core.errors import warn_once

BOOLEANS = frozendict(
    {
        "1": True,
        "true": True,
        "yes": True,
        "on": True,
        "0": False,
        "false": False,
        "no": False,
        "off": False,
    }
)
# The characters that a URL's user name and password may contain without escaping.
_USERINFO_PATTERN = re.compile(r"(?a)[\w.~%!$&'()*+,;=:@-]*")
USERINFO_RULE = "symbols in a login such as # / ? [ and space written as %23 %2F %3F %5B and %20"


def has_valid_userinfo(url: str) -> bool:
    """With another symbol in it, part of a password would be parsed as the host, and shown."""
    userinfo, _, _ = url.partition("://")[2].rpartition("@")
    is_in_path = re.fullmatch(r"[\w.-]+/[^:]*", userinfo)
    return bool(is_in_path or _USERINFO_PATTERN.fullmatch(userinfo))


def _build_parser(pattern: str, convert: Callable[[str], object] = str) -> Callable[[str], object]:
    return lambda text: convert(text) if re.fullmatch(pattern, text, re.IGNORECASE) else None


def _parse_url(text: str) -> str | None:
    with suppress(ValueError):
        if re.fullmatch(r"(?i)https?://\S+", text) and has_valid_userinfo(text):
            parts = urlsplit(text)
            return text if parts.hostname and parts.port != 0 else None
    return None


def _parse_existing_path(text: str) -> str | None:
    path = os.path.expanduser(text)
    return path if os.path.isfile(path) else None


# Each type has a parser, which returns None for an invalid value, and a description of valid ones.
_Text = Annotated[str, _build_parser(".*", os.path.expanduser), "one line"]
_Secret = Annotated[str, _build_parser("[!-~]+"), "ASCII with no spaces"]
_Url = Annotated[str, _parse_url, f"an http:// or https:// URL, with {USERINFO_RULE}"]
_Contact = Annotated[
    str, _build_parser(r"(?=.*(@|://))[!-'*-~]{1,200}"), "an e-mail address or a URL, in ASCII"
]
_Boolean = Annotated[bool, lambda text: BOOLEANS.get(text.lower()), "0 or 1"]
_Count = Annotated[int, _build_parser(r"\d{1,9}", int), "a whole number, 0 or more"]
_Length = Annotated[int, _build_parser(r"[1-9]\d{0,8}", int), "a whole number above 0"]
_Seconds = Annotated[
    float,
    _build_parser(r"(?=.*[1-9])(\d{1,5}|\d{0,5}\.\d+)", float),
    "a number of seconds above 0",
]
_Policy = Annotated[str, _build_parser("auto|always|off", str.lower), "auto, always or off"]
_LogLevel = Annotated[
    str, _build_parser("debug|info|warning|error|critical"), "debug, info, warning or error"
]
_CertificateFile = Annotated[str, _parse_existing_path, "the name of a file of certificates"]


@dataclass(frozen=True, repr=False)  # A repr would show the secrets.
class Settings:
    """To add a setting, add a field. Its environment variable is its name in upper case."""

    search_engine: _Text = ""
    searxng_url: _Url = ""
    brave_api_key: _Secret = ""
    tavily_api_key: _Secret = ""
    github_token: _Secret = ""
    search_lang_routing: _Boolean = False
    search_rpm: _Count = 8
    search_min_delay_ms: _Count = 500
    search_max_delay_ms: _Count = 1500
    search_cache_ttl: _Count = 300
    search_cache_max: _Count = 32
    fetch_cache_ttl: _Count = 300
    fetch_cache_max: _Count = 64
    search_cache_file: _Text = ""
    search_selector_file: _Text = ""
    search_selector_override_url: _Url = ""
    fetch_timeout: _Seconds = 30.0
    fetch_max_length: _Length = 20000
    fetch_browser: _Text = "auto"
    fetch_browser_timeout: _Seconds = 20.0
    fetch_browser_sandbox: _Boolean = True
    fetch_robots: _Policy = "auto"
    fetch_allow_hosts: _Text = ""
    fetch_contact: _Contact = ""
    ssl_cert_file: _CertificateFile = ""
    requests_ca_bundle: _CertificateFile = ""
    search_log_level: _LogLevel = "warning"
    search_log_query: _Boolean = False
    ignored: tuple[str, ...] = ()  # Not a setting: a message for each variable that is invalid.


SETTING_TYPES = {field.name.upper(): field.type for field in fields(Settings)[:-1]}


def get_env_value(name: str) -> str:
    # Quotes arrive as part of the value from `set X="y"` on Windows and from some client forms.
    return os.environ.get(name, "").strip().strip("\"'")


def get_settings() -> Settings:
    """Return the settings that the environment has now."""
    return _parse_settings(*map(get_env_value, SETTING_TYPES))


@functools.lru_cache(maxsize=1)
def _parse_settings(*texts: str) -> Settings:
    values: dict[str, Any] = {}
    ignored = []
    for name, text in zip(SETTING_TYPES, texts, strict=True):
        if not text:
            continue
        _, parse, description = get_args(SETTING_TYPES[name])
        value = parse(text)
        if value is None:
            ignored.append(warn_once(f"{name} is ignored: it must be {description}"))
        else:
            values[name.lower()] = value
    return Settings(**values, ignored=tuple(ignored))
