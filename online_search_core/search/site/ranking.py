"""Scores the pages of a site by the entries that are known for them."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any
from urllib.parse import unquote

from online_search_core.passages.matches import compute_idf
from online_search_core.passages.terms import ParsedQuery, Term
from online_search_core.search.site.entries import Entry, Role

# How well a label defines the query as a name, by the character before that name in the label:
# none, the end of a qualifier as in os.path.join, or the end of a word as in PRAGMA page_size.
_NAME_SCORES = {"": 1.0, ".": 0.8, ":": 0.8, " ": 0.4, "_": 0.4, "-": 0.4}
_INNER_SEPARATOR_PATTERN = re.compile(r"(?<=[^\W_])[\W_]++(?=[^\W_])")
_LINK_NAME_FACTOR = 0.6
_NAME_WEIGHT = 3.6
_MIN_PREFIX_LENGTH = 3
_URL_MENTIONS = 10  # A word of the name in a URL counts as this many mentions.
_LABEL_WEIGHT = 0.5
_TITLE_WEIGHT = 0.23
_BM25_K1 = 1.2
_BM25_B = 0.6
_TEXT_LENGTH_SCALE = 10_000  # Characters. These stand for BM25's mean length.
_LABEL_LENGTH_SCALE = 1000
# Sphinx stores stems, such as "copi" and "run", so these endings are removed from the query.
_ENDING_PATTERN = re.compile(r"(?<=[a-z]{3})(?:(?:(?<=([bdgmnpt]))\1)?(?:ing|ed)|ie[sd]|y)\b")


class QueryMatcher:
    def __init__(self, query: str) -> None:
        self.parsed = ParsedQuery(query)
        bare_query = query.strip('"`').removesuffix("()").lower()
        # In Chinese a whole question has no spaces.
        self.is_name = bare_query.isascii() and " " not in bare_query
        words = ParsedQuery(re.sub(r'[_"“”「」]', " ", query)).keywords
        terms = [*self.parsed.phrases, *self.parsed.names, *map(_widen_term, words)]
        self.patterns = {term: re.compile(term.pattern) for term in terms}
        name_parts = map(re.escape, _INNER_SEPARATOR_PATTERN.split(bare_query))
        name = r"[\W_]{1,2}".join(name_parts)
        self.name_pattern = re.compile(rf"(?m){name}(?= ?[(=]|$)")
        *_, owner, member = ["", *re.split(r"\.|::|#", bare_query)]
        self.owner_pattern = re.compile(rf"(?i)[/._-]{re.escape(owner or ' ')}(?:\.html|/)?$")
        signature = re.escape(member)
        self.member_pattern = re.compile(
            rf"{self.name_pattern.pattern}|^{signature}$|^(?:.* )?{signature}[(<]"
        )
        # What remains of it in an index that stores stems.
        self.member_prefix = member[: max(_MIN_PREFIX_LENGTH, len(member) // 2)]

    def get_name_pattern(self, url: str) -> re.Pattern[str]:
        """A page that is named after a type, such as struct.Vec.html, may omit that qualifier."""
        return self.member_pattern if self.owner_pattern.search(url) else self.name_pattern

    def count_terms(self, text: str) -> dict[Term, int]:
        text = text.lower()
        counts = {term: len(pattern.findall(text)) for term, pattern in self.patterns.items()}
        return {term: count for term, count in counts.items() if count}

    def count_definitions(self, url: str, entries: list[Entry]) -> int:
        labels = "\n".join([label for _, label, _, _ in entries])
        return len(self.get_name_pattern(url).findall(labels.lower()))

    def count_mentions(self, url: str, entries: list[Entry]) -> int:
        text = " ".join([f"{label} {text}" for _, label, text, _ in entries if text])
        url_term_count = len(self.count_terms(url))
        return text.lower().count(self.member_prefix) + _URL_MENTIONS * url_term_count


def _widen_term(term: Term) -> Term:
    stem = _ENDING_PATTERN.sub("", term.keyword)
    if stem == term.keyword:
        return term
    return term._replace(pattern=rf"{term.pattern}|{stem}(?<![a-z]{stem})(?:i|e|es|s)?(?![a-z])")


class Field:
    """The term frequencies and the length of one kind of text about a page."""

    def __init__(self) -> None:
        self.counts: Counter[Term] = Counter()
        self.length = 0

    def add(self, matcher: QueryMatcher, text: str) -> None:
        self.counts.update(matcher.count_terms(text))
        self.length += len(text)

    def score_bm25(self, weights: dict[Term, float], length_scale: float) -> float:
        damping = _BM25_K1 * (1 - _BM25_B + _BM25_B * self.length / length_scale)
        scores = (weights[term] * count / (count + damping) for term, count in self.counts.items())
        return sum(scores)


class Candidate:
    """One page, and how the entries that are known for it match the query."""

    def __init__(self, url: str, matcher: QueryMatcher) -> None:
        self.url = url
        self.matcher = matcher
        self.entries: dict[Entry, None] = {}  # An ordered set: a menu repeats on every page.
        self.is_read = False
        self.is_missing = False
        self.name_pattern = matcher.get_name_pattern(url)
        self.name_score = 0.0
        self.text = Field()
        self.labels = Field()
        self.title_terms = set(matcher.count_terms(unquote(url.split("/", 3)[-1])))

    @property
    def terms(self) -> set[Term]:
        return {*self.text.counts, *self.labels.counts, *self.title_terms}

    def add_entries(self, entries: Iterable[Entry]) -> None:
        # The cache gives lists for tuples.
        incoming: dict[Any, None] = dict.fromkeys(map(tuple, entries))
        new_entries = incoming.keys() - self.entries.keys()
        self.entries |= incoming
        texts = []
        labels: list[str] = []
        for anchor, label, text, role in new_entries:
            labels += (label, anchor)
            if role == Role.LINK:
                labels.append(text)
            elif text:
                texts.append(text)
            if role == Role.TITLE:
                self.title_terms.update(self.matcher.count_terms(label))
        label_text = "\n".join(labels).lower()
        self.labels.add(self.matcher, label_text)
        self.text.add(self.matcher, " ".join(texts))
        if self.name_pattern.search(label_text):
            self.name_score = max(self.name_score, *map(self.score_name, new_entries))

    def score_name(self, entry: Entry) -> float:
        """Return 0 to 1: how surely `entry` is the definition of the query, taken as a name."""
        anchor, label, _, role = entry
        # A link with the member alone may lead to another type on the same page.
        pattern = self.matcher.name_pattern if role == Role.LINK else self.name_pattern
        score = 0.0
        for name in (label.lower(), anchor.lower()):
            if match := pattern.search(name):
                score = max(score, _NAME_SCORES.get(name[: match.start()][-1:], 0))
        return score * _LINK_NAME_FACTOR if role == Role.LINK else score

    def score(self, weights: dict[Term, float]) -> float:
        text_score = self.text.score_bm25(weights, _TEXT_LENGTH_SCALE)
        label_score = _LABEL_WEIGHT * self.labels.score_bm25(weights, _LABEL_LENGTH_SCALE)
        title_score = _TITLE_WEIGHT * sum(map(weights.__getitem__, self.title_terms))
        return _NAME_WEIGHT * self.name_score + text_score + label_score + title_score


def weigh_query_terms(matcher: QueryMatcher, pages: Collection[Candidate]) -> dict[Term, float]:
    """Return the IDF weight of each term of the query over `pages`. The weights add up to 1."""
    frequencies = Counter(term for page in pages for term in page.terms)
    weights = {
        term: term.weight * compute_idf(frequencies[term], len(pages)) for term in matcher.patterns
    }
    total = sum(weights.values())
    return {term: weight / total for term, weight in weights.items()}


def rank_pages(matcher: QueryMatcher, pages: Collection[Candidate]) -> list[Candidate]:
    """Sort `pages`, best first. Among those with no match, the most described come first."""
    weights = weigh_query_terms(matcher, pages)
    return sorted(pages, key=lambda page: (page.score(weights), len(page.entries)), reverse=True)
