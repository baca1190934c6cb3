"""Joins Markdown with many small HTML fragments, as in a feed or a notebook."""

import secrets
from dataclasses import replace

lazy from lxml import etree

from online_search_core.context import iter_cancellable
from online_search_core.document import ExtractOptions
lazy from online_search_core.formats.embedded_markdown import nest_markdown
lazy from online_search_core.html.dom import parse_html
lazy from online_search_core.html.extract import convert_html

# Each conversion has a fixed cost, so fragments are converted together up to this length.
_MAX_BATCH_LENGTH = 200_000


class HtmlFragment(str):
    """A part that is HTML, not Markdown."""


def render_parts(parts: list[str], base_url: str, options: ExtractOptions) -> str:
    """Join the non-empty `parts` with blank lines, converting each `HtmlFragment`."""
    fragments = [part for part in parts if isinstance(part, HtmlFragment)]
    balanced = list(map(_balance_tags, iter_cancellable(fragments)))
    converted = iter(_convert_batch(balanced, base_url, replace(options, whole_page=True)))
    texts = (next(converted) if isinstance(part, HtmlFragment) else part for part in parts)
    return "\n\n".join(filter(None, texts))


def _balance_tags(fragment: str) -> str:
    """Reserialize `fragment`, so that an unclosed tag cannot extend into the next fragment."""
    root, _ = parse_html(f"<div>{fragment}")
    body = root[-1]
    body.tag = "div"
    return etree.tostring(body, encoding=str, method="html")


def _convert_batch(fragments: list[str], base_url: str, options: ExtractOptions) -> list[str]:
    """Convert `fragments` as one page. If that is too long or loses a separator, as two."""
    token = secrets.token_hex(8)
    # The reference is decoded only if the separator is parsed as markup, not as raw text.
    markup = f"<p>&#88;{token}</p>".join(fragments)
    middle = len(fragments) // 2
    if len(markup) <= _MAX_BATCH_LENGTH or not middle:
        texts = convert_html(markup, base_url, options).markdown.split(f"X{token}")
        if len(texts) >= len(fragments):
            return list(map(nest_markdown, texts))
    first_half = _convert_batch(fragments[:middle], base_url, options)
    return first_half + _convert_batch(fragments[middle:], base_url, options)
