"""Lists the operations of an OpenAPI 2 or 3 document, and renders one with its references."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import unquote

from online_search_core.context import iter_cancellable
from online_search_core.formats.json_pointer import split_pointer
from online_search_core.json_fields import get_json_field, get_json_text

_METHODS = ("get", "post", "put", "patch", "delete", "head", "options", "trace", "query")
# An operation takes these from its path item, or else from the document.
_INHERITED_KEYS = ("servers", "host", "basePath", "schemes", "consumes", "produces", "security")
_MAX_OPERATION_COUNT = 50_000
_MAX_SERVER_COUNT = 10  # Whose base paths are removed from a query.
_MAX_TEXT_LENGTH = 200  # Of a summary or an operationId, in the outline and in ranking.
# These come first in each object, so that a truncated result still says how to make the request.
_LEADING_KEYS = "name in summary operationId deprecated required parameters requestBody".split()
# The references below these follow the operation, so that one large schema hides nothing in it.
_DEFERRING_KEYS = ("properties", "responses", "examples")
_MAX_DEPTH = 40  # Deeper values are written as JSON on one line.
_MAX_RENDERED_LENGTH = 200_000  # Past this, no further deferred reference is appended.
_MAX_INLINE_LENGTH = 1_000_000  # Past this, the other references are deferred too.
_ORIGIN_OR_QUERY_PATTERN = re.compile(r"^\w+://[^/]*|\?.*")
_PATH_VARIABLE_PATTERN = re.compile(r"\{[^{}]*\}")


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    path_item: dict[str, Any]

    def get_text(self, key: str) -> str:
        value = self.path_item[self.method].get(key)
        return value[:_MAX_TEXT_LENGTH] if isinstance(value, str) else ""

    def __str__(self) -> str:
        text = self.get_text("summary") or self.get_text("description")
        return f"{self.method.upper()} {self.path}: {text or self.get_text('operationId')}"


def list_operations(spec: dict[str, Any]) -> list[Operation]:
    """List the operations under `paths` and `webhooks`. Raise OverflowError past the limit."""
    operations = []
    path_items = (spec.get("paths") or {}) | (spec.get("webhooks") or {})
    for path, value in iter_cancellable(path_items.items()):
        if not isinstance(value, dict):  # An extension.
            continue
        path_item = _get_target(spec, value.get("$ref")) or value
        for method in _METHODS:
            if isinstance(path_item.get(method), dict):
                operations.append(Operation(method, path, path_item))
        if len(operations) > _MAX_OPERATION_COUNT:
            raise OverflowError(f"it has more than {_MAX_OPERATION_COUNT} operations")
    return operations


def render_operation(spec: dict[str, Any], operation: Operation) -> str:
    """Render `operation` with the fields that it inherits from its path item and from `spec`."""
    fields = operation.path_item[operation.method]
    defaults = spec | operation.path_item | fields
    inherited = {key: defaults[key] for key in _INHERITED_KEYS if key in defaults}
    if path_parameters := operation.path_item.get("parameters"):
        parameters = path_parameters + (fields.get("parameters") or [])
        by_key = {_get_parameter_key(spec, parameter): parameter for parameter in parameters}
        inherited["parameters"] = list(by_key.values())
    name = f"{operation.method.upper()} {operation.path}"
    return render_definition(spec, name, fields | inherited)


def _get_parameter_key(spec: dict[str, Any], parameter: Any) -> tuple[str, str]:
    """An operation's parameter overrides the one of its path that has the same key."""
    parameter = _get_target(spec, parameter.get("$ref")) or parameter
    return get_json_text(parameter, "name $ref"), get_json_text(parameter, "in")


def find_operations(
    spec: dict[str, Any], operations: list[Operation], query: str
) -> list[Operation]:
    """Return the operations with `query` as their operationId, summary, or [method and] URL."""
    name = query.lower()
    for key in ("operationId", "summary"):
        if matches := [item for item in operations if item.get_text(key).lower() == name]:
            return matches
    method, _, url = query.rpartition(" ")
    candidates = [item for item in operations if method.lower() in ("", item.method)]
    server_urls = get_json_field(spec, "servers.url") or [spec.get("basePath", "")]
    for base_url in ["", *server_urls[:_MAX_SERVER_COUNT]]:
        path = _get_url_path(url).removeprefix(_get_url_path(base_url))
        if matches := [item for item in candidates if _matches_template(path, item.path)]:
            return sorted(matches, key=_count_literal_characters, reverse=True)
    return []


def _get_url_path(url: str) -> str:
    return _ORIGIN_OR_QUERY_PATTERN.sub("", url).rstrip("/")


def _matches_template(path: str, template: str) -> bool:
    """A variable matches any text within one segment, as in /jobs/{id}:cancel."""
    template = template.rstrip("/")
    if path.count("/") != template.count("/"):
        return False
    return path == template or fnmatchcase(path, _PATH_VARIABLE_PATTERN.sub("?*", template))


def _count_literal_characters(operation: Operation) -> int:
    return len(_PATH_VARIABLE_PATTERN.sub("", operation.path))


def _get_target(spec: Any, ref: Any) -> Any:
    """Return the value that a local `ref` names. A missing one, or a remote one, gives None."""
    with suppress(LookupError, TypeError, ValueError, AttributeError):
        if ref.startswith("#/"):
            for token in split_pointer(unquote(ref)):
                spec = spec[int(token) if isinstance(spec, list) else token]
            return spec
    return None


@dataclass
class _Resolver:
    """Expands each local reference once. A repeated one stays as it is, so a cycle ends."""

    spec: dict[str, Any]
    seen_refs: set[str] = field(default_factory=set)
    deferred: list[tuple[str, Any]] = field(default_factory=list)  # Each label with its target.
    inline_length: int = 0  # Targets may overlap, so the document's size is no limit.

    def resolve(self, value: Any, depth: int = 0, is_deferred: bool = False) -> Any:
        if depth > _MAX_DEPTH or not isinstance(value, dict | list):
            return value
        if isinstance(value, list):
            return [self.resolve(item, depth + 1, is_deferred) for item in iter_cancellable(value)]
        members = {key: value[key] for key in _LEADING_KEYS if key in value} | value
        ref = value.get("$ref")
        target = _get_target(self.spec, ref)
        if target is not None and ref not in self.seen_refs:
            self.seen_refs.add(value["$ref"])
            if is_deferred or self.inline_length > _MAX_INLINE_LENGTH:
                self.deferred.append((f"$ref={ref}", target))
            else:
                self.inline_length += len(json.dumps(target))
                del members["$ref"]
                members[f"$ref={ref}"] = target
        for key, member in iter_cancellable(members.items()):
            members[key] = self.resolve(member, depth + 1, is_deferred or key in _DEFERRING_KEYS)
        return members


def render_definition(spec: dict[str, Any], name: str, definition: Any) -> str:
    """Render an operation or a schema in YAML's style, then the definitions that it refers to."""
    resolver = _Resolver(spec, deferred=[(name, definition)])
    text = ""
    for label, value in resolver.deferred:  # It grows during the loop.
        text += "\n".join(_format_member(label, resolver.resolve(value), 0)) + "\n\n"
        if len(text) > _MAX_RENDERED_LENGTH:
            break
    return text.rstrip()


def _format_member(key: str | None, value: Any, depth: int) -> list[str]:
    """Format a member of an object or, with None as `key`, an item of an array."""
    label = "-" if key is None else f"{json.dumps(key, ensure_ascii=False)[1:-1]}:"
    members: Any = []
    if isinstance(value, dict):
        members = value.items()
    elif isinstance(value, list):
        members = [(None, item) for item in value]
    if depth > _MAX_DEPTH or not any(isinstance(member, dict | list) for _, member in members):
        return [f"{label} {json.dumps(value, ensure_ascii=False)}"]
    lines = []
    for member_key, member in members:
        lines += [f"  {line}" for line in _format_member(member_key, member, depth + 1)]
    if key is None:
        return [f"-{lines[0][1:]}", *lines[1:]]
    return [label, *lines]
