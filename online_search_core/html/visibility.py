"""Removes hidden text."""

import functools
import re
from collections.abc import Iterator

from online_search_core.html.dom import (
    BLOCK_TAGS,
    Element,
    ElementIndex,
    count_text_bytes,
    get_parent,
    has_tag,
    replace_content,
)
from online_search_core.html.dynamic_content import get_target_ids
from online_search_core.html.keywords import compile_keywords

_HIDDEN_STYLE_PATTERN = re.compile(
    r"""(?ix) (?<![\w-]) (?:
        display \s*:\s* none | visibility \s*:\s* hidden
      | (?:left|top|text-indent) \s*:\s* -\d{4}  # Far off the screen.
    )"""
)
_ZERO_FONT_SIZE_PATTERN = re.compile(r"(?i)font-size\s*:\s*0(?![.\d]*[1-9])")
_VISIBILITY_PROPERTY_PATTERN = re.compile(r"(?:display|visibility)\s*:")
_SIMPLE_SELECTOR_PATTERN = re.compile(r"[.#][\w-]+")
# Next to a class such as md:block, `hidden` applies only to some screen widths.
_RESPONSIVE_CLASS_PATTERN = re.compile(r"[:@]|\bd-\w\w-")
# Classes of tabs, accordions and other components that show content on a click.
_EXPANDABLE_CLASS_PATTERN = compile_keywords(
    """tab tabs tabbed tabbable tablist tabpanel tabpane tabcontent accordion accordions collapse
    collapsed collapsible collapsable toggle toggles toggler toggled toggleable faq faqs spoiler
    expand expanded expander expandable"""
)
_HIDING_CLASSES = {".hidden", ".hide", ".d-none", ".is-hidden"}
_WECHAT_ARTICLE_ID = "js_content"  # It is hidden until a script reveals it.
_MIN_VISIBLE_BYTES = 100
_STYLED_CONTENT_XPATH = "descendant::*[@class or @style or self::img][1]"


def remove_hidden(index: ElementIndex) -> None:
    """Remove hidden elements, except those that a control expands or that hold the whole page."""
    controls = index.find("[aria-controls] [data-target] [data-bs-target] [data-toggle] [for]")
    target_ids = {_WECHAT_ARTICLE_ID}.union(*map(get_target_ids, controls))
    candidates = _iter_hidden(index)
    hidden = {element: None for element in candidates if not _is_expandable(element, target_ids)}
    outermost = [element for element in hidden if hidden.keys().isdisjoint(element.iterancestors())]
    page_wrapper = _find_page_wrapper(index.root, outermost)
    for element in hidden:
        if element is not page_wrapper:
            replace_content(element)


def _iter_hidden(index: ElementIndex) -> Iterator[Element]:
    """Yield the elements hidden by attribute, inline style, class, or the page's style sheets."""
    yield from index.find("[hidden]")
    for element in index.find("[style]"):
        style = element.get("style", "")
        # A font size of 0 is common around children that set their own.
        has_zero_size = _ZERO_FONT_SIZE_PATTERN.search(style) and not element.xpath(
            _STYLED_CONTENT_XPATH
        )
        if has_zero_size or _HIDDEN_STYLE_PATTERN.search(style):
            yield element
    hidden, shown = _consume_style_sheets(index)
    for selector in sorted(hidden - shown | _HIDING_CLASSES):
        for element in index.find(selector):
            if not _is_overridden(element, selector, shown):
                yield element


def _consume_style_sheets(index: ElementIndex) -> tuple[set[str], set[str]]:
    """Remove the <style> elements. Return the `.class` and `#id` selectors they hide, and show."""
    hidden: set[str] = set()
    shown: set[str] = set()
    for sheet in index.find("style"):
        depth = 0 if sheet.get("media", "all") in ("all", "screen") else 1
        for rule in (sheet.text or "").split("}"):
            depth = max(0, depth + rule.count("{") - 1)
            if "display" not in rule and "visibility" not in rule:
                continue
            prelude, _, declarations = rule.rpartition("{")
            selectors = re.split(r"\*/|[{;]", prelude)[-1].split(",")
            if not _HIDDEN_STYLE_PATTERN.search(declarations):
                if _VISIBILITY_PROPERTY_PATTERN.search(declarations):
                    shown.update(*map(_get_subject_selectors, selectors))
            elif not depth:  # A rule in a media query hides only on some screens.
                hidden.update(filter(_SIMPLE_SELECTOR_PATTERN.fullmatch, map(str.strip, selectors)))
        replace_content(sheet)
    return hidden, shown


def _get_subject_selectors(selector: str) -> list[str]:
    """Return the classes and ids in the last compound of `selector`, which is its subject."""
    return _SIMPLE_SELECTOR_PATTERN.findall(selector.strip().rpartition(" ")[2])


def _is_overridden(element: Element, hiding_selector: str, shown: set[str]) -> bool:
    """Whether another class or an inline style shows an element that `hiding_selector` hides."""
    classes = element.get("class", "")
    has_own_style = _VISIBILITY_PROPERTY_PATTERN.search(element.get("style", ""))
    if has_own_style or _RESPONSIVE_CLASS_PATTERN.search(classes):
        return True
    selectors = {f"#{element.get('id')}", *(f".{name}" for name in classes.split())}
    return hiding_selector not in (".hidden", ".d-none") and not shown.isdisjoint(selectors)


@functools.lru_cache(maxsize=64)  # Siblings repeat their parent's classes.
def _has_expandable_class(class_names: str) -> bool:
    return bool(_EXPANDABLE_CLASS_PATTERN.search(class_names))


def _is_expandable(element: Element, target_ids: set[str]) -> bool:
    """Whether a hidden element is a tab panel, collapsed content, or a code sample's variant."""
    if element.get("role") == "tabpanel" or element.get("hidden") == "until-found":
        return True
    parent = get_parent(element)
    if element.get("id") in target_ids or parent.tag in ("html", "details"):
        return True
    previous = next(element.itersiblings(preceding=True), parent)
    if _has_expandable_class(f"{parent.get('class')} {previous.get('class')}"):
        return element.tag in BLOCK_TAGS
    if previous is not parent and previous.get("aria-expanded"):
        return True
    sibling = next(element.itersiblings(), element) if previous is parent else previous
    has_same_tag = sibling is not element and sibling.tag == element.tag
    return has_same_tag and has_tag(element, "pre") and has_tag(sibling, "pre")


def _find_page_wrapper(root: Element, hidden: list[Element]) -> Element | None:
    """Return the element of `hidden` that contains nearly all text until a script reveals it."""
    sizes = {element: count_text_bytes(element) for element in hidden}
    if not any(sizes.values()):
        return None
    largest = max(hidden, key=sizes.__getitem__)
    scope = next(largest.iterancestors("main"), root)
    sizes_in_scope = (size for element, size in sizes.items() if scope in element.iterancestors())
    visible_bytes = count_text_bytes(scope) - sum(sizes_in_scope)
    has_most_text = sizes[largest] > 2 * _MIN_VISIBLE_BYTES + visible_bytes
    is_page = has_most_text and (visible_bytes < _MIN_VISIBLE_BYTES or has_tag(largest, "h1"))
    return largest if is_page or visible_bytes <= 0 else None
