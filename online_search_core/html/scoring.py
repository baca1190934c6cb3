"""Scores each block as main content or boilerplate."""

import bisect
import functools
import itertools
import math
import operator
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from urllib.parse import urlsplit

from online_search_core.html.blocks import BlockNode, BlockTree, ClassTokens
from online_search_core.html.dates import find_displayed_date, find_url_date
from online_search_core.html.dom import ElementIndex
from online_search_core.html.headline import find_headline
from online_search_core.html.metadata import PageMetadata
from online_search_core.html.posts import find_posts, is_forum_page, is_thread_page
from online_search_core.html.weights import (
    ARTICLE_FEATURE_WEIGHTS,
    CONTEXT_WEIGHTS,
    FEATURE_WEIGHTS,
    TOKEN_WEIGHTS,
)
from online_search_core.text import resolve_link

type Features = dict[str, Iterable[float]]  # By name: a value for each block.

# These mark boilerplate even on a page that is too small or too large to be scored.
BOILERPLATE_TOKENS = frozenset(
    """<nav> <footer> <dialog> <aside> dialog footer consent cookie breadcrumb navigation control
    related recommend""".split()
)
COMMENT_TOKENS = frozenset(("comment", "comments"))
_THREAD_TOKENS = COMMENT_TOKENS | {"<form>", "form", "posts"}  # These are ignored in a thread.
_merge_tokens = functools.lru_cache(maxsize=4096)(frozenset.union)  # Similar nodes share one set.


def is_content_candidate(block: BlockNode) -> bool:
    return BOILERPLATE_TOKENS.isdisjoint(block.tokens)


def compute_prefix_sums(values: Iterable[float]) -> Sequence[float]:
    """Return running totals from 0, so that the sum over a node is one subtraction."""
    return list(itertools.accumulate(values, initial=0.0))


def sum_over_node(prefix_sums: Sequence[float], node: BlockNode) -> float:
    return prefix_sums[node.end] - prefix_sums[node.start]


def _sum_weighted_features(features: Features, weights: dict[str, float]) -> list[float]:
    coefficients = [weights[name] for name in features]
    return [math.sumprod(coefficients, row) for row in zip(*features.values(), strict=True)]


def _links_to_other_page(block: BlockNode, metadata: PageMetadata) -> bool:
    """A headline that does is the title of a front page's first teaser."""
    link = next(block.element.iter("a"), block.link)
    if link is None or not block.link_line_count:
        return False
    target = resolve_link(metadata.base_url, link.get("href", ""))
    return urlsplit(target).path.strip("/") not in metadata.url


def _find_article(top_block: BlockNode, tree: BlockTree, is_dated: bool) -> BlockNode | None:
    """Find the enclosing <article> or, if `is_dated`, an enclosing node of link-free prose."""
    ancestors = list(top_block.iter_ancestors())
    for node in ancestors:
        if node.tag == "article":
            return node
    if not is_dated:
        return None
    with_prose = (node for node in ancestors if node.prose_length > top_block.prose_length)
    enclosing = next(with_prose, top_block)
    paragraphs = [block for block in tree.get_blocks(enclosing) if block.prose_length]
    is_article = len(paragraphs) > 1 and not enclosing.link_line_count
    return enclosing if is_article else None


LEAD_LENGTH = 200  # The lead is this much prose after the headline. It locates the article.
# A headline up to this length, such as "News", usually names a section or a product. Such pages
# often have a date or an <article> too.
_MAX_LABEL_LENGTH = 30
_MIN_MAIN_TEXT_RATIO = 0.7
_SECONDARY_PROSE_DIVISOR = 50
_MAX_TEASER_BLOCK_COUNT = 12
_MIN_TEASER_COUNT = 3

_BLOCK_LENGTH_CAP = 300
_MAX_TINY_BLOCK_LENGTH = 12
SENTENCE_ENDINGS = tuple('.!?。！？।”)"')
_SAME_PATH_COUNT_CAP = 100
_HEADLINE_DISTANCE_CAP = 300  # Blocks.
_MEAN_LOG_PROSE_LENGTH = 8
_MIN_ARTICLE_PROSE_RATIO = 0.3  # Of the page's prose, in an <article> that may be the content.
_MIN_CORE_PROSE_RATIO = 0.6
_BLOCK_BASE_MASS = 12  # Added to a block's length, so that short blocks count in their group.


class BlockScorer:
    """Locates a page's headline, posts and teasers, and scores each block in two linear stages.

    A score above 0 means probable content. No feature depends on the language of the text.
    """

    def __init__(self, index: ElementIndex, tree: BlockTree, metadata: PageMetadata) -> None:
        self.tree = tree
        self.blocks = tree.blocks
        self.headline = find_headline(tree, " ".join(metadata.titles))
        self.top_block = self.headline or self.blocks[0]
        is_forum = is_forum_page(metadata, self.top_block)
        self.posts = find_posts(index, tree, is_forum)
        self.is_thread = False
        if self.posts:
            self.is_thread = is_forum or is_thread_page(self.posts, tree, self.top_block, metadata)
        self.published = metadata.published
        self.related_start = len(self.blocks)  # Teasers from this index on are of other articles.
        if not _links_to_other_page(self.top_block, metadata):
            self._locate_article(metadata, is_forum)
        self.has_long_headline = (self.headline.length if self.headline else 0) > _MAX_LABEL_LENGTH
        has_article_markup = metadata.is_article or self.related_start < len(self.blocks)
        self.is_article = has_article_markup and self.has_long_headline
        self.is_listing = False  # `select_main_content` sets this.
        for post in self.posts:
            for block in tree.get_blocks(post.node):
                block.post = post
        self.in_teaser = self.build_mask(self._find_teasers())
        self._inherit_tokens()
        self.prose_sums = compute_prefix_sums(map(self._weigh_prose, self.blocks))

    def _locate_article(self, metadata: PageMetadata, is_forum: bool) -> None:
        """Set `published` and `related_start`. A date line or an <article> marks an article."""
        if article := _find_article(self.top_block, self.tree, bool(metadata.published)):
            self.related_start = article.end
        displayed_date = None
        if self.headline:
            displayed_date, is_byline = find_displayed_date(
                self.headline, self.tree, self.is_thread
            )
            if is_byline and not is_forum:
                self.related_start = self.headline.start
        # If the two differ, the later one is that of an update or of a migration.
        dates = filter(None, (metadata.published, displayed_date))
        self.published = min(dates, default=None) or find_url_date(metadata.url)

    def build_mask(self, nodes: Iterable[BlockNode]) -> bytearray:
        """Return, for each block, 1 if one of `nodes` contains it, or else 0."""
        mask = bytearray(len(self.blocks))
        for node in nodes:
            mask[node.start : node.end] = b"\1" * node.block_count
        return mask

    def _find_teasers(self) -> list[BlockNode]:
        """Find small nodes that share a path with several others and have 1 or 2 link lines."""
        small = [node for node in self.tree.nodes if 1 < node.block_count < _MAX_TEASER_BLOCK_COUNT]
        path_counts = Counter(node.path_hash for node in small)
        linked = (node for node in small if node.link_line_count in (1, 2))
        return [node for node in linked if path_counts[node.path_hash] >= _MIN_TEASER_COUNT]

    def _inherit_tokens(self) -> None:
        """Add each node's ancestors' tokens to its own, and set its `token_score`."""
        no_tokens: ClassTokens = frozenset()
        ignored = _THREAD_TOKENS if self.is_thread else no_tokens
        # fsum is independent of a set's order, which differs between processes.
        score_tokens = functools.cache(lambda keys: math.fsum(map(TOKEN_WEIGHTS.__getitem__, keys)))
        for node in self.tree.nodes:
            inherited = node.parent.tokens if node.parent else no_tokens
            if node.tokens and not self._contains_main_text(node):
                inherited = _merge_tokens(inherited, node.tokens - ignored)
            node.tokens = inherited
            node.token_score = score_tokens(inherited)

    def _contains_main_text(self, node: BlockNode) -> bool:
        """Whether `node` clearly contains the main text, so that its tokens are misleading."""
        if node.block_count == 1 or "verbatim" in node.tokens:
            return False
        top_block = self.top_block
        prose_since_top = node.prose_before - top_block.prose_before
        if self.headline and node.contains(top_block):
            return prose_since_top + node.prose_length - top_block.prose_length > LEAD_LENGTH / 2
        is_first = not self.headline or prose_since_top < LEAD_LENGTH / 2
        return is_first and node.prose_length > _MIN_MAIN_TEXT_RATIO * self.tree.prose_length

    def _weigh_prose(self, block: BlockNode) -> float:
        """Return the prose length, discounted in boilerplate, comments and related teasers."""
        is_comment = block.post and not self.is_thread
        is_related = self.in_teaser[block.start] and block.start >= self.related_start
        is_secondary = is_comment or is_related or not is_content_candidate(block)
        return block.prose_length / _SECONDARY_PROSE_DIVISOR if is_secondary else block.prose_length

    @functools.cached_property
    def lead_end(self) -> BlockNode:
        """The last block of the lead."""
        offset = min(self.prose_sums[self.top_block.end] + LEAD_LENGTH, self.prose_sums[-1])
        index = bisect.bisect_left(self.prose_sums, offset) - 1
        return self.blocks[max(self.top_block.start, index)]

    @functools.cached_property
    def lead_node(self) -> BlockNode:
        """The smallest node that contains both the headline and the lead."""
        ancestors = self.lead_end.iter_ancestors()
        return next(node for node in ancestors if node.contains(self.top_block))

    def compute_features(self) -> Features:
        features = self._compute_text_features() | self._compute_position_features()
        return features | self._compute_container_features()

    def _compute_text_features(self) -> Features:
        blocks = self.blocks
        text_counts = Counter(block.text for block in blocks)
        path_counts = Counter(block.path_hash for block in blocks)
        lengths = [min(block.length / _BLOCK_LENGTH_CAP, 1) for block in blocks]
        tiny_flags = [block.length < _MAX_TINY_BLOCK_LENGTH for block in blocks]
        link_ratios = [block.link_length / (block.length or 1) for block in blocks]
        sentence_flags = [block.text.endswith(SENTENCE_ENDINGS) for block in blocks]
        truncated_flags = [block.text.endswith(("…", "...", "…]")) for block in blocks]
        same_text_counts = [math.log(text_counts[block.text]) for block in blocks]
        same_path_counts = [min(_SAME_PATH_COUNT_CAP, path_counts[b.path_hash]) for b in blocks]
        return {
            "length": lengths,
            "is_tiny": tiny_flags,
            "link_ratio": link_ratios,
            "is_sentence": sentence_flags,
            "is_truncated": truncated_flags,
            "has_copyright": ["©" in block.text for block in blocks],
            "same_text_count": same_text_counts,
            "same_path_count": map(math.log, same_path_counts),
        }

    def _compute_position_features(self) -> Features:
        block_count = len(self.blocks)
        total = self.prose_sums[-1] + 1
        page_prose = math.log(total) - _MEAN_LOG_PROSE_LENGTH
        prose_before = [before / total for before in self.prose_sums[:-1]]
        post_mask = self.build_mask(post.node for post in self.posts)
        features: Features = {
            "bias": [1] * block_count,
            "page_prose": [page_prose] * block_count,
            "prose_before": prose_before,
            "in_teaser": self.in_teaser,
            "in_post" if self.is_thread else "in_comment": post_mask,
        }
        if self.headline:
            distances = range(-self.headline.start, block_count - self.headline.start)
            clamped = (min(max(distance, 1), _HEADLINE_DISTANCE_CAP) for distance in distances)
            features |= {
                "above_headline": [distance < 0 for distance in distances],
                "headline_distance": map(math.log, clamped),
                "in_lead": self.build_mask([self.lead_node]),
                "in_lead_group": self.build_mask([self.lead_end.group]),
            }
        return features

    def _compute_container_features(self) -> Features:
        """Compute whether each block is in the nodes that contain much of the prose."""
        sums = self.prose_sums
        total = sums[-1]
        min_prose = _MIN_ARTICLE_PROSE_RATIO * total
        containers = [node for node in self.tree.nodes if sum_over_node(sums, node) >= min_prose]
        min_prose = _MIN_CORE_PROSE_RATIO * total
        cores = [node for node in containers if sum_over_node(sums, node) >= min_prose]
        # With no such <article>, the root stands in, and no block is outside it.
        articles = [node for node in containers if node.tag == "article" or not node.parent]
        main_group, ratio = self._find_main_group()
        outside_main_group = [0 if bit else ratio for bit in self.build_mask([main_group])]
        return {
            "in_core": self.build_mask(cores[-1:]),
            "outside_article": map(operator.not_, self.build_mask(articles[-1:])),
            "outside_main_group": outside_main_group,
        }

    def _find_main_group(self) -> tuple[BlockNode, float]:
        """Find the node that directly contains the most prose, and its ratio of the page's.

        Prose weighs less above the headline, and less with each link line after the headline.
        """
        weights: dict[BlockNode, float] = defaultdict(float)
        distance = 3.0
        for block in self.blocks:
            distance = 1 if block is self.top_block else distance + block.link_line_count / 5
            if block.prose_length:
                weight = sum_over_node(self.prose_sums, block) / distance
                weights[block.group] += weight
                weights[(block.group.parent or block).group] += weight / 2
        main_group = max(weights, key=weights.__getitem__, default=self.top_block)
        return main_group, weights[main_group] / (sum(weights.values()) + 1)

    def compute_context_features(self, scores: list[float]) -> Features:
        """Average the first-stage `scores`, as probabilities, over each block's path and group."""
        blocks = self.blocks
        probabilities = [0.5 + math.tanh(score / 2) / 2 for score in scores]
        masses = [block.length + _BLOCK_BASE_MASS for block in blocks]
        mass_sums = compute_prefix_sums(masses)
        content_sums = compute_prefix_sums(map(operator.mul, probabilities, masses, strict=True))
        by_path = defaultdict(list)
        for block, probability in zip(blocks, probabilities, strict=True):
            by_path[block.path_hash].append(probability)
        path_means = {path: sum(values) / (len(values) + 0.5) for path, values in by_path.items()}
        group_means = [
            sum_over_node(content_sums, block.group) / sum_over_node(mass_sums, block.group)
            for block in blocks
        ]
        block_count = len(blocks)
        return {
            "bias": [1] * block_count,
            "score": scores,
            "max_score": [max(scores)] * block_count,
            "path_mean": [path_means[block.path_hash] for block in blocks],
            "group_mean": group_means,
        }

    def score_blocks(self) -> None:
        """Set each block's `score`."""
        is_article = self.is_article and not self.is_listing
        weights = ARTICLE_FEATURE_WEIGHTS if is_article else FEATURE_WEIGHTS
        feature_scores = _sum_weighted_features(self.compute_features(), weights)
        pairs = zip(self.blocks, feature_scores, strict=True)
        scores = [block.token_score + score for block, score in pairs]
        scores = _sum_weighted_features(self.compute_context_features(scores), CONTEXT_WEIGHTS)
        for block, score in zip(self.blocks, scores, strict=True):
            block.score = score
