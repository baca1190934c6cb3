"""Reads fields from JSON by dotted path, and lists them in Markdown."""

import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from online_search_core.text import escape_markdown

# An object, or an array of objects, strings or rows.
JSON_START_PATTERN = re.compile(r'\s*+(?:(?:(?:\[\s*+)*+\{|\[)\s*+"|\[\s*+\[\s*+["\d])')


def get_json_field(data: Any, path: str) -> Any:
    """Return the value at the dotted `path`, or None. A list on the path is mapped over."""
    for key in path.split("."):
        if isinstance(data, list):
            data = [get_json_field(item, key) for item in data]
        else:
            data = data.get(key) if isinstance(data, dict) else None
    return data


def get_json_text(data: Any, paths: str) -> str:
    """Return the first value among the space-separated `paths`. A timestamp becomes a date."""
    for path in paths.split():
        value = get_json_field(data, path)
        if isinstance(value, dict):
            value = [f"{key} {member}" for key, member in value.items()]
        if isinstance(value, list):
            value = ", ".join(map(str, value))
        elif isinstance(value, bool):
            value = "yes" if value else None
        if value not in (None, ""):
            return re.sub(r"^(\d{4}-\d\d-\d\d)T\d\S*$", r"\1", str(value))
    return ""


def load_json(data: str | bytes) -> Any:
    """Parse JSON. Error bodies are often HTML or empty, and those give an empty object."""
    with suppress(ValueError, RecursionError):
        return json.loads(data)
    return {}


def get_json_texts(data: Any, field_paths: Mapping[str, str]) -> dict[str, str]:
    """Map each key of `field_paths` to the text that `get_json_text` finds at its paths."""
    return {name: get_json_text(data, paths) for name, paths in field_paths.items()}


def format_list(items: Iterable[str]) -> str:
    """List `items` in Markdown, each as text on one line."""
    return "\n".join(f"- {escape_markdown(item)}" for item in items)


def format_fields(data: Any, field_paths: Mapping[str, str]) -> str:
    return format_bullets(get_json_texts(data, field_paths))


def format_bullets(values: Mapping[str, object]) -> str:
    """List each label of `values` that has a value, in Markdown, each on one line."""
    lines = (f"- {label}: {value}" for label, value in values.items() if value)
    return "\n".join(" ".join(line.split()) for line in lines)
