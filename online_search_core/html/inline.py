"""Renders the inline content of one block."""

import re
from dataclasses import dataclass
from typing import Any

from lxml import etree
from markdownify import MarkdownConverter

from online_search_core.context import iter_cancellable
from online_search_core.html.dom import (
    BLOCK_TAGS,
    FLEX_ATTRIBUTE,
    HEADING_TAGS,
    PRESERVED_SPACE,
    Element,
    get_parent,
    is_collapsed,
)
from online_search_core.html.keywords import compile_keywords
from online_search_core.text import collapse_whitespace, resolve_link, strip_control_chars

_converter: Any = MarkdownConverter(autolinks=False)  # Its type stubs omit the methods used here.
# A mark is an inline format: the name that markdownify has for it, and for a link its element, so
# that adjacent links stay separate.
type _Mark = tuple[str, Element | None]
_CODE_MARK = ("code", None)
_MARK_NAMES = {
    "b": "b",
    "strong": "b",
    "i": "i",
    "em": "i",
    "s": "s",
    "del": "s",
    "strike": "s",
    "code": "code",
    "kbd": "code",
    "samp": "code",
    "tt": "code",
    "a": "a",
    "iframe": "a",
}
_PERMALINK_TEXTS = ("#", "¶", "§", "🔗", "↩", "↩\ufe0e")
_MAX_ALT_LENGTH = 1000
_DECORATIVE_IMAGE_PATTERN = compile_keywords(
    """avatar avatars gravatar icon icons favicon favicons identicon emoticon emoticons logo logos
    logomark logotype qlogo"""
)
_WORD_END_PATTERN = re.compile(r".(?:[^\W_]|\))")  # One character alone may be a styled initial.
_BADGE_CLASS_PATTERN = compile_keywords(
    "badge tag label pill chip lozenge type required optional deprecated"
)
# A utility class that adds a margin or a line break, or a style with a margin.
_SPACING_PATTERN = re.compile(r"(?<!\S)(?:[mp][lrxse]-[1-9]|block\b)|margin-(?:left|right): ?[1-9]")
# A utility class that lays out the children as separate items.
_FLEX_CLASS_PATTERN = re.compile(r"(?<![\w-])(?:d-)?(?:inline-)?(?:flex|grid)(?![\w-])")
# The brackets that would make a page's text a link, an image or an HTML tag.
_INJECTED_LINK_PATTERN = re.compile(
    r"(?i)(\])(?=[(:] ?<?(?:https?:|//))|(<)(?=(?:a|img) [^<>]*(?:href|src)=)"
)
# The start of a line that would be parsed as a heading or as an opening code fence.
_INJECTED_BLOCK_PATTERN = re.compile(r"#{1,6} |```+[^`]*$|~~~")


@dataclass
class RenderContext:
    """The link options and the output budget of one page."""

    base_url: str
    include_links: bool
    include_images: bool
    remaining_chars: int  # Without this limit, URLs and merged cells could multiply a page's size.

    def resolve_url(self, target: str) -> str:
        url = resolve_link(self.base_url, target) if self.remaining_chars > 0 else ""
        self.remaining_chars -= len(url)
        return url

    def resolve_image_url(self, image: Element) -> str:
        if not self.include_images or image.get("width") in ("0", "1"):
            return ""
        sources = [image.get(name) for name in ("data-src", "data-original", "src")]
        sources += image.get("srcset", "").split()[:1]
        urls = map(self.resolve_url, filter(None, sources))
        return next(filter(None, urls), "")


def _collapse_text(text: str, is_code: bool) -> str:
    """Collapse whitespace, except for runs of non-breaking spaces in code."""
    if is_collapsed(text):
        return text.strip()
    if is_code and "\xa0" in text:
        text = re.sub("[ \xa0]{2,}", lambda spaces: PRESERVED_SPACE * len(spaces[0]), text)
    words = " ".join(text.split())
    return words if words.isprintable() else strip_control_chars(words)


def _is_decorative(image: Element) -> bool:
    """Whether `image` is an avatar, an icon or a thumbnail, whose alt text adds nothing."""
    parent_tag = get_parent(image).tag
    has_keyword = _DECORATIVE_IMAGE_PATTERN.search(str(image.values()))
    return parent_tag in ("a", "picture") or bool(has_keyword and parent_tag not in ("td", "th"))


def _starts_value(element: Element, first: str) -> bool:
    """Whether `element`, whose text starts with `first`, is a link or the value for a label."""
    is_value = first.isdigit() or (first.isupper() and "class" in element.attrib)
    return is_value or element.tag == "a"


def _is_set_apart(element: Element) -> bool:
    """Whether CSS separates `element` from adjacent text, as a badge or a flex item."""
    container = get_parent(element)
    if container.tag == "run":
        container = get_parent(container)
    classes = element.get("class", "")
    is_badge = _BADGE_CLASS_PATTERN.search(classes)
    has_margin = _SPACING_PATTERN.search(f"{classes} {element.get('style')}")
    is_flex_item = _FLEX_CLASS_PATTERN.search(container.get("class", ""))
    return bool(is_badge or has_margin or is_flex_item or container.get(FLEX_ATTRIBUTE))


class InlineRenderer:
    """Renders the text and marks of one block as Markdown.

    Whitespace and marks are deferred until text follows. So no mark is empty, none starts or ends
    with a space, and adjacent marks of one type are merged.
    """

    def __init__(self, context: RenderContext, block: Element) -> None:
        self.context = context
        self.block = block
        self.is_heading = block.tag in HEADING_TAGS
        self.is_title = self.is_heading or block.tag == "dt"
        self.active_marks: list[_Mark] = []  # The marks of the elements around the current text.
        self.open_marks: list[_Mark] = []  # The marks that are open in the output.
        self.buffers: list[list[str]] = [[]]  # Markdown for the block, and for each open mark.
        self.words: list[str] = []  # Text for the last buffer that is not escaped yet.
        self.separator = ""  # Deferred whitespace.
        self.last_text = ""
        self.crossed: list[Element] = []  # The elements that started or ended after `last_text`.
        self.adjacent: list[Element] = []  # Those of them that started after another had ended.

    def render(self, link: Element | None = None) -> str:
        """Return the Markdown of the block. `link` is an <a> that encloses it."""
        if link is not None:
            self.start_link(link)
        if text := self.block.text:
            self.add_text(text)
        if len(self.block):
            self.add_descendants()
        self.close_marks(0)
        self.flush_words()
        return "".join(self.buffers[0])

    def add_descendants(self) -> None:
        depths = []
        follows_tag = False
        for event, element in iter_cancellable(etree.iterwalk(self.block, ("start", "end"))):
            if element is self.block:
                continue
            self.crossed.append(element)
            if element.tag in BLOCK_TAGS:
                self.separate_block(element)
            if event == "start":
                depths.append(len(self.active_marks))
                if follows_tag:
                    self.adjacent.append(element)
                self.start_element(element)
                text = element.text
            else:
                del self.active_marks[depths.pop() :]
                text = element.tail
                follows_tag = True
            if text:
                self.add_text(text)
                follows_tag = False

    def separate_block(self, element: Element) -> None:
        """A block-level element occurs here only inside a table cell or a title."""
        if element.tag in ("td", "th"):
            self.separator = self.separator or " "
        else:
            self.separator = "\n"

    def start_element(self, element: Element) -> None:
        tag = element.tag
        if tag == "br":
            self.separator = "\n\n" if "\n" in self.separator else "\n"
        elif tag == "img":
            self.add_image(element)
        elif tag in _MARK_NAMES:
            self.start_mark(_MARK_NAMES[str(tag)], element)

    def needs_space(self, first: str) -> bool:
        """Whether only CSS separates `last_text` from a text that starts with `first`."""
        is_code = _CODE_MARK in self.active_marks
        if not (
            self.crossed and first.isalnum() and _WORD_END_PATTERN.fullmatch(self.last_text[-2:])
        ):
            return False
        if not is_code and any(_starts_value(element, first) for element in self.adjacent):
            return True
        elements = self.crossed
        if is_code and _CODE_MARK in self.open_marks:  # A highlighter's token is not a badge.
            elements = [element for element in elements if element.tag == "code"]
        return any(map(_is_set_apart, elements))

    def start_mark(self, name: str, element: Element) -> None:
        if name in dict(self.active_marks) or _CODE_MARK in self.active_marks:
            return
        if name == "a":
            self.start_link(element)
        elif name == "code":
            self.active_marks.append(_CODE_MARK)
            if self.separator and _CODE_MARK in self.open_marks:  # Two spans with a space between.
                self.close_marks(len(self.open_marks) - 1)
        elif not self.is_title or name == "s":  # Emphasis only garbles headings and signatures.
            self.active_marks.append((name, None))

    def start_link(self, link: Element) -> None:
        href = link.get("href", "")
        is_self_link = self.is_title and href.startswith("#")
        if (link.text or "").strip() in _PERMALINK_TEXTS:
            link.text = None
        elif href and not is_self_link and (self.context.include_links or link.tag == "iframe"):
            self.active_marks.append(("a", link))

    def add_image(self, image: Element) -> None:
        alt = collapse_whitespace(re.sub(r"[\[\]]", "", image.get("alt", "")), _MAX_ALT_LENGTH)
        if url := self.context.resolve_image_url(image):
            self.sync_marks()
            self.flush_words()
            self.buffers[-1].append(alt if self.is_heading else f"![{alt}]({url})")
            self.last_text = "]"
        elif alt and not _is_decorative(image):
            self.add_text(f"![{alt}]")

    def add_text(self, text: str) -> None:
        words = _collapse_text(text, is_code=_CODE_MARK in self.active_marks)
        if not self.separator and (text[0].isspace() or self.needs_space(words[:1])):
            self.separator = " "
        if words:
            starts_line = not self.last_text or "\n" in self.separator
            self.sync_marks()
            if starts_line and not self.active_marks and _INJECTED_BLOCK_PATTERN.match(words):
                self.words.append("\\")
            self.words.append(words)
            self.last_text = words
            self.crossed = []
            self.adjacent = []
            self.separator = " " if text[-1].isspace() else ""

    def sync_marks(self) -> None:
        """Close the marks that have ended, write the separator, and open the new marks."""
        depth = 0 if self.separator == "\n\n" else len(self.open_marks)
        while self.open_marks[:depth] != self.active_marks[:depth]:
            depth -= 1
        self.close_marks(depth)
        new_marks = self.active_marks[depth:]
        if self.last_text and self.separator:
            self.words.append(" " if self.is_title else self.separator)
        elif new_marks and self.last_text.endswith("!"):
            self.words.append(" ")  # Otherwise a link would be parsed as an image.
        self.separator = ""
        for mark in new_marks:
            self.flush_words()
            self.buffers.append([])
            self.open_marks.append(mark)

    def close_marks(self, depth: int) -> None:
        while len(self.open_marks) > depth:
            self.flush_words()
            name, link = self.open_marks.pop()
            href = "" if link is None else self.context.resolve_url(link.get("href", ""))
            convert = _converter.get_conv_fn_cached(name)
            text = "".join(self.buffers.pop())
            self.buffers[-1].append(convert({"href": href}, text, ()))

    def flush_words(self) -> None:
        text = "".join(self.words)
        if ("]" in text or "<" in text) and _CODE_MARK not in self.open_marks:
            text = _INJECTED_LINK_PATTERN.sub(r"\1\\\2", text)
        self.buffers[-1].append(text)
        self.words = []
