"""Reads SEARCH_SELECTOR_FILE."""

from pathlib import Path

from online_search_core.settings import get_settings


def read_selector_file() -> bytes | None:
    path = get_settings().search_selector_file
    return Path(path).read_bytes() if path else None
