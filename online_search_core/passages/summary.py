"""Selects the key sentences of a text."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator

from online_search_core.passages.blocks import INTRO_NODE_TYPES, NodeType, Span
from online_search_core.passages.boundaries import get_prefix, iter_candidate_spans
from online_search_core.passages.ranking import Candidate, get_top_candidates
from online_search_core.passages.rendering import PassageSet
from online_search_core.passages.source import PassageSource
from online_search_core.passages.structure import Node, Tree
from online_search_core.text import extract_terms, get_weighted_length

_MIN_SENTENCE_LENGTH = 20
_SUMMARY_RATIO = 0.2  # Of the text's length, clamped to the next two values.
_MIN_SUMMARY_LENGTH = 600
_MAX_SUMMARY_LENGTH = 3000
_MIN_KEYWORD_LENGTH = 5
_LENGTH_SMOOTHING = 5  # Added to the word count, so that a very short sentence is not favoured.


def _iter_sentences(tree: Tree) -> Iterator[tuple[Span, Node]]:
    for node in tree.iter_nodes(NodeType.PARAGRAPH, *INTRO_NODE_TYPES, NodeType.ITEM):
        for start, end in iter_candidate_spans(node):
            if end - start > _MIN_SENTENCE_LENGTH:
                yield (start, end), node


def _score_sentences(tree: Tree) -> Iterator[Candidate]:
    """Sentences score by the page's recurring words, more so early or at a paragraph's start."""
    terms = {}
    for span, node in _iter_sentences(tree):
        words = extract_terms(node.text[slice(*span)])
        terms[span, node] = [
            word for word in words if get_weighted_length(word) >= _MIN_KEYWORD_LENGTH
        ]
    weights = {}
    for word, count in Counter(itertools.chain(*terms.values())).items():
        # Both very frequent words and words that occur once get a low weight.
        idf = math.log(1 + len(terms) / count)
        weights[word] = math.log(count) * idf
    for position, ((span, node), words) in enumerate(terms.items(), 1):
        weight = 1 + sum(map(weights.__getitem__, words))
        prominence = 2 / position + (2 if span[0] == node.start else 1)
        length = math.sqrt(len(words) + _LENGTH_SMOOTHING)
        yield Candidate(weight * prominence / length, span, node)


def summarize_text(text: str, max_chars: int) -> str:
    target_length = max(_MIN_SUMMARY_LENGTH, int(_SUMMARY_RATIO * len(text)))
    budget = min(target_length, _MAX_SUMMARY_LENGTH, max_chars)
    tree = Tree(PassageSource(text, shows_offsets=False))
    passages = PassageSet(tree, budget, [])
    for _, span, node, _ in get_top_candidates(_score_sentences(tree)):
        passages.add(span, node)
    return passages.text or get_prefix(text, budget)
