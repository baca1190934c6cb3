"""The kinds of index that a site can publish, and their parsers."""

import html
import json
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from online_search_core.search.site.entries import MAX_DOCUMENT_SIZE, Entry, Role
from online_search_core.search.site.pages import parse_markdown_page

_INVENTORY_HEADER_LINE_COUNT = 4
# NAME DOMAIN:TYPE PRIORITY LOCATION TITLE. The name and the title may contain spaces.
_INVENTORY_LINE_PATTERN = re.compile(r"(?m)^(.{1,200}?) (\S{1,80}) (-?\d+) (\S*) (.*)")
# A URL in a <loc> element, or at the start of a line.
_SITEMAP_LOCATION_PATTERN = re.compile(r"(?m)(?:<loc>|^)[ \t]*+(?:<!\[CDATA\[)?(http[^\s<\]]+)")
_STRING_OR_KEY_PATTERN = re.compile(rb'"((?:[^"\\]++|\\.)*+)"?|\b(\w++)(?=:)')
# The root as an attribute gives it, or as the link to a static file implies it.
_SPHINX_ROOT_PATTERN = r'(?:content_root="|(?:src|href)="(?=[^":]*_static/))([./]*)'


def _strip_tags(markup: str) -> str:
    return html.unescape(re.sub(r"<[^<>]*>", " ", markup))


def _iter_sphinx_objects(index: Any, paths: list[str]) -> Iterator[Entry]:
    for prefix, objects in index["objects"].items():
        rows = objects
        if isinstance(objects, dict):  # Before Sphinx 4.3.
            rows = [[*row, name] for name, row in objects.items()]
        for page_index, type_index, _, anchor, name in rows:
            full_name = html.unescape(f"{prefix}.{name}").lstrip(".")
            type_name = index["objnames"][str(type_index)][1]
            abbreviations = {"": full_name, "-": f"{type_name}-{full_name}"}
            target = f"{paths[page_index]}#{abbreviations.get(anchor, anchor)}"
            yield target, full_name, "", Role.SECTION


def parse_sphinx_index(body: bytes, url: str) -> Iterator[Entry]:
    literal = body.removeprefix(b"Search.setIndex(").rstrip(b"); \r\n")
    if not literal.startswith(b'{"'):  # Sphinx before 5.0 does not quote all keys.
        literal = _STRING_OR_KEY_PATTERN.sub(rb'"\1\2"', literal)
    index = json.loads(literal)
    paths = [f"{name}.html" for name in index["docnames"]]
    terms_by_page = defaultdict(set)
    for term, page_indexes in [*index["terms"].items(), *index["titleterms"].items()]:
        for page_index in page_indexes if isinstance(page_indexes, list) else [page_indexes]:
            terms_by_page[page_index].add(term)
    for page_index, (path, title) in enumerate(zip(paths, index["titles"], strict=True)):
        yield path, _strip_tags(title), "", Role.TITLE
        yield path, "", " ".join(terms_by_page[page_index]), Role.TERMS
    yield from _iter_sphinx_objects(index, paths)
    for table, role in [("alltitles", Role.SECTION), ("indexentries", Role.LINK)]:
        for label, locations in index.get(table, {}).items():
            for page_index, anchor, *_ in locations:
                yield f"{paths[page_index]}#{anchor or ''}", label, "", role


def parse_sphinx_inventory(body: bytes, url: str) -> Iterator[Entry]:
    compressed = body.split(b"\n", _INVENTORY_HEADER_LINE_COUNT)[_INVENTORY_HEADER_LINE_COUNT]
    decompressor = zlib.decompressobj()
    text = decompressor.decompress(compressed, MAX_DOCUMENT_SIZE).decode()
    if not decompressor.eof:
        raise ValueError("the inventory is truncated or over the size limit")
    for name, object_type, _, location, title in _INVENTORY_LINE_PATTERN.findall(text):
        target = location
        if location.endswith("$"):
            target = location.removesuffix("$") + name
        role = Role.TITLE if object_type == "std:doc" else Role.SECTION
        yield target, name if title == "-" else title, "", role


def parse_mkdocs_index(body: bytes, url: str) -> Iterator[Entry]:
    for section in json.loads(body)["docs"]:
        location = section["location"]
        role = Role.SECTION if "#" in location else Role.TITLE
        title = _strip_tags(section["title"])
        yield f"../{location}", title, _strip_tags(section["text"]), role


def parse_llms_txt(body: bytes, url: str) -> Iterator[Entry]:
    return parse_markdown_page(body.decode(errors="replace"), url)


def parse_sitemap(body: bytes, url: str) -> Iterator[Entry]:
    """Parse a sitemap in XML or plain text, or a sitemap index."""
    text = body.decode(errors="replace")
    role = Role.POINTER if "<sitemapindex" in text else Role.LINK
    for location in _SITEMAP_LOCATION_PATTERN.findall(text):
        yield html.unescape(location), "", "", role


@dataclass(frozen=True)
class IndexFormat:
    path: str  # Relative to the root of the documentation.
    parse: Callable[[bytes, str], Iterator[Entry]]
    root_pattern: str  # Its group finds that root in the HTML of a page.
    is_complete: bool = False  # It has the words of every page, so no other index is needed.
    has_text: bool = False  # It has the text of every page, so no page is read.
    is_inherited: bool = False  # It is also looked for in the parent directories.


SPHINX_INDEX = IndexFormat(
    "searchindex.js", parse_sphinx_index, _SPHINX_ROOT_PATTERN, is_complete=True
)
SITEMAP = IndexFormat("sitemap.xml", parse_sitemap, r'href="([./]*)sitemap\.xml', is_inherited=True)
# Best first.
INDEX_FORMATS = (
    SPHINX_INDEX,
    IndexFormat(
        "search/search_index.json",
        parse_mkdocs_index,
        r"""(?:"base": ?|base_url = )["']([\w./-]*)""",
        is_complete=True,
        has_text=True,
    ),
    IndexFormat("objects.inv", parse_sphinx_inventory, _SPHINX_ROOT_PATTERN),
    IndexFormat("llms.txt", parse_llms_txt, r'href="([\w./-]*)llms\.txt', is_inherited=True),
    SITEMAP,
)
