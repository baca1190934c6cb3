"""Selects the blocks of the main content, by their scores and by rules."""

import itertools
from collections import defaultdict
from collections.abc import Iterator

from online_search_core.html.blocks import BlockNode
from online_search_core.html.dates import DATE_PATTERN
from online_search_core.html.dom import HEADING_TAGS
from online_search_core.html.listings import (
    find_index_entries,
    find_listing_blocks,
    find_section_entries,
)
from online_search_core.html.posts import POST_LENGTH_CAP
from online_search_core.html.scoring import (
    COMMENT_TOKENS,
    SENTENCE_ENDINGS,
    BlockScorer,
    compute_prefix_sums,
    is_content_candidate,
    sum_over_node,
)

_MIN_SCORED_PAGE_LENGTH = 700  # A shorter page has too little to compare, and little boilerplate.
_MAX_SCORED_BLOCK_COUNT = 20_000  # Beyond this, boilerplate is negligible and scoring is slow.
# For pages other than articles, whose scores are less reliable. It is below 0, because lost
# content costs more than boilerplate.
_LOW_SCORE_THRESHOLD = -0.75
_LABEL_TAGS = frozenset((*HEADING_TAGS, "dt", "summary"))


def select_main_content(scorer: BlockScorer, include_images: bool) -> set[BlockNode]:
    """Select the blocks of the main content. The caller adds the headline."""
    blocks = scorer.blocks
    candidates = set(filter(is_content_candidate, blocks))
    page_length = scorer.tree.nodes[0].length
    if len(blocks) > _MAX_SCORED_BLOCK_COUNT or page_length < _MIN_SCORED_PAGE_LENGTH:
        return candidates
    api_reference = _find_api_reference(scorer)
    listing = [] if api_reference else find_listing_blocks(scorer)
    scorer.is_listing = bool(listing)
    scorer.score_blocks()
    is_article = scorer.is_article and not (listing or scorer.is_thread)
    selected = _select_by_score(blocks, 0 if is_article else _LOW_SCORE_THRESHOLD)
    selected |= candidates.intersection(find_index_entries(scorer, selected) + api_reference)
    selected.update(_find_gap_blocks(blocks, selected, include_images))
    _add_labels(blocks, selected)
    if scorer.is_thread:
        return _select_thread(scorer, selected)
    selected = {b for b in selected if not _is_comment_or_related(scorer, b)}.union(listing)
    selected.update(find_section_entries(scorer, selected))
    return selected.difference(_find_layout_copies(blocks, selected))


def _select_by_score(blocks: list[BlockNode], threshold: float) -> set[BlockNode]:
    """A low-scoring heading before an unselected link line is excluded, as a menu's title."""
    selected = {b for b in blocks if b.score > threshold and b.length}
    for block, following in itertools.pairwise(blocks):
        precedes_links = following.link_line_count and following not in selected
        if block.tag in HEADING_TAGS and precedes_links and block.score < 1:
            selected.discard(block)
    return selected


def _add_labels(blocks: list[BlockNode], selected: set[BlockNode]) -> None:
    """Add each heading, term and caption that directly precedes a `selected` block."""
    for following, block in itertools.pairwise(reversed(blocks)):
        if following in selected and is_content_candidate(block) and _is_label(block, following):
            selected.add(block)


def _is_label(block: BlockNode, following: BlockNode) -> bool:
    if "<figcaption>" in block.tokens:  # Any other is usually a photo credit.
        return following.tag == "pre" or block.text.endswith(SENTENCE_ENDINGS)
    return block.tag in _LABEL_TAGS


def _find_api_reference(scorer: BlockScorer) -> list[BlockNode]:
    """Find all blocks of the node that contains the API signatures, which have little prose."""
    signatures = [block for block in scorer.blocks if "verbatim" in block.tokens]
    if not signatures:
        return []
    start = min(signatures[0].start, (scorer.headline or signatures[0]).start)
    container = next(node for node in signatures[-1].iter_ancestors() if node.start <= start)
    return [block for block in scorer.blocks[start : container.end] if block.length]


_GAP_TOKEN_SCORE_MARGIN = 0.5  # How far a gap block's token score may be below its predecessor's.
_MAX_GAP_BLOCK_COUNT = 4


def _find_gap_blocks(
    blocks: list[BlockNode], selected: set[BlockNode], include_images: bool
) -> Iterator[BlockNode]:
    """Yield the blocks between or just after `selected` ones, unless their tokens score low."""
    starts = sorted(block.start for block in selected)
    end = blocks[starts[-1]].group.end if starts else 0
    for start, next_start in itertools.pairwise([*starts, end]):
        if next_start > start + 1:
            previous = blocks[start]
            threshold = min(previous.token_score, 0) - _GAP_TOKEN_SCORE_MARGIN - include_images
            gap = blocks[previous.end : _find_gap_end(previous, blocks[previous.end], next_start)]
            yield from (
                block
                for block in gap
                if block.token_score > threshold and (block.length or include_images)
            )


def _find_gap_end(previous: BlockNode, following: BlockNode, next_start: int) -> int:
    """Return the index at which the content that continues the block `previous` ends."""
    if next_start < previous.group.end:
        return next_start
    if previous.text.endswith((":", "：")) or previous.tag in HEADING_TAGS:  # An introduction.
        return following.group.end if following.nesting else following.end
    if next_start - previous.end <= _MAX_GAP_BLOCK_COUNT and not following.link_line_count:
        return next_start
    return previous.end


_MIN_COPY_LENGTH = 40
_MAX_COPY_BLOCK_COUNT = 200  # This keeps the time linear.


def _find_layout_copies(blocks: list[BlockNode], selected: set[BlockNode]) -> Iterator[BlockNode]:
    """Yield each run of blocks that directly repeats the run before it, under another path.

    A responsive page has one copy for each screen width. A repeat under the same path is content.
    """
    blocks = [block for block in blocks if block.length and block in selected]
    keys = [block if block.tag == "pre" else (block.tag, block.text) for block in blocks]
    last_indexes: dict[object, int] = {}
    for index, key in enumerate(keys):
        start = last_indexes.get(key, index)
        last_indexes[key] = index
        count = index - start
        if count < _MAX_COPY_BLOCK_COUNT and blocks[start].path_hash != blocks[index].path_hash:
            copy = blocks[index : index + count]
            is_repeat = keys[start:index] == keys[index : index + count]
            if is_repeat and sum(block.length for block in copy) > _MIN_COPY_LENGTH:
                yield from copy


_MAX_RELATED_TEASER_BLOCK_COUNT = 4


def _is_comment_or_related(scorer: BlockScorer, block: BlockNode) -> bool:
    """Whether `block` follows the lead, in a reader's comment or in another article's teaser."""
    if block.start <= scorer.lead_end.start:
        return False
    if scorer.posts and not COMMENT_TOKENS.isdisjoint(block.tokens):
        return True
    if scorer.in_teaser[scorer.lead_end.start] or not scorer.in_teaser[block.start]:
        return False
    follows_article = block.start >= max(scorer.related_start, scorer.lead_node.end)
    is_small = block.group.block_count <= _MAX_RELATED_TEASER_BLOCK_COUNT
    return is_small and (follows_article or not is_content_candidate(block))


_POST_BOILERPLATE_TOKENS = frozenset(("signature", "control"))


def _select_thread(scorer: BlockScorer, selected: set[BlockNode]) -> set[BlockNode]:
    """Select the body of every post, however short, without user profiles and controls."""
    best_blocks = _find_best_post_blocks(scorer)
    bodies = _find_post_bodies(scorer, best_blocks)
    thread = {block for node in bodies for block in scorer.tree.get_blocks(node)}
    posts_with_body = {block.post for block in thread}
    thread.update(block for block in best_blocks if block.post not in posts_with_body)
    thread.update(block for block in selected if _is_thread_text(scorer, block, best_blocks))
    thread.update(_find_post_gap_blocks(scorer.blocks, thread))
    return {block for block in thread if _POST_BOILERPLATE_TOKENS.isdisjoint(block.tokens)}


def _is_thread_text(scorer: BlockScorer, block: BlockNode, best_blocks: set[BlockNode]) -> bool:
    """Whether a block that was selected by its score stays selected outside a post's body."""
    is_title = block.link_line_count and block.tag in HEADING_TAGS
    is_text = is_title or block.tag == "pre" or (block.prose_length and block in best_blocks)
    return block.start >= scorer.top_block.start and (is_text or not block.post)


def _find_post_gap_blocks(blocks: list[BlockNode], selected: set[BlockNode]) -> list[BlockNode]:
    """Find the blocks, such as a quote or a list, between two `selected` paragraphs of one post."""
    gap_blocks = []
    for before, after in itertools.pairwise(filter(selected.__contains__, blocks)):
        if before.post and (before.post, before.group) == (after.post, after.group):
            gap_blocks += blocks[before.end : after.start]
    return [block for block in gap_blocks if block.length and is_content_candidate(block)]


_MAX_POST_CONTROL_LENGTH = 120
_POST_SCORE_CAP = 2
_POST_SCORE_MARGIN = 1.5


def _is_post_control(block: BlockNode) -> bool:
    """Whether `block` is a short line with a link or a date, such as "Reply" or "Posted on"."""
    is_short = block.length < _MAX_POST_CONTROL_LENGTH
    return is_short and bool(block.link_length or DATE_PATTERN.search(block.text))


def _find_best_post_blocks(scorer: BlockScorer) -> set[BlockNode]:
    """Find the blocks whose score is near the highest in their own post."""
    blocks_by_post = defaultdict(list)
    for block in scorer.blocks:
        post = block.post
        if post and not ((post.author and block is post.byline) or _is_post_control(block)):
            blocks_by_post[post].append(block)
    best_blocks: set[BlockNode] = set()
    for blocks in blocks_by_post.values():
        max_score = min(_POST_SCORE_CAP, max(block.score for block in blocks))
        best_blocks.update(b for b in blocks if b.score > max_score - _POST_SCORE_MARGIN)
    return best_blocks


_BEST_BLOCK_BONUS = 5
_OTHER_BLOCK_PENALTY = 12


def _find_post_bodies(scorer: BlockScorer, best_blocks: set[BlockNode]) -> list[BlockNode]:
    """Find the similar nodes within posts that contain most of `best_blocks` and few others."""
    blocks = scorer.blocks
    gains = (block.length + _BEST_BLOCK_BONUS if block in best_blocks else 0 for block in blocks)
    gain_sums = compute_prefix_sums(gains)
    other_sums = compute_prefix_sums(block not in best_blocks for block in blocks)
    groups = defaultdict(list)
    scores: dict[object, float] = defaultdict(float)
    for node in scorer.tree.nodes:
        post = blocks[node.start].post
        is_in_one_post = post is blocks[node.end - 1].post
        if post and is_in_one_post and not (post.author and node.contains(post.byline)):
            groups[node.parent_signature].append(node)
            gain = min(sum_over_node(gain_sums, node), POST_LENGTH_CAP)
            score = gain - _OTHER_BLOCK_PENALTY * sum_over_node(other_sums, node)
            # A paragraph scores half, so that its container is preferred.
            scores[node.parent_signature] += score / 2 if node.tag in ("p", "run") else score
    return groups[max(groups, key=scores.__getitem__, default=("", ""))]
