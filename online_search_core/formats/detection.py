"""Detects the kind of a response body."""

import codecs
import re
from urllib.parse import urlsplit

lazy from frostwork.encoding import autodetect_encoding
lazy from w3lib.encoding import http_content_type_encoding

from online_search_core.document import DocumentKind
from online_search_core.json_fields import JSON_START_PATTERN, load_json
from online_search_core.text import decode_html

_MARKDOWN_SCAN_LENGTH = 1_000_000
_SNIFF_LENGTH = 2048
_MAX_CONTROL_BYTE_RATIO = 0.02  # Above this, the body is binary.
_BINARY_TYPE_PATTERN = re.compile(r"image/(?!svg)|font/")
# The start of an HTML document, perhaps after an XML declaration.
_HTML_START_PATTERN = re.compile(r"(?i)\s*(<\?xml[^>]*>\s*)?<(!doctype html|html|head|body)\b")
_XML_ENCODING_PATTERN = re.compile(r"<\?xml[^>]{1,40}encoding")
# A heading between blank lines, or a fence: a comment in code is seldom either.
_MARKDOWN_SYNTAX_PATTERN = re.compile(r"\n\n(?:##+ \w.*+\n\n|\w.*+\n[=-]{4,}\n\n|```)")


def detect_kind(body: bytes, content_type: str, url: str) -> tuple[DocumentKind, str | bytes]:
    """Return the kind and the decoded body, from both `content_type` and the first bytes."""
    content_type = content_type.lower()
    start = body[:_SNIFF_LENGTH]
    if start.removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"%PDF-"):
        return DocumentKind.PDF, body
    is_utf16 = start.startswith((b"\xff\xfe", b"\xfe\xff")) or "utf-16" in content_type
    control_byte_count = len(re.findall(rb"[\x00-\x08\x0e-\x1a]", start))
    if not is_utf16 and (
        control_byte_count > _MAX_CONTROL_BYTE_RATIO * len(start)
        or _BINARY_TYPE_PATTERN.match(content_type)
    ):
        return DocumentKind.BINARY, ""
    text = decode_html(body, content_type, url)
    kind = _detect_text_kind(url, content_type, text)
    if kind is not DocumentKind.PAGE and not _XML_ENCODING_PATTERN.match(text):
        text = decode_text(body, content_type, url)
    return kind, text


def decode_text(body: bytes, content_type: str, url: str) -> str:
    """Only HTML declares its encoding in a <meta> tag. Other text merely mentions one."""
    encoding = http_content_type_encoding(content_type) or autodetect_encoding(body, url=url)
    return decode_html(body, f"text/plain; charset={encoding}")


def _detect_text_kind(url: str, content_type: str, text: str) -> DocumentKind:
    if "html" in content_type:
        return (
            DocumentKind.TEXT
            if JSON_START_PATTERN.match(text) and load_json(text)
            else DocumentKind.PAGE
        )
    if _HTML_START_PATTERN.match(text) and "/plain" not in content_type:
        return DocumentKind.PAGE
    path = urlsplit(url).path.lower()
    if "markdown" in content_type or path.endswith((".md", ".mdx", ".markdown")):
        return DocumentKind.MARKDOWN
    has_generic_extension = path.endswith((".txt", ".rst")) or "." not in path.rpartition("/")[2]
    return (
        DocumentKind.MARKDOWN
        if has_generic_extension and _MARKDOWN_SYNTAX_PATTERN.search(text, 0, _MARKDOWN_SCAN_LENGTH)
        else DocumentKind.TEXT
    )
