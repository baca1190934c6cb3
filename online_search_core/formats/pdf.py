"""Converts a PDF, and turns the PDF worker's results into safe text."""

import base64
import re
import unicodedata
from collections.abc import Iterable
from typing import Any, NamedTuple

from online_search_core.document import Document, ExtractedDocument, ExtractOptions
from online_search_core.text import (
    escape_markdown,
    normalize_name,
    resolve_link,
    strip_control_chars,
)

PAGE_STRIDE = 100_000  # In a PDF, page N starts at `start_index` (N - 1) times this.
_MAX_PAGE_LENGTH = PAGE_STRIDE - 100  # The rest is for the page's heading.
_NO_TEXT_WARNING = "no text, as when scanned"
_UNMAPPED_WARNING = "a font that does not say which letters it draws"
_UNREADABLE_WARNING = "damaged or too heavy to read"
_TRUNCATED_WARNING = f"cut at the limit of {_MAX_PAGE_LENGTH} characters a page"


class PdfPage(NamedTuple):
    """One page, as it is stored in the cache. Older entries have only the first two fields."""

    text: str
    warning: str = ""  # Why it has no text, or lacks some.
    header: str = ""
    footer: str = ""
    links: str = ""


def convert_pdf(document: Document, _: ExtractOptions) -> ExtractedDocument | None:
    """Keep the file itself. Its pages are read when a call needs them."""
    if not isinstance(document.body, bytes):
        return None
    return ExtractedDocument("", None, "", pdf=base64.b64encode(document.body).decode())


# What programs put in the title: where a file was printed from, its source file, or a default.
_JUNK_TITLE_PREFIXES = ("about:", "file:", "http://", "https://", "microsoft word - ")
_JUNK_TITLE_SUFFIXES = tuple(
    """.doc .docx .dvi .eps .htm .html .indd .odt .pdf .ppt .pptx .ps .qxd .rtf
    .tex .xls .xlsx""".split()
)
_JUNK_TITLES = frozenset(
    """anonymous document powerpointpresentation slide title unknown untitled untitleddocument
    无标题 未命名 幻灯片 powerpoint演示文稿""".split()
)


def clean_title(title: str) -> str:
    """Return `title`, or "" if it is a placeholder that the producing program filled in."""
    text = title.strip().lower()
    is_location = text.startswith(_JUNK_TITLE_PREFIXES) or text.endswith(_JUNK_TITLE_SUFFIXES)
    return "" if is_location or normalize_name(text.rstrip("123")) in _JUNK_TITLES else title


# Ligatures, and the radicals that some fonts give for the Chinese characters that look the same.
_COMPATIBILITY_CHARS_PATTERN = re.compile("[\ufb00-\ufb06\u2f00-\u2fd5\uf900-\ufaff]+")
_UNMAPPED_PATTERN = re.compile("\ufffd(?: *+\ufffd)*")
# A line of a page must not pass for a heading, such as that of another page, or for a fence.
_BLOCK_MARKER_PATTERN = re.compile(r"(?m)^ {0,3}(?=#+ |```|~~~)")


def _clean_text(text: str) -> str:
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # Joins the pairs.
    text = _UNMAPPED_PATTERN.sub("\ufffd", strip_control_chars(text))
    text = _COMPATIBILITY_CHARS_PATTERN.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)
    return _BLOCK_MARKER_PATTERN.sub(r"\g<0>\\", text)


def _join_blocks(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, blocks))


def _format_link(label: str, target: str) -> str:
    url = resolve_link("", target)
    label = re.sub(r"[\[\]\\]", "", _clean_text(label))
    return url and f"- [{escape_markdown(label) or 'link'}]({url})"


def build_page(result: dict[str, Any] | None) -> PdfPage:
    """Convert the worker's `result` for a page, which is None if the worker failed on it."""
    if result is None:
        return PdfPage("", _UNREADABLE_WARNING)
    header, body, footer = map(_clean_text, result["parts"])
    form_values = map(_clean_text, dict.fromkeys(result["form_values"]))
    text = _join_blocks([body, *form_values])[:PAGE_STRIDE]  # Bounds the cache entry.
    warning = "" if text.strip() else _NO_TEXT_WARNING
    if "\ufffd" in text:
        warning = _UNMAPPED_WARNING
        if not re.search(r"[^\W_]", text):
            return PdfPage("", warning)
    links = dict.fromkeys(_format_link(*link) for link in result["links"])
    return PdfPage(text, warning, header, footer, "\n".join(filter(None, links)))


_MAX_HEADER_LENGTH = 500


def _remove_repeated(text: str, previous_texts: list[str]) -> str:
    """Reduce a running header or footer to its page number. `previous_texts` are nearest first."""
    for distance, previous in enumerate(previous_texts, 1):
        if text == previous:
            return ""
        for number in re.finditer(r"\d{1,9}", text[:_MAX_HEADER_LENGTH]):
            previous_number = int(number[0]) - distance
            if previous == f"{text[: number.start()]}{previous_number}{text[number.end() :]}":
                return number[0]
    return text


def render_page(
    page: PdfPage, previous_pages: Iterable[PdfPage], include_links: bool
) -> tuple[str, str]:
    """Return the final text and warning of `page`. `previous_pages` are nearest first."""
    header = _remove_repeated(page.header, [previous.header for previous in previous_pages])
    footer = _remove_repeated(page.footer, [previous.footer for previous in previous_pages])
    text = _join_blocks([header, page.text, footer, page.links if include_links else ""])
    if len(text) > _MAX_PAGE_LENGTH:
        return text[:_MAX_PAGE_LENGTH], _TRUNCATED_WARNING
    return text, page.warning
