"""Chooses which search results to read, and divides a budget among their pages."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import urlsplit

from online_search_core.paging import Selection
from online_search_core.passages.boundaries import get_prefix
from online_search_core.passages.ranking import score_texts
from online_search_core.passages.rendering import escape_labels
from online_search_core.passages.selection import DEFAULT_QUERY_BUDGET, LookupResult, find_passages
from online_search_core.passages.weak_matches import format_no_match_note
from online_search_core.results import SearchResult, SearchResults

_FETCH_TOP_BUDGET = 800
_QUOTED_TEXT_RATIO = 0.9  # Of the budget. The rest is for the prefix of each quoted line.
_MIN_SOURCE_BUDGET = 800
_WEAK_SOURCE_BUDGET = 500
_RANK_OFFSET = 2  # The first result's rank is worth half of a full match, and the tenth's a tenth.


class FetchedPage(NamedTuple):
    url: str
    published: str | None
    selection: Selection  # Its span is the section that the result's anchor names, if any.
    warnings: Sequence[str]  # Notes on what the text lacks.

    @property
    def is_anchored(self) -> bool:
        return self.selection.end <= len(self.selection.text.markdown)

    def look_up(self, query: str, budget: int, shown_text: str = "") -> LookupResult:
        """Search the anchored section and then, if that matches weakly, the whole page."""
        source = replace(self.selection.text, shown_text=shown_text)
        if self.is_anchored:
            section = replace(source, markdown=source.markdown[: self.selection.end])
            lookup = find_passages(section, query, budget, self.selection.start)
            if not (lookup.is_weak or lookup.absent):
                return lookup
        lookup = find_passages(source, query, budget)
        if lookup.relevance:
            return lookup
        opening = get_prefix(escape_labels(source.markdown[: 2 * budget]), budget)
        note = format_no_match_note(source.scope)
        return lookup._replace(text=opening, notes=[*lookup.notes, note])


def order_for_reading(query: str, results: list[SearchResult]) -> list[SearchResult]:
    """Order by match and rank: each site's best result, then each site's second, and so on."""
    scores = score_texts(query, [f"{result.title} {result.snippet}" for result in results])
    priorities = {}
    for index, result in enumerate(results):
        priorities[result] = scores[index] + 1 / (index + _RANK_OFFSET)
    site_counts: Counter[str] = Counter()
    rounds = {}
    for result in sorted(results, key=priorities.__getitem__, reverse=True):
        site = urlsplit(result.url).netloc.removeprefix("www.")
        rounds[result] = site_counts[site]
        site_counts[site] += 1
    return sorted(rounds, key=rounds.__getitem__)


def _merge_notes(label: str, notes_by_number: Mapping[int, Iterable[str]]) -> list[str]:
    """Give each distinct note once, with the numbers of the results that it applies to."""
    numbers_by_note = defaultdict(list)
    for number, notes in notes_by_number.items():
        for note in notes:
            numbers_by_note[note].append(str(number))
    return [f"{note} ({label} {', '.join(numbers)})" for note, numbers in numbers_by_note.items()]


def attach_passages(
    listing: SearchResults,
    pages: Mapping[SearchResult, FetchedPage],
    errors: Mapping[SearchResult, str],
) -> SearchResults:
    """Add to each result of `listing` the passages of its page, or its error."""
    results = []
    notes = {}
    for number, result in enumerate(listing.results, 1):
        if page := pages.get(result):
            lookup = page.look_up(listing.query, _FETCH_TOP_BUDGET)
            if page.is_anchored and not lookup.is_weak:
                lookup = page.look_up(listing.query, DEFAULT_QUERY_BUDGET)
            notes[number] = [*lookup.notes, *page.warnings]
            # A snippet of the `site` engine is a part of the same passages.
            snippet = "" if lookup.text and listing.engines == ["site"] else result.snippet
            date = page.published or result.date
            results.append(replace(result, snippet=snippet, content=lookup.text, date=date))
        else:
            results.append(replace(result, error=errors.get(result, "")))
    return replace(listing, results=results, notes=listing.notes + _merge_notes("result", notes))


def _rank_sources(
    query: str, pages: Mapping[SearchResult, FetchedPage]
) -> tuple[list[SearchResult], list[bool]]:
    """Return the results with the best evidence first, and whether each is a weak match."""
    previews = {result: page.look_up(query, _WEAK_SOURCE_BUDGET) for result, page in pages.items()}
    # A page's own subject has a low IDF on that page, so the pages are also scored together.
    scores = score_texts(query, [preview.text for preview in previews.values()])
    sort_keys = {}
    for (result, preview), score in zip(previews.items(), scores, strict=True):
        # Rounding lets the reading order decide between nearly equal pages.
        sort_keys[result] = preview.is_weak, -round((preview.relevance + score) / 2, 1)
    ranked = sorted(pages, key=sort_keys.__getitem__)
    return ranked, [previews[result].is_weak for result in ranked]


def build_sources(
    listing: SearchResults, pages: Mapping[SearchResult, FetchedPage], budget: int
) -> SearchResults:
    """Replace the results of `listing` with the passages of `pages`, the best evidence first."""
    query = listing.query
    ranked, weak_flags = _rank_sources(query, pages)
    remaining_chars = int(_QUOTED_TEXT_RATIO * budget)
    shown_text = ""
    sources = []
    notes = {}
    for number, result in enumerate(ranked, 1):
        page = pages[result]
        page_budget = _allocate_budget(remaining_chars, weak_flags[number - 1 :])
        lookup = page.look_up(query, page_budget, shown_text)
        shown_text += lookup.text
        remaining_chars -= len(lookup.text)
        notes[number] = [*lookup.notes, *page.warnings]
        date = page.published or result.date
        sources.append(SearchResult(result.title, page.url, date=date, content=lookup.text))
    return replace(listing, results=sources, notes=listing.notes + _merge_notes("source", notes))


def _allocate_budget(remaining_chars: int, weak_flags: list[bool]) -> int:
    """Return the budget of the first of the sources that `weak_flags` describes."""
    is_weak, *later_flags = weak_flags
    equal_share = remaining_chars // len(weak_flags)
    if is_weak:
        return min(equal_share, _WEAK_SOURCE_BUDGET)
    weak_budget = min(_WEAK_SOURCE_BUDGET, equal_share // 2)
    available_chars = remaining_chars - sum(later_flags) * weak_budget
    strong_count = later_flags.count(False)
    # It may take a whole entry, if the later sources keep their minimum.
    entry_budget = min(DEFAULT_QUERY_BUDGET, available_chars - strong_count * _MIN_SOURCE_BUDGET)
    return max(equal_share, available_chars // (strong_count + 1), entry_budget)
