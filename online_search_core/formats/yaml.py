"""Converts YAML to JSON, with limits on nesting and on alias expansion."""

import functools
import json
import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from online_search_core.context import iter_cancellable

# Only the parser's events are used. PyYAML's composer recurses without a limit, cannot be
# cancelled, and reads `no` and `12:30` by YAML 1.1, while OpenAPI specifies YAML 1.2.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_MAX_DEPTH = 100
# With its aliases expanded, a document may be this much longer than its source.
_MAX_ALIAS_LENGTH = 10_000_000
# The plain scalars that are not strings.
_CONSTANTS = {"true": True, "false": False, "null": None, "~": None, "": None}
# A number that JSON can hold: no leading zero, and within the range of a float.
_NUMBER_PATTERN = re.compile(r"-?(?!0\d)[0-9]{1,30}(?:\.[0-9]+)?(?:e[-+]?[0-9]{1,2})?")


@dataclass
class _Collection:
    """A mapping or a sequence whose end has not been parsed yet."""

    anchor: str | None = None
    tag: str | None = None
    is_mapping: bool = False
    items: list[Any] = field(default_factory=list)  # In a mapping, keys and values alternate.
    length: int = 1  # Approximate, in characters, with aliases expanded.

    def build_value(self) -> Any:
        if not self.is_mapping:
            return self.items
        mapping = dict(zip(self.items[::2], self.items[1::2], strict=True))
        merged = mapping.pop("<<", [])
        for defaults in merged if isinstance(merged, list) else [merged]:
            mapping |= {key: value for key, value in defaults.items() if key not in mapping}
        return mapping

    def parse_scalar(self, event: yaml.ScalarEvent) -> Any:
        is_key = self.is_mapping and not len(self.items) % 2
        text = event.value
        if is_key:
            return text
        if event.style or event.tag:
            return _apply_tag(event.tag, text)
        if _NUMBER_PATTERN.fullmatch(text):
            return json.loads(text)
        return _CONSTANTS.get(text.lower(), text)


def _apply_tag(tag: str | None, value: Any) -> Any:
    """An application's own tag changes the meaning of `value`, so !Ref a becomes {"!Ref": "a"}."""
    return {tag: value} if tag and tag.startswith("!") else value


@functools.lru_cache(maxsize=1)  # A large document takes seconds, and gets several queries.
def convert_yaml_to_json(text: str) -> str:
    """Return the first document of `text` as JSON.

    Raise ValueError if it has no JSON form, and OverflowError if it is past a limit.
    """
    try:
        return json.dumps(_load_document(text), ensure_ascii=False)
    except (yaml.YAMLError, LookupError, TypeError, AttributeError) as error:
        raise ValueError("the text is not YAML with a JSON form") from error


def _load_document(text: str) -> Any:
    root = _Collection()
    stack = [root]
    anchors: dict[str | None, tuple[Any, int]] = {}  # Each value with its length.
    alias_length = 0
    for event in iter_cancellable(yaml.parse(text, _LOADER)):
        match event:
            case yaml.ScalarEvent():
                value = stack[-1].parse_scalar(event)
                length = len(event.value) + 1
                anchors[event.anchor] = value, length
            case yaml.AliasEvent():
                value, length = anchors[event.anchor]
                alias_length += length
                if alias_length > _MAX_ALIAS_LENGTH:
                    raise OverflowError("its YAML aliases expand to more than 10 MB")
            case yaml.CollectionStartEvent():
                if len(stack) > _MAX_DEPTH:
                    raise OverflowError(f"its YAML is nested more than {_MAX_DEPTH} levels deep")
                is_mapping = isinstance(event, yaml.MappingStartEvent)
                stack.append(_Collection(event.anchor, event.tag, is_mapping))
                continue
            case yaml.CollectionEndEvent():
                collection = stack.pop()
                value = _apply_tag(collection.tag, collection.build_value())
                length = collection.length
                anchors[collection.anchor] = value, length
            case _:
                continue
        parent = stack[-1]
        parent.items.append(value)
        parent.length += length
    return root.items[0]
