"""Tests of outlines."""

import re

from online_search import fetch_url_content
from online_search_core.passages.outline import build_outline
from online_search_core.passages.source import PassageSource
from sample_pages import REFERENCE, URL, serve_text


def test_a_query_filters_the_outline(web):
    web[URL] = REFERENCE
    outline = fetch_url_content(URL, query="open", extract_mode="outline").content
    titles = re.sub(r" \(start_index=\d+\)", "", outline)
    assert titles == "- Widgets\n  - Classes\n    - class w.Panel(size)\n      - open()"


def test_source_file_supports_outline_and_line_range(web):
    url = serve_text(
        web, "# Licence\n\nclass A:\n    # Why\n    def b(self):\n        c = 1\n", "a.py"
    )
    outline = fetch_url_content(url, extract_mode="outline").content
    assert outline == "- class A: (start_index=11)\n  - def b(self): (start_index=20)"
    assert fetch_url_content(f"{url}#L3-L4").content == "class A:\n    # Why"


def get_titles(markdown):
    return [item.title for item in build_outline(PassageSource(markdown))]


def test_comments_and_indented_code_have_no_headings():
    markdown = (
        "# A\n\n<!--\n# hidden\n\n# hidden\n-->\n\nText.\n<!-- x\n# hidden -->\n\n"
        "    # comment\n    run()\n\n\t# comment\n\n- Item\n\n    ## B\n\n<!-- unclosed\n\n## C\n"
    )
    assert get_titles(markdown) == ["A", "B", "C"]


def test_linked_title_loses_its_brackets():
    markdown = "## [Part 1](https://a.example/1) of [`a[0]`](b.md)\n\n## [2.0] - 2024\n"
    assert get_titles(markdown) == ["Part 1 of a[0]", "[2.0] - 2024"]


def test_title_cannot_forge_an_offset(web):
    web[URL] = "<h2>A (start_index=99)</h2><p>Text."
    outline = fetch_url_content(URL, extract_mode="outline").content
    assert outline == "- A \\(start_index=99) (start_index=0)"
