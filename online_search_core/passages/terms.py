"""Turns a query into weighted search terms."""

import html
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from online_search_core.text import extract_terms

# Scripts that have no spaces between words, from Thai to Korean.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af"
_UNSPACED_PATTERN = re.compile(f"[{_UNSPACED}]+")
# Latin, Greek and Cyrillic. A class with a third range is slow to compile.
_LETTER = r"[\da-zß-ԯ]"
# A word, a dotted name or an option.
IDENTIFIER_PATTERN = re.compile(r"(?:--?|[%@])?[\w$]+(?:(?:[-.]+|::)[\w$]+)*")
# What no ordinary word has: leading punctuation, inner punctuation or an inner capital.
CODE_NAME_PATTERN = re.compile(r"^[-%@$]|\w[._:]+\w|_|[a-z][A-Z]")
# An operator, or a name such as C++ or C#.
_OPERATOR_PATTERN = re.compile(r"[-+*/%<>=!?&|^~:]{2,}|\w+(?:\+\+|#)")
_PHRASE_PATTERN = re.compile(r'["“「]\s*([^"“”「」\s][^"“”「」]*?)\s*["”」]')
# Dotted numbers with an optional pre-release suffix. The group omits a leading "v".
VERSION_PATTERN = re.compile(
    r"(?ai)\b(?<!\w\.)v?(\d{1,9}(?:\.\d{1,9})++(?:-?(?:alpha|beta|rc|a|b)\.?\d++)?+)\b"
)

# Many of these are rare in a manual, so IDF alone would give them a high weight.
STOP_WORDS = frozenset(
    """a an the of to in on at by for from with as into and or but if than then that this these
    those it its is are was were be been do does did has have had can could should would will
    i my me we you your there what how why which who when where about s
    如何 怎么 怎样 么样 什么 哪些 哪个 多少 为什 可以 是否
    的 了 是 吗 呢 么 怎 什 哪 如 何""".split()
)
# These phrase a question, so a passage that lacks them is no weak match. They still affect ranking.
_QUESTION_WORDS = frozenset(
    """many much long often get got way ways happen happens mean means come comes make take use
    used using need want between difference""".split()
)
_LITERAL_WEIGHT = 2.0  # A phrase, a version, or a code-like name in addition to its words.
_CHARACTER_WEIGHT = 0.4  # One character of a pair.
_SPELLING_WEIGHT = 0.5  # A word exactly as typed, in addition to its stem.
_MAX_WORD_COUNT = 64
_MAX_STEM_LENGTH = 5  # Words that share a prefix of this length count as forms of one word.
_MIN_STEM_LENGTH = 4


class Term(NamedTuple):
    """A pattern to find in lowercase text. It starts with a literal, which makes search fast."""

    pattern: str
    weight: float
    keyword: str = ""  # The part of the query that it stands for, or "" if it only affects ranking.
    fallback_pattern: str = ""  # Used when `pattern` has no match.


def _extract_content_words(query: str) -> list[str]:
    """The terms of `query` without stop words. A word in capitals, as in SQL, is no stop word."""
    stop_words = STOP_WORDS.difference(map(str.lower, re.findall(r"\b[A-Z]{2,}\b", query)))
    return [word for word in extract_terms(query) if word not in stop_words]


def _iter_word_terms(word: str) -> Iterator[Term]:
    whole_word = f"{word}(?<!{_LETTER}{word})(?!{_LETTER})"
    singular = word.removesuffix("s")
    if _UNSPACED_PATTERN.match(word):
        # A pair may span two words, so only its characters are keywords.
        yield Term(word, 1)
        yield from (Term(char, _CHARACTER_WEIGHT, char) for char in word if char not in STOP_WORDS)
    elif word.isalpha() and len(singular) == _MIN_STEM_LENGTH - 1:
        yield Term(f"{singular}(?<!{_LETTER}{singular})s?(?!{_LETTER})", 1, word)
    elif word.isalpha() and len(word) >= _MIN_STEM_LENGTH:
        stem = word[: min(_MAX_STEM_LENGTH, max(_MIN_STEM_LENGTH, len(word) - 1))]
        yield Term(f"{stem}(?<!{_LETTER}{stem})", 1, word)
        yield Term(whole_word, _SPELLING_WEIGHT)
    else:
        yield Term(whole_word, 1, word)


# Text that a page does not display: a link target, a wrapped line, an escape or inline markup.
_MARKUP = r"\]\([^\s()]*+\)|-?\n[ >]*+|[_^]\(|[][\\`*_^~{})]"
# Also JSON's escapes, a list marker, and the separators of a table.
_SPACE = rf"\\[nrt]|\n *+(?:-|\d+\.) |{_MARKUP}|<br>|[|\s]"
_EQUIVALENT_CHARACTERS = "'’‘ \"“” -‐‑–—−⁻₋ +⁺₊ 0⁰₀ 1¹₁ 2²₂ 3³₃ 4⁴₄ 5⁵₅ 6⁶₆ 7⁷₇ 8⁸₈ 9⁹₉".split()
_EQUIVALENTS: dict[str, Sequence[str]] = {
    char: group for group in _EQUIVALENT_CHARACTERS for char in group
} | {"…": ("…", "...")}


def _build_display_pattern(literal: str) -> str:
    """Match `literal` as a page displays it, whatever Markdown or JSON puts between characters."""
    pattern = ""
    for space, char in re.findall(r"( ?)(\S)", literal.lower()):
        forms = [html.escape(char), *_EQUIVALENTS.get(char, char), f"\\u{ord(char):04x}"]
        alternatives = "|".join(map(re.escape, forms))
        if pattern:
            pattern += f"(?:(?!{alternatives})(?:{_SPACE if space else _MARKUP})){{0,40}}+"
        pattern += f"(?>{alternatives})"
    return pattern


def _create_phrase_term(phrase: str) -> Term:
    tokens = re.findall(r"\w+|[^\s`]", phrase.replace("...", "…"))
    spaced = " ".join(tokens) or phrase  # Spaces are optional.
    return Term(_build_display_pattern(spaced), _LITERAL_WEIGHT, phrase)


def _create_name_term(name: str) -> Term:
    boundary = "(?![a-z0-9_-])" if name.startswith("-") else "(?![a-z0-9_])"
    if _OPERATOR_PATTERN.fullmatch(name):
        boundary = ""
    pattern = re.escape(name.lower()) + boundary
    return Term(pattern, _LITERAL_WEIGHT, name, _build_display_pattern(name) + boundary)


def _create_version_term(version: str) -> Term:
    literal = re.escape(version.lower())
    return Term(rf"{literal}(?<!\d{literal})(?<!\d\.{literal})(?!\d)", _LITERAL_WEIGHT, version)


class ParsedQuery:
    """A query's quoted phrases, its versions and code-like names, and all of its search terms."""

    def __init__(self, query: str) -> None:
        self.text = query
        self.phrases = list(map(_create_phrase_term, _PHRASE_PATTERN.findall(query)))
        # A name may directly adjoin Chinese text.
        self.unquoted = _UNSPACED_PATTERN.sub(r" \g<0> ", _PHRASE_PATTERN.sub(" ", query))
        self.versions = VERSION_PATTERN.findall(self.unquoted)
        self.prose = VERSION_PATTERN.sub(" ", self.unquoted)
        names = list(filter(CODE_NAME_PATTERN.search, IDENTIFIER_PATTERN.findall(self.prose)))
        names += filter(_OPERATOR_PATTERN.fullmatch, self.prose.split())
        self.names = [*map(_create_version_term, self.versions), *map(_create_name_term, names)]
        del self.names[_MAX_WORD_COUNT:]
        self.is_only_literals = len(self.unquoted.split()) <= len(self.names)
        terms = self.phrases + self.names
        for word in _extract_content_words(self.prose)[:_MAX_WORD_COUNT]:
            terms += _iter_word_terms(word)
        if not any(term.keyword for term in terms):  # Only stop words or punctuation.
            terms += map(_create_name_term, query.split()[:_MAX_WORD_COUNT])
        self.terms = list(dict.fromkeys(terms))
        keywords = [term for term in self.terms if term.keyword]
        self.keywords = [term for term in keywords if term.keyword not in _QUESTION_WORDS]
        self.keywords = self.keywords or keywords
