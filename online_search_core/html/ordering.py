"""Turns the selected blocks into render items, with their nesting and their posts' bylines."""

import itertools
from collections.abc import Iterator

from lxml import etree

from online_search_core.html.blocks import BlockNode, BlockTree, Post
from online_search_core.html.dates import DATE_PATTERN, OTHER_DATE_LABEL_PATTERN, parse_date
from online_search_core.html.dom import HEADING_TAGS, create_element, parse_small_int
from online_search_core.html.markdown import Nesting, RenderItem
from online_search_core.html.scoring import BlockScorer
from online_search_core.html.structure import MARKER_ATTRIBUTE


def iter_render_items(scorer: BlockScorer, selected: list[BlockNode]) -> Iterator[RenderItem]:
    """Yield an item for each `selected` block, an <hr> between posts, and each post's byline."""
    unindented = _find_cards(selected).union(*(post.node.nesting for post in scorer.posts))
    quotes_by_post = _nest_replies(scorer.posts) if scorer.is_thread else {}
    started_posts: set[Post] = set()
    selected_set = set(selected)
    for block in selected:
        quotes = quotes_by_post.get(block.post, ())
        if block.post and block.post not in started_posts:
            if started_posts and not quotes:
                yield RenderItem(etree.Element("hr"))
            if scorer.is_thread and block.post.author and block.post.byline not in selected_set:
                byline = _format_byline(scorer.tree, block.post, block)
                yield RenderItem(create_element("p", byline), quotes)
            started_posts.add(block.post)
        nodes = itertools.filterfalse(unindented.__contains__, block.nesting)
        nesting = tuple((n, n.tag, n.element.get(MARKER_ATTRIBUTE, "- ")) for n in nodes)
        yield RenderItem(block.element, quotes + nesting, block.link)


def _find_cards(selected: list[BlockNode]) -> set[BlockNode]:
    """Find unnumbered list items that have a heading. Like posts, they are not indented."""
    headings = (block for block in selected if block.tag in HEADING_TAGS)
    titled = {block.nesting[-1] for block in headings if block.nesting}
    items = (node for node in titled if node.tag == "li")
    return {node for node in items if not node.element.get(MARKER_ATTRIBUTE)}


_MAX_REPLY_DEPTH = 10  # Deeper replies are rendered at this depth.
_DECLARED_DEPTH_XPATH = "string(descendant-or-self::*/@*[name()='indent' or name()='depth'])"


def _nest_replies(posts: list[Post]) -> dict[Post | None, Nesting]:
    """Quote each reply inside its parent, which is the last post with a smaller depth."""
    depths = {post: _get_post_depth(post.node) for post in posts}
    # If every later post replies to the first, that level is omitted.
    if depths[posts[0]] < min(map(depths.__getitem__, posts[1:])):
        posts = posts[1:]
    quotes: dict[Post | None, Nesting] = {}
    path: list[Post] = []
    for post in posts:
        path = [earlier for earlier in path[:_MAX_REPLY_DEPTH] if depths[earlier] < depths[post]]
        path.append(post)
        quotes[post] = tuple((reply, "blockquote", "") for reply in path[1:_MAX_REPLY_DEPTH])
    return quotes


def _get_post_depth(node: BlockNode) -> tuple[int, int]:
    """Return the depth that an attribute of the post declares, and its depth in the tree."""
    declared_depth = parse_small_int(node.element.xpath(_DECLARED_DEPTH_XPATH), 0)
    return declared_depth, len(list(node.iter_ancestors()))


def _format_byline(tree: BlockTree, post: Post, first_selected: BlockNode) -> str:
    """Return the author, and the date from a <time> or from a block before `first_selected`."""
    texts = [block.text for block in tree.blocks[post.node.start : first_selected.start]]
    texts.append(post.node.element.xpath("string(descendant::time[1]/@datetime)"))
    unlabelled = " ".join(itertools.filterfalse(OTHER_DATE_LABEL_PATTERN.search, texts))
    dates = DATE_PATTERN.findall(unlabelled)
    post_date = parse_date(dates[-1]) if dates else None
    return f"{post.author}, {post_date}" if post_date else post.author
