"""Answers a query with the symbols that it names and the passages that match it."""

from collections.abc import Sequence
from typing import NamedTuple

from online_search_core.passages.blocks import NodeType, Span
from online_search_core.passages.boundaries import get_prefix
from online_search_core.passages.expansion import add_candidates, get_display_span
from online_search_core.passages.json_paths import find_json_member
from online_search_core.passages.matches import TermMatches
from online_search_core.passages.ranking import (
    Candidate,
    find_matching_nodes,
    rank_candidates,
)
from online_search_core.passages.rendering import PassageSet, escape_labels
from online_search_core.passages.source import PassageSource
from online_search_core.passages.structure import Node, Tree
from online_search_core.passages.symbols import find_symbols, get_word_set, is_outline_node
from online_search_core.passages.terms import STOP_WORDS, ParsedQuery, Term
from online_search_core.passages.versions import find_releases
from online_search_core.passages.weak_matches import (
    detect_script,
    format_count_note,
    format_weak_note,
    measure_relevance,
)

DEFAULT_QUERY_BUDGET = 4000
_SHORT_PAGE_LENGTH = 2000  # A page this short is returned whole even for a name.
_MENTION_BUDGET_RATIO = 0.25  # For the passages that follow the symbol of a bare name.
_MIN_SCORE_RATIO = 0.6  # Of the best score. It applies when the result need not fill the budget.
_MIN_RELEVANCE = 0.4  # Below this a match is weak.
_MAX_SYMBOL_COUNT = 200
_MAX_NAME_WORD_COUNT = 3
_MAX_ABSENT_NOTE_COUNT = 4
# With a version, these words ask for its whole section.
_CHANGELOG_WORDS = STOP_WORDS | get_word_set(
    "version release released notes changelog change changes changed new between since"
)


class LookupResult(NamedTuple):
    text: str  # "" if no keyword of the query is in the source.
    notes: list[str]
    rest: Span | None  # The remainder of a truncated symbol.
    relevance: float  # The IDF-weighted fraction of the query in the best passage, from 0 to 1.
    absent: Sequence[str]  # The phrases, versions and code-like names that are not in the source.

    @property
    def is_weak(self) -> bool:
        return self.relevance < _MIN_RELEVANCE


class _Lookup:
    """One query on one document, from the offset `start` on."""

    def __init__(self, source: PassageSource, query: str, start: int) -> None:
        self.source = source
        self.start = start
        self.query = ParsedQuery(query)
        self.tree = Tree(source)
        self.matches = TermMatches(source.markdown, self.query.terms, start)
        is_question = len(query.split()) > _MAX_NAME_WORD_COUNT
        self.nodes = find_matching_nodes(self.tree, self.matches, is_question)
        self.symbols, self.other_words = self._find_symbols()
        self.is_whole_query = bool(self.symbols and not self.other_words)
        # A question that is also a heading, as in an FAQ, is no bare name.
        is_short = len(get_word_set(self.query.prose)) <= _MAX_NAME_WORD_COUNT
        self.is_bare_name = self.is_whole_query and (is_short or bool(self.query.names))
        self.ranked = self._rank_candidates()
        self.notes: list[str] = []
        self.rest: Span | None = None

    def _find_symbols(self) -> tuple[list[Node], frozenset[str]]:
        """The symbols that the query names, and the words of the query that are not their name."""
        query = self.query
        if member := find_json_member(self.tree, query.text):
            return [member], frozenset()
        if query.versions and (releases := find_releases(self.tree, query, self.start)):
            is_range = len(query.versions) > 1
            return releases, get_word_set("" if is_range else query.prose) - _CHANGELOG_WORDS
        return find_symbols(self.nodes, query.unquoted)

    def _rank_candidates(self) -> list[Candidate]:
        """A candidate must contain a quoted phrase, or the heaviest term of a bare name."""
        matches = self.matches
        present = set(matches.terms)
        if present.isdisjoint(self.query.keywords):
            return []
        required = present.intersection(self.query.phrases)
        if self.is_bare_name and not required:
            required = {max(matches.terms, key=matches.weights.__getitem__)}
        return rank_candidates(self.nodes, matches, required)

    def select_text(self, budget: int) -> str:
        max_length = min(budget, _SHORT_PAGE_LENGTH) if self.is_bare_name else budget
        whole_text = escape_labels(self.source.markdown[self.start : self.start + budget + 1])
        if self.ranked and len(whole_text) <= max_length and not self.source.shown_text:
            return whole_text
        symbols = PassageSet(self.tree, budget, [])
        if self.symbols:
            self._add_symbols(symbols)
        prefix = symbols.text and f"{symbols.text}\n\n"
        remaining_chars = 0 if self.rest else budget - len(prefix)
        if (self.is_bare_name and prefix) or self._is_absent_name():
            remaining_chars = min(remaining_chars, int(_MENTION_BUDGET_RATIO * budget))
        others = PassageSet(self.tree, remaining_chars, symbols.spans)
        add_candidates(others, self.ranked, _MIN_SCORE_RATIO if self._is_settled() else 0)
        return (prefix + others.text).rstrip()

    def _add_symbols(self, passages: PassageSet) -> None:
        first, *others = self.symbols
        span = get_display_span(first)
        if not is_outline_node(first):  # A definition in a sample comes with all of the sample.
            for fence in first.get_lineage(NodeType.CODE):
                passages.add(get_display_span(fence), fence)
        if passages.add(span, first):
            for node in others[:_MAX_SYMBOL_COUNT]:
                passages.add(get_display_span(node), node)
        elif self.other_words - STOP_WORDS:
            self._add_from_symbol(passages, first)
        elif end := passages.add_prefix(span, first, first.start):
            self.rest = end, first.end
        if count := sum(not passages.contains(node.block_span) for node in others):
            self.notes.append(f"at least {count} more by that name: for one, also name its parent")

    def _add_from_symbol(self, passages: PassageSet, symbol: Node) -> None:
        """Add the passages of an oversized `symbol` that match the other words of the query."""
        keywords = ParsedQuery(" ".join(self.other_words)).keywords
        matches = TermMatches(self.source.markdown[: symbol.end], keywords, symbol.block_end)
        ranked = rank_candidates(find_matching_nodes(self.tree, matches), matches, set(keywords))
        passages.budget //= 2  # The other half is for the rest of the document.
        add_candidates(passages, ranked, _MIN_SCORE_RATIO)
        if not ranked:
            passages.add_prefix((symbol.start, symbol.end), symbol, symbol.start)
            self.notes.append(format_weak_note(self.query.text, keywords, "", "the entry"))
        start_index = self.source.get_start_index(symbol.start)
        self.notes.append(f"the whole entry is {symbol.size} characters: start_index={start_index}")

    def _is_absent_name(self) -> bool:
        """Whether the query is only names, and at most their separate words are in the text."""
        literals = self.query.names + self.query.phrases
        has_match = self.symbols or any(map(self.matches.offsets_by_term.get, literals))
        return self.query.is_only_literals and not has_match

    def _is_settled(self) -> bool:
        """Whether the query is only names and phrases, or one block plainly answers it."""
        query = self.query
        if self.is_bare_name or not self.ranked or query.is_only_literals:
            return True
        score, span, node, _ = self.ranked[0]
        rivals = (other for other in self.ranked if other.score >= _MIN_SCORE_RATIO * score)
        has_all_keywords = set(self.matches.get_terms(*span)).issuperset(query.keywords)
        return has_all_keywords and all(rival.node is node for rival in rivals)

    def count_keywords(self) -> dict[Term, int]:
        """Omit a symbol's name if its parts are in different titles, as with `Class.method`."""
        counts = {}
        for term in self.query.keywords:
            count = len(self.matches.offsets_by_term[term])
            is_resolved = self.symbols and self.other_words.isdisjoint(get_word_set(term.keyword))
            if count or not is_resolved or term in self.query.phrases:
                counts[term] = count
        return counts


def find_passages(source: PassageSource, query: str, budget: int, start: int = 0) -> LookupResult:
    """Select at most `budget` characters that answer `query`, from the offset `start` on."""
    lookup = _Lookup(source, query, start)
    text = lookup.select_text(budget)
    counts = lookup.count_keywords()
    absent_names = [term for term in lookup.query.names if counts.get(term) == 0]
    literals = lookup.query.phrases + absent_names[:_MAX_ABSENT_NOTE_COUNT]
    notes = [format_count_note(term.keyword, counts[term], source.scope) for term in literals]
    absent = [term.keyword for term in literals if not counts[term]]
    relevance, missing = measure_relevance(list(counts), lookup.ranked, lookup.matches)
    if lookup.is_whole_query and not absent:
        relevance = 1
    if lookup.ranked and relevance < _MIN_RELEVANCE:
        notes.append(format_weak_note(query, missing, text, "the best passage"))
    if relevance < 1 and not absent and detect_script(query) != detect_script(source.markdown):
        notes.append("the page is in another script than the query: ask in the page's language")
    return LookupResult(text, notes + lookup.notes, lookup.rest, relevance, absent)


def excerpt(markdown: str, query: str, max_chars: int) -> str:
    """The passages that answer `query`, or a prefix of `markdown` when nothing matches."""
    if len(markdown) <= max_chars:
        return markdown
    source = PassageSource(markdown, shows_offsets=False)
    return find_passages(source, query, max_chars).text or get_prefix(markdown, max_chars)
