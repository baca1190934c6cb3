"""Converts JSON to text that can be read and searched."""

import json
import re
from dataclasses import replace

from online_search_core.document import Document, ExtractedDocument, ExtractOptions
from online_search_core.formats.text import convert_text
from online_search_core.json_fields import JSON_START_PATTERN

# An escaped backslash, which stays, or a run of escapes of slashes and non-control characters.
_JSON_ESCAPE_PATTERN = re.compile(r"\\\\|(?:\\/|\\u(?!00[0189])[0-9a-fA-F]{4})++")
# The version field of an OpenAPI document, in JSON or YAML, but no key such as "@nestjs/swagger".
OPENAPI_FIELD_PATTERN = re.compile(
    r"""(?:openapi|swagger)(?<![\w/.-].{7})["']?\s*+:\s*+["']?[23]\."""
)
# In a document that continues with its JSON source, this anchor is where the source starts.
ROOT_ANCHOR = ""


def convert_json(document: Document, _: ExtractOptions) -> ExtractedDocument | None:
    if not JSON_START_PATTERN.match(document.text):
        return None
    return convert_text(replace(document, body=unescape_json(document.text)))


def unescape_json(text: str) -> str:
    return _JSON_ESCAPE_PATTERN.sub(_unescape_match, text)


def _unescape_match(match: re.Match[str]) -> str:
    """Decode a run of escapes, unless it has a character that is not printable."""
    text: str = json.loads(f'"{match[0]}"')
    if not text.isprintable():
        return match[0]
    return text.replace("\\", "\\\\").replace('"', '\\"')
