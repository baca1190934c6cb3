"""Rebuilds code blocks from highlighted markup."""

import functools
import itertools
import re
from collections.abc import Iterator

from lxml import etree

from online_search_core.context import iter_cancellable
from online_search_core.html.dom import (
    BLOCK_TAGS,
    HEADING_TAGS,
    REMOVED_TAG,
    Element,
    get_parent,
    get_raw_text,
    get_text,
    has_tag,
    is_standalone,
    replace_content,
)
from online_search_core.html.keywords import compile_keywords
from online_search_core.text import strip_control_chars

# The class of a line-number gutter or a copy button, and the text of such an element.
_GUTTER_CLASS_PATTERN = compile_keywords(
    """lineno linenos line-no linenum linenums line-num linenumber linenumbers line-number
    line-numbers gutter numbering blob-num row-num row-number ln lnt copy toolbar"""
)
_GUTTER_TEXT_PATTERN = re.compile(r"(?i)[\d\s]*|copy.{0,9}|复制.{0,9}")
_LINE_CLASS_PATTERN = re.compile(r"(?:^|[ _-])line(?: |$)")
_REMOVED_CLASS_PATTERN = compile_keywords("remove removed del deleted deletion")
_ADDED_CLASS_PATTERN = compile_keywords("add added ins inserted insertion addition")
_LANGUAGE_ATTRIBUTES = ("class", "data-lang", "data-language")
# How highlighters name the language, in the attributes of the code or of an ancestor.
_LANGUAGE_PATTERN = re.compile(
    r"(?:\blang(?:uage)?-|-lang(?:uage)?=|highlight[ -](?:source-)?|brush: ?|sourceCode "
    r"|\b(?=mermaid\b))"
    r"(?!default|none|auto\b|undefined|notranslate|[\w-]+=)([\w+#]{1,20})"
)
_LOCALE_PATTERN = compile_keywords("en zh ja ko de fr es it pt ru")
_MAX_SNIPPET_LENGTH = 1000
# While code is assembled, these sentinels delimit lines and numbers, and mark changed lines.
_LINE_START = "\2"
_LINE_END = "\3"
_NUMBER_DELIMITER = "\4"
_REMOVED = "\5"
_ADDED = "\6"
_LEADING_NUMBER_PATTERN = re.compile("(?<![^\n\2\3\5\6])\4 *([0-9]+) *\4")


@functools.lru_cache(maxsize=1024)
def _classify_element(tag: str, classes: str) -> tuple[bool, str, str]:
    """Return whether an element in code may be a gutter, and the sentinels around its text."""
    has_gutter_class = bool(_GUTTER_CLASS_PATTERN.search(classes))
    if tag in ("del", "s"):
        return has_gutter_class, "[-", "-]"  # As in git's word diff.
    if "token" in classes.split():  # Prism's tokens have classes such as "line" and "keyword-del".
        return has_gutter_class, "", ""
    change = ""
    if _REMOVED_CLASS_PATTERN.search(classes):
        change = _REMOVED
    elif _ADDED_CLASS_PATTERN.search(classes):
        change = _ADDED
    if tag in BLOCK_TAGS or _LINE_CLASS_PATTERN.search(classes):
        return has_gutter_class, _LINE_START + change, _LINE_END
    return has_gutter_class, change, ""


def _iter_fragments(block: Element) -> Iterator[str]:
    """Yield the text of `block` in order, with sentinels around lines and numbers."""
    if len(block.findall("code")) == len(block) > 1:  # WeChat has a <code> for each line.
        for line in block:
            line.tag = "div"
    for event, node in iter_cancellable(etree.iterwalk(block, ("start", "end"))):
        has_gutter_class, start, end = _classify_element(str(node.tag), node.get("class", ""))
        if event == "end":
            yield end if node is block else f"{end}{node.tail or ''}"
        elif node is not block and _is_gutter_or_button(node, has_gutter_class):
            replace_content(node)
        else:
            yield start + _get_own_text(node)


def _get_own_text(node: Element) -> str:
    text = "\n" if node.tag == "br" else node.text or ""
    return f"{_NUMBER_DELIMITER}{text}{_NUMBER_DELIMITER}" if text.strip().isdecimal() else text


def _is_gutter_or_button(node: Element, has_gutter_class: bool) -> bool:
    """Some highlighters put a gutter's class on the code too, so the text must also match."""
    if has_gutter_class or "user-select" in node.get("style", ""):
        return bool(_GUTTER_TEXT_PATTERN.fullmatch(get_text(node)))
    return node.tag == "button"


def _strip_line_numbers(code: str) -> str:
    """Remove a gutter that has no class: consecutive numbers from 1 that adjoin the code."""
    numbers = list(map(int, _LEADING_NUMBER_PATTERN.findall(code)))
    is_consecutive = numbers == list(range(1, len(numbers) + 1))
    if len(numbers) > 1 and is_consecutive and re.search(r"\x04 *1 *\x04[^\s\x03,;:.)|]", code):
        return _LEADING_NUMBER_PATTERN.sub("", code)
    return code


def normalize_code_block(block: Element) -> None:
    """Replace the markup of a <pre> with its text. A line may be an element with no newline."""
    elements = [block, *block.findall("code")[:1], *itertools.islice(block.iterancestors(), 2)]
    attributes = " ".join(
        f"{name}={element.get(name, '')}" for element in elements for name in _LANGUAGE_ATTRIBUTES
    )
    match = _LANGUAGE_PATTERN.search(attributes)
    language = match[1] if match else ""
    code = _strip_line_numbers("".join(_iter_fragments(block)))
    code = re.sub("\n\3++\n(?=\2)", "\n", code)  # A line that ends in a newline gets no second.
    # Insert a newline where a line element ends or starts, unless there is one already.
    code = re.sub("(?<![\n\3])\3++(?!\n)|(?<=[^\n\2\3\5\6])\2", "\n", code)
    if _REMOVED in code and _needs_diff_signs(code, language):
        code = "\n".join(map(_add_diff_sign, code.split("\n")))
        language = "diff"
    code = re.sub(r"\A\s*\n", "", strip_control_chars(code.replace("\xa0", " ")))
    replace_content(block, code.rstrip(), "pre")
    block.set("lang", language)


def _needs_diff_signs(code: str, language: str) -> bool:
    """Whether CSS draws the signs of removed lines. In a real diff, they are part of the text."""
    has_hyphen_lists = language in ("yaml", "yml", "md", "markdown")
    return has_hyphen_lists or bool(re.search(r"\x05[\x02-\x06]*+[^-]", code))


def _add_diff_sign(line: str) -> str:
    if _REMOVED in line:
        return f"-{line}"
    return f"+{line}" if _ADDED in line else f" {line}"


def remove_gutter(element: Element) -> None:
    if _GUTTER_TEXT_PATTERN.fullmatch(get_text(element)):
        replace_content(element)


def remove_language_label(label: Element) -> None:
    """VitePress displays the language before the code, and the fence already names it."""
    if next(label.itersiblings(), label).tag == "pre":
        replace_content(label)


def normalize_code_container(element: Element) -> None:
    """A <div> that is named as code, and contains only lines of text, is a code block."""
    if element.tag != "div" or _LOCALE_PATTERN.search(str(element.values())):
        return
    text = get_raw_text(element).strip()
    has_only_spans = all(child.tag in ("span", REMOVED_TAG) for child in element.iterdescendants())
    # In indented HTML source, spans are on separate lines too, but none at the left margin.
    if has_only_spans and re.search(r"\n\S" if len(element) else "\n", text):
        element.tag = "pre"


def normalize_textarea(textarea: Element) -> None:
    """Its text is displayed as code. A long one with tags is a script's HTML template."""
    text = (textarea.text or "").strip("\r\n")
    is_template = len(text) > _MAX_SNIPPET_LENGTH and text.lstrip().startswith("<")
    replace_content(textarea, "" if is_template else text, "pre" if "\n" in text else "code")


def normalize_code_element(element: Element) -> None:
    """A multiline <code> is a block, and so are lines that consist only of <code> tokens."""
    line = get_parent(element)
    if line.tag == "pre" or not is_standalone(element):
        return
    if line.tag == "div" and element.getprevious() is None and line.getprevious() is None:
        lines = get_parent(line)
        has_only_tokens = not lines.xpath(
            "*[not(self::div)] or descendant::text()[normalize-space()][not(ancestor::code)]"
        )
        if len(lines) > 1 and has_only_tokens and not has_tag(lines, "pre"):
            remove_interline_whitespace(lines)
            lines.tag = "pre"
            return
    is_multiline = has_tag(element, "br") or "\n" in get_raw_text(element).strip()
    if is_multiline and line.tag not in ("td", "a", "span", *HEADING_TAGS):
        element.tag = "pre"


def normalize_code_lines(element: Element) -> None:
    """Editors and Doxygen use a <div> for each line of code."""
    is_doxygen = "fragment" in element.get("class", "").split()
    if not is_doxygen or element.find("div[@class='line']") is not None:
        remove_interline_whitespace(element)
        element.tag = "pre"


def remove_interline_whitespace(element: Element) -> None:
    """Outside <pre>, whitespace between line elements is not displayed."""
    for line in element.iterdescendants(*BLOCK_TAGS):
        parent = get_parent(line)
        if not (line.tail or "").strip():
            line.tail = None
        if line.getprevious() is None and not (parent.text or "").strip():
            parent.text = None
