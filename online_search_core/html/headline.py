"""Finds a page's headline and title."""

import re
from urllib.parse import urlsplit

from online_search_core.html.blocks import BlockNode, BlockTree
from online_search_core.html.metadata import PageMetadata
from online_search_core.text import get_weighted_length, normalize_name

_MAX_HEADLINE_LENGTH = 400
_MIN_HEADLINE_SCORE = 0.7
_REPLACEMENT_FACTOR = 1.15  # A later block must score this many times higher.


def find_headline(tree: BlockTree, titles: str) -> BlockNode | None:
    """Find the block with the best headline score.

    A logo can score well, so a heading directly after it wins if it occurs in `titles`.
    """
    headline = None
    threshold = _MIN_HEADLINE_SCORE
    for block in tree.blocks:
        is_candidate = block.tag == "h1" or block.text[:4] in titles
        if is_candidate and 1 < block.length < _MAX_HEADLINE_LENGTH:
            is_adjacent = headline and headline.prose_before == block.prose_before
            is_title = block.tag in ("h1", "h2") and block.text in titles and not block.link_length
            score = _score_headline(block, titles, tree.prose_length)
            if score > (_MIN_HEADLINE_SCORE if is_adjacent and is_title else threshold):
                headline = block
                threshold = _REPLACEMENT_FACTOR * score
    return headline


_HEADING_SCORES = frozendict(h1=1.2, h2=0.6, h3=0.6)
_TITLE_MATCH_SCORE = 1.4
_HEADLINE_LENGTH_CAP = 40
_LINK_FACTOR = 0.6  # A link is more often a logo or a breadcrumb.
_POSITION_SMOOTHING_LENGTH = 700  # On a page with less prose, position is weak evidence.


def _score_headline(block: BlockNode, titles: str, page_prose_length: int) -> float:
    """Score `block` as the headline. An early <h1> scores high, as does a long part of `titles`."""
    score = _HEADING_SCORES.get(block.tag, 0)
    if block.text[:4] in titles and normalize_name(block.text) in normalize_name(titles):
        score += _TITLE_MATCH_SCORE * min(1, block.length / _HEADLINE_LENGTH_CAP)
    if block.link_length and (block.tag != "h1" or block.length < _HEADLINE_LENGTH_CAP):
        score *= _LINK_FACTOR
    position = block.prose_before / (page_prose_length + _POSITION_SMOOTHING_LENGTH)
    return score * (1 - position**2)


# The separator between a headline and a site name. Chinese sites use a bare hyphen or underscore.
_TITLE_SEPARATOR_PATTERN = re.compile(
    r" [-–—·•»⋆_] |\s*[|｜]\s*|(?<=[^\0-\u2fff])(?:_|-+(?!\d)|——)|[-_]+(?=[^\0-\u2fff])"
)
_MAX_SITE_ONLY_TITLE_LENGTH = 20


def select_title(metadata: PageMetadata, headline: BlockNode | None) -> str:
    """Return the page's title without the names of its section and site."""
    site_names = normalize_name(metadata.site_name + urlsplit(metadata.url).netloc)
    page_titles = (title for title in metadata.titles if normalize_name(title) not in site_names)
    declared = next(page_titles, "")
    text = headline.text if headline else ""
    if headline and normalize_name(text) not in site_names and _is_page_title(headline, declared):
        return text
    return _strip_site_suffixes(declared, site_names) or next(iter(metadata.titles), text)


def _is_page_title(headline: BlockNode, declared: str) -> bool:
    """Whether `headline` equals whole segments of `declared`, or that is only a site name."""
    segments = _TITLE_SEPARATOR_PATTERN.sub("\n", declared.strip("-"))
    headline_segments = _TITLE_SEPARATOR_PATTERN.sub("\n", headline.text)
    if f"\n{headline_segments}\n" in f"\n{segments}\n":
        return headline_segments != segments or headline.tag == "h1"
    max_length = min(_MAX_SITE_ONLY_TITLE_LENGTH, headline.length)
    is_site_name = "\n" not in segments and get_weighted_length(segments) < max_length
    return is_site_name and not headline.link_length


_MAX_SUFFIX_LENGTH = 30
# A suffix may be longer than the rest of the title by this much. Only Chinese titles have several
# suffixes, and their section names are much shorter than the headline.
_SITE_SUFFIX_MARGIN = 15
_SECTION_SUFFIX_MARGIN = -12
_NO_SUFFIX_MARGIN = -1000


def _strip_site_suffixes(title: str, site_names: str) -> str:
    """Remove each trailing segment that is in `site_names`, or is short enough to be a name."""
    margin = _SITE_SUFFIX_MARGIN
    for separator in reversed(list(_TITLE_SEPARATOR_PATTERN.finditer(title))):
        prefix = title[: separator.start()]
        suffix = normalize_name(title[separator.end() :])
        max_length = min(get_weighted_length(prefix) + margin, _MAX_SUFFIX_LENGTH)
        if not prefix or not (suffix in site_names or get_weighted_length(suffix) <= max_length):
            break
        title = prefix
        margin = _NO_SUFFIX_MARGIN if prefix.isascii() else _SECTION_SUFFIX_MARGIN
    return title
