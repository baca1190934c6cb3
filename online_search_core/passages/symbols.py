"""Matches a query to named definitions."""

import functools
import re
from collections import defaultdict
from typing import NamedTuple

from online_search_core.context import iter_cancellable
from online_search_core.passages.blocks import INI_SECTION_PATTERN, NodeType
from online_search_core.passages.structure import Node
from online_search_core.passages.terms import CODE_NAME_PATTERN, IDENTIFIER_PATTERN, VERSION_PATTERN
from online_search_core.text import extract_terms

TITLE_NODE_TYPES = (NodeType.SECTION, NodeType.TERM, NodeType.LABEL)
_MAX_DEFINITION_LENGTH = 200
_KEYWORDS = "def class fn fun func function struct enum interface trait type module define sub impl"
_KEYWORD = rf"\b(?:{_KEYWORDS.replace(' ', '|')})"
# A line that is a definition in most languages, in any scope.
DEFINITION_PATTERN = re.compile(
    rf"""(?mx) (?! (?:if|else|elif|for|while|switch|catch|return|await|new|throw|raise|yield|assert
                     |with|not|and|or|case|go|defer|except|lambda|match|from|import)\b )
    (?: # A keyword before the name, with an optional Go receiver between them,
        \#? (?:[\w()]+\ ){{0,4}} {_KEYWORD} (?:<.*>)? \*?\ +
        (?:[\w.]++(?!,?\ [a-z]+\ [a-z]+\ )|\(\w+\ .*\)\ \w+[(\[])
        # or a type before the name and parameters after it,
      | (?:[\w.:<>,\[\]?*&]++\ ++){{1,8}} [*&]* [\w:~]+ \ ?\( (?:.*[;{{,()]|.*\)[\w\ ]+)?$
        # or a brace after the parameters.
      | [\w:~$\#]+ \ ?\( [^()]*\) (?::.*)? \s*\{{ $
    )"""
)
# A line that is a definition only outside functions: an assignment, an option or a numbered title.
_DECLARATION_PATTERN = re.compile(
    r"""(?x) (?! (?:if|elif|else|for|while|with|try|finally|except|case|default)\b )
    (?:\w+\ ){0,3}? [\w.$"'/-]+ \s*(?:=|:(?:\s|$))
    | --?\w | \d+\.[\d.]*\ +[A-Z]"""
)
_FUNCTION_PATTERN = re.compile(r"(?!.*\bclass\b).*(?:\(|=>)")
# The code or bold span that starts a list item, and the first cell of a row.
_LEADING_NAME_PATTERNS = {
    NodeType.ITEM: re.compile(r"[^`*]{0,8}?\*? ?(`[^`]+`|\*\*[^*]+\*\*)"),
    NodeType.ROW: re.compile(r"\|? ?([^|,;\t]{1,80})[|,;\t]"),
}
# A link, whose group is its text, or else a heading marker or an underline.
_TITLE_MARKUP_PATTERN = re.compile(r"!?\[((?:[^][]|\[[^][]*+\])*+)\]\([^\s()]*\)|^#+ |\n[=-]+$")
# Type parameters, placeholders and optional parts, innermost first.
_BRACKETED_PATTERN = re.compile(r"<(?:->|[^<>])*+>|\[[^\][]*+\]")
# A name before its parameters, but not before a type such as `(integer)`.
_CALLABLE_NAME_PATTERN = re.compile(
    r"(?<![\w.:$])(?!func\b|function\b|pub\b)([\w.:$]++)(?:\(| \((?!\w+\)$))"
)
# The target of an assignment, with optional modifiers before it and a type after it.
_ASSIGNED_NAME_PATTERN = re.compile(r"(?:\w++ )*([\w.$]++)(?:: [^=]*+| *)=")
_DECLARED_NAME_PATTERN = re.compile(rf"(?i){_KEYWORD}:? +([\w.$]+)")


def get_node_title(node: Node) -> str:
    """A symbol's heading, term, signature or key. A node that is no symbol has ""."""
    if node.node_type is NodeType.MEMBER:
        return node.raw_title
    if node.node_type is NodeType.LINE:
        return _get_definition(node)
    if node.node_type in TITLE_NODE_TYPES:
        title = node.raw_title
    else:
        pattern = _LEADING_NAME_PATTERNS.get(node.node_type)
        name = pattern and pattern.match(node.raw_title)
        title = name[1] if name else ""
    return re.sub(r"\*\*|`", "", _TITLE_MARKUP_PATTERN.sub(r"\1", title))


def _get_definition(node: Node) -> str:
    lookahead = node.text[node.title_start : node.title_start + _MAX_DEFINITION_LENGTH]
    line = lookahead.partition("\n")[0].rstrip()
    if section := INI_SECTION_PATTERN.fullmatch(line):
        return section[1]
    if DEFINITION_PATTERN.match(lookahead):
        return line
    if not _DECLARATION_PATTERN.match(line):
        return ""
    _, *scopes = node.get_lineage(NodeType.LINE)
    lines = (scope.raw_title[:_MAX_DEFINITION_LENGTH] for scope in scopes)
    return "" if any(map(_FUNCTION_PATTERN.match, lines)) else line


def _extract_names(title: str) -> list[str]:
    """The name that one line of a title declares, or else all of its words."""
    if "[no-]" in title:
        title = f"{title.replace('[no-]', 'no-')} {title}"
    unbracketed = _BRACKETED_PATTERN.sub("", _BRACKETED_PATTERN.sub("", title))
    left_side, _, _ = unbracketed.partition("=")
    if (
        declared := _CALLABLE_NAME_PATTERN.search(left_side)
        or _DECLARED_NAME_PATTERN.search(left_side)
        or _ASSIGNED_NAME_PATTERN.match(unbracketed)
    ):
        return [declared[1]]
    words = IDENTIFIER_PATTERN.findall(left_side.partition(" (")[0])
    without_numbers = [word for word in words if not word[0].isdigit()]
    return without_numbers or title.split()


def _strip_qualifiers(name: str) -> str:
    """Return "wait" for "Popen.wait". A version has no qualifiers."""
    return re.split(r"\.(?!\d)|::", name)[-1]


def _normalize_name(name: str) -> str:
    return _strip_qualifiers(name).lower().lstrip("-")


@functools.lru_cache(maxsize=256)  # An ancestor's title is split once, not for each descendant.
def get_word_set(text: str) -> frozenset[str]:
    """The lowercase terms of `text`, where a version is one term."""
    return frozenset(extract_terms(VERSION_PATTERN.sub(" ", text)) + VERSION_PATTERN.findall(text))


def is_outline_node(node: Node) -> bool:
    """Whether `node` is a main symbol of its document, which the outline lists."""
    if node.node_type in (NodeType.LINE, NodeType.MEMBER):
        fences = node.get_lineage(NodeType.CODE)
        return all(fence.size == len(node.text) for fence in fences)  # Not in an example.
    return node.has_body if node.node_type is NodeType.LABEL else node.node_type in TITLE_NODE_TYPES


class _SymbolMatch(NamedTuple):
    """How well a query names a symbol. Matches compare field by field."""

    matched_word_count: int  # Query words in its title or in its ancestors' titles.
    name_ratio: float  # The fraction of its name that the query contains.
    prominence: int  # Outline symbols rank first, and in JSON the least deep.
    has_same_case: bool
    is_whole_query: bool  # The query contains nothing but this symbol's qualified name.
    other_words: tuple[str, ...]


_MIN_NAME_RATIO = 0.5


def find_symbols(nodes: list[Node], query: str) -> tuple[list[Node], frozenset[str]]:
    """The symbols that `query` names best, and its words that are not part of their name."""
    identifiers = IDENTIFIER_PATTERN.findall(query) or query.split()
    query_names = {_normalize_name(name): name for name in identifiers}
    words = get_word_set(query)
    nodes_by_match = defaultdict(list)
    for node in iter_cancellable(nodes):
        for title in get_node_title(node).splitlines():
            if match := _match_title(node, title, query_names, words):
                nodes_by_match[match].append(node)
    if not nodes_by_match:
        return [], words
    best = max(nodes_by_match)
    return list(dict.fromkeys(nodes_by_match[best])), frozenset(best.other_words)


def _get_prominence(node: Node) -> int:
    depth = len(node.ancestors) if node.node_type is NodeType.MEMBER else 0
    return is_outline_node(node) - depth


def _get_scope_words(node: Node) -> set[str]:
    return {word for ancestor in node.ancestors for word in get_word_set(get_node_title(ancestor))}


def _match_title(
    node: Node, title: str, query_names: dict[str, str], words: frozenset[str]
) -> _SymbolMatch | None:
    """A code-like name always matches. A plain word does if the query has no other words."""
    names = _extract_names(title)
    matched = {}
    for name in names:
        if query_name := query_names.get(_normalize_name(name)):
            matched[name] = query_name
    if not matched:
        return None
    prominence = _get_prominence(node)
    scope_words = _get_scope_words(node)
    own_words = get_word_set(f"{title.partition(names[-1])[0]} {names[-1]}")
    other_words = tuple(sorted(words - scope_words - own_words))
    is_whole_query = not other_words
    is_code_like = any(map(CODE_NAME_PATTERN.search, matched.values()))
    name_ratio = len(matched) / len(names)
    if not (is_code_like or (is_whole_query and name_ratio >= _MIN_NAME_RATIO)):
        return None
    matched_word_count = len(words & (get_word_set(title) | scope_words))
    has_same_case = any(
        _strip_qualifiers(name) == _strip_qualifiers(matched[name]) for name in matched
    )
    return _SymbolMatch(
        matched_word_count,
        name_ratio,
        prominence,
        has_same_case,
        is_whole_query,
        other_words,
    )
