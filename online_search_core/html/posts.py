"""Finds a page's posts, and decides whether they form a thread."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator

from online_search_core.context import iter_cancellable
from online_search_core.html.blocks import MIN_PROSE_LENGTH, BlockNode, BlockTree, Post
from online_search_core.html.dom import HEADING_TAGS, Element, ElementIndex, get_text
from online_search_core.html.keywords import compile_keywords
from online_search_core.html.metadata import PageMetadata
from online_search_core.text import get_weighted_length

# The classes that forums and comment systems put on an author's name. So is the class "user".
_AUTHOR_CLASS_PATTERN = compile_keywords(
    """author authors authorname postauthor authi username user-name user_name bigusername nickname
    nick-name creator poster hnuser"""
)
# The URL of a user's profile.
_PROFILE_URL_PATTERN = re.compile(
    r"/(?:u|users?|members?|people|profiles?)[/?.][^/]+(?:/[^/]*)?$|/space-|/@[\w.-]+$"
)
# Up to three words, with no colon.
_AUTHOR_NAME_PATTERN = re.compile(r"(?=.{2,40}$)[^\s:：]+(?: [^\s:：]+){0,2}")


def _is_profile_link(link: Element) -> bool:
    href = link.get("href", "")
    # The query is tested separately, so that the pattern has a literal prefix and is fast.
    has_user_id = "?uid=" in href or "&uid=" in href
    return has_user_id or bool(_PROFILE_URL_PATTERN.search(href))


def _find_bylines(index: ElementIndex, tree: BlockTree) -> Iterator[tuple[BlockNode, str]]:
    """Yield each block that names an author, with the name. Profile links come first."""
    links = filter(_is_profile_link, index.root.iter("a"))
    classes = sorted(filter(_AUTHOR_CLASS_PATTERN.search, index.by_class))
    elements = itertools.chain(links, *map(index.by_class.__getitem__, [*classes, "user"]))
    for element in iter_cancellable(elements):
        node = tree.find_node(element)
        if node and node.text and node.tag != "table":
            name = get_text(element)
            if _AUTHOR_NAME_PATTERN.fullmatch(name):
                yield node, name


def _find_implicit_bylines(tree: BlockTree, is_forum: bool) -> Iterator[tuple[BlockNode, str]]:
    """Yield the first block of each <article>, with its text if that can be a name, or else "".

    If `is_forum`, also yield the first block of each node with a "comment" token.
    """
    for node in tree.nodes:
        if node.tag == "article":
            first = tree.blocks[node.start]
            is_name = _AUTHOR_NAME_PATTERN.fullmatch(first.text) and not first.link_line_count
            yield first, first.text if is_name and node.block_count > 1 else ""
        elif is_forum and node.block_count > 1 and "comment" in node.tokens:
            yield tree.blocks[node.start], ""


POST_LENGTH_CAP = 300  # A longer post is no stronger evidence.


def _score_post_group(posts: dict[BlockNode, Post]) -> tuple[float, float]:
    lengths = [
        node.length - node.link_length - get_weighted_length(post.author)
        for node, post in posts.items()
    ]
    score = sum(min(length, POST_LENGTH_CAP) for length in lengths)
    has_authors = any(post.author for post in posts.values())
    return score if has_authors else score / 2, sum(lengths)


_MAX_BYLINE_DEPTH = 12  # Nodes between a post and its byline.


def find_posts(index: ElementIndex, tree: BlockTree, is_forum: bool) -> list[Post]:
    """Find the group of nodes with one signature and byline position that has the most text."""
    groups: dict[object, dict[BlockNode, Post]] = defaultdict(dict)
    post_by_node: dict[BlockNode, Post] = {}
    bylines = itertools.chain(_find_bylines(index, tree), _find_implicit_bylines(tree, is_forum))
    for byline, author in bylines:
        for depth, node in enumerate(itertools.islice(byline.iter_ancestors(), _MAX_BYLINE_DEPTH)):
            group = groups[node.signature, byline.signature, depth]
            if node not in group or byline.start < group[node].byline.start:
                group[node] = Post(node, author, byline)
                post_by_node.setdefault(node, group[node])
    repeated = [group for group in groups.values() if len(group) > 1]
    best = max(reversed(repeated), key=_score_post_group, default={})  # In a tie, the outermost.
    post_by_node |= best
    # A similar node is a post too, though its byline is elsewhere or a highlight changes its class.
    signatures = {node.parent_signature for node in best}
    sibling_keys = {(node.parent, node.tag) for node in best}
    posts = filter(None, map(post_by_node.get, tree.nodes))
    return [
        post
        for post in posts
        if post.node.parent_signature in signatures
        or (post.node.parent, post.node.tag) in sibling_keys
    ]


# These occur in a thread's URL, or in the classes of its headline's ancestors.
_FORUM_KEYWORD_PATTERN = compile_keywords(
    """forum forums bbs thread threads showthread viewthread topic topics showtopic viewtopic
    discuss discussion discussions question questions community communities /comments /t/ /item?"""
)
_SLUG_PATTERN = re.compile(r"\b(?:[a-z]++-){3,}+[a-z]+")  # A headline can contain any keyword.


def is_forum_page(metadata: PageMetadata, top_block: BlockNode) -> bool:
    signatures = (node.signature for node in top_block.iter_ancestors())
    labels = " ".join([_SLUG_PATTERN.sub("", metadata.url), *signatures])
    return metadata.is_discussion or bool(_FORUM_KEYWORD_PATTERN.search(labels))


def is_thread_page(
    posts: list[Post], tree: BlockTree, top_block: BlockNode, metadata: PageMetadata
) -> bool:
    """Whether `posts` are the main content, and not comments or teasers beside an article."""
    first = posts[0].node
    headings = (block for block in tree.get_blocks(first) if block.tag in HEADING_TAGS)
    if first.end <= top_block.start or any(heading.link_line_count for heading in headings):
        return False  # They are teasers of other pages.
    prose_before_posts = first.prose_before - top_block.prose_before - top_block.prose_length
    prose_in_posts = sum(post.node.prose_length for post in posts)
    starts_with_posts = prose_before_posts < MIN_PROSE_LENGTH < prose_in_posts
    return starts_with_posts or (prose_in_posts > prose_before_posts and not metadata.is_article)
