"""Normalizes lists, headings and styled text."""

import itertools
import re
import string

from online_search_core.html.dom import (
    BLOCK_TAGS,
    FLEX_ATTRIBUTE,
    HEADING_TAGS,
    PRESERVED_NEWLINE,
    PRESERVED_SPACE,
    Element,
    count_text_bytes,
    get_parent,
    get_raw_text,
    get_text,
    has_tag,
    is_inside,
    is_standalone,
    parse_small_int,
    replace_content,
)
from online_search_core.html.keywords import compile_keywords
from online_search_core.text import strip_control_chars

MARKER_ATTRIBUTE = "Marker"  # The parser lowercases attribute names, so no page can set this one.
_LIST_TYPES = {"lower-alpha": "a", "upper-alpha": "A", "lower-roman": "i", "upper-roman": "I"}
_ROMAN_TENS = ("", "x", "xx", "xxx", "xl", "l", "lx", "lxx", "lxxx", "xc")
_ROMAN_ONES = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_LETTERS = dict(enumerate(string.ascii_lowercase, 1))
_ROMAN_NUMERALS = dict(enumerate(map("".join, itertools.product(_ROMAN_TENS, _ROMAN_ONES))))
_NUMERALS = {"a": _LETTERS, "A": _LETTERS, "i": _ROMAN_NUMERALS, "I": _ROMAN_NUMERALS}


def normalize_ordered_list(element: Element) -> None:
    """Store each item's displayed marker, before selection removes any item."""
    style = element.get("style", "")
    styled_types = (list_type for name, list_type in _LIST_TYPES.items() if name in style)
    list_type = next(styled_types, element.get("type", ""))
    items = element.findall("li")
    step = 1 if element.get("reversed") is None else -1
    number = parse_small_int(element.get("start"), 1 if step > 0 else len(items))
    for item in items:
        number = parse_small_int(item.get("value"), number)
        marker = f"{_NUMERALS.get(list_type, {}).get(number) or number}. "
        item.set(MARKER_ATTRIBUTE, marker.upper() if list_type.isupper() else marker)
        number += step


def normalize_nested_list(element: Element) -> None:
    """A list that is a direct child of another belongs to the preceding item."""
    previous = element.getprevious()
    if previous is not None and previous.tag == "li" and is_standalone(element):
        previous.append(element)


def normalize_checkbox(element: Element) -> None:
    is_task = element.get("disabled") is not None or get_parent(element).tag in ("li", "td")
    if is_task and element.get("type") == "checkbox":
        replace_content(element, "[ ] " if element.get("checked") is None else "[x] ")


_UNWRAPPED_TAGS = ("pre", *HEADING_TAGS)  # These keep all line breaks, or none.
_MONOSPACE_PATTERN = compile_keywords("mono monospace")
_PRESERVE_WHITESPACE_TABLE = str.maketrans({" ": PRESERVED_SPACE, "\n": PRESERVED_NEWLINE})


def normalize_style(element: Element) -> None:
    """Apply the inline styles that carry meaning: strikethrough, flex layout and whitespace."""
    style = element.get("style", "")
    if "line-through" in style:
        apply_strikethrough(element)
    if re.search(r"display:\s*(?:inline-)?(?:flex|grid)", style):
        element.set(FLEX_ATTRIBUTE, "true")
    if declaration := re.search(r"white-space\s*:\s*(pre[\w-]*|break-spaces)", style):
        preserve_whitespace(element, is_pre=declaration[1] == "pre")


def apply_strikethrough(element: Element) -> None:
    if element.tag not in BLOCK_TAGS:
        element.tag = "s"


def preserve_whitespace(element: Element, is_pre: bool = False) -> None:
    """Keep the line breaks of `element`. With `is_pre` or a monospace font, it is a code block."""
    if element.tag in _UNWRAPPED_TAGS or is_inside(element, *_UNWRAPPED_TAGS):
        return
    text = get_raw_text(element)
    is_multiline = "\n" in text.strip()
    is_code = is_pre or _MONOSPACE_PATTERN.search(f"{element.get('style')} {element.get('class')}")
    if is_multiline and is_code and element.tag in ("div", "p", "code"):
        element.tag = "pre"
    elif element.tag == "code":
        replace_content(element, text.replace(" ", PRESERVED_SPACE), "code")
    elif is_multiline and not element.xpath("descendant::p[1] or descendant::div[1]"):
        element.text = _preserve_newlines(element.text)
        for node in element.iterdescendants():
            node.text = _preserve_newlines(node.text)
            node.tail = _preserve_newlines(node.tail)


def _preserve_newlines(text: str | None) -> str:
    lines = strip_control_chars(text or "")
    return re.sub(r"\n *", lambda indent: indent[0].translate(_PRESERVE_WHITESPACE_TABLE), lines)


# A superscript that stays unchanged: a symbol, an ordinal suffix, a bracketed note, or a sentence.
_LITERAL_SUPERSCRIPT_PATTERN = re.compile(r"\W*|st|nd|rd|th|TM|\[.*\]|.{40,}")


def normalize_sup_or_sub(element: Element) -> None:
    """Rewrite an exponent as 10^6, a footnote reference as [1], and raised cents as $9.99."""
    text = get_text(element)
    if _LITERAL_SUPERSCRIPT_PATTERN.fullmatch(text):
        return
    parent = get_parent(element)
    previous = element.getprevious()
    before = parent.text if previous is None else previous.tail or previous.text
    if has_tag(element, "a") or "#" in parent.get("href", ""):
        replace_content(element, f"[{text}]")
    elif re.search(r"[$€£¥][\d,]+\^\d\d$", f"{(before or '')[-20:]}^{text}"):
        replace_content(element, f".{text}")
    else:
        operator = "^" if element.tag == "sup" else "_"
        operand = text if re.fullmatch(r"[-−+]?\w+", text) else f"({text})"
        replace_content(element, operator + operand)


_MAX_CLASS_LENGTH = 2000


def copy_to_class(element: Element, attribute: str) -> None:
    """Expose the value of `attribute` to the code that reads class names."""
    classes = f"{element.get('class', '')} {element.get(attribute, '')}"
    element.set("class", strip_control_chars(classes[-_MAX_CLASS_LENGTH:]))


def normalize_signature(element: Element) -> None:
    """Remove the links to types, which would make an API signature score as navigation."""
    for link in list(element.iter("a")):
        link.tag = "span"
        link.attrib.clear()
    element.set("class", "verbatim")


_MAX_HEADING_BYTES = 1000


def normalize_heading(element: Element) -> None:
    """A heading or a <dt> with no end tag contains the blocks that follow it."""
    if count_text_bytes(element) > _MAX_HEADING_BYTES and has_tag(element, "p", "div", "pre", "ul"):
        element.tag = "div"


def remove_version_tag(element: Element) -> None:
    """rustdoc puts "1.0.0 · source" before a signature, where it would join the previous symbol."""
    if element.tag in ("span", "a"):
        replace_content(element)
