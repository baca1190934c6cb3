"""Makes visible what icons, controls and data attributes say about the text next to them."""

import re

from online_search_core.html.dom import (
    HEADING_TAGS,
    Element,
    create_element,
    get_parent,
    get_text,
    has_tag,
    is_standalone,
    replace_content,
)
from online_search_core.html.keywords import compile_keywords
from online_search_core.text import collapse_whitespace, strip_control_chars

_MAX_LABEL_LENGTH = 80
_TABLE_TAGS = ("thead", "tr", "th", "td")
_NON_ICON_TAGS = ("a", "button", "input", "iframe", *_TABLE_TAGS)
# A label that states a status, such as "Deprecated. Avoid it" or "This is an experimental API".
_STATUS_PATTERN = re.compile(
    r"""(?ix) (?: this \ [\w ]{0,20}? | \( )?
    \b (?<!not\ ) (deprecated|experimental|obsolete|non-?standard|unstable|beta
                   |已弃用|已废弃|实验性)
    \b (?! [ -] (?! api | feature | since | in\b ) \w )"""
)


def normalize_icon(icon: Element) -> None:
    """Remove an icon's text, but keep it as a label for a table cell that has no other text."""
    if icon.tag in _TABLE_TAGS:  # A header for screen readers is needed, and so is its column.
        return
    label = icon.get("aria-label") or icon.get("title") or get_text(icon)
    replace_content(icon)
    if label:
        icon.tag = "span"
        icon.set("aria-label", strip_control_chars(label[:_MAX_LABEL_LENGTH]))
        show_status(icon)


def show_status(icon: Element) -> None:
    """Replace an icon that marks an API as deprecated or experimental with that word."""
    label = icon.get("aria-label") or icon.get("title") or icon.get("alt")
    status = _STATUS_PATTERN.match(label or icon.get("class", "").rpartition("icon-")[2])
    if status and icon.tag not in _NON_ICON_TAGS and not re.search(r"\w", get_text(icon)):
        replace_content(icon, f" ({status[1]}) ")


# Attributes that name the language, platform or version for which a block is displayed.
VARIANT_ATTRIBUTES = """data-pivot data-moniker data-platform data-os data-framework data-sdk
data-variant data-version data-tab data-lang data-language""".split()


def label_variant(element: Element) -> None:
    """Label a block that a page-wide switch shows in place of its sibling, as a tab panel is."""
    if element.tag not in ("div", "section") or element.get("role") == "tabpanel":
        return
    name = next(filter(element.get, VARIANT_ATTRIBUTES), "data-tab")
    siblings = (element.getprevious(), element.getnext())
    values = {sibling.get(name) for sibling in siblings if sibling is not None}
    has_alternative = values - {None, element.get(name)} and has_tag(element, "p", "li", "table")
    if has_alternative or name in ("data-pivot", "data-moniker"):
        label = collapse_whitespace(element.get(name, ""), _MAX_LABEL_LENGTH)
        summary = create_element("summary", label.removeprefix("programming-language-"))
        summary.tail = strip_control_chars(element.text or "")
        element.text = None
        element.insert(0, summary)
        element.set("role", "tabpanel")


# The text of a button that expands an API's operation, or one of its responses.
_OPERATION_PATTERN = re.compile(r"(?i)(get|put|post|delete|patch|head|options) (/.*)")
_RESPONSE_PATTERN = re.compile(r"(?:20[0-7]|30[0-8]|4[0-2]\d|50[0-5]|[1-5]XX|default) \S")
_TAB_CLASS_PATTERN = compile_keywords("tab")  # Tabs with no script have a <label> for each panel.


def normalize_control(control: Element) -> None:
    """A control outside a sentence is a block, and is boilerplate unless it names content."""
    parent_tag = get_parent(control).tag
    if not is_standalone(control) or parent_tag in ("dt", "p", *HEADING_TAGS):
        return
    text = " ".join(" ".join(control.itertext()).split())
    if operation := _OPERATION_PATTERN.match(text):
        path = operation[2].replace(" /", "/")  # Swagger UI has a <wbr> before each slash.
        replace_content(control, f"{operation[1]} {path}", "p")
        control.set("class", "verbatim")
    elif _RESPONSE_PATTERN.match(text) and control.tag == "button" and not control.text:
        replace_content(control, text, "p")
    elif control.tag == "label" and _TAB_CLASS_PATTERN.search(control.get("class", "")):
        replace_content(control, text, "summary")
    else:
        is_toggle = control.get("aria-expanded") and parent_tag != "li"
        control.set("class", "" if is_toggle else "control")
        control.tag = "div"


def normalize_classifier(classifier: Element) -> None:
    """Sphinx draws the colon between a term and its classifier with CSS."""
    classifier.text = strip_control_chars(f" : {classifier.text or ''}")
