"""The text that the geometry of a PDF page gives."""

import random
import re
from collections import Counter

import pypdfium2
import pytest

from online_search_core.formats.pdf import build_page, render_page
from online_search_core.formats.pdf_reader import handle_request
from pdf_builder import build_pdf, draw_border, draw_lines, draw_text


def read_text(content, **options):
    page = build_page(handle_request(build_pdf(content, **options), "1"))
    text, _ = render_page(page, [], include_links=False)
    return text


FIRST_COLUMN = [f"the pump moves water up to tank {n} and" for n in range(9)]
SECOND_COLUMN = [f"a valve lets it down to field {n} when" for n in range(7)]
THIRD_COLUMN = [f"each gauge is read on day {n} by the" for n in range(8)]


@pytest.mark.parametrize("is_drawn_by_line", [False, True])
@pytest.mark.parametrize("baseline_shift", [0, 4])
@pytest.mark.parametrize("column_count", [2, 3])
def test_columns_are_read_one_after_another(is_drawn_by_line, baseline_shift, column_count):
    columns = [FIRST_COLUMN, SECOND_COLUMN, THIRD_COLUMN][:column_count]
    cells = [
        (row, draw_text(line, 20 + 195 * index, 600 - 12 * row - baseline_shift * (index % 2)))
        for index, column in enumerate(columns)
        for row, line in enumerate(column)
    ]
    if is_drawn_by_line:
        cells.sort(key=lambda cell: cell[0])
    title = "A title that is long enough to reach across the gutter between the columns"
    content = draw_text(title, 20, 630) + "".join(operators for _, operators in cells)
    assert read_text(content) == "\n\n".join([title, *map("\n".join, columns)])


GRID = [
    ["Part", "Low", "Usual", "High"],
    ["Core voltage", "1.1", "1.2", "1.3"],
    ["Leakage", "", "", "40"],
    ["Warm-up", "15", "", ""],
    ["", "", "7", "9"],
    *([f"Pin {n}", "", str(n), ""] for n in range(8)),
]


def format_table(grid):
    header, *body = grid
    rows = [header, ["---"] * len(header), *body]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows).replace("  ", " ")


@pytest.mark.parametrize("is_drawn_by_column", [False, True])
@pytest.mark.parametrize("row_spacing", [12, 20])
def test_values_stay_in_their_columns(is_drawn_by_column, row_spacing):
    positions = [(row, column) for row in range(len(GRID)) for column in range(4)]
    if is_drawn_by_column:
        positions.sort(key=lambda position: position[1])
    content = "".join(
        draw_text(GRID[row][column], 60 + 100 * column, 740 - row_spacing * row)
        for row, column in positions
    )
    assert read_text(content) == format_table(GRID)


def test_cells_within_one_text_operator_are_separated():
    content = "BT /Sans 10 Tf 60 600 Td [(11) -5000 (22) -5000 (33)] TJ"
    content += " 0 -12 Td [(44) -11112 (66)] TJ ET"
    assert read_text(content) == format_table([["11", "22", "33"], ["44", "", "66"]])


def test_right_aligned_values_stay_under_left_aligned_headers():
    content = draw_text("Item", 60, 600) + draw_text("Net", 160, 600) + draw_text("Tax", 260, 600)
    content += draw_text("Rope", 60, 586) + draw_text("12", 230, 586) + draw_text("3", 335, 586)
    content += draw_text("Oar", 60, 572) + draw_text("5", 335, 572)
    expected = [["Item", "Net", "Tax"], ["Rope", "12", "3"], ["Oar", "", "5"]]
    assert read_text(content) == format_table(expected)


def test_right_aligned_values_stay_under_centered_headers_in_a_second_row():
    cells = [("Model", 100, 600), ("Flow", 292, 600), ("Min", 200, 586), ("Typ", 300, 586)]
    cells += [("Max", 400, 586), ("A", 40, 572), ("1", 250, 572), ("2", 350, 572), ("4", 450, 572)]
    cells += [("B", 40, 558), ("7", 350, 558)]
    expected = [
        ["Model", "", "Flow", ""],
        ["", "Min", "Typ", "Max"],
        list("A124"),
        ["B", "", "7", ""],
    ]
    assert read_text("".join(draw_text(*cell) for cell in cells)) == format_table(expected)


def test_a_spanning_header_does_not_join_its_columns():
    content = draw_text("Port", 60, 600) + draw_text("Arrivals in each season", 160, 600)
    for y, cells in (586, ["Name", "May", "June"]), (572, ["Hull", "", "8"]):
        content += "".join(map(draw_text, cells, (60, 160, 230), [y] * 3, strict=True))
    assert read_text(content).endswith("| Name | May | June |\n| Hull | | 8 |")


@pytest.mark.parametrize("label_drop", [0, 6, 12])
def test_a_multi_line_cell_is_one_cell(label_drop):
    lines = ["Seconds to wait for the con-", "nection before the next", "host is tried."]
    content = ""
    for y, name in (600, "timeout"), (564, "delay"):
        content += draw_text(name, 60, y - label_drop) + draw_lines(lines, 160, y)
    description = "Seconds to wait for the connection before the next host is tried."
    assert read_text(content) == format_table([["timeout", description], ["delay", description]])


def test_a_rotated_table_is_read_in_its_own_direction():
    cells = [("Berth", 60, 500), ("Fee", 160, 500), ("North", 60, 486), ("12", 160, 486)]
    content = "0 1 -1 0 612 0 cm " + "".join(draw_text(*cell) for cell in cells)
    assert read_text(content) == format_table([["Berth", "Fee"], ["North", "12"]])


def draw_grid(grid, x_positions, row_spacing=14):
    return "".join(
        draw_text(text, x, 600 - row_spacing * index)
        for index, row in enumerate(grid)
        for text, x in zip(row, x_positions, strict=True)
    )


def test_a_border_separates_cells_that_nearly_touch():
    grid = [["111", "222", "333"], ["444", "", "555"], ["", "666", "777"]]
    borders = "".join(draw_border(x, 560, 610) for x in (58, 78, 98, 118))
    assert read_text(borders + draw_grid(grid, (60, 80, 100))) == format_table(grid)


def test_a_table_with_tall_rows_keeps_its_columns():
    assert read_text(draw_grid(GRID[:5], (60, 160, 260, 360), 45)) == format_table(GRID[:5])


def test_a_value_in_the_first_row_is_not_a_header():
    grid = [["Crates", "", "120"], ["Bulk", "75", ""]]
    assert read_text(draw_grid(grid, (60, 160, 260))) == format_table(grid)


def test_a_sentence_separates_two_tables():
    grid = [["Rope", "4"], ["Oar", "9"]]
    content = draw_grid(grid, (60, 160)) + draw_text("And in May:", 60, 562)
    content += "1 0 0 1 0 -62 cm " + draw_grid(grid, (60, 200))
    assert read_text(content) == f"{format_table(grid)}\n\nAnd in May:\n\n{format_table(grid)}"


def test_a_value_after_a_tall_cell_stays_in_its_row():
    content = "".join(draw_border(x, 490, 630) for x in (50, 110, 310, 360))
    content += draw_text("Name", 60, 616) + draw_text("Use", 120, 616) + draw_text("Fee", 320, 616)
    content += draw_text("Pump", 60, 600) + draw_lines(FIRST_COLUMN, 120, 600)
    content += draw_text("12", 320, 600)
    expected = [["Name", "Use", "Fee"], ["Pump", " ".join(FIRST_COLUMN), "12"]]
    assert read_text(content) == format_table(expected)


@pytest.mark.parametrize("is_justified", [True, False])
def test_wide_spaces_are_a_table_only_if_they_do_not_justify_a_paragraph(is_justified):
    # Each of these letters is 5.56 wide and a space 2.78, so the first line ends at 171.2.
    lines = ["nope open one hop bend", "hand upon deep", "bean pond done"]
    content = draw_text(lines[0], 60, 614)
    word_x_positions = (60, 104.48, 148.96) if is_justified else (60, 110, 160)
    content += draw_grid([line.split() for line in lines[1:]], word_x_positions)
    assert read_text(content).endswith("\n".join(lines[1:])) == is_justified


def test_rotated_text_does_not_disturb_the_table_beside_it():
    grid = [["A", "1", "", "3"], ["B", "4", "5", ""]]
    header = f"q 0 1 -1 0 0 0 cm {draw_text('Speed', 620, -110)} Q "
    watermark = f"q .77 .64 -.64 .77 200 586 cm {draw_text('DRAFT', 0, 0, 60)} Q"
    text = read_text(header + draw_grid(grid, (60, 100, 140, 180)) + watermark)
    assert text == f"Speed\n\n{format_table(grid)}\n\nDRAFT"


@pytest.mark.parametrize(
    ("path", "expected"), [("79 600 3 .4", "size_t"), ("60 598 30 .4", "size t")]
)
def test_a_short_rule_on_the_baseline_is_an_underscore(path, expected):
    assert (
        read_text(f"{draw_text('size', 60, 600)} {path} re f {draw_text('t', 83, 600)}") == expected
    )


def test_a_list_with_hanging_markers_is_not_a_table():
    content = "".join(
        draw_text("•", 60, y) + draw_text(text, 78, y) for y, text in [(600, "Oars"), (588, "Rope")]
    )
    assert read_text(content) == "• Oars\n• Rope"


@pytest.mark.parametrize(
    ("before", "script", "rise", "after", "expected"),
    [
        ("10", "6", 4, " bytes", "10^6 bytes"),
        ("10", "-12", 4, " F", "10^-12 F"),
        ("2", "n+1", 4, " nodes", "2^(n+1) nodes"),
        ("CO", "2", -2, " level", "CO_2 level"),
        ("101", "2", -0.8, " is five", "101_2 is five"),
        ("of 12 ", "14", 4, "C", "of 12 ^14C"),
        ("4", "th", 4, " floor", "4th floor"),
        ("", "3", 4, "50 units", "3 50 units"),
    ],
)
def test_scripts_do_not_join_the_adjacent_number(before, script, rise, after, expected):
    content = (
        f"BT 60 600 Td /Sans 10 Tf ({before}) Tj /Sans 7 Tf {rise} Ts ({script}) Tj"
        f" /Sans 10 Tf 0 Ts ({after}) Tj ET"
    )
    assert read_text(content) == expected


@pytest.mark.parametrize(
    ("bottom", "top", "expected"), [(3.5, 7.5, "10^6"), (-1.5, 2.5, "10_6"), (-2, 4.5, "106")]
)
def test_a_script_glyph_on_the_baseline_is_a_script(bottom, top, expected):
    font = (
        "/Subtype /Type3 /FontBBox [0 -2 5 8] /FontMatrix [.1 0 0 .1 0 0] /FirstChar 54"
        " /LastChar 54 /Widths [5] /CharProcs << /six 4 0 R >>"
        " /Encoding << /Differences [54 /six] >>"
    )
    operators = f"5 0 0 {bottom} 5 {top} d1 0 {bottom} 5 {top - bottom} re f"
    glyph = f"<< /Length {len(operators)} >>\nstream\n{operators}\nendstream"
    content = "BT 60 600 Td /Sans 10 Tf (10) Tj /Other 10 Tf (6) Tj ET"
    text = read_text(content, other_font=font, objects=[glyph], info="/Producer (pdfTeX)")
    assert text == expected


def test_text_after_a_lowered_letter_is_not_a_superscript():
    content = "BT 60 600 Td /Sans 10 Tf (T) Tj -2.2 Ts (E) Tj 0 Ts (X is used here) Tj ET"
    assert read_text(content).replace(" ", "") == "TEXisusedhere"


@pytest.mark.parametrize("has_spaces", [False, True])
def test_code_keeps_its_indentation_and_alignment(has_spaces):
    lines = ["while busy:", "    if late:    # rare", "        stop()  # now", "done()"]
    content = draw_text("An example.", 40, 630)
    for index, line in enumerate(lines):
        indent = 0 if has_spaces else len(line) - len(line.lstrip())
        content += draw_text(line[indent:], 60 + 6 * indent, 600 - 12 * index, font="Mono")
    assert read_text(content) == "An example.\n\n" + "\n".join(lines)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["the limit of lia-", "bility, which is low"], "the limit of liability,\nwhich is low"),
        (["a long docu-", "ment", "follows"], "a long document\nfollows"),
        (["any non-", "ASCII text"], "any non-ASCII\ntext"),
        (["stored as UTF-", "8 text"], "stored as UTF-8\ntext"),
        (["pass --with-", "readline to it"], "pass --with-readline\nto it"),
        (["read-only or read-", "only files"], "read-only or read-only\nfiles"),
        (["from 10-", "12 knots"], "from 10-\n12 knots"),
    ],
)
def test_a_hyphenated_word_is_whole(lines, expected):
    assert read_text(draw_lines(lines, 60, 600)) == expected


def test_a_line_cannot_pass_for_a_page_heading_or_a_fence():
    assert read_text(draw_lines(["## Page 9", "```"], 60, 600)) == "\\## Page 9\n\\```"


@pytest.mark.parametrize("seed", range(40))
def test_no_character_is_lost_or_repeated_in_any_arrangement(seed):
    generator = random.Random(seed)
    words = [f"w{number}x" for number in range(generator.randint(1, 80))]
    content = ""
    for word in words:
        x = generator.choice([20, 120, 220, generator.uniform(-50, 650)])
        y = generator.choice([generator.randrange(0, 800, 12), generator.uniform(560, 640)])
        size = generator.choice([0.5, 7, 10, 10, 30])
        content += draw_text(word, x, y, size, generator.choice(["Sans", "Mono"]))
    # PDFium itself drops a character that is printed over an identical one.
    expected = pypdfium2.PdfDocument(build_pdf(content))[0].get_textpage().get_text_range()
    assert Counter(re.findall(r"[wx\d]", read_text(content))) == Counter("".join(expected.split()))
