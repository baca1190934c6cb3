"""Finds the entries of index pages and listings, whose links are their content."""

import itertools
import re
from collections import defaultdict

from online_search_core.html.blocks import BlockNode
from online_search_core.html.dom import HEADING_TAGS, get_text
from online_search_core.html.scoring import (
    BOILERPLATE_TOKENS,
    COMMENT_TOKENS,
    LEAD_LENGTH,
    BlockScorer,
    is_content_candidate,
)

_BOILERPLATE_SCORE_THRESHOLD = -1.2  # A lower token score marks a menu or a sidebar.
_MAX_INDEX_SELECTED_RATIO = 0.2


def _get_body_blocks(scorer: BlockScorer) -> list[BlockNode]:
    below = scorer.blocks[scorer.top_block.end :]
    return [b for b in below if b.length and b.token_score > _BOILERPLATE_SCORE_THRESHOLD]


def find_index_entries(scorer: BlockScorer, selected: set[BlockNode]) -> list[BlockNode]:
    """Find an index page's links: little is `selected`, and that is no article."""
    entries = _get_body_blocks(scorer)
    selected_length = sum(block.length for block in selected)
    if selected_length > _MAX_INDEX_SELECTED_RATIO * sum(block.length for block in entries):
        return []
    prose_lengths = [block.prose_length for block in selected if block.prose_length]
    max_paragraph_count = 0 if scorer.published else 1
    has_article = len(prose_lengths) > max_paragraph_count or sum(prose_lengths) >= LEAD_LENGTH
    return [] if has_article else entries


def find_section_entries(scorer: BlockScorer, selected: set[BlockNode]) -> list[BlockNode]:
    """Under a short headline, find the unselected blocks if they exceed the `selected` prose."""
    if scorer.has_long_headline:
        return []
    body = filter(is_content_candidate, _get_body_blocks(scorer))
    entries = [b for b in body if b not in selected and COMMENT_TOKENS.isdisjoint(b.tokens)]
    prose_length = sum(b.prose_length for b in selected if not scorer.in_teaser[b.start])
    return entries if sum(block.length for block in entries) > prose_length else []


def find_listing_blocks(scorer: BlockScorer) -> list[BlockNode]:
    """If the page is a listing, find the blocks of its items and the titles of other teasers."""
    items = _find_largest_item_group(scorer)
    if scorer.is_thread or not items:
        return []
    in_item = scorer.build_mask(items)
    others = [block for block in _get_body_blocks(scorer) if not in_item[block.start]]
    if _is_article(scorer, others, items):
        return []
    titles = [block for block in others if block.link_line_count and scorer.in_teaser[block.start]]
    # Only a token inside an item marks boilerplate, since a listing's own class can be "related".
    excluded = BOILERPLATE_TOKENS - items[0].tokens
    blocks = itertools.compress(scorer.blocks, in_item)
    return titles + [b for b in blocks if b.length and excluded.isdisjoint(b.tokens)]


_MAX_LISTING_PROSE_RATIO = 0.8  # Of the length of the items.
_MAX_INTRO_LENGTH = 600
_MIN_ARTICLE_LENGTH = 100


def _is_article(scorer: BlockScorer, others: list[BlockNode], items: list[BlockNode]) -> bool:
    """Whether the prose in `others` is the main content, and not a description of `items`."""
    paragraphs = [b for b in others if b.prose_length and not scorer.in_teaser[b.start]]
    prose_length = sum(block.prose_length for block in paragraphs)
    if prose_length > _MAX_LISTING_PROSE_RATIO * _measure_items(items):
        return True
    if _is_secondary(scorer, items[0]):
        return prose_length > _MIN_ARTICLE_LENGTH
    # Many sites declare a date on every page, so a date alone is no evidence.
    intro = [block.prose_length for block in paragraphs if block.start < items[0].start]
    max_intro_length = 0 if scorer.published else _MAX_INTRO_LENGTH
    return len(intro) > 1 and sum(intro) > max_intro_length


def _is_secondary(scorer: BlockScorer, item: BlockNode) -> bool:
    """Whether `item` is a list of bare links, is marked as boilerplate, or follows an article."""
    is_menu = item.link_line_count > item.block_count / 2
    is_boilerplate = item.token_score < _BOILERPLATE_SCORE_THRESHOLD
    return is_menu or is_boilerplate or (scorer.is_article and item.start >= scorer.related_start)


_MIN_ITEM_COUNT = 3
_MAX_ITEM_BLOCK_COUNT = 50
_MAX_ITEM_PROSE_LENGTH = 400
_BOILERPLATE_LENGTH_DIVISOR = 3


def _find_largest_item_group(scorer: BlockScorer) -> list[BlockNode]:
    """An item is a few blocks after the headline, with a link. A group shares a path."""
    groups = defaultdict(list)
    for node in scorer.tree.nodes:
        is_linked = node.link_length and node.start >= scorer.top_block.end
        is_small = 1 < node.block_count < _MAX_ITEM_BLOCK_COUNT
        if is_linked and is_small and node.prose_length < _MAX_ITEM_PROSE_LENGTH:
            groups[node.path_hash].append(node)
    repeated = (items for items in groups.values() if len(items) >= _MIN_ITEM_COUNT)
    return max(repeated, key=_measure_items, default=[])


def _measure_items(items: list[BlockNode]) -> float:
    length = sum(item.length for item in items)
    return length if is_content_candidate(items[0]) else length / _BOILERPLATE_LENGTH_DIVISOR


_MIN_INDEX_LINK_RATIO = 0.4
_MIN_ENTRY_COUNT = 5
_MIN_ENTRY_RATIO = 0.3
_MIN_ENTRY_TOKEN_SCORE = -0.5


def is_index_page(blocks: list[BlockNode], url: str) -> bool:
    """Whether the links in `blocks` are the page's purpose, so that their URLs are rendered."""
    headings = {block.text: block.link_line_count for block in blocks if block.tag in HEADING_TAGS}
    linked_heading_count = sum(headings.values())
    has_linked_headings = linked_heading_count > max(_MIN_ENTRY_COUNT - 1, len(headings) / 2)
    linked = [block for block in blocks if block.link_length]
    link_length = sum(block.link_length for block in linked)
    if has_linked_headings or link_length > _MIN_INDEX_LINK_RATIO * sum(b.length for b in blocks):
        return True
    entry_count = sum(map(_is_index_entry, linked))
    has_entries = entry_count >= max(_MIN_ENTRY_COUNT, _MIN_ENTRY_RATIO * len(blocks))
    return has_entries or _count_child_pages(blocks, url) >= _MIN_ENTRY_COUNT


def _is_index_entry(block: BlockNode) -> bool:
    """Whether `block` starts with a link to a whole page, and is in no menu."""
    link = next(block.element.iter("a"), block.element)
    is_fragment = "#" in link.get("href", "#")
    is_menu = block.token_score < _MIN_ENTRY_TOKEN_SCORE
    return not (is_fragment or is_menu) and block.text.startswith(get_text(link))


# The origin and the path of a directory's front page.
_DIRECTORY_URL_PATTERN = re.compile(r"(\w+://[^/]*)([^?#]*/)(?:index\.\w+)?(?:[?#]|$)")
# A relative URL that stays in its directory, without its fragment.
_CHILD_PATH_PATTERN = re.compile(r"(?:\./)?\w[^:#]*+(?!:)")


def _count_child_pages(blocks: list[BlockNode], url: str) -> int:
    """Count the linked pages in the directory whose front page is `url`. 0 for any other page."""
    directory = _DIRECTORY_URL_PATTERN.match(url)
    if not directory:
        return 0
    origin, path = directory.groups()
    hrefs = (link.get("href", "") for block in blocks for link in block.element.iter("a"))
    matches = (_CHILD_PATH_PATTERN.match(h.removeprefix(origin).removeprefix(path)) for h in hrefs)
    return len({match[0] for match in matches if match})
