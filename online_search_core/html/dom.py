"""Parses HTML in linear time and bounded memory, and finds and modifies elements."""

import operator
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from lxml import etree

from online_search_core.context import iter_cancellable
from online_search_core.html.keywords import compile_keywords
from online_search_core.text import strip_control_chars

Element = etree._Element

HEADING_TAGS = ("h1", "h2", "h3", "h4", "h5", "h6")
BLOCK_TAGS = frozenset(
    """h1 h2 h3 h4 h5 h6 address article aside blockquote body caption center dd details dialog div
    dl dt fieldset figcaption figure footer form header hgroup hr legend li main menu nav noscript
    ol p pre section summary table tbody td tfoot th thead tr ul""".split()
)
# Noncharacters that represent whitespace which must not be collapsed.
PRESERVED_SPACE = "\ufdd0"
PRESERVED_NEWLINE = "\ufdd1"
REMOVED_TAG = "removed"  # An empty element stays in place, so that no tail text has to move.
FLEX_ATTRIBUTE = "Flex"  # Set on an element whose inline style lays out its children as items.

# A page is truncated at MAX_HTML_BYTES of UTF-8, or where the estimated memory for its conversion
# passes MAX_MEMORY_BYTES.
MAX_HTML_BYTES = 10_000_000
MAX_MEMORY_BYTES = 330_000_000
# Peak memory for each part of a page, measured on the shapes in benchmarks/scale.py.
_COST_PER_BYTE = 8
_COST_PER_ATTRIBUTE = 350
_COST_PER_INLINE_TAG = 420
_COST_PER_BLOCK_TAG = 1450
_MAX_COST_PER_BYTE = 100  # In a tag that has only short attributes.
_MIN_SCANNED_BYTES = 700_000  # No shorter page can reach MAX_MEMORY_BYTES.
_BLOCK_TAG_COSTS = dict.fromkeys(map(str.encode, BLOCK_TAGS), _COST_PER_BLOCK_TAG)
_BLOCK_TAG_COSTS |= dict.fromkeys((b"p", b"td", b"th", b"tr"), 870)

# A name with an optional value, which may be quoted.
_ATTRIBUTE = rb"""[\s/]*+[^\s/<>=]++(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s<>]*+))?+"""
_ATTRIBUTE_PATTERN = re.compile(_ATTRIBUTE)
# A start tag, or an end tag after which text may start a new block.
_NODE_PATTERN = re.compile(rb"<(?:/(?=\w++>\s*+[^<]))?([a-zA-Z][^\s/<>]*+)((?:%b)*+)" % _ATTRIBUTE)
# Markup that libxml2 parses unlike a browser, or too slowly.
_MISPARSED_MARKUP_PATTERN = re.compile(
    rb"""(?x) < (?:
        # Its time is quadratic in the number of a tag's attributes, so only 200 are kept.
        [a-zA-Z] (?! (?:[^<>"'=]{1,99}+="[^"]*+"){0,9}+ /?> )  # This skips ordinary tags quickly.
        [^\s/<>]*+ (?:%b){200}+ (?P<excess> (?:%b)++ )
      | / (?i: (?:body|html)\s*+> | h(?P<end_level>[1-6])\b )
      | [hH] (?P<level>[1-6])\b
      | [dD][tT]\b
      | !--/\$-->  # The end of React's Suspense boundary.
    )"""
    % (_ATTRIBUTE, _ATTRIBUTE)
)
_MARKUP_REPLACEMENTS = {b"<dt": b"</dt><dt", b"<!--/$-->": b'<template id="/$"></template>'}
_TAG_PATTERN = re.compile(rb"<(/?)([a-zA-Z][\w:-]*+)([^<>]*+)>")
_MAX_FLATTENED_DEPTH = 50  # For each tag name.


def parse_html(html: str) -> tuple[Element, bool]:
    """Return the root element, and whether `html` was truncated to fit the limits."""
    source = html.encode(errors="ignore").replace(b"\0", b"")
    end = _find_size_limit(source[:MAX_HTML_BYTES])
    is_cut = end < len(source)
    source = _repair_markup(source[:end])
    for is_retry in (False, True):
        parser = etree.HTMLParser(
            encoding="utf-8", huge_tree=is_retry, remove_comments=True, collect_ids=False
        )
        root = etree.fromstring(source + b"<br>", parser)
        has_fatal_error = bool(parser.error_log.filter_from_fatals())
        if not has_fatal_error:
            break
        source = _flatten_nesting(source)
    if root is None:
        root = etree.Element("html")
    return root, has_fatal_error or is_cut


def _find_size_limit(source: bytes) -> int:
    """Return the offset up to which `source` fits MAX_MEMORY_BYTES."""
    if len(source) < _MIN_SCANNED_BYTES or _estimate_max_cost(source) < MAX_MEMORY_BYTES:
        return len(source)
    cost = _COST_PER_BYTE * len(source)
    for tag in iter_cancellable(_NODE_PATTERN.finditer(source)):
        name, attributes = tag.groups()
        cost += _BLOCK_TAG_COSTS.get(name.lower(), _COST_PER_INLINE_TAG)
        cost += _COST_PER_ATTRIBUTE * len(_ATTRIBUTE_PATTERN.findall(attributes))
        if cost > MAX_MEMORY_BYTES:
            return tag.start()
    return len(source)


def _estimate_max_cost(source: bytes) -> int:
    """An upper bound that saves the scan on nearly all real pages."""
    return _COST_PER_BLOCK_TAG * source.count(b"<") + _MAX_COST_PER_BYTE * len(source)


def _repair_markup(source: bytes) -> bytes:
    """Browsers continue after </html>, and let any heading's end tag close the open heading."""
    open_level = b"1"

    def get_replacement(match: re.Match[bytes]) -> bytes:
        nonlocal open_level
        if match["excess"]:
            return match[0].removesuffix(match["excess"])
        if match["end_level"]:
            return b"</h" + open_level
        if match["level"]:
            open_level = match["level"]
            return match[0]
        return _MARKUP_REPLACEMENTS.get(match[0].lower(), b"")

    return _MISPARSED_MARKUP_PATTERN.sub(get_replacement, source)


def _flatten_nesting(source: bytes) -> bytes:
    """Remove the tags that only add depth, because libxml2 stops at its depth limit."""
    stacks: dict[bytes, list[bool]] = defaultdict(list)  # By name: whether each open tag was kept.

    def get_replacement(tag: re.Match[bytes]) -> bytes:
        is_end_tag, name, attributes = tag.groups()
        name = name.lower()
        stack = stacks[name]
        if is_end_tag:
            is_kept = not stack or stack.pop()
        else:
            may_be_hidden = re.search(rb"\b(?:hidden|none)\b", attributes)
            is_kept = len(stack) < _MAX_FLATTENED_DEPTH or bool(may_be_hidden)
            stack.append(is_kept)
        if is_kept or name in (b"p", b"br", b"img", b"script", b"style"):
            return tag[0]
        return b"<hr>" if name in _BLOCK_TAG_COSTS else b""

    return _TAG_PATTERN.sub(get_replacement, source)


# These are read again for each child, so they are truncated to keep the work linear.
_INHERITED_ATTRIBUTES = ("data-lang", "data-language", "href")  # And `class`.
_MAX_INHERITED_VALUE_LENGTH = 2000


def _truncate_attribute(elements: list[Element], name: str) -> None:
    for element in elements:
        if len(value := element.get(name, "")) > _MAX_INHERITED_VALUE_LENGTH:
            element.set(name, strip_control_chars(value[:_MAX_INHERITED_VALUE_LENGTH]))


class ElementIndex:
    """Finds elements by `tag`, `.class`, `#id`, `[attribute]` or `[role=value]`.

    `~word` matches a whole word in a class name. XPath is about ten times as slow.
    """

    def __init__(self, root: Element) -> None:
        self.root = root
        self.by_attribute: dict[str, list[Element]] = defaultdict(list)
        self.by_class: dict[str, list[Element]] = defaultdict(list)
        for element in root.iter():
            for name in element.keys():  # noqa: SIM118 (an element iterates over its children)
                self.by_attribute[name].append(element)
        for name in _INHERITED_ATTRIBUTES:
            _truncate_attribute(self.by_attribute[name], name)
        for element in self.by_attribute["role"]:
            self.by_attribute[f"role={element.get('role')}"].append(element)
        by_class_list = defaultdict(list)
        for element in self.by_attribute["class"]:
            by_class_list[element.get("class", "")].append(element)
        for class_list, elements in by_class_list.items():
            if len(class_list) > _MAX_INHERITED_VALUE_LENGTH:
                _truncate_attribute(elements, "class")
            for name in set(class_list[:_MAX_INHERITED_VALUE_LENGTH].split()):
                self.by_class[name] += elements
        self.class_text = " ".join(self.by_class).lower()
        self.by_id = {element.get("id", ""): element for element in self.by_attribute["id"]}

    def find(self, selectors: str) -> Iterator[Element]:
        """Yield the elements still in the tree that match any of the space-separated selectors."""
        matches: list[Element] = []
        tags = []
        for selector in selectors.split():
            prefix = selector[0]
            name = selector[1:].rstrip("]")
            if prefix == ".":
                matches += self.by_class.get(name, ())
            elif prefix == "[":
                matches += self.by_attribute.get(name, ())
            elif prefix == "~":
                matches += self.find_class_word(name)
            elif prefix != "#":
                tags.append(selector)
            elif name in self.by_id:
                matches.append(self.by_id[name])
        if tags:
            matches += self.root.iter(*tags)
        for element in iter_cancellable(dict.fromkeys(matches)):
            if self.is_current(element, tags):
                yield element

    def is_current(self, element: Element, tags: list[str]) -> bool:
        """Whether a match is still in the tree. One that was replaced has lost its attributes."""
        if element.tag in tags:
            return element.getparent() is not None
        return bool(element.attrib) and self.root in element.iterancestors("html")

    def find_class_word(self, word: str) -> Iterator[Element]:
        if word in self.class_text:
            for name, elements in self.by_class.items():
                if word in name.lower() and compile_keywords(word).search(name):
                    yield from elements


def compile_xpath(path: str) -> Callable[[Element], Any]:
    """An etree.XPath object has a lock, with which one slow page would block all other threads."""
    return operator.methodcaller("xpath", path, smart_strings=False)


def get_raw_text(element: Element) -> str:
    if len(element):
        return etree.tostring(element, method="text", encoding=str, with_tail=False)
    return element.text or ""


def get_text(element: Element) -> str:
    """Return the text of `element` with whitespace collapsed."""
    text = get_raw_text(element).strip()
    return text if is_collapsed(text) else " ".join(text.split())


def is_collapsed(text: str) -> bool:
    """Whether `text` has only single spaces and printable characters. Splitting is far slower."""
    return text.isprintable() and "  " not in text


def count_text_bytes(element: Element) -> int:
    """Count the UTF-8 bytes of text without whitespace, so a CJK character counts three times."""
    text = etree.tostring(element, method="text", encoding="utf-8", with_tail=False)
    return len(text.translate(None, b" \t\r\n"))


def get_parent(element: Element) -> Element:
    """Return the parent of `element`, or `element` itself if it is the root."""
    parent = element.getparent()
    return element if parent is None else parent


def has_tag(element: Element, *tags: str) -> bool:
    """Whether `element` or a descendant has one of `tags`."""
    if not len(element):  # Creating an iterator is slow.
        return element.tag in tags
    return next(element.iter(*tags), None) is not None


def is_inside(element: Element, *tags: str) -> bool:
    """Whether an ancestor of `element` has one of `tags`."""
    return next(element.iterancestors(*tags), None) is not None


def is_standalone(element: Element) -> bool:
    """Whether there is no text directly before or after `element`."""
    previous = element.getprevious()
    before = get_parent(element).text if previous is None else previous.tail
    return not f"{before or ''}{element.tail or ''}".strip()


def parse_small_int(text: str | None, default: int) -> int:
    """Parse a non-negative integer of up to six digits, or return `default`."""
    digits = re.fullmatch(r"\s*([0-9]{1,6})\s*", text or "")
    return int(digits[1]) if digits else default


def create_element(tag: str, text: str) -> Element:
    element = etree.Element(tag)
    element.text = strip_control_chars(text)
    return element


def replace_content(element: Element, text: str = "", tag: str = "span") -> None:
    """Replace the tag, attributes and content of `element`. With no `text`, this removes it."""
    element.tag = "span" if element.get("id") else REMOVED_TAG  # A URL's fragment may refer to it.
    element.clear(keep_tail=True)
    if text:
        element.tag = tag
        element.text = strip_control_chars(text)
