"""Rewrites what scripts and components display: templates, tabs and embedded content."""

import functools
import itertools
from contextlib import suppress

from online_search_core.html.dom import (
    Element,
    ElementIndex,
    create_element,
    get_parent,
    get_text,
    replace_content,
)
from online_search_core.text import get_weighted_length, strip_control_chars

_MAX_FALLBACK_COUNT = 50  # Elements in one Suspense fallback.


def expand_templates(index: ElementIndex) -> None:
    """Move React's streamed segments and declarative shadow roots to where a browser shows them."""
    templates = list(index.find("template"))[::-1]
    for template in templates:
        kind, _, number = template.get("id", "").partition(":")
        if kind in ("B", "P") and f"S:{number}" in index.by_id:
            _insert_segment(template, index.by_id.pop(f"S:{number}"), has_fallback=kind == "B")
    # An element has only one shadow root, which is the first that it declares.
    by_host = {get_parent(root): root for root in templates if root.get("shadowrootmode")}
    for host, template in by_host.items():
        _attach_shadow_root(host, template)


def _insert_segment(template: Element, segment: Element, has_fallback: bool) -> None:
    siblings = list(itertools.islice(template.itersiblings(), _MAX_FALLBACK_COUNT))
    ids = [element.get("id") for element in siblings]
    if has_fallback and "/$" in ids:
        for fallback in siblings[: ids.index("/$")]:
            fallback.clear()
    segment.attrib.clear()
    with suppress(ValueError):  # A segment cannot be moved into itself.
        template.addnext(segment)


def _attach_shadow_root(host: Element, template: Element) -> None:
    slots = {slot.get("name"): slot for slot in template.iter("slot")}
    if None in slots:
        slots[None].text = strip_control_chars(f"{host.text or ''}{template.tail or ''}")
        host.text = template.tail = None
    for child in list(host):
        if child is not template:
            slots.get(child.get("slot"), template).append(child)
    template.tag = "span"


_MAX_TAB_LABEL_LENGTH = 80
_PANEL_TAGS = {"div", "section", "pre", "li", "article"}
_TARGET_ATTRIBUTES = ("aria-controls", "data-target", "data-bs-target", "for")


def label_tabs(index: ElementIndex) -> None:
    """Move each tab's label above its panel, and mark the panel as expandable."""
    for tab_list in index.find("[role=tablist] .nav-tabs .tabs .tabbed-labels"):
        texts = map(get_text, tab_list)
        labels = [text for text in texts if 0 < len(text) < _MAX_TAB_LABEL_LENGTH]
        panels = _find_panels(index, tab_list, len(labels))
        if len(labels) > 1 and panels:
            for label, panel in zip(labels, panels, strict=True):
                panel.addprevious(create_element("summary", label))
                panel.set("role", "tabpanel")
            replace_content(tab_list)


def _find_panels(index: ElementIndex, tab_list: Element, tab_count: int) -> list[Element]:
    """Return the elements that the tabs target, or else `tab_count` elements after `tab_list`."""
    ids = dict.fromkeys(itertools.chain(*map(get_target_ids, tab_list.iter())))
    targets = [index.by_id[target_id] for target_id in ids if target_id in index.by_id]
    candidates = [targets]
    for start in (tab_list, get_parent(tab_list)):
        siblings = list(itertools.islice(start.itersiblings(), tab_count + 1))
        candidates += [siblings[0][: tab_count + 1] if siblings else [], siblings]
    ancestors = set(tab_list.iterancestors())
    for panels in candidates:
        tags = {panel.tag for panel in panels}
        if len(panels) == tab_count and tags <= _PANEL_TAGS and ancestors.isdisjoint(panels):
            return panels
    return []


def get_target_ids(control: Element) -> list[str]:
    """Return the ids of the elements that `control` opens."""
    values = [control.get(name, "") for name in _TARGET_ATTRIBUTES]
    if (href := control.get("href", "")).startswith("#"):
        values.append(href)
    return " ".join(values).replace("#", "").split()


_MAX_NOTICE_LENGTH = 80
_MAX_JAVASCRIPT_NOTICE_LENGTH = 400
_MAX_DUPLICATE_CHECK_COUNT = 50  # Each check scans the whole page.


def remove_noscripts(index: ElementIndex) -> None:
    """Remove each <noscript> that is a short notice, or whose text the page also shows."""
    texts = {element: get_text(element) for element in index.find("noscript")}
    get_page_text = functools.cache(get_text)
    for position, (element, text) in enumerate(texts.items()):
        mentions_javascript = "javascript" in text.lower()
        limit = _MAX_JAVASCRIPT_NOTICE_LENGTH if mentions_javascript else _MAX_NOTICE_LENGTH
        if get_weighted_length(text) < limit:
            replace_content(element)
        elif position < _MAX_DUPLICATE_CHECK_COUNT:
            paragraph = max(map(get_text, element.iter("p")), key=len, default=text)
            if get_page_text(index.root).count(paragraph) > text.count(paragraph):
                replace_content(element)


def normalize_embed(element: Element) -> None:
    """Rewrite a frame or an embedded file as an <iframe href>, which is rendered as a link."""
    url = element.get("data-src") or element.get("src") or element.get("data")
    if not url or url.startswith("about:") or element.get("width") in ("0", "1"):
        replace_content(element)
        return
    link = element
    if element.tag in ("embed", "object"):  # libxml2 parses what follows as their content.
        link = create_element("iframe", "Embedded file")
        element.addprevious(link)
        element.tag = "span"
    else:
        replace_content(element, "Embedded page", "iframe")
    link.set("href", strip_control_chars(url))


def decode_obfuscated_email(element: Element) -> None:
    """Cloudflare encodes an e-mail address in hex, whose first byte is an XOR key."""
    with suppress(ValueError):
        key, *payload = bytes.fromhex(element.get("data-cfemail", ""))
        replace_content(element, bytes(byte ^ key for byte in payload).decode())
