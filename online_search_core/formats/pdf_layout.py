"""Renders the rows of a PDF page as paragraphs, code and Markdown tables."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby, pairwise, starmap, zip_longest
from operator import attrgetter

from online_search_core.formats.pdf_rows import (
    MAX_LINE_SPACING,
    Edge,
    Row,
    Span,
    get_left,
    group_lines,
    group_rows,
    join_justified_lines,
    merge_spans,
    split_columns,
)

_PARAGRAPH_SPACING_RATIO = 1.2  # To the smallest line spacing.
_MAX_CODE_COLUMN = 200
_DOUBLE_SPACING = 2  # In em, as are the other distances.


def _format_code_line(row: Row, margin: float) -> str:
    line = ""
    pitch = row.cells[-1].pitch
    for cell in row.cells:
        line = line.ljust(min(round((cell.left - margin) / pitch), _MAX_CODE_COLUMN))
        line += f"{cell.text} "
    return line.rstrip()


def _iter_lines(rows: list[Row]) -> Iterator[str]:
    for is_code, group in groupby(rows, key=Row.is_code):
        run = list(group)
        margin = min(row.cells[0].left for row in run)
        for row in run:
            if is_code:
                yield _format_code_line(row, margin)
            else:
                yield " ".join([cell.text for cell in row.cells])


def _format_paragraphs(rows: list[Row]) -> str:
    spacings = list(starmap(Row.get_spacing, pairwise(rows)))
    max_spacing = _PARAGRAPH_SPACING_RATIO * min([_DOUBLE_SPACING, *spacings])
    max_spacing = max(max_spacing, MAX_LINE_SPACING)
    lines = zip_longest(_iter_lines(rows), spacings, fillvalue=0)
    return "\n".join(f"{line}\n" if spacing > max_spacing else f"{line}" for line, spacing in lines)


_MAX_TABLE_ROW_SPACING = 3.5
_MAX_TALL_ROW_SPACING = 7
_MIN_GUTTER_WIDTH = 0.5
_MIN_GUTTER_RATIO = 0.6  # To a gap that is narrower than that, at a cell border.
_SENTENCE_ENDINGS = tuple(".:。：")


def _shares_gutter(row: Row, other: Row) -> bool:
    """Whether `other` leaves part of some gap between the cells of `row` empty."""
    for before, after in pairwise(sorted(row.cells, key=get_left)):
        width = after.left - before.right
        min_width = min(_MIN_GUTTER_WIDTH * row.size, _MIN_GUTTER_RATIO * abs(width))
        for cell in other.cells:
            width -= max(0, min(cell.right, after.left) - max(cell.left, before.right))
        if width > min_width:
            return True
    return False


def _get_max_row_spacing(first: Row, second: Row) -> float:
    """Return the spacing that ends a table, which is larger if its first rows are tall."""
    spacing = _PARAGRAPH_SPACING_RATIO * first.get_spacing(second)
    is_tall = second.cells[2:] and _MAX_TABLE_ROW_SPACING < spacing < _MAX_TALL_ROW_SPACING
    return spacing if is_tall else _MAX_TABLE_ROW_SPACING


def _find_table_end(rows: list[Row], start: int) -> int:
    """Return the index after the table whose first row is `rows[start]`, or `start` if none is."""
    end = start
    previous = anchor = rows[start]  # `anchor` is the latest row with several cells.
    if len(anchor.cells) == 1 or anchor.is_code():
        return end
    max_spacing = _get_max_row_spacing(anchor, rows[start + 1])
    for index in range(start + 1, len(rows)):
        row = rows[index]
        spacing = previous.get_spacing(row)
        if spacing > max_spacing or not _shares_gutter(anchor, row):
            break
        if len(row.cells) > 1:
            anchor = row
            end = index + 1
        elif end == index and spacing < MAX_LINE_SPACING:
            end += 1
        elif row.cells[0].text.endswith(_SENTENCE_ENDINGS) and spacing > MAX_LINE_SPACING:
            break
        previous = row
    return end


@dataclass
class _Column:
    box: Span
    row_indexes: list[int]


def _find_columns(rows: list[Row]) -> list[_Column]:
    """Cluster the cells of `rows` by horizontal overlap, leaving out those that span columns."""
    columns: list[_Column] = []
    cells = [(cell, i) for i, row in enumerate(rows) if row.cells[1:] for cell in row.cells]
    for cell, row_index in sorted(cells, key=lambda pair: pair[0].right - pair[0].left):
        match [column for column in columns if column.box.get_gap(cell) < 0]:
            case []:
                columns.append(_Column(replace(cell), [row_index]))
            case [column]:
                column.box.widen(cell)
                column.row_indexes.append(row_index)
    return sorted(columns, key=attrgetter("box.left"))


_MAX_HEADER_ROW_COUNT = 2
_NUMERIC_PATTERN = re.compile(r"(?!(?:19|20)\d\d$)\W*\d[\d\W]*")  # A year is often a header.


def _find_column_boundaries(rows: list[Row]) -> list[float]:
    """Return the x between columns. A header is not divided from values beside it that lack one."""
    boundaries = []
    for column, next_column in pairwise(_find_columns(rows)):
        upper, lower = sorted((column, next_column), key=lambda other: min(other.row_indexes))
        is_header = max(upper.row_indexes) < min(*lower.row_indexes, _MAX_HEADER_ROW_COUNT)
        if is_header and not _NUMERIC_PATTERN.fullmatch(upper.box.text):
            next_column.row_indexes += column.row_indexes
        else:
            boundaries.append(column.box.right)
    return boundaries


# A line from the middle of a sentence.
_RUNNING_TEXT_PATTERN = re.compile(r"(?![A-Z])(?:(?:\S+ ){3}|[\u3000-\uffef]{9}).*[^.。]")
_MIN_RUNNING_TEXT_RATIO = 0.35


def _is_running_text(column: list[Span]) -> bool:
    lines = [cell for cell in column if _RUNNING_TEXT_PATTERN.fullmatch(cell.text)]
    return len(lines) > max(1, _MIN_RUNNING_TEXT_RATIO * len(column))


def _format_table(rows: list[Row]) -> str:
    """Return a Markdown table, or the paragraphs of each column if all are running text.

    A line break within a cell is written as a carriage return, for `_join_wrapped_words`.
    """
    boundaries = _find_column_boundaries(rows)
    columns: list[list[Span]] = [[] for _ in range(len(boundaries) + 1)]
    grid = []
    for row in rows:
        texts = ["|"] * len(columns)
        for cell in row.cells:
            index = bisect_right(boundaries, cell.left)
            columns[index].append(cell)
            texts[index] += f" {cell.text.translate(_CELL_ESCAPES)}"
        grid.append(texts)
    if all(map(_is_running_text, columns)):
        return "\n\n".join(map(_format_paragraphs, map(group_lines, columns)))
    grid.insert(1, ["| ---"] * len(columns))
    return "\n".join(" ".join([*texts, "|"]) for texts in grid)


_CELL_ESCAPES = str.maketrans({"|": r"\|", "\n": "\r"})


def _iter_blocks(rows: list[Row]) -> Iterator[str]:
    text_start = index = 0
    while index < len(rows) - 1:
        end = _find_table_end(rows, index)
        if end > index:
            yield _format_paragraphs(rows[text_start:index])
            yield _format_table(rows[index:end])
            text_start = end
        index = max(end, index + 1)
    yield _format_paragraphs(rows[text_start:])


_HYPHENATED_PATTERN = re.compile(
    r"""[-‐](?<=[^\W\d_]{2}.)  # A hyphen after two letters,
    ([\r\n]|\n\n(?=[a-z]))     # the end of a line or of a column,
    ([^\W_][\w-]*)(\S*)        # the rest of the word with its punctuation,
    (?:([\r\n])|[ ])?          # and the end of that line if the word was all of it.
    """,
    re.VERBOSE,
)
# In a word that keeps its hyphen: a compound, a path, or a change of case at the hyphen.
_COMPOUND_PATTERN = re.compile(r"-.*-|[/_]|-\d|[a-z]-[A-Z]|[A-Z]-[a-z]")
_MAX_WORD_LENGTH = 40
_CJK_CELL_BREAK_PATTERN = re.compile("\r(?<=[\u3000-\u9fff]\r)(?=[\u3000-\u9fff])")
_DOT_LEADER_PATTERN = re.compile(r" \. \. \.(?: \.)+")


def _join_wrapped_words(text: str) -> str:
    """Move the rest of each hyphenated word up, and keep the hyphen only in a compound."""

    def join_word(match: re.Match[str]) -> str:
        line_break, tail, punctuation, next_break = match.groups()
        start = max(0, match.start() - _MAX_WORD_LENGTH)
        *_, head = text[start : match.start()].split()
        compound = f"{head}-{tail}"
        hyphen = "-" if compound in text or _COMPOUND_PATTERN.search(compound) else ""
        return f"{hyphen}{tail}{punctuation}{next_break or line_break}"

    text = _HYPHENATED_PATTERN.sub(join_word, text)
    return _CJK_CELL_BREAK_PATTERN.sub("", text).replace("\r", " ")


_TOP_MARGIN_RATIO = 0.14  # Of the page height. LaTeX sets running heads this low.
_BOTTOM_MARGIN_RATIO = 0.09
_MAX_MARGIN_LINE_COUNT = 3
_MIN_MARGIN_SPACING = 1.8
_MAX_MARGIN_SIZE_RATIO = 1.25  # To the adjacent text. Anything larger is a heading.
_MIN_MARGIN_SPACING_RATIO = 1.25  # To the spacing after it, or else it is a table row.


def _find_margin_lines(lines: list[Row], edge: float, margin: float) -> list[Row]:
    """Return the first few of `lines` if they are within `margin` of `edge` and stand apart."""
    for count, (line, inner) in enumerate(pairwise(lines[: _MAX_MARGIN_LINE_COUNT + 1]), 1):
        if abs(line.top - edge) > margin or line.size > _MAX_MARGIN_SIZE_RATIO * inner.size:
            break
        spacing = line.get_spacing(inner)
        if line.cells[1:] and inner.cells[1:]:
            next_line = lines[min(count + 1, len(lines) - 1)]
            if spacing < _MIN_MARGIN_SPACING_RATIO * inner.get_spacing(next_line):
                break
        if spacing > _MIN_MARGIN_SPACING:
            return lines[:count]
    return []


def format_page(spans: Iterable[Span], edges: list[Edge], bottom: float, top: float) -> list[str]:
    """Return the header, body and footer of a page, given its `spans` in drawing order."""
    cells = join_justified_lines(merge_spans(spans, edges))
    lines = group_lines(cells)
    height = top - bottom
    header = _find_margin_lines(lines, top, _TOP_MARGIN_RATIO * height)
    lines_from_bottom = lines[len(header) :][::-1]
    footer = _find_margin_lines(lines_from_bottom, bottom, _BOTTOM_MARGIN_RATIO * height)[::-1]
    margin_ids = {id(cell) for line in header + footer for cell in line.cells}
    blocks: list[str] = []
    for column in split_columns([cell for cell in cells if id(cell) not in margin_ids], edges):
        blocks += _iter_blocks(list(group_rows(column)))
    body = _join_wrapped_words("\n\n".join(filter(None, blocks)))
    body = _DOT_LEADER_PATTERN.sub(" …", body)
    return [_format_paragraphs(header), body, _format_paragraphs(footer)]
