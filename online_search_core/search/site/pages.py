"""Parses an HTML or Markdown page into entries for its links and its sections."""

import re
from collections.abc import Iterator

from lxml import etree

from online_search_core.html.dom import (
    BLOCK_TAGS,
    HEADING_TAGS,
    Element,
    ElementIndex,
    compile_xpath,
    get_parent,
    get_raw_text,
    parse_html,
)
from online_search_core.html.metadata import get_refresh_url
from online_search_core.html.visibility import remove_hidden
from online_search_core.search.site.entries import Entry, Role
from online_search_core.text import resolve_link

_MAX_CONTEXT_LENGTH = 200
# A page with more headings and terms than this, and almost no text under them, is a keyword index.
_MIN_INDEX_TERM_COUNT = 100
_MAX_INDEX_TEXT_LENGTH = 5  # Characters for each term.
_BLOCK_BOUNDARY_PATTERN = re.compile(rf"(?i)<(?=/?(?:br|{'|'.join(BLOCK_TAGS)})[\s/>])")
_INDEX_TERM_PATTERN = re.compile(r"(.{1,80}), ")  # Before the links of an entry in such an index.
_SECTION_SEPARATOR = "\ufdd2"  # A noncharacter.
_get_base_href = compile_xpath("string(/html/head/base/@href)")
_get_title = compile_xpath("string(/html/head/title)")
_get_refresh = compile_xpath(
    "string(/html/head/meta[translate(@http-equiv, 'REFSH', 'refsh') = 'refresh']/@content)"
)
# On a sibling axis, [1] must be the only predicate of its step, or the time is quadratic.
_get_text_before = compile_xpath("string(preceding-sibling::node()[1]/self::text())")
_get_description = compile_xpath(
    """string(self::*[not(preceding-sibling::*[1])]
    /parent::*[self::dt or self::td]/following-sibling::*[1])"""
)
_get_own_anchor = compile_xpath("string(@id | .//a/@id | .//a/@name | .//span/@id)")
# That of the element which the heading opens, or of an empty link just before it.
_get_outer_anchor = compile_xpath(
    """string(
        self::*[not(normalize-space(preceding-sibling::*[1]))]/parent::*[not(self::dl)]/@id
        | parent::section/@id | ancestor::div[@class = 'titlepage']/../@id
        | preceding-sibling::*[1]/self::a[not(node())]/@name
    )"""
)

# A link, and the rest of its line up to the next link.
_MARKDOWN_LINK_PATTERN = re.compile(r"\[([^][\n]*+)\]\(<?([^\s()<>]++)>?\)([^[\n]*)")
_BASE_URL_PATTERN = re.compile(r"(?m)^Base URL: *(\S+)")  # In llms.txt.
_MARKDOWN_HEADING_PATTERN = re.compile(r"(?m)^#{1,6} (.+)")
_FENCED_CODE_PATTERN = re.compile(r"(?ms)^```.*?(?:^```|\Z)")


def _describe_link(link: Element) -> str:
    """Return the text around `link`, with the definition or the table cell that follows it."""
    before = _get_text_before(link)[-_MAX_CONTEXT_LENGTH:]
    after = f"{link.tail or ''} {_get_description(link)}"[:_MAX_CONTEXT_LENGTH]
    return " ".join(f"{before} {after}".split())


def _iter_sections(root: Element) -> Iterator[Entry]:
    """Split the text of the page at its headings and definition terms. Modifies `root`."""
    headings = [("", _get_title(root), Role.TITLE)]
    # Not all of <head>: with no <body> tag, libxml2 leaves <main> or <article> in it.
    etree.strip_elements(root, "title", "style", "nav", "footer", "noscript", with_tail=False)
    chapter_tag = "h1" if len(root.findall(".//h1")) > 1 else "h2"
    for heading in list(root.iter(*HEADING_TAGS, "dt")):
        anchor = _get_own_anchor(heading) or _get_outer_anchor(heading)
        role = Role.CHAPTER if heading.tag == chapter_tag else Role.SECTION
        headings.append((f"#{anchor}", get_raw_text(heading), role))
        heading.clear(keep_tail=True)
        heading.text = _SECTION_SEPARATOR
    page_text = " ".join(get_raw_text(root).split())
    if len(headings) > max(_MIN_INDEX_TERM_COUNT, len(page_text) / _MAX_INDEX_TEXT_LENGTH):
        del headings[1:]
    texts = page_text.split(_SECTION_SEPARATOR)
    for (target, label, role), text in zip(headings, texts, strict=False):
        yield target, label, text.strip(), role


def parse_html_page(html: str, url: str) -> Iterator[Entry]:
    root, _ = parse_html(_BLOCK_BOUNDARY_PATTERN.sub(" <", html))  # Separates words if minified.
    remove_hidden(ElementIndex(root))
    etree.strip_elements(root, "script", "svg", "template", with_tail=False)
    base_url = resolve_link(url, _get_base_href(root))
    if refresh_url := get_refresh_url(_get_refresh(root), base_url):
        yield refresh_url, "", "", Role.POINTER
    for link in root.findall(".//a[@href]") + root.findall(".//iframe[@src]"):
        href = link.get("href") or link.get("src", "")
        label = get_raw_text(link)
        if len(label.strip()) == 1 and href.startswith("#"):  # A permalink, such as ¶.
            link.text = ""
            continue
        target = resolve_link(base_url, href)
        yield target, label, _describe_link(link), Role.LINK
        parent = get_parent(link)
        # The links of a menu or a table of contents describe other pages, and not this one.
        if parent.tag in ("li", "dt") and not href.startswith("#"):
            link.clear(keep_tail=True)
            if term := _INDEX_TERM_PATTERN.fullmatch(parent.text or ""):
                yield target, term[1], "", Role.LINK
    yield from _iter_sections(root)


def parse_markdown_page(markdown: str, url: str) -> Iterator[Entry]:
    """Also parses llms.txt."""
    declared_base = "".join(_BASE_URL_PATTERN.findall(markdown)[:1])
    base_url = resolve_link(url, declared_base)
    for label, target, note in _MARKDOWN_LINK_PATTERN.findall(markdown):
        yield resolve_link(base_url, target), label, note.strip(": "), Role.LINK
    # A comment in code is not a heading.
    markdown = _FENCED_CODE_PATTERN.sub(lambda code: code[0].replace("\n", " "), markdown)
    opening, *parts = _MARKDOWN_HEADING_PATTERN.split(markdown)
    yield "", "".join(parts[:1]), opening, Role.TITLE
    for heading, text in zip(parts[::2], parts[1::2], strict=True):
        slug = "-".join(re.findall(r"\w+", heading.lower()))
        yield f"#{slug}", heading.replace("`", ""), text, Role.SECTION
