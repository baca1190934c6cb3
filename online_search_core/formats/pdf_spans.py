"""Measures the text of a PDF page with PDFium. Only the PDF worker imports this module."""

import ctypes
import math
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import pypdfium2_raw as pdfium  # type: ignore[import-untyped]

from online_search_core.formats.pdf_rows import MIN_CELL_GAP, Span


def _bind_unchecked(function: Any, result_type: Any = ctypes.c_int) -> Any:
    """Rebind `function` without argument conversion, which is most of the cost of a call.

    Pass only integers, ctypes pointers, references and arrays to the result.
    """
    unchecked = ctypes.cast(function, ctypes.PYFUNCTYPE(result_type))
    unchecked.argtypes = None  # type: ignore[assignment]
    return unchecked


_count_text_objects = _bind_unchecked(pdfium.FPDFText_CountRects)
_get_box = _bind_unchecked(pdfium.FPDFText_GetLooseCharBox)
_get_font = _bind_unchecked(pdfium.FPDFText_GetFontInfo)
_get_font_size = _bind_unchecked(pdfium.FPDFText_GetFontSize, ctypes.c_double)
_get_matrix = _bind_unchecked(pdfium.FPDFText_GetMatrix)
_is_unmapped = _bind_unchecked(pdfium.FPDFText_HasUnicodeMapError)

_LINE_END_HYPHEN = "\ufffe"  # PDFium gives this for a hyphen and the line break after it.
_LINE_PATTERN = re.compile("[^ \r\n](?:[^\r\n\ufffe]{0,300}[^ \r\n])?")


def _get_text(text_page: Any) -> str:
    """Return the page's text with exactly one character per PDFium character index."""
    char_count = pdfium.FPDFText_CountChars(text_page)
    buffer = (ctypes.c_ushort * (2 * char_count + 1))()
    length = pdfium.FPDFText_GetText(text_page, 0, char_count, buffer)
    text = bytes(buffer)[: 2 * length].decode("utf-16-le", "ignore")[:-1]
    if len(text) == char_count:
        return text
    codes = map(partial(pdfium.FPDFText_GetUnicode, text_page), range(char_count))
    return "".join(map(chr, codes)).replace("\2", _LINE_END_HYPHEN).replace("\0", "\ufffd")


def _iter_runs(text_page: Any, text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end index of each run of `text` with one font, size and baseline."""
    for line in _LINE_PATTERN.finditer(text):  # Its length limit keeps the bisection linear.
        start, end = line.span()
        while _count_text_objects(text_page, start, end - start) > 1:
            count_objects = partial(_count_text_objects, text_page, start)
            next_start = start + bisect_right(range(end - start), 1, key=count_objects) - 1
            yield start, start + len(text[start:next_start].rstrip(" "))
            start = next_start
        yield start, end


# TeX and most other programs do not set the flag, so names count too.
_MONOSPACE_FONT_NAMES = b"""cmsltt cmtt codepro consol courier firacode menlo monaco mono nimbusmon
    sftt txtt t1xtt typewriter""".split()
_FIXED_PITCH_FLAG = 1

_SPACE_PATTERN = re.compile(r" (?!\. \.) *")  # Not within a dot leader.
_NUMBER_PATTERN = re.compile(r"[-−+]?[\d,]*\d")
_MAX_PITCH = 0.7  # In em, as are the other distances. A CJK font has a fixed pitch of 1.
_MAX_CHARACTER_WIDTH = 2  # Above it, the nominal font size is not the rendered size.
_MAX_DIGIT_CENTER = 0.47
_MIN_DIGIT_TOP = 0.35
_SCRIPT_SIZE = 0.7
# For each quarter turn of the text: its direction, the indexes of a character's leading and
# trailing edges in a box of (left, top, right, bottom), and the sign that makes those increase.
type _Orientation = tuple[complex, int, int, int]
_ORIENTATIONS = ((1, 0, 2, 1), (1j, 3, 1, 1), (-1, 2, 0, -1), (-1j, 1, 3, -1))
_QUARTER_TURN = math.pi / 2
# The codes of TeX's T1 encoding that English text uses besides ASCII.
_TEX_CHARACTERS = str.maketrans("\x10\x11\x15\x16\x1b\x1c\x1d\x1e\x1f\x88", "“”–—ﬀﬁﬂﬃﬄ•")

# PDFium's output parameters. The worker reads on one thread, so they can be shared.
_box, _next_box, _matrix = ((ctypes.c_float * 6)() for _ in range(3))
_box_pointer = ctypes.byref(_box)  # Faster to pass than the array.
_next_box_pointer = ctypes.byref(_next_box)
_font_name = ctypes.create_string_buffer(128)
_font_flags = (ctypes.c_int * 1)()


@lru_cache
def _decompose_matrix(a: float, b: float, c: float, d: float) -> tuple[_Orientation, int, float]:
    """Return the orientation, the `Span.angle` and the vertical scale of a text matrix."""
    quarter_turns = math.atan2(b, a) / _QUARTER_TURN
    angle = round(4 * quarter_turns) % 16
    return _ORIENTATIONS[round(quarter_turns)], angle, math.hypot(c, d)


class SpanReader:
    """Measures the text of one document, with a few PDFium calls per run and two per space."""

    def __init__(self, document: Any, is_from_tex: bool) -> None:
        self.document = document
        self.is_from_tex = is_from_tex
        self.is_monospace_by_font: dict[bytes, bool] = {}

    def iter_spans(self, text_page: Any) -> Iterator[Span]:
        self.text_page = ctypes.byref(text_page.contents)
        self.text = _get_text(text_page)
        for start, end in _iter_runs(self.text_page, self.text):
            yield from self.split_run(start, end)

    def is_monospace(self, index: int) -> bool:
        """Whether the character at `index` is in a monospace font. Sets `_font_name`."""
        _get_font(self.text_page, index, _font_name, len(_font_name), _font_flags)
        name = _font_name.value
        if name not in self.is_monospace_by_font:
            # A text object keeps its font loaded. PDFium would otherwise parse it for each page.
            font = pdfium.FPDFTextObj_GetFont(pdfium.FPDFText_GetTextObject(self.text_page, index))
            pdfium.FPDFPageObj_CreateTextObj(self.document, font, 1)
            family = name.lower().replace(b"monotype", b"")
            is_known = any(part in family for part in _MONOSPACE_FONT_NAMES)
            self.is_monospace_by_font[name] = is_known or bool(_font_flags[0] & _FIXED_PITCH_FLAG)
        return self.is_monospace_by_font[name]

    def get_text(self, start: int, end: int) -> str:
        """Return text of the current run, with U+FFFD for codes that its font does not map."""
        text = self.text[start:end]
        if _is_unmapped(self.text_page, start):
            # TeX's bitmap fonts have neither a name nor a map, but their codes are ASCII.
            if self.is_from_tex and not _font_name.value:
                text = text.translate(_TEX_CHARACTERS)
            else:
                flags = map(partial(_is_unmapped, self.text_page), range(start, end))
                pairs = zip(text, flags, strict=True)
                text = "".join("\ufffd" if flag else char for char, flag in pairs)
        if self.text[start - 1] == " ":
            text = f" {text}"
        return text.replace(_LINE_END_HYPHEN, "-")

    def measure_digit(self, index: int, baseline: float, size: float) -> tuple[float, float]:
        """Return the visible baseline and size of a digit, whose glyph may be a script form."""
        _, _, bottom, top = edges = [ctypes.c_double() for _ in range(4)]
        pdfium.FPDFText_GetCharBox(self.text_page, index, *edges)
        center = ((bottom.value + top.value) / 2 - baseline) / size
        is_lowered = bottom.value < baseline < top.value < baseline + _MIN_DIGIT_TOP * size
        if center > _MAX_DIGIT_CENTER or is_lowered:
            return bottom.value, _SCRIPT_SIZE * size
        return baseline, size

    def measure_run(self, start: int, end: int) -> tuple[Span, _Orientation]:
        """Return a span without text for a run, and its orientation."""
        text_page = self.text_page
        _get_matrix(text_page, start, _matrix)
        _get_box(text_page, start, _box_pointer)
        _get_box(text_page, end - 1, _next_box_pointer)
        a, b, c, d, x, y = _matrix[:]
        orientation, angle, scale = _decompose_matrix(a, b, c, d)
        direction, leading, trailing, sign = orientation
        baseline = (complex(x, y) / direction).imag
        left = sign * _box[leading]
        width = sign * _box[trailing] - left
        size = abs(_get_font_size(text_page, start) * scale) or 1
        if width > _MAX_CHARACTER_WIDTH * size:
            size = _MAX_CHARACTER_WIDTH * width
        pitch = width if self.is_monospace(start) and width < _MAX_PITCH * size else 0
        if not angle and _NUMBER_PATTERN.fullmatch(self.text, start, end):
            baseline, size = self.measure_digit(end - 1, baseline, size)
        # In right-to-left text, the last character is the leftmost.
        right = max(left + width, sign * _next_box[trailing])
        left = min(left, sign * _next_box[leading])
        return Span("", left, right, baseline, size, pitch, angle), orientation

    def split_run(self, start: int, end: int) -> Iterator[Span]:
        """Measure a run, and split it at the spaces that are wide enough to separate cells."""
        text_page = self.text_page
        span, (_, leading, trailing, sign) = self.measure_run(start, end)
        has_no_gap = span.right - span.left < span.pitch * (end - start + 0.5)  # If monospace.
        min_gap = MIN_CELL_GAP * span.size
        for space in _SPACE_PATTERN.finditer(self.text, start, start if has_no_gap else end):
            word_end, next_start = space.span()
            _get_box(text_page, word_end - 1, _box_pointer)
            _get_box(text_page, next_start, _next_box_pointer)
            if sign * (_next_box[leading] - _box[trailing]) > min_gap:
                yield replace(
                    span, text=self.get_text(start, word_end), right=sign * _box[trailing]
                )
                start = next_start
                span.left = sign * _next_box[leading]
        span.text = self.get_text(start, end)
        yield span
