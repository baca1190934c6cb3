"""Converts RSS and Atom feeds."""

import html
import io
import re
from dataclasses import replace
from typing import Any

lazy import feedparser

from online_search_core.context import iter_cancellable
from online_search_core.document import Document, DocumentKind, ExtractedDocument, ExtractOptions
from online_search_core.formats.fragments import HtmlFragment, render_parts
from online_search_core.formats.text import convert_text
from online_search_core.json_fields import get_json_text
from online_search_core.text import (
    collapse_whitespace,
    escape_markdown,
    resolve_link,
    strip_control_chars,
)

_MAX_FEED_LENGTH = 5_000_000  # feedparser cannot be cancelled, so its input is bounded.
_MAX_TITLE_LENGTH = 1000
_EMPTY_TEXT = {"value": "", "type": ""}
_TRUNCATION_NOTE = "the feed is over 5 million characters, so its last items are missing"
# Comments and declarations, if the root element of a feed follows them.
_PROLOG_PATTERN = re.compile(
    r"(?s)(?:[\s\]>]|<!--.*?(?:-->|\Z)|<[?!][^<>]*)*+(?=<(?:rss|feed|\w+:feed|rdf:RDF)[\s>])"
)
# These elements are not rendered, and feedparser takes quadratic time in them.
_UNUSED_TAGS = "author|creator|publisher|owner|editor|master|category|subject|keywords|tags"
# A CDATA section, which stays as it is, or else what `_rewrite_token` replaces.
_TOKEN_PATTERN = re.compile(
    rf"""(?isx) <!\[CDATA\[ .*? (?:\]\]>|\Z)
    | (?P<reference> & (?![lg]t;) (?:[\#\w]{{1,32}};)? )
    | (?P<unused> </? ) [\w:]{{0,20}}? (?:{_UNUSED_TAGS}) \b
    | (?P<caption> </? ) media:description [^<>/]{{0,80}}"""
)
# feedparser also takes quadratic time in the attributes of one element, and in namespace prefixes.
_MANY_ATTRIBUTES_PATTERN = re.compile(r"""<[^<>=]*+(?:=\s*+(?:"[^"<]*+"|'[^'<]*+')[^<>=]*+){100}""")
_MAX_NAMESPACE_COUNT = 100


def convert_feed(document: Document, options: ExtractOptions) -> ExtractedDocument | None:
    """Render each item's title, URL, date, enclosures and content."""
    prolog = _PROLOG_PATTERN.match(document.text)
    if document.kind is DocumentKind.CODE or not prolog:
        return None
    xml = document.text[prolog.end() :]  # Without its DOCTYPE, no entity can be expanded.
    feed = _parse_feed(xml[:_MAX_FEED_LENGTH])
    if not (feed and _is_feed(feed)):
        return convert_text(replace(document, kind=DocumentKind.TEXT))
    parts = []
    for entry in iter_cancellable(feed.entries):
        parts += _render_entry(entry, document.url)
    markdown = render_parts(parts, document.url, options) or "The feed has no items."
    notes = [_TRUNCATION_NOTE] if len(xml) > _MAX_FEED_LENGTH else []
    title = _get_title(feed.feed)
    return ExtractedDocument(title, None, markdown, notes=notes, kind=DocumentKind.MARKDOWN)


def _parse_feed(xml: str) -> Any:
    """Return None for XML that feedparser cannot parse, or not in linear time."""
    prefixes = set(re.findall(r"xmlns:[^\s=]*", xml))
    if len(prefixes) > _MAX_NAMESPACE_COUNT or _MANY_ATTRIBUTES_PATTERN.search(xml):
        return None
    xml = strip_control_chars(_TOKEN_PATTERN.sub(_rewrite_token, xml))
    stream = io.BytesIO(xml.encode())  # It would open a string as a URL or a path.
    try:
        return feedparser.parse(stream, sanitize_html=False, resolve_relative_uris=False)
    except AssertionError, AttributeError, LookupError, TypeError, ValueError:
        return None  # Its handlers raise these for some misplaced elements.


def _is_feed(feed: Any) -> bool:
    """feedparser also reports the version "atom" for any other XML whose root is named <feed>."""
    has_titles = any("title" in entry for entry in feed.entries)
    return has_titles or feed.version not in ("", "atom")


def _rewrite_token(match: re.Match[str]) -> str:
    # feedparser's fallback for malformed XML would read the URL "?a=1&copy=2" as "?a=1©=2".
    if reference := match["reference"]:
        return html.escape(html.unescape(reference))
    # A tag is renamed to its group. Otherwise a media description could replace the item's own.
    if group := match.lastgroup:
        return f"{match[group]}{group}"
    return match[0]


def _render_entry(entry: Any, feed_url: str) -> list[str]:
    link = entry.get("link", "")
    base_url = "" if link == entry.get("id") else feed_url  # A guid is never a relative URL.
    url = link and resolve_link(base_url, link)
    date = escape_markdown(entry.get("published") or entry.get("updated", ""))
    lines = [f"{url} {date}".strip()]
    # feedparser lists RSS enclosures among the links. Media RSS lists one file in several sizes.
    enclosures = [item for item in entry.get("links", ()) if item.rel == "enclosure"]
    first_media = entry.get("media_content", ())[:1]
    for item in enclosures or first_media:
        lines.append(f"Enclosure: {resolve_link(feed_url, get_json_text(item, 'href url'))}")
    # It files a description, a summary and the full content by their order, so take the longest.
    versions = [*entry.get("content", ()), entry.get("summary_detail", _EMPTY_TEXT)]
    content = max(versions, key=lambda version: len(version["value"]))
    caption = get_json_text(entry, "caption")
    heading = f"## {escape_markdown(_get_title(entry)) or 'Untitled'}"
    body = _to_fragment(content["value"], is_html="html" in content["type"])
    return [heading, "\n".join(lines).strip(), body, _to_fragment(caption, is_html="</" in caption)]


def _to_fragment(text: str, is_html: bool) -> str:
    return text and HtmlFragment(text if is_html else html.escape(text).replace("\n", "<br>"))


def _get_title(node: Any) -> str:
    title = get_json_text(node, "title")
    if "html" in get_json_text(node, "title_detail.type"):
        title = html.unescape(re.sub("<[^<>]*>", "", title))
    return collapse_whitespace(title, _MAX_TITLE_LENGTH)
