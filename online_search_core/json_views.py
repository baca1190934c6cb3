"""Selects a value of a JSON document, or the outline or an operation of an OpenAPI document."""

import re
from dataclasses import replace
from typing import Any

from online_search_core.conversion_slots import acquire_conversion_slot
from online_search_core.document import DocumentKind, ExtractedDocument
from online_search_core.formats.json import OPENAPI_FIELD_PATTERN, ROOT_ANCHOR
from online_search_core.json_fields import format_list, get_json_field, load_json
from online_search_core.paging import ReadOptions
from online_search_core.text import collapse_whitespace, strip_control_chars
lazy from online_search_core.formats.json_pointer import find_json_value
lazy from online_search_core.formats.openapi import (
    Operation,
    find_operations,
    list_operations,
    render_definition,
    render_operation,
)
lazy from online_search_core.formats.yaml import convert_yaml_to_json
lazy from online_search_core.passages.label_ranking import rank_labels

_SNIFFED_LENGTH = 1000  # A read with no query looks only this far, and parses nothing.
_MAX_POINTER_LENGTH = 200  # In a note.
_MAX_ALTERNATIVE_COUNT = 5
_USAGE_NOTE = "for OpenAPI, the outline lists the operations and a query gives one"
_DEFINITION_NOTE = 'a "quoted phrase" searches the source, and URL#/a/b reads any $ref'
_INEXACT_NOTE = "no operation has that name or path; this is the closest to the query's words"
_NO_MATCH_NOTE = "no operation matches the query, so the source was searched"

type _View = tuple[ExtractedDocument, ReadOptions]


def select_json_view(page: ExtractedDocument, options: ReadOptions) -> _View:
    """Return the document and the options to page through: those given, unless a view applies."""
    if page.kind == DocumentKind.PAGE:
        return page, options
    source = page.markdown[page.anchors.get(ROOT_ANCHOR, 0) :]
    if page.kind == DocumentKind.CODE:  # Remove the fence.
        source = source[source.find("\n") + 1 : source.rfind("\n")]
    if options.fragment.startswith("/"):
        with acquire_conversion_slot(len(source)):
            return _select_value(page, options, source)
    if options.fragment or '"' in options.query:  # A line range and a phrase refer to the source.
        return page, options
    if (options.query or options.mode == "outline") and OPENAPI_FIELD_PATTERN.search(source):
        with acquire_conversion_slot(len(source)):
            return _select_definition(page, options, source)
    is_markdown = page.kind == DocumentKind.MARKDOWN
    if not is_markdown and OPENAPI_FIELD_PATTERN.search(source, 0, _SNIFFED_LENGTH):
        page = _add_notes(page, _USAGE_NOTE)
    return page, options


def _add_notes(page: ExtractedDocument, *notes: str) -> ExtractedDocument:
    return replace(page, notes=[*page.notes, *notes])


def _replace_text(page: ExtractedDocument, text: str, *notes: str) -> ExtractedDocument:
    page = replace(page, markdown=strip_control_chars(text), kind=DocumentKind.TEXT)
    return _add_notes(page, *notes)


def _convert_to_json(source: str) -> str:
    return source if re.match(r"\s*+[{[]", source) else convert_yaml_to_json(source)


def _select_value(page: ExtractedDocument, options: ReadOptions, source: str) -> _View:
    label = f"#{collapse_whitespace(options.fragment, _MAX_POINTER_LENGTH)}"
    try:
        value = find_json_value(_convert_to_json(source), options.fragment)
        page = _replace_text(page, value, f"only the value at {label}")
        options = replace(options, scope=f"in {label}")
    except OverflowError as error:
        page = _add_notes(page, f"{label} was not read, because {error}")
    except ValueError, RecursionError:
        page = _add_notes(page, f"{label} was not found")
    return page, replace(options, fragment="")


def _select_definition(page: ExtractedDocument, options: ReadOptions, source: str) -> _View:
    """Select the outline, or what the query names. An invalid document is searched as text."""
    try:
        spec = load_json(_convert_to_json(source))
        operations = list_operations(spec)
        if not operations or {"openapi", "swagger"}.isdisjoint(spec):
            return page, options
        if options.mode == "outline":
            text, notes = _render_outline(operations, options.query)
        else:
            text, notes = _render_match(spec, operations, options.query)
    except OverflowError as error:
        return _add_notes(page, f"not read as OpenAPI, because {error}"), options
    except ValueError, TypeError, AttributeError, RecursionError:
        return page, options
    if not text:
        return _add_notes(page, _NO_MATCH_NOTE), options
    if len(text) > options.budget:
        notes.append("to continue, repeat the call with the next start_index")
    return _replace_text(page, text, *notes), replace(options, query="", mode="full")


def _rank_operations(operations: list[Operation], query: str) -> list[Operation]:
    labels = (f"{operation} {operation.get_text('operationId')}" for operation in operations)
    return [operations[index] for index in rank_labels(query, labels)]


def _render_outline(operations: list[Operation], query: str) -> tuple[str, list[str]]:
    matches = _rank_operations(operations, query) if query else operations
    outline = format_list(map(str, matches)) or "No operation matches the query."
    count = f"{len(matches)} of {len(operations)} operations"
    return outline, [f"{count}; to get one, give its method and path as the query"]


def _render_match(spec: Any, operations: list[Operation], query: str) -> tuple[str, list[str]]:
    """Render the operation or the schema that `query` names, or else the closest operation."""
    notes = [_DEFINITION_NOTE]
    matches = find_operations(spec, operations, query)
    if not matches:
        schemas = get_json_field(spec, "components.schemas") or spec.get("definitions", {})
        if query in schemas:
            return render_definition(spec, query, schemas[query]), notes
        matches = _rank_operations(operations, query)
        notes.insert(0, _INEXACT_NOTE)
    if not matches:
        return "", []
    best, *others = matches
    notes += [f"see also {operation}" for operation in others[:_MAX_ALTERNATIVE_COUNT]]
    return render_operation(spec, best), notes
