"""Resolves a JSON pointer (RFC 6901) in JSON text."""

import itertools
import json
import re

from online_search_core.context import iter_cancellable

_decode_value = json.JSONDecoder(strict=False).raw_decode
_TOKEN_START_PATTERN = re.compile(r"[^\s,:]")


def split_pointer(pointer: str) -> list[str]:
    """Return the unescaped reference tokens of `pointer`."""
    _, *tokens = pointer.split("/")
    return [token.replace("~1", "/").replace("~0", "~") for token in tokens]


def find_json_value(text: str, pointer: str) -> str:
    """Return the source text of the value at `pointer`, so that no number is rounded.

    Raise ValueError if there is no such value, or if `text` is not JSON up to its end.
    """
    start = _skip_separators(text, 0)
    for token in split_pointer(pointer):
        start = _find_member(text, start, token)
    _, end = _decode_value(text, start)
    return text[start:end]


def _skip_separators(text: str, offset: int) -> int:
    match = _TOKEN_START_PATTERN.search(text, offset)
    return match.start() if match else offset


def _find_member(text: str, start: int, token: str) -> int:
    """Return the offset of the value named `token` in the object or array at `start`."""
    if text.startswith(("{", "["), start):
        offset = _skip_separators(text, start + 1)
        # At the closing bracket, `_decode_value` raises ValueError.
        for index in iter_cancellable(itertools.count()):
            name = str(index)
            if text[start] == "{":
                name, end = _decode_value(text, offset)
                offset = _skip_separators(text, end)
            if name == token:
                return offset
            _, end = _decode_value(text, offset)
            offset = _skip_separators(text, end)
    raise ValueError(f"the value before {token!r} has no members")
