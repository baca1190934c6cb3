"""Applies the user's selector overrides to the scraped engines."""

import json
import re
import sys
import unicodedata
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import soupsieve

from online_search_core.context import CallContext
from online_search_core.errors import ToolError, warn_once
from online_search_core.net.cache import build_cache_entry, get_or_load
from online_search_core.net.http import fetch_configured_url
from online_search_core.net.selector_file import read_selector_file
from online_search_core.net.store import Namespace
from online_search_core.search.backends.base import Backend
from online_search_core.search.backends.scraper import (
    PLACEHOLDER_PATTERN,
    ScraperConfig,
    get_placeholder_values,
)
from online_search_core.search.engines import ENGINES, SCRAPER_CONFIGS, SCRAPERS
from online_search_core.search.query import TIMELIMITS, Query
from online_search_core.settings import get_settings
from online_search_core.text import collapse_whitespace, decode_html

_DOWNLOAD_SOFT_TIMEOUT = 2
_NO_OVERRIDE = "{}"
_PLACEHOLDERS = get_placeholder_values(Query("")).keys()
_REQUIRED_FIELDS = ("url", "row", "title", "link")
_VALUE_SELECTOR_FIELDS = ("title", "link", "snippet", "date")  # These allow + and @attribute.
_SELECTOR_FIELDS = (*_VALUE_SELECTOR_FIELDS, "row", "skip", "strip", "blocked", "empty")
# A remote file may set only these. The others determine which URLs are requested.
_REMOTE_FIELDS = (*_SELECTOR_FIELDS, "skip_urls", "blocked_urls")
_HOST_AND_PATH = r"[a-z\d._-]+(?:/|$)"
# How an entry of each field starts.
_ENTRY_PATTERNS = {
    "url": r"https?://[\w.:-]+/.*\?.*\{query\}",
    "home": "https?://",
    "chinese_host": _HOST_AND_PATH,
    "skip_urls": _HOST_AND_PATH,
    "blocked_urls": _HOST_AND_PATH,
    "wrappers": _HOST_AND_PATH,
}

type ScraperConfigs = dict[str, ScraperConfig]


def load_backends(context: CallContext | None, chain: list[str]) -> tuple[list[Backend], list[str]]:
    """Return the engines named in `chain` with the overrides applied, and their problems."""
    configs, problems = load_scraper_configs(context)
    engines = dict(ENGINES)
    for scraper in SCRAPERS:
        engines[scraper.engine] = scraper.apply_config(configs[scraper.engine])
    return [engines[name] for name in chain], problems


def load_scraper_configs(context: CallContext | None) -> tuple[ScraperConfigs, list[str]]:
    """Return the effective configurations and the overrides' problems.

    Without a `context` nothing is downloaded, and a remote override applies only if it is cached.
    """
    configs = SCRAPER_CONFIGS
    problems = []
    sources: dict[str, tuple[Callable[[], str], bool]] = {
        "SEARCH_SELECTOR_FILE": (_read_local_override, False),
        "SEARCH_SELECTOR_OVERRIDE_URL": (partial(_read_remote_override, context), True),
    }
    for setting, (read_override, is_remote) in sources.items():
        try:
            override = json.loads(read_override(), object_pairs_hook=_build_object)
            configs = _merge_override(configs, override, is_remote)
        except (OSError, ValueError, RecursionError) as error:
            problems.append(warn_once(f"{setting} is ignored: {error}"))
    return configs, problems


def _read_local_override() -> str:
    data = read_selector_file()
    return _NO_OVERRIDE if data is None else decode_html(data)


def _read_remote_override(context: CallContext | None) -> str:
    download = None
    if url := get_settings().search_selector_override_url:
        entry = build_cache_entry(Namespace.SELECTORS, url)
        if context:
            download, _ = get_or_load(context, entry, partial(_download_override, context, url))
        elif cached := entry.read():
            _, download = cached
    text, error_message = download or (_NO_OVERRIDE, "")
    if error_message:
        raise ValueError(error_message)
    return text


def _download_override(context: CallContext, url: str) -> tuple[tuple[str, str], bool]:
    """A failure is cached like the text, so that a dead URL does not delay every search."""
    try:
        with context.create_child(_DOWNLOAD_SOFT_TIMEOUT) as child:
            return (decode_html(fetch_configured_url(child, url).raise_for_status().body), ""), True
    except ToolError as error:
        context.raise_if_expired()  # A cancelled search says nothing about the URL.
        return ("", error.message), True


def _merge_override(configs: ScraperConfigs, override: Any, is_remote: bool) -> ScraperConfigs:
    if not isinstance(override, dict) or not all(
        type(fields) is dict for fields in override.values()
    ):
        raise ValueError("it must have the shape that `online-search selectors` prints")
    merged = dict(configs)
    for engine, fields in override.items():
        if engine not in configs:
            raise ValueError(f"{engine!r} is not one of {', '.join(configs)}")
        for name, raw_value in fields.items():
            value = _parse_field(engine, name, raw_value)
            if not is_remote or name in _REMOTE_FIELDS:
                merged[engine] = replace(merged[engine], **{name: value})
            elif value != getattr(SCRAPER_CONFIGS[engine], name):
                warn_once(f"SEARCH_SELECTOR_OVERRIDE_URL may not change {engine}.{name}")
    return merged


def _parse_field(engine: str, name: str, raw_value: Any) -> Any:
    """Return `raw_value` in the field's type. A string can stand for a list of one."""
    default = vars(SCRAPER_CONFIGS[engine]).get(name)
    if default is None:
        raise ValueError(f"{engine}.{name} is not a field that `selectors` prints")
    value = _normalize_value(raw_value)
    if isinstance(default, tuple) and isinstance(value, str):
        value = (value,)
    if type(value) is not type(default) or not _is_valid(name, value):
        raise ValueError(f"{engine}.{name} cannot be {raw_value!r:.80}")
    return value


def _build_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON parsers keep only the last of several equal keys, which would lose an override."""
    members = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"{key!r:.80} appears twice")
        members[key] = value
    return members


def _normalize_value(value: Any) -> Any:
    """Undo what copying from a page or an editor adds, such as non-breaking spaces."""
    if isinstance(value, list):
        return tuple(map(_normalize_value, value))
    if isinstance(value, str):
        return unicodedata.normalize("NFC", collapse_whitespace(value, sys.maxsize))
    return value


def _is_valid(name: str, value: Any) -> bool:
    entries = value if isinstance(value, tuple) else (value,)
    if isinstance(value, bool) or not any(entries):
        return name not in _REQUIRED_FIELDS
    if name == "timelimit" and len(entries) != len(TIMELIMITS):
        return False
    return all(isinstance(entry, str) and _is_valid_entry(name, entry) for entry in entries)


def _is_valid_entry(name: str, entry: str) -> bool:
    if name not in _SELECTOR_FIELDS:
        has_unknown_placeholder = PLACEHOLDER_PATTERN.findall(entry) - _PLACEHOLDERS
        return not has_unknown_placeholder and bool(re.match(_ENTRY_PATTERNS.get(name, ""), entry))
    if name in _VALUE_SELECTOR_FIELDS:
        entry, _, _ = entry.removeprefix("+").partition("@")
    try:
        soupsieve.compile(entry or "*")
    except soupsieve.SelectorSyntaxError, NotImplementedError:
        return False
    return True
