"""Fit the block scorer's weights and write them into html/weights.py.

The training set is the sites of WCXB (Murrough Foley, CC BY 4.0) that are not held out, and
magic-html's pages (OpenDataLab, Apache-2.0). Each of the two stages is a logistic regression, then
refined on a smooth approximation of the mean F score over pages.
"""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

import shared_data
from online_search_core.html import weights
from online_search_core.html.blocks import BlockTree, parse_class_names
from online_search_core.html.dom import parse_html
from online_search_core.html.landmarks import remove_landmarks
from online_search_core.html.markup_rules import normalize_tree
from online_search_core.html.metadata import read_metadata
from online_search_core.html.scoring import BlockScorer

# The tags and class tokens that get a weight, by their prior. A rare token stays near its prior.
TOKENS_BY_PRIOR = {
    -2: """<nav> <footer> <dialog> dialog footer modal popup consent cookie related recommend
        breadcrumb breadcrumbs newsletter copyright navbox""",
    -0.8: """<aside> <form> control nav navbar navigation menu sidebar side complementary comments
        reviews review share social banner promo ad ads advertisement cta subscribe signup login toc
        tags pagination pager filter dropdown tooltip toolbar cart signature bio legal disclaimer
        popular hot recommended foot crumbs actions rank trending feed qrcode relate next prev""",
    0: """<header> <figure> <figcaption> <article> <li> <p> <h2> <h3> <blockquote> <table> header
        comment form button bar widget carousel slider gallery author meta rating posts links
        listing details faq step quote paragraph overlay caption card right date btn user""",
}
# The labels often omit code, and have few API references. So these weights are not fitted.
FIXED_WEIGHTS = {"<pre>": 6, "verbatim": 1, "deprecated": 8, "deprecation": 8, "<dt>": 1, "<dd>": 1}
PRIORS = {token: prior for prior, tokens in TOKENS_BY_PRIOR.items() for token in tokens.split()}
PRIORS |= FIXED_WEIGHTS
TOKEN_REGULARIZATION = 1.5  # The L2 penalty on a weight's distance from its prior.
FEATURE_REGULARIZATION = 0.3
MIXED_PAGE_WEIGHT = 3  # The mixed pages are few, and represent most of our users.
MIN_CONFIDENCE = 0.4
MAX_ITERATIONS = 150


@dataclass
class Example:
    """One page, with an array element for each block."""

    page: dict
    scorer: BlockScorer
    features: dict
    word_counts: np.ndarray
    matched_counts: np.ndarray  # The block's words that are in the label.
    targets: np.ndarray  # From 0 for boilerplate to 1 for content.
    label_word_count: int


def align_blocks(blocks, label_words, is_mixed):
    """Return each block's word count, its count of `label_words`, and the match's confidence."""
    ngrams = {tuple(label_words[i : i + n]) for n in (1, 2, 3) for i in range(len(label_words))}
    block_words = [shared_data.split_words(block.text, is_mixed) for block in blocks]
    confidences = np.zeros(len(blocks))
    for index, words in enumerate(block_words):
        n = min(3, len(words))
        matches = [tuple(words[i : i + n]) in ngrams for i in range(len(words) - n + 1)]
        confidences[index] = np.mean(matches)
    word_counts = np.array([len(words) for words in block_words])
    capped = np.minimum(word_counts, 20)
    window = np.ones(7)
    smoothed = np.convolve(confidences * capped, window) / (np.convolve(capped, window) + 5)
    priorities = confidences * (np.minimum(word_counts, 8) / 8 + smoothed[3:-3])
    # Each word of the label is assigned once, to the block most likely to be its source.
    unassigned = Counter(label_words)
    matched_counts = np.zeros(len(blocks))
    for index in np.argsort(-priorities, kind="stable"):
        common = Counter(block_words[index]) & unassigned
        matched_counts[index] = common.total()
        if confidences[index] > MIN_CONFIDENCE:
            unassigned.subtract(common)
    return word_counts, matched_counts, confidences


def build_example(page):
    root, _ = parse_html(shared_data.decode_page(page))
    metadata = read_metadata(root, page["url"])
    remove_landmarks(root)
    index = normalize_tree(root, ())
    tree = BlockTree(root)
    if not (tree.blocks and page["text"]):
        return None
    scorer = BlockScorer(index, tree, metadata)
    label_words = shared_data.split_words(page["text"], page["is_mixed"])
    counts, matched, confidences = align_blocks(tree.blocks, label_words, page["is_mixed"])
    # Many labels stop in the middle of a thread, so the posts that they omit get no weight.
    for post in scorer.posts if scorer.is_thread else ():
        span = slice(post.node.start, post.node.end)
        if not any((confidences[span] > 0.6) & (counts[span] > 3)):
            counts[span] = matched[span] = 0
    max_targets = np.where(confidences > MIN_CONFIDENCE, 1, confidences)
    targets = np.minimum(matched / np.maximum(counts, 1), max_targets)
    features = {
        name: np.fromiter(values, float) for name, values in scorer.compute_features().items()
    }
    for node in tree.by_element.values():  # Free the element tree, which fitting does not read.
        node.element = node.link = None
    tree.by_element.clear()
    return Example(page, scorer, features, counts, matched, targets, len(label_words))


def install_weights(tables):
    """Replace the contents of the named weight tables in this process."""
    for name, table in tables.items():
        getattr(weights, name).clear()
        getattr(weights, name).update(table)
    parse_class_names.cache_clear()


def build_examples(pages):
    install_weights({"TOKEN_WEIGHTS": PRIORS})
    return list(filter(None, map(build_example, pages)))


def get_beta_squared(page):
    """Return the weight of recall in the F score. Recall is easy on an article, so it is lower."""
    if page["is_mixed"]:
        return 0.5 if page["type"] == "article" else 1
    return 2 if page["type"] == "article" else 4


def fit_weights(matrix, priors, regularization, examples):
    page_index = np.repeat(range(len(examples)), [len(example.targets) for example in examples])
    counts, matched, targets = (
        np.concatenate([getattr(example, name) for example in examples])
        for name in ("word_counts", "matched_counts", "targets")
    )
    label_counts = np.array([example.label_word_count for example in examples])
    is_mixed = np.array([example.page["is_mixed"] for example in examples])
    page_weights = np.where(is_mixed, MIXED_PAGE_WEIGHT, 1)
    beta_squared = np.array([get_beta_squared(example.page) for example in examples])
    page_sizes = label_counts + 0.3 * np.bincount(page_index, counts) + 50
    block_weights = counts * (page_weights / page_sizes)[page_index]
    f_score_weights = 3 * page_weights * (1 + beta_squared)

    def compute_loss(coefficients, use_f_score):
        scores = matrix @ coefficients
        penalty_gradient = regularization * (coefficients - priors)
        probabilities = expit(scores)
        loss = block_weights @ (np.logaddexp(0, scores) - targets * scores)
        gradient = block_weights * (probabilities - targets)
        if use_f_score:
            hits = np.bincount(page_index, probabilities * matched)
            sizes = np.bincount(page_index, probabilities * counts) + beta_squared * label_counts
            gains = matched / sizes[page_index] - (hits / sizes**2)[page_index] * counts
            gains *= probabilities * (1 - probabilities)
            loss = 0.5 * loss - (f_score_weights * hits / sizes).sum()
            gradient = 0.5 * gradient - f_score_weights[page_index] * gains
        penalty = penalty_gradient @ (coefficients - priors) / 2
        return loss + penalty, matrix.T @ gradient + penalty_gradient

    result = priors
    options = {"maxiter": MAX_ITERATIONS}
    for use_f_score in (False, True):
        result = minimize(compute_loss, result, (use_f_score,), "L-BFGS-B", True, options=options).x
    return result


def build_first_matrix(example, feature_names):
    """Build a row for each block: its tokens, its features, and those times the article flag."""
    columns = {token: index for index, token in enumerate(PRIORS)}
    tokens = np.zeros((len(example.targets), len(columns)), np.float32)
    for row, block in enumerate(example.scorer.blocks):
        tokens[row, [columns[token] for token in block.tokens - FIXED_WEIGHTS.keys()]] = 1
    zeros = np.zeros(len(example.targets))
    features = np.array([example.features.get(name, zeros) for name in feature_names]).T
    interactions = features * (example.scorer.is_article - 0.5)
    return sparse.csr_matrix(np.hstack([tokens, features, interactions]))


def build_table(names, values, digits=2):
    return dict(zip(names, values.round(digits).tolist(), strict=True))


def fit_tables(examples):
    names = list(dict.fromkeys(name for example in examples for name in example.features))
    matrices = [build_first_matrix(example, names) for example in examples]
    priors = np.r_[list(PRIORS.values()), np.zeros(2 * len(names))]
    regularization = np.full(len(priors), FEATURE_REGULARIZATION)
    regularization[: len(PRIORS)] = TOKEN_REGULARIZATION
    first = fit_weights(sparse.vstack(matrices).tocsr(), priors, regularization, examples)
    tokens, features, interactions = np.split(first, [len(PRIORS), len(PRIORS) + len(names)])

    contexts = [
        example.scorer.compute_context_features((matrix @ first).tolist())
        for example, matrix in zip(examples, matrices, strict=True)
    ]
    matrix = np.vstack([np.array(list(context.values()), float).T for context in contexts])
    second = fit_weights(matrix, np.zeros(matrix.shape[1]), FEATURE_REGULARIZATION, examples)
    token_weights = build_table(PRIORS, tokens, digits=1)
    return {
        "TOKEN_WEIGHTS": dict(sorted(token_weights.items(), key=lambda item: item[1])),
        "FEATURE_WEIGHTS": build_table(names, features - interactions / 2),
        "ARTICLE_FEATURE_WEIGHTS": build_table(names, features + interactions / 2),
        "CONTEXT_WEIGHTS": build_table(contexts[0], second),
    }


def write_tables(tables):
    path = Path(weights.__file__)
    source = path.read_text(encoding="utf-8")
    for name, table in tables.items():
        entries = "".join(f'    "{key}": {value + 0:g},\n' for key, value in table.items())
        definition = f"{name}: dict[str, float] = {{\n{entries}}}"
        source = re.sub(rf"(?ms)^{name}: .*?^}}", definition, source)
    path.write_text(source, encoding="utf-8")


def main():
    pages = [*shared_data.iter_pages(held_out=False), *shared_data.iter_mixed_pages()]
    write_tables(fit_tables(build_examples(pages)))


if __name__ == "__main__":
    main()
