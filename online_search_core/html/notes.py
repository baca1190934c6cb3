"""Keeps callouts, side notes and footnotes, and separates them from the main text."""

import re

from online_search_core.html.dom import (
    HEADING_TAGS,
    Element,
    ElementIndex,
    count_text_bytes,
    create_element,
    get_text,
)
from online_search_core.html.keywords import compile_keywords
from online_search_core.text import strip_control_chars

_MAX_MARKER_BYTES = 6
_NOTE_CLASS_PATTERN = compile_keywords(
    """note notes footnote footnotes endnote endnotes sidenote sidenotes marginnote tip tips protip
    warn warning caution danger callout admonition"""
)


def normalize_asides(index: ElementIndex) -> None:
    """An <aside> is content if it is a callout, or a note whose number the text refers to."""
    references = {get_text(sup).strip("[]") for sup in index.root.iter("sup")}
    for aside in index.find("aside"):
        is_note = _NOTE_CLASS_PATTERN.search(f"{aside.get('class')} {aside.get('role')}")
        is_sphinx_sidebar = aside.find("p[@class='sidebar-title']") is not None
        if is_note or is_sphinx_sidebar or _get_note_number(aside) in references:
            aside.tag = "div"


def _get_note_number(aside: Element) -> str | None:
    if len(aside) and aside[0].tag == "ol":
        return aside[0].get("start", "1")
    number = re.match(r"\[?(\d\d?)\W", " ".join(aside.itertext()).lstrip())
    return number[1] if number else None


def normalize_inline_note(element: Element) -> None:
    """Write a footnote's number in brackets, and a note inside its sentence in parentheses."""
    own_text = (element.text or "").strip()
    inner_classes = " ".join(span.get("class", "") for span in element.iterdescendants("span"))
    is_innermost = element.tag in ("span", "small") and not _NOTE_CLASS_PATTERN.search(
        inner_classes
    )
    if own_text.isdecimal() and element.tag in ("span", "a", "button"):
        element.text = f"[{own_text}]"
    elif is_innermost and count_text_bytes(element) > _MAX_MARKER_BYTES:
        element.attrib.clear()  # It may be hidden until its number is clicked.
        element.text = strip_control_chars(f" ({(element.text or '').lstrip()}")
        element.append(create_element("span", ")"))


def normalize_callout(element: Element) -> None:
    """A callout's title starts no section, because the text after the callout is not part of it."""
    if len(element) > 1 and element[0].tag in HEADING_TAGS and element[0].get("class") == "title":
        element[0].tag = "p"
