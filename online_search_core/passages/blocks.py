"""Splits Markdown, source code, JSON and CSV into blocks, each with its nesting level."""

import itertools
import math
import re
from collections.abc import Iterator
from enum import StrEnum, auto
from typing import NamedTuple

from online_search_core.json_fields import JSON_START_PATTERN

type Span = tuple[int, int]


class NodeType(StrEnum):
    """The type of a block. A Markdown type's value is its group name in `BLOCK_PATTERN`."""

    CODE = auto()  # A fenced code block.
    SECTION = auto()  # A heading.
    TABLE = auto()  # A table's header.
    ROW = auto()
    ITEM = auto()
    TERM = auto()  # The term of a definition list.
    LABEL = auto()  # A short paragraph that is used as a heading: in code, bold, or numbered "3.2".
    INTRO = auto()  # A paragraph that ends with a colon. It contains the list or code after it.
    CAPTION = auto()  # Any other paragraph before a code block. It contains only code.
    PARAGRAPH = auto()
    LINE = auto()  # A line of source code or plain text, with the comments above it.
    COMMENT = auto()  # Comment lines with no code directly below them.
    MEMBER = auto()  # A JSON value with its key, or a bracket.


INTRO_NODE_TYPES = (NodeType.INTRO, NodeType.CAPTION)


class Block(NamedTuple):
    """A block contains the blocks after it until one has a `level` of `closing_level` or less."""

    node_type: NodeType
    span: Span
    title_span: Span  # Without indentation and comments. In JSON, the key, or (-1, -1).
    level: float
    closing_level: float = math.inf


# A Markdown block. `prefix` is its indentation, with any quote or definition marker.
BLOCK_PATTERN = re.compile(
    r"""(?mx) ^ (?P<prefix> (?:[ \t>]|:\ )*+ ) (?:
      (?P<code> (?:[-*]\ |\d+\.\ )? (?P<fence> `{3,}+(?!.*`) | ~{3,}+ ) (?P<language>.*+)
                (?P<content> (?:\n (?![ \t>]*+ (?P=fence)[`~]*+\ *$) .*+)*+ ) (?:\n.*)? )
    | (?P<section> (?P<hashes>\#{1,6}) \ +\S.*+ | \w.*+ \n (?P<underline>={3,}+|-{3,}+) $ )
    | (?P<table> \|.*+ \n [ >]*+ \|[ :|-]++ $ )
    | (?P<row> \|.*+ )
    | (?P<item> (?:[-*+]|\w{1,6}[.)]) \ .*+ (?&continuation) )
    | (?P<term> \S.*+ (?&continuation) (?=\n[ >]*+:\ ) )
    | (?P<label> (?: (?=`|\*\*) .{1,150}+ (?:\n.{1,150}+){0,3}+
                   | \d++(?:\.\d++)++\.?\ [A-Z].{1,80}+ (?<!\d) ) (?<![.:。：]) (?=\n\n) )
    | (?P<intro> (?!<!--) \S.*+ (?&continuation) (?<=[:：]) )
    | (?P<caption> \S.*+ (?&continuation) (?=[\s>]++(?:```|~~~)) )
    | (?P<paragraph> <!-- (?s:(?!<!--|-->).)*+ -->.*+ | \S.*+ (?&continuation) ) )
    """.replace(
        # A paragraph's continuation lines: those that start no other block.
        "(?&continuation)",
        r"(?: \n [ \t>]*+ (?![-*+:]\ |\w{1,2}[.)]\ |\#+\ |\||```|~~~|<!--) \S.*+ )*+",
    )
)
# The level and the closing level of each type, among blocks with the same indentation.
_LEVELS = frozendict(
    label=(7, 7),
    term=(8, 10),
    intro=(8, 8),
    paragraph=(8, math.inf),
    item=(9, 10),
    caption=(8, 9),
    code=(9.5, math.inf),
    table=(9, 9.5),
    row=(10, math.inf),
)
_NODE_TYPES_BY_GROUP: dict[str | None, NodeType] = {member.value: member for member in NodeType}
_LEVELS_PER_INDENT = 4
_UNDERLINE_HASHES = frozendict({"=": "#", "-": "##"})


def scan_markdown(text: str, start: int, end: int) -> Iterator[Block]:
    is_in_list = False  # Outside a list or a definition, four spaces start indented code.
    for match in BLOCK_PATTERN.finditer(text, start, end):
        node_type = _NODE_TYPES_BY_GROUP[match.lastgroup]
        title_span = match.span(node_type)
        prefix = match["prefix"]
        if not prefix.startswith(("    ", "\t", ":")):
            is_in_list &= bool(prefix)
            is_in_list |= node_type in (NodeType.ITEM, NodeType.TERM)
        elif node_type is NodeType.SECTION and not is_in_list:
            node_type = NodeType.PARAGRAPH
        if node_type is NodeType.SECTION:
            level: float = len(match["hashes"] or _UNDERLINE_HASHES[match["underline"][0]])
            closing_level = level
        else:
            level, closing_level = _LEVELS[node_type]
        indent = len(prefix) * _LEVELS_PER_INDENT
        yield Block(node_type, match.span(), title_span, indent + level, indent + closing_level)


# A line of source code or plain text, with the lines directly above it that belong to it.
_LINE_PATTERN = re.compile(
    r"""(?mx) ^ (?=[ \t]*+\S)
    (?: [ \t]*+ (?: /\*(?s:.*?)(?:\*/|\Z).*+ | (?:\#(?!define)|//|--\ |;).*+  # Comments,
                  | @.*+ | \[\w.*\]$(?=\n[ \t]*+\w+\ \w) | template\ ?<.*+    # decorators,
                  | (?!else|try|do\b)\w[\w\ *]*+(?=\n\w+\ ?\()                # a return type.
                ) (?:\n|\Z) )*+
    (?: (?P<indent>[ \t]*+) (?P<line> (?=\S) (?:
          [^"'`\\\n]++ | \\.
        | \"{3}(?s:.*?)(?:\"{3}|\Z) | '{3}(?s:.*?)(?:'{3}|\Z)             # Multiline strings,
        | (?:(?<!\w\ )|(?<=return\ )) ` (?![^\s`']*+'\W) [^`]*+ `  # templates (not `quotes'),
        | "(?:[^"\\\n]|\\.){0,300}+" | '(?:[^'\\\n]|\\.){0,300}+'         # single-line strings.
        | . )++ )
      | (?=\n*+(?P<next_indent>[ \t]*+)) )
    """
)
# The start of a line that continues or closes the previous line with the same indentation.
_CONTINUATION_PATTERN = re.compile(r"[)\]}]|(?:\{|>|where|end|fi|done|esac);?\s*$")
# A brace that opens a body. One that opens a value is often closed at the end of a line.
_OPEN_BRACE_PATTERN = re.compile(r"(?:^|[\w)>\]] ?)(?<!return )(?<!\bin )\{ *$")
_BRACE_SEARCH_LENGTH = 80
INI_SECTION_PATTERN = re.compile(r"\[+([\w.:/ \"'-]+)\]+")  # Also a TOML table header.
_HALF_LEVEL = 0.5


def _scan_source(text: str, start: int, end: int) -> Iterator[Block]:
    """A line's level is its indentation, but inside braces it exceeds the opening line's level."""
    open_braces = [(-1, -1.0)]  # The indentation and level of each line with an unclosed brace.
    for match in _LINE_PATTERN.finditer(text, start, end):
        line = match["line"] or ""
        indent = len((match["indent"] or match["next_indent"] or "").expandtabs())
        level = max(indent, open_braces[-1][1] + 1)
        while line.startswith("}") and open_braces[-1][0] >= indent:
            brace_indent, level = open_braces.pop()
            if brace_indent == indent:
                break
        opens_brace = "{" in line and _OPEN_BRACE_PATTERN.search(line[-_BRACE_SEARCH_LENGTH:])
        if opens_brace and not line.startswith("namespace"):
            open_braces.append((indent, level))
        node_type = NodeType.LINE if line else NodeType.COMMENT
        yield Block(node_type, match.span(), match.span("line"), *_get_line_levels(line, level))


def _get_line_levels(line: str, level: float) -> tuple[float, float]:
    if not line:  # A standalone comment has the level of the code after it.
        return level, math.inf
    if _CONTINUATION_PATTERN.match(line):
        return level + _HALF_LEVEL, math.inf
    if line.startswith("- "):  # YAML allows a list at the indentation of its key.
        level += _HALF_LEVEL
    elif INI_SECTION_PATTERN.fullmatch(line):
        level -= _HALF_LEVEL
    return level, level


# A scalar or an opening bracket, with its key if it has one, or a closing bracket.
_JSON_MEMBER_PATTERN = re.compile(
    r"""(?x) (?: "(?P<key>(?:[^"\\]++|\\.)*+)" \s*:\s* )?
    (?: (?P<opening>[\[{]) | (?P<closing>[\]}]) | "(?:[^"\\]++|\\.)*+"? | [^\s,"\]}]++ )"""
)


def _scan_json(text: str, start: int, end: int) -> Iterator[Block]:
    depth = 0
    for match in _JSON_MEMBER_PATTERN.finditer(text, start, end):
        yield Block(NodeType.MEMBER, match.span(), match.span("key"), depth, depth)
        if match["opening"]:
            depth += 1
        elif match["closing"]:
            depth -= 1


_MIN_CSV_LENGTH = 300  # A shorter text is shown whole, so it needs no header.
_CSV_SAMPLE_LENGTH = 10_000
_CSV_SAMPLE_ROW_COUNT = 20
_MIN_CSV_ROW_COUNT = 3
_MIN_CSV_ROW_RATIO = 0.7  # Of the sampled rows, which must have the same width.
_INVALID_COLUMN_NAME_PATTERN = re.compile(r"\d[:-]\d|[={]|.{60}")
_CSV_ROW_PATTERN = re.compile(r'(?:"[^"]{0,9999}+"|.)++')


def _find_csv_header(text: str, start: int, end: int) -> Span | None:
    """The first row of the usual width that is mostly filled. Title lines may stand above it."""
    matches = _CSV_ROW_PATTERN.finditer(text, start, min(end, start + _CSV_SAMPLE_LENGTH))
    sample = list(itertools.islice(matches, _CSV_SAMPLE_ROW_COUNT))
    lines = [re.sub('"[^"]*"', "x", match[0]) for match in sample]  # Without quoted delimiters.
    min_row_count = max(_MIN_CSV_ROW_COUNT, _MIN_CSV_ROW_RATIO * len(sample))
    # A decimal comma is in fewer lines than the delimiter, because the header has none.
    delimiter = max("\t;,", key=lambda char: sum(char in line for line in lines))
    rows = [line.split(delimiter) for line in lines]
    widths = list(map(len, rows))
    for match, cells in zip(sample, rows, strict=True):
        if widths.count(len(cells)) >= min_row_count and _is_mostly_filled(cells):
            has_values = any(map(_INVALID_COLUMN_NAME_PATTERN.search, cells))
            return None if has_values else match.span()
    return None


def _is_mostly_filled(cells: list[str]) -> bool:
    """A filled last cell breaks a tie, so ",name" is a header and "int a;" is not."""
    filled_count = sum(map(bool, cells))
    tie_breaker = bool(cells[-1])
    return 1 < len(cells) < 2 * filled_count + tie_breaker


def scan_text(text: str, start: int, end: int) -> Iterator[Block]:
    """Scan text that is not Markdown: as JSON, as CSV, or else line by line."""
    if JSON_START_PATTERN.match(text, start, end):
        yield from _scan_json(text, start, end)
    elif end - start > _MIN_CSV_LENGTH and (header := _find_csv_header(text, start, end)):
        for span in map(re.Match.span, _CSV_ROW_PATTERN.finditer(text, start, end)):
            if span == header:
                yield Block(NodeType.TABLE, span, span, 0, 0)
            else:
                yield Block(NodeType.ROW, span, span, 1)
    else:
        yield from _scan_source(text, start, end)
