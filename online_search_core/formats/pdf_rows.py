"""Groups the positioned text of a PDF page into cells, rows and columns.

Coordinates are in points, with x increasing in the text direction and y increasing upwards.
Distances in constants are in em. The drawing order is nearly always the reading order, so it
separates columns and multi-line cells, and geometry decides the rest.
"""

import math
import re
from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise, starmap, takewhile
from operator import attrgetter, itemgetter


@dataclass(slots=True)
class Span:
    """Text on one baseline. A cell is a span that wide gaps separate from the rest of its row."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    pitch: float  # The character width of a monospace font, or 0.
    angle: int  # Of the text direction, in sixteenths of a turn.
    index: int = 0  # Of a cell within its column, in drawing order.

    def get_gap(self, other: Span) -> float:
        """Return the horizontal distance to `other`, which is negative if they overlap."""
        return max(other.left - self.right, self.left - other.right)

    def widen(self, other: Span) -> None:
        self.left = min(self.left, other.left)
        self.right = max(self.right, other.right)


@dataclass(slots=True)
class Row:
    """Cells side by side, with the baselines of their first and last lines."""

    cells: list[Span]
    top: float
    bottom: float
    size: float

    def get_spacing(self, other: Row) -> float:
        """Return the distance in em between the nearest baselines of this row and `other`."""
        distance = max(self.bottom - other.top, other.bottom - self.top)
        return distance / min(self.size, other.size)

    def is_code(self) -> bool:
        """Whether every cell is in a monospace font, apart from a line number."""
        if not self.cells[-1].pitch:
            return False
        return all(cell.pitch or cell.text.isdigit() for cell in self.cells)


type Edge = tuple[float, float, float]  # The x, bottom and top of one side of a drawn path.

get_left = attrgetter("left")
_get_index = attrgetter("index")

MIN_CELL_GAP = 0.8
_MIN_WORD_GAP = 0.15
_MAX_LIST_MARKER_GAP = 2
_LIST_MARKER_PATTERN = re.compile(r" ?(?:[•◦▪●∙\uf0a7\uf0b7]|\d\d?[.)]|\(\w\)|\[\d+\])")
_MAX_BASELINE_SHIFT = 0.6  # Within one line.
_MAX_BRACKET_RISE = 2
_MAX_UNDERSCORE_TOP = 0.2
_MIN_SUPERSCRIPT_RISE = 0.2
_MIN_SUBSCRIPT_DROP = 0.05
_MAX_SUBSCRIPT_SIZE = 0.9
# A trademark sign, a reference mark or an ordinal suffix needs no superscript sign.
_NOT_AN_EXPONENT_PATTERN = re.compile(r"\W*|st|nd|rd|th|TM|\[.*\]")
_SIMPLE_EXPONENT_PATTERN = re.compile(r"[-−+]?\d+|\w")


def _measure_separator(cell: Span, span: Span, edges: list[Edge]) -> float:
    """Return the height of the path that crosses the baseline between `cell` and `span`, or 0."""
    if not edges or span.left - cell.right < _MIN_WORD_GAP * span.size:
        return 0
    between = edges[bisect_left(edges, (cell.right,)) : bisect_left(edges, (span.left,))]
    tops = [top for _, bottom, top in between if bottom <= span.baseline < top]
    return (max(tops, default=span.baseline) - span.baseline) / span.size


def _continues_cell(cell: Span, span: Span) -> bool:
    size = max(cell.size, span.size)
    # An unmapped symbol is often a tall bracket, whose origin is at its top.
    if (
        span.text.lstrip() == "\ufffd"
        and 0 < span.baseline - cell.baseline < _MAX_BRACKET_RISE * size
    ):
        span.baseline = cell.baseline
    if span.angle != cell.angle or abs(span.baseline - cell.baseline) > _MAX_BASELINE_SHIFT * size:
        return False
    gap = cell.get_gap(span) / size
    if MIN_CELL_GAP <= gap < _MAX_LIST_MARKER_GAP:
        return bool(_LIST_MARKER_PATTERN.fullmatch(cell.text))
    return gap < MIN_CELL_GAP


def _extend_cell(cell: Span, span: Span, has_underscore: bool) -> tuple[str, str]:
    """Extend the box of `cell` over `span`. Return its script sign ("^", "_" or "") and text."""
    rise = (span.baseline - cell.baseline) / cell.size
    gap = cell.get_gap(span) / cell.size
    cell.widen(span)
    script = span.text if gap > _MIN_WORD_GAP else span.text.lstrip()
    # Letters at full size are the rest of a line after a lowered letter, as in the TeX logo.
    is_script = span.size < cell.size or not script.lstrip()[:1].isalpha()
    if rise > _MIN_SUPERSCRIPT_RISE and span.size <= cell.size and is_script:
        return "^", script
    if rise < -_MIN_SUBSCRIPT_DROP and span.size < _MAX_SUBSCRIPT_SIZE * cell.size:
        return "_", script
    if not span.pitch and span.text.count(" ") > 1:
        cell.pitch = 0  # A sentence that starts with inline code.
    cell.baseline = span.baseline
    cell.size = span.size
    if has_underscore:
        return "", f"_{span.text.lstrip()}"
    # A drop follows a leading superscript, which must not become part of the next number.
    if gap > _MIN_WORD_GAP or rise < -_MIN_SUPERSCRIPT_RISE:
        return "", f" {span.text.lstrip()}"
    return "", span.text


def _format_script(sign: str, parts: Iterable[tuple[str, str]]) -> str:
    text = "".join(map(itemgetter(1), parts))
    if not sign or _NOT_AN_EXPONENT_PATTERN.fullmatch(text):
        return text
    if text.startswith(" "):  # It belongs to the next word, as in ¹⁴C.
        sign = f" {sign}"
    text = text.strip()
    return sign + (text if _SIMPLE_EXPONENT_PATTERN.fullmatch(text) else f"({text})")


def merge_spans(spans: Iterable[Span], edges: list[Edge]) -> list[Span]:
    """Join consecutive spans on one line into cells, writing 10⁶ as 10^6 and H₂O as H_2O.

    `edges` are sorted. A tall one is a cell border, and a low one is how TeX draws an underscore.
    """
    cells: list[tuple[Span, list[tuple[str, str]]]] = []
    for span in spans:
        if cells and _continues_cell(cells[-1][0], span):
            cell, parts = cells[-1]
            separator_height = _measure_separator(cell, span, edges)
            if separator_height < _MAX_UNDERSCORE_TOP:
                parts.append(_extend_cell(cell, span, has_underscore=separator_height > 0))
                continue
        cells.append((span, []))
    for cell, parts in cells:
        for sign, group in groupby(parts, key=itemgetter(0)):
            cell.text += _format_script(sign, group)
        cell.text = cell.text.strip()
    return [cell for cell, _ in cells]


_ALIGNMENT_TOLERANCE = 0.15
_MAX_INDENT = 3
_MIN_LINE_WIDTH = 8
_MAX_NARROW_SPACE_COUNT = 2  # In one cell. With more, it is the text cell of a table.
_MAX_REFERENCE_DISTANCE = 12  # In cells, in drawing order.


def _is_justified(words: list[Span], reference: Span) -> bool:
    """Whether `words`, from right to left, are evenly spread over the width of `reference`."""
    if not any(word.text[:2].islower() for word in words[:-1]):
        return False
    if any(word.text.count(" ") > _MAX_NARROW_SPACE_COUNT for word in words):
        return False
    gaps = list(starmap(Span.get_gap, pairwise(words)))
    is_even = max(gaps) - min(gaps) < _ALIGNMENT_TOLERANCE * reference.size
    return is_even and words[-1].left - reference.left < _MAX_INDENT * reference.size


def _find_justified_words(cells: list[Span], nearby: list[Span]) -> list[Span]:
    """Return the last few of `cells` if they are a line as wide as a line of text in `nearby`."""
    last = cells[-1]
    tolerance = _ALIGNMENT_TOLERANCE * last.size
    max_left = last.right - _MIN_LINE_WIDTH * last.size
    for reference in nearby:
        if abs(reference.right - last.right) < tolerance and reference.left < max_left:
            line = takewhile(lambda cell: cell.baseline == last.baseline, reversed(cells))
            words = [cell for cell in line if cell.left > reference.left - tolerance]
            if _is_justified(words, reference):
                return words[::-1]
    return []


def join_justified_lines(cells: list[Span]) -> list[Span]:
    """Join the words of each justified line whose spaces are as wide as the gaps of a table."""
    joined = cells[:1]
    for index, (previous, cell) in enumerate(pairwise(cells), 1):
        joined.append(cell)
        if cell.baseline == previous.baseline and not cell.pitch:
            nearby = cells[
                max(0, index - _MAX_REFERENCE_DISTANCE) : index + _MAX_REFERENCE_DISTANCE
            ]
            if words := _find_justified_words(joined, nearby):
                cell.text = " ".join([word.text for word in words])
                cell.widen(words[0])
                del joined[-len(words) : -1]
    return joined


_MIN_COLUMN_HEIGHT = 6
_MIN_COLUMN_WIDTH = 12
_COLUMN_SAMPLE_COUNT = 60


def _is_wide(cell: Span) -> bool:
    return cell.right - cell.left > _MIN_COLUMN_WIDTH * cell.size


def _starts_column(before: list[Span], after: list[Span], edges: list[Edge]) -> bool:
    """Whether `after`, which starts far above the end of `before`, is a column of text."""
    previous = before[-1]
    cell = after[0]
    top = cell.baseline + cell.size
    is_left_wide = any(_is_wide(other) for other in before if other.baseline <= top)
    borders = [x for x, low, high in edges if low < previous.baseline < cell.baseline < high]
    if bisect_left(borders, previous.right) < bisect_left(borders, cell.left) < len(borders):
        return is_left_wide and _is_wide(cell)  # Otherwise it is the next cell of a tall row.
    return is_left_wide or any(map(_is_wide, after))


def split_columns(cells: list[Span], edges: list[Edge]) -> Iterator[list[Span]]:
    """Split where the text turns, or the drawing order moves far up outside a table."""
    start = 0
    for index, (previous, cell) in enumerate(pairwise(cells), 1):
        moves_up = cell.baseline - previous.baseline > _MIN_COLUMN_HEIGHT * cell.size
        sample_start = max(start, index - _COLUMN_SAMPLE_COUNT)
        if cell.angle != previous.angle or (
            moves_up and _starts_column(cells[sample_start:index], cells[index : index + 3], edges)
        ):
            yield cells[start:index]
            start = index
        cell.index = index - start
    yield cells[start:]


def group_lines(cells: Iterable[Span]) -> list[Row]:
    """Return one row for each baseline, from the top down."""
    lines: list[Row] = []
    min_baseline = math.inf
    for cell in sorted(cells, key=attrgetter("baseline"), reverse=True):
        if cell.baseline < min_baseline:
            min_baseline = cell.baseline - _MAX_BASELINE_SHIFT * cell.size
            line = Row([], cell.baseline, cell.baseline, cell.size)
            lines.append(line)
        insort(line.cells, cell, key=get_left)
    return lines


MAX_LINE_SPACING = 1.5  # Within a paragraph or a cell.
_MIN_GRID_LINE_COUNT = 3
_MIN_WRAPPED_LINE_LENGTH = 12  # In UTF-8 bytes. Most values in a table are shorter.


def _is_wrapped(line: Row, previous: Span, group: list[Row]) -> bool:
    """Whether `line` only continues the cell `previous`, in a later table column of `group`."""
    cell = line.cells[-1]
    if line.cells[0] is not cell or cell.index != previous.index + 1:
        return False
    if all(other.cells[0].right > cell.left for other in group) or group[0].is_code():
        return False
    is_next_line = previous.baseline - cell.baseline < MAX_LINE_SPACING * cell.size
    return is_next_line and previous.get_gap(cell) < 0 and _is_long(previous)


def _is_long(cell: Span) -> bool:
    return len(cell.text.encode(errors="replace")) >= _MIN_WRAPPED_LINE_LENGTH


def _stack_cells(cells: list[Span], lines: list[Row]) -> list[Row]:
    """Return `lines` as one row of multi-line `cells`, unless they are a table drawn by column."""
    if len(lines) <= 1:
        return lines
    is_grid = sum(len(line.cells) > 1 for line in lines) >= _MIN_GRID_LINE_COUNT
    if is_grid and 2 * sum(map(_is_long, cells)) < len(cells):
        return lines
    stacks = cells[:1]
    for previous, cell in pairwise(cells):
        if cell.baseline < previous.baseline and previous.get_gap(cell) < 0:
            stacks[-1].text += f"\n{cell.text}"
            stacks[-1].widen(cell)
        else:
            stacks.append(cell)
    return [Row(stacks, lines[0].top, lines[-1].bottom, lines[0].size)]


def group_rows(column: list[Span]) -> Iterator[Row]:
    """Yield the rows of `column`. Lines whose cells interleave in drawing order form one row."""
    group: list[Row] = []
    start = end = 0  # Once `group` is complete, its cells are `column[start:end]`.
    max_index = 0
    for line in group_lines(column):
        if max_index < end and not _is_wrapped(line, column[max_index], group):
            yield from _stack_cells(column[start:end], group)
            group = []
            start = end
        group.append(line)
        end += len(line.cells)
        max_index = max(max_index, *map(_get_index, line.cells))
    yield from _stack_cells(column[start:], group)
