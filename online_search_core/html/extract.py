"""Converts an HTML page to Markdown in three passes: normalize, select and render."""

import bisect
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from online_search_core.context import iter_cancellable
from online_search_core.document import ExtractedDocument, ExtractOptions
from online_search_core.html.blocks import BlockNode, BlockTree
from online_search_core.html.dom import (
    Element,
    ElementIndex,
    parse_html,
)
from online_search_core.html.headline import select_title
from online_search_core.html.interstitials import classify_page
from online_search_core.html.landmarks import remove_landmarks
from online_search_core.html.listings import is_index_page
from online_search_core.html.markdown import MarkdownRenderer
from online_search_core.html.markup_rules import normalize_tree
from online_search_core.html.metadata import PageMetadata, read_metadata
from online_search_core.html.ordering import iter_render_items
from online_search_core.html.scoring import BlockScorer
from online_search_core.html.selection import select_main_content
from online_search_core.text import decode_html, strip_control_chars

# Markdown may be _MAX_GROWTH_RATIO times as long as its HTML, plus the margin, up to the maximum.
_MAX_GROWTH_RATIO = 10
_GROWTH_MARGIN = 100_000
_MAX_MARKDOWN_LENGTH = 10_000_000
_MIN_NOTED_OMISSION_LENGTH = 500
_MIN_NOTED_OMISSION_RATIO = 0.3
_TRUNCATION_NOTE = (
    "the page is over the size limit (10 MB, or about 300,000 elements), so its end is missing"
)
_OMISSION_NOTE = 'much was left out as not main content; extract_mode="page" has it all'


def extract(html: bytes | str, url: str) -> ExtractedDocument:
    """Return the main content of `html` as Markdown, with its title and date. Uses no network."""
    text = decode_html(html, url=url) if isinstance(html, bytes) else html
    return convert_html(text, url, ExtractOptions())


def convert_html(
    html: str, url: str, options: ExtractOptions, excluded_classes: Sequence[str] = ()
) -> ExtractedDocument:
    """Convert `html` to Markdown. If its main content is empty, convert the whole page."""
    root, is_cut = parse_html(html)
    metadata = read_metadata(root, url)
    removed_length = 0 if options.whole_page else remove_landmarks(root)
    index = normalize_tree(root, excluded_classes)
    tree = BlockTree(root)
    selected: list[BlockNode] = []
    if tree.blocks:
        max_chars = min(_MAX_MARKDOWN_LENGTH, _MAX_GROWTH_RATIO * len(html) + _GROWTH_MARGIN)
        document, selected = _select_and_render(index, tree, metadata, options, max_chars)
    else:
        document = ExtractedDocument(select_title(metadata, None), metadata.published, "", url=url)
    if not (options.whole_page or document.markdown):
        return convert_html(html, url, replace(options, whole_page=True), excluded_classes)
    is_cut = is_cut or document.is_cut
    notes = [_TRUNCATION_NOTE] if is_cut else []
    if selected and _omits_much(tree, selected, removed_length):
        notes.append(_OMISSION_NOTE)
    if metadata.next_page_url:
        notes.append(f"the next page is {metadata.next_page_url}")
    return replace(
        document,
        notes=notes,
        is_cut=is_cut,
        page_class=classify_page(document, metadata, html, removed_length + tree.prose_length),
        refresh_url=metadata.refresh_url,
        markdown_url=metadata.markdown_url,
    )


def _omits_much(tree: BlockTree, selected: list[BlockNode], removed_length: int) -> bool:
    """Text before the first `selected` block counts only if it is prose, as the rest is menus."""
    first = selected[0]
    length = sum(block.length for block in tree.blocks[first.start :])
    total_length = length + first.prose_before + removed_length
    omitted_length = total_length - sum(block.length for block in selected)
    return omitted_length > max(
        _MIN_NOTED_OMISSION_LENGTH, _MIN_NOTED_OMISSION_RATIO * total_length
    )


def _select_and_render(
    index: ElementIndex,
    tree: BlockTree,
    metadata: PageMetadata,
    options: ExtractOptions,
    max_chars: int,
) -> tuple[ExtractedDocument, list[BlockNode]]:
    """Return the document, and the blocks that it has."""
    scorer = BlockScorer(index, tree, metadata)
    selected = tree.blocks
    if not options.whole_page:
        content = select_main_content(scorer, options.include_links)
        selected = [b for b in selected if b in content or b is scorer.headline] or selected
    anchor_names = _map_anchors(index, tree, selected)
    is_index = scorer.is_listing or is_index_page(selected, metadata.url)
    renderer = MarkdownRenderer(metadata.base_url, options, is_index, max_chars, anchor_names)
    markdown, anchors = renderer.write(iter_render_items(scorer, selected))
    title = strip_control_chars(select_title(metadata, scorer.headline))
    is_cut = renderer.remaining_chars < 0
    document = ExtractedDocument(
        title, scorer.published, markdown, anchors, url=metadata.url, is_cut=is_cut
    )
    return document, selected


# An empty anchor at the end of an unclosed paragraph, which belongs to the next block. The limit
# on its siblings keeps the time linear.
_TRAILING_ANCHOR_XPATH = (
    "boolean(self::a[not(@href or node())][parent::p or parent::run]"
    "[not(following-sibling::node()[20])][not(following-sibling::node()[normalize-space()])])"
)


def _map_anchors(
    index: ElementIndex, tree: BlockTree, selected: list[BlockNode]
) -> dict[Element, list[str]]:
    """Map each `selected` block, or row of a selected table, to the anchor names that target it."""
    by_name = {element.get("name", ""): element for element in index.by_attribute["name"]}
    starts = [block.start for block in selected]
    anchor_names = defaultdict(list)
    for name, element in iter_cancellable((by_name | index.by_id).items()):
        node = tree.find_node(element)
        if node and node.tag in ("p", "run") and node.end and element.xpath(_TRAILING_ANCHOR_XPATH):
            node = tree.blocks[min(node.end, len(tree.blocks) - 1)]
        if node and node.start <= starts[-1]:
            target = selected[bisect.bisect_left(starts, node.start)].element
            if node.tag == "table" and node.element is target:
                target = (
                    element if element.tag == "tr" else next(element.iterancestors("tr"), target)
                )
            anchor_names[target].append(name)
    return anchor_names
