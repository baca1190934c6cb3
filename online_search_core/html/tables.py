"""Classifies each table as code, data or layout."""

import re

from online_search_core.html.code import remove_interline_whitespace
from online_search_core.html.dom import (
    Element,
    count_text_bytes,
    get_raw_text,
    get_text,
    has_tag,
    is_inside,
    replace_content,
)

_MAX_DATA_CELL_BYTES = 1000
TAGS_BY_ROLE = {
    "table": "table",
    "grid": "table",
    "treegrid": "table",
    "row": "tr",
    "columnheader": "th",
    "rowheader": "th",
    "cell": "td",
    "gridcell": "td",
}


def apply_table_role(element: Element) -> None:
    """Give an element with the ARIA role of a table part the matching HTML tag."""
    element.tag = TAGS_BY_ROLE.get(element.get("role", ""), element.tag)


def find_table_rows(table: Element) -> list[Element]:
    """Return the rows of `table`, without those of nested tables."""
    rows = table.iter("tr")
    return [row for row in rows if next(row.iterancestors("table")) is table]


def get_cells(row: Element) -> list[Element]:
    return list(row.iterchildren("td", "th"))


def normalize_table(table: Element) -> None:
    """Rewrite code with a column of line numbers as <pre>, and a layout table as <div>."""
    if is_inside(table, "table"):
        return  # It is part of a cell in a data table.
    rows = [get_cells(row) for row in find_table_rows(table)]
    if _is_numbered_code(table, rows):
        remove_interline_whitespace(table)
        for gutter, _ in rows:
            replace_content(gutter)
        table.tag = "div" if len(rows) == 1 and has_tag(table, "pre") else "pre"
    elif not _is_data_table(table, rows):
        table.tag = "div"


def _is_numbered_code(table: Element, rows: list[list[Element]]) -> bool:
    if {len(cells) for cells in rows} != {2} or has_tag(table, "th"):
        return False
    gutter_text = "".join(get_text(cells[0]) for cells in rows)
    is_code = has_tag(table, "pre") or re.search(r"\bcode\b", rows[0][1].get("class", ""))
    return bool(is_code and re.fullmatch(r"(1[\d ]*)?", gutter_text))


def _fits_markdown_table(table: Element, cells: list[Element]) -> bool:
    """Whether a Markdown table can represent all content of `table`."""
    is_layout = table.get("role") == "presentation" or table.get("class") == "highlighttable"
    if is_layout or has_tag(table, "h1", "form"):
        return False
    if any(get_raw_text(code).strip().count("\n") > 1 for code in table.iter("pre")):
        return False
    # Invalid markup leaves text outside the cells.
    cell_bytes = sum(map(count_text_bytes, cells + table.findall("caption")))
    return cell_bytes == count_text_bytes(table)


def _is_data_table(table: Element, rows: list[list[Element]]) -> bool:
    cells = [cell for row in rows for cell in row]
    if not cells or not _fits_markdown_table(table, cells):
        return False
    has_short_cells = max(map(count_text_bytes, cells)) < _MAX_DATA_CELL_BYTES
    if table.find(".//table") is not None:
        return has_short_cells and "th" in {cell.tag for cell in rows[0]}
    has_simple_cells = has_short_cells and not has_tag(table, "pre", "h2", "h3", "blockquote")
    is_grid = 1 < len(rows) < len(cells)
    return has_tag(table, "th") or (has_simple_cells and is_grid)
