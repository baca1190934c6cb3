"""Conversion of a whole page: its notes, anchors and determinism."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import online_search
from fake_web import make_article
from online_search import extract, fetch_url_content

URL = "https://site.example/page"


def test_omitted_content_is_noted_and_returned_in_page_mode(web):
    footer_text = "".join(f"<p>Remark {n} is here, beside the article.</p>" for n in range(40))
    web[URL] = f"{make_article(paragraphs=20)}<footer>{footer_text}</footer>"
    page = fetch_url_content(URL)
    assert "Remark" not in page.content
    assert 'extract_mode="page"' in str(page)
    assert "Remark 39" in fetch_url_content(URL, extract_mode="page").content


@pytest.mark.parametrize("html", ["", b"", " ", "<", "\0", "\ud83d", "<!-- -->", "<?xml ?>"])
def test_empty_input_gives_empty_markdown(html):
    assert extract(html, URL).markdown.strip("<") == ""


def test_output_is_independent_of_the_hash_seed():
    """The link's token weights sum to a threshold, so their order must not affect the result."""
    prose = "<p>" + "A sentence of the article goes on for a while. " * 10 + "</p>"
    html = f'<div>{prose * 2}<p class="ad promo"><a href="/x">More</a></p>{prose * 2}</div>'
    code = f"import online_search; print(online_search.extract({html!r}, {URL!r}).markdown)"
    arguments = {"args": [sys.executable, "-c", code], "cwd": Path(online_search.__file__).parent}
    environments = (os.environ | {"PYTHONHASHSEED": str(seed)} for seed in range(6))
    assert len({subprocess.check_output(**arguments, env=env) for env in environments}) == 1


def test_anchor_offsets_point_to_their_lines_at_any_depth():
    html = """<h1 id=top>Top</h1><ul><li>One<ol><li id=item>Two <span id=word>words</span></ol></ul>
    <dl><dt id=outer>outer<dd><p>Text</p><dl><dt id=inner>inner<dd><pre id=code>x</pre></dl></dl>
    <a name=old></a><h2>Old</h2><table><tr><th>A<th>B<tr id=row><td>1<td>2</table>"""
    document = extract(html, URL)
    lines = {
        name: document.markdown[offset:].partition("\n")[0]
        for name, offset in document.anchors.items()
    }
    assert lines == {
        "top": "# Top",
        "item": "  1. Two words",
        "word": "  1. Two words",
        "outer": "outer",
        "inner": "    inner",
        "code": "    :   ```",
        "old": "## Old",
        "row": "| 1 | 2 |",
    }


@pytest.mark.parametrize(
    ("position", "link_count", "has_note"),
    [("after", 40, True), ("after", 10, False), ("before", 40, False)],
)
def test_an_omission_of_over_30_percent_is_noted(position, link_count, has_note):
    links = "".join(f"<li><a href=/{n}>The title of page number {n}</a>" for n in range(link_count))
    parts = {"before": "", "after": "", position: f"<aside><ul>{links}</ul></aside>"}
    document = extract(parts["before"] + make_article(paragraphs=20) + parts["after"], URL)
    assert "page number" not in document.markdown
    assert any('extract_mode="page"' in note for note in document.notes) is has_note
