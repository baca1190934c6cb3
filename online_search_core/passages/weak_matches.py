"""Measures how much of a query the best passage contains, and writes the notes about a miss."""

import re
import unicodedata
from collections import Counter

from online_search_core.passages.boundaries import get_header_span
from online_search_core.passages.matches import MAX_MATCH_COUNT, TermMatches
from online_search_core.passages.ranking import Candidate
from online_search_core.passages.source import PassageSource
from online_search_core.passages.terms import Term
from online_search_core.text import collapse_whitespace

_CHECKED_CANDIDATE_COUNT = 10
_WINDOW_LENGTH = 300  # On each side of a candidate.


def measure_relevance(
    keywords: list[Term], ranked: list[Candidate], matches: TermMatches
) -> tuple[float, list[Term]]:
    """The largest weighted fraction of `keywords` near one top candidate, and those it lacks."""
    if not ranked:
        return 0, keywords
    missing = keywords
    for _, (start, end), node, _ in ranked[:_CHECKED_CANDIDATE_COUNT]:
        spans = [
            (start - _WINDOW_LENGTH, end + _WINDOW_LENGTH),
            *map(get_header_span, node.ancestors),
        ]
        present = {term for span in spans for term in matches.get_terms(*span)}
        lacking = [term for term in keywords if term not in present]
        missing = min(missing, lacking, key=matches.sum_weights)
    return 1 - matches.sum_weights(missing) / matches.sum_weights(keywords), missing


_MAX_QUOTED_LENGTH = 80


def format_weak_note(query: str, missing: list[Term], text: str, subject: str) -> str:
    """Name the `missing` keywords that are nowhere in `text`, or else all of them."""
    missing = [term for term in missing if not re.search(term.pattern, text.lower())] or missing
    # The keywords of Chinese are single characters, so adjacent ones are joined again.
    alternatives = sorted((re.escape(term.keyword) for term in missing), key=len, reverse=True)
    words = dict.fromkeys(re.findall(f"(?i)(?:{'|'.join(alternatives)})+", query))
    listed = collapse_whitespace(", ".join(words), _MAX_QUOTED_LENGTH)
    return f"weak match: {subject} lacks {listed}"


def format_count_note(literal: str, count: int, scope: str) -> str:
    quoted = f'"{collapse_whitespace(literal, _MAX_QUOTED_LENGTH)}"'
    templates = {
        0: f"{quoted} is not {scope}",
        1: f"{quoted} occurs once",
        MAX_MATCH_COUNT: f"{quoted} occurs at least {count} times",
    }
    return templates.get(count, f"{quoted} occurs {count} times")


def format_no_match_note(scope: str) -> str:
    """Name the searched part, unless `scope` is the whole page."""
    return f"nothing matched the query {scope}".removesuffix(f" {PassageSource.scope}")


_SCRIPT_SAMPLE_LENGTH = 500
_SCRIPT_ALIASES = frozendict(HIRAGANA="CJK", KATAKANA="CJK")
_LATIN_DIVISOR = 10  # Text in any script has Latin names and code in it.


def detect_script(text: str) -> str:
    """The main script of `text`, as the first word of its letters' Unicode names."""
    counts = Counter({"LATIN": 0})
    for letter in filter(str.isalpha, text[:: len(text) // _SCRIPT_SAMPLE_LENGTH + 1]):
        script, _, _ = unicodedata.name(letter, "").partition(" ")
        counts[_SCRIPT_ALIASES.get(script, script)] += 1
    counts["LATIN"] //= _LATIN_DIVISOR
    return max(counts, key=counts.__getitem__)
