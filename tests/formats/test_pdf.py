"""PDFs: long ones, bad pages, forms and fonts."""

import re
import sys
from pathlib import Path

import pytest

import online_search
from fake_web import make_pdf
from online_search import fetch_url_content
from online_search_core import pdf_paging
from online_search_core.formats.pdf import clean_title
from pdf_builder import build_pdf, draw_lines, draw_text

URL = "https://site.example/page"
SAMPLES_DIRECTORY = Path(__file__).parent.parent / "pdfs"


@pytest.fixture
def pages_read(web, monkeypatch):
    """Serves a manual of 60 pages, and lists each page that a worker delivers."""
    texts = [f"Entry{n} is here. {'Some more words. ' * 20}".strip() for n in range(1, 61)]
    web[URL] = make_pdf(*texts, bookmarks={"Start": 1, "Entry50": 50})
    numbers = []
    build_page = pdf_paging.build_page

    def record_page(result):
        numbers.append(int(re.search(r"\d+", result["parts"][1])[0]))
        return build_page(result)

    monkeypatch.setattr(pdf_paging, "build_page", record_page)
    return numbers


def test_a_pdf_is_read_or_refused_with_the_reason(web, assert_tool_error, monkeypatch):
    web[URL] = b"\xef\xbb\xbf" + make_pdf("First words", "Second words")
    web[f"{URL}/scan"] = make_pdf("")
    web[f"{URL}/locked"] = make_pdf("Secret", password="x")
    web[f"{URL}/broken"] = b"%PDF-1.4\nrubbish"
    assert fetch_url_content(URL).content == "## Page 1\n\nFirst words\n\n## Page 2\n\nSecond words"
    assert fetch_url_content(f"{URL}#page=2").content == "## Page 2\n\nSecond words"
    for name, word in (("scan", "scanned"), ("locked", "encrypted"), ("broken", "damaged")):
        assert word in str(
            assert_tool_error("UNSUPPORTED_CONTENT", fetch_url_content, f"{URL}/{name}")
        )
    web[URL] = make_pdf("Other words")
    monkeypatch.setitem(sys.modules, "pypdfium2", None)
    message = str(assert_tool_error("UNSUPPORTED_CONTENT", fetch_url_content, URL, refresh=True))
    assert re.search("pip install .*pypdfium2", message)


def test_only_the_requested_pages_are_read_and_only_once(web, pages_read, assert_tool_error):
    for _ in range(2):
        page = fetch_url_content(f"{URL}#page=55")
        assert re.findall(r"Entry\d+", page.content) == ["Entry55"]
    assert pages_read == [53, 54, 55]  # Two earlier pages show what is a running head.
    assert fetch_url_content(URL, 100, page.next_index).content.startswith("## Page 56\n")
    assert len(web.requests) == 1
    assert "60 pages" in str(
        assert_tool_error("INVALID_ARGUMENT", fetch_url_content, f"{URL}#page=61")
    )


@pytest.mark.parametrize(("max_chars", "is_cached"), [(150, True), (1000, True), (6000, False)])
def test_paging_reaches_every_word(pages_read, max_chars, is_cached):
    if is_cached:
        fetch_url_content(URL, 10**6)
    pages = [fetch_url_content(URL, max_chars)]
    while pages[-1].next_index:
        pages.append(fetch_url_content(URL, max_chars, pages[-1].next_index))
    whole = fetch_url_content(URL, 10**6)
    assert " ".join(page.content for page in pages).split() == whole.content.split()
    assert whole.total_chars == len(whole.content)


def test_a_query_resumes_after_the_timeout(pages_read, monkeypatch):
    monkeypatch.setattr(online_search, "_PDF_SEARCH_TIMEOUT", -1)
    first = fetch_url_content(URL, query='"Entry2 is here"')
    assert "from page 1 of 60" in first.notes
    assert '"Entry2 is here" is not in the text of page 1 of 60' in str(first)
    assert f"repeat the query with start_index={first.next_index}" in str(first)
    second = fetch_url_content(URL, query='"Entry2 is here"', start_index=first.next_index)
    assert "Entry2 is here" in second.content
    assert pages_read == [1, 2]


def test_a_passage_and_a_bookmark_lead_to_their_pages(pages_read):
    assert fetch_url_content(URL, 200, query="entry50").content.startswith("## Page 50\n")
    assert min(pages_read) == 48
    for options in ({"query": "Entry41"}, {"query": "entry", "extract_mode": "outline"}):
        content = fetch_url_content(URL, **options).content
        start = re.search(r"start_index=(\d+)", content)[1]
        assert re.search(r"Entry\d+", content)[0] in fetch_url_content(URL, 99, start).content


def test_a_damaged_page_does_not_affect_other_pages(web):
    web[URL] = build_pdf(draw_text("First", 9, 400), None, "", draw_text("Fourth", 9, 400))
    page = fetch_url_content(URL)
    assert page.content == "## Page 1\n\nFirst\n\n## Page 4\n\nFourth"
    assert page.notes == [
        "page 2: damaged or too heavy to read",
        "page 3: no text, as when scanned",
    ]


def test_a_heavy_drawing_is_skipped_and_its_text_kept(web):
    web[URL] = make_pdf("Plan", drawing="1 1 m 2 2 l S\n" * 100_000)
    assert fetch_url_content(URL).content == "## Page 1\n\nPlan"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("form-values", "vessel: Grey Petrel"),
        ("look-alike-characters", "文件系统的使用方法\nThe office confirms the flood"),
    ],
)
def test_visible_text_is_returned(web, name, text):
    web[URL] = (SAMPLES_DIRECTORY / f"{name}.pdf").read_bytes()
    assert text in fetch_url_content(URL).content


def test_text_in_an_unmapped_font_is_refused(web, assert_tool_error):
    web[URL] = (SAMPLES_DIRECTORY / "unmapped-font.pdf").read_bytes()
    assert "font" in str(assert_tool_error("UNSUPPORTED_CONTENT", fetch_url_content, URL))


GLYPH_NAME_FONT = (
    "/Subtype /Type1 /BaseFont /ABCDEF+Body /Encoding << /Differences [65 /g41 /g42 /g43] >>"
)


def test_glyph_names_are_refused_as_unmapped_text_is(web, assert_tool_error):
    unmapped = draw_text("ABC CAB", 60, 600, font="Other")
    web[URL] = build_pdf(unmapped, other_font=GLYPH_NAME_FONT)
    assert "font" in str(assert_tool_error("UNSUPPORTED_CONTENT", fetch_url_content, URL))
    web[URL] = build_pdf(draw_text("Tides", 60, 612) + unmapped, other_font=GLYPH_NAME_FONT)
    page = fetch_url_content(URL, refresh=True)
    assert page.content == "## Page 1\n\nTides\n\ufffd"
    assert "page 1: a font that does not say which letters it draws" in page.notes


def test_a_bitmap_font_of_tex_is_read_by_its_codes(web):
    codes = [28, *b"enr"]
    font = (
        "/Subtype /Type3 /FontBBox [0 0 5 7] /FontMatrix [.1 0 0 .1 0 0] /FirstChar 0 /LastChar 127"
        f" /Widths [{'5 ' * 128}] /CharProcs << {' '.join(f'/a{c} 4 0 R' for c in codes)} >>"
        f" /Encoding << /Differences [{' '.join(f'{c} /a{c}' for c in codes)}] >>"
    )
    glyph = "<< /Length 27 >>\nstream\n5 0 0 0 5 7 d1 0 0 5 7 re f\nendstream"
    content = draw_text("\x1cner", 60, 600, font="Other")
    web[URL] = build_pdf(content, other_font=font, objects=[glyph], info="/Producer (pdfTeX)")
    assert fetch_url_content(URL).content == "## Page 1\n\nfiner"


def test_running_heads_and_feet_are_given_once_and_page_numbers_stay(web):
    web[URL] = build_pdf(
        *(
            draw_text("Tide tables 2031" if number % 2 else "Harbor Board", 60, 760)
            + draw_lines([f"Body {number}", "Status: approved"], 60, 600)
            + draw_lines(["Draft", f"Page {number + 100} of 900"], 60, 50)
            for number in range(1, 6)
        )
    )
    content = fetch_url_content(URL).content
    assert [content.count(text) for text in ("Tide tables 2031", "Harbor", "Draft")] == [1, 1, 1]
    last_page = "## Page 5\n\nBody 5\nStatus: approved\n\n105"
    assert content.endswith(last_page)
    assert fetch_url_content(f"{URL}#page=5", refresh=True).content == last_page


def test_a_changing_total_and_a_repeated_table_header_are_not_running_heads(web):
    def draw_page(total):
        rows = [(740, "Item", "Cost"), (720, "Rope", "4"), (700, "Oar", "9")]
        cells = (draw_text(item, 60, y) + draw_text(cost, 200, y) for y, item, cost in rows)
        return "".join(cells) + draw_text(f"Total {total}", 60, 50)

    web[URL] = build_pdf(draw_page(13), draw_page(26))
    content = fetch_url_content(URL).content
    assert content.count("| Item | Cost |") == 2
    assert content.endswith("Total 26")


def test_links_are_listed_on_request_and_cannot_inject_markup(web):
    targets = ["https://forms.example/a\\) b", "javascript:run", "https://forms.example/a\\) b"]
    annotations = " ".join(
        f"<< /Subtype /Link /Rect [58 595 200 612] /A << /S /URI /URI ({target}) >> >>"
        for target in targets
    )
    web[URL] = build_pdf(draw_text("Apply] here", 60, 600), page=f"/Annots [{annotations}]")
    assert fetch_url_content(URL).content == "## Page 1\n\nApply] here"
    content = fetch_url_content(URL, include_links=True).content
    assert content.endswith("Apply] here\n\n- [Apply here](https://forms.example/a%29%20b)")


def test_form_values_have_their_names(web):
    widget = "/Type /Annot /Subtype /Widget /Rect [0 0 9 9]"
    fields = [
        f"<< {widget} /FT /Tx /T (f1) /TU (Vessel) /V (Petrel) >>",
        f"<< {widget} /FT /Btn /T (insured) /V /Yes /AS /Yes /AP << /N << /Yes 3 0 R >> >> >>",
        f"<< {widget} /FT /Btn /T (pets) /V /Off /AS /Off >>",
        f"<< {widget} /FT /Tx /T (remarks) >>",
        f"<< {widget} /Parent 9 0 R >>",
        "<< /FT /Ch /T (berth) /V (North) /Kids [8 0 R] >>",
    ]
    references = "4 0 R 5 0 R 6 0 R 7 0 R"
    web[URL] = build_pdf(
        "",
        objects=fields,
        page=f"/Annots [{references} 8 0 R]",
        catalog=f"/AcroForm << /Fields [{references} 9 0 R] >>",
    )
    expected = "## Page 1\n\nVessel: Petrel\n\ninsured: Yes\n\nberth: North"
    assert fetch_url_content(URL).content == expected


def test_a_text_box_and_a_field_outside_the_form_are_read(web):
    annotations = (
        "<< /Subtype /FreeText /Rect [0 0 9 9] /Contents (Berth 42) >>",
        "<< /Subtype /Widget /Rect [0 0 9 9] /FT /Tx /T (vessel) /V (Petrel) >>",
    )
    web[URL] = build_pdf("", objects=annotations, page="/Annots [4 0 R 5 0 R]")
    assert fetch_url_content(URL).content == "## Page 1\n\nBerth 42\n\nvessel: Petrel"


def test_a_cycle_of_bookmarks_is_listed_once(web):
    bookmarks = (
        "<< /First 5 0 R >>",
        "<< /Title (Tides) /Dest [0 /Fit] /First 6 0 R /Next 6 0 R >>",
        "<< /Title (Neaps) /Dest [0 /Fit] /First 5 0 R /Next 5 0 R >>",
    )
    web[URL] = build_pdf(draw_text("Text", 60, 600), objects=bookmarks, catalog="/Outlines 4 0 R")
    outline = fetch_url_content(URL, extract_mode="outline").content
    assert re.findall("Tides|Neaps", outline) == ["Tides", "Neaps"]


def test_a_page_over_the_length_limit_has_a_note(web):
    web[URL] = build_pdf(draw_lines([f"line {n} " * 20 for n in range(900)], 60, 600), "")
    page = fetch_url_content(URL, 10**6)
    assert "page 1: cut at the limit of 99900 characters a page" in page.notes
    assert 99_900 < len(page.content) < 100_000


def test_a_negative_start_index_counts_from_the_end(pages_read):
    ending = fetch_url_content(URL, start_index=-450).content
    assert len(ending) > 300
    assert fetch_url_content(URL, 10**6).content.endswith(ending)


@pytest.mark.parametrize(
    "title",
    ["about:blank", "Microsoft Word - a.doc", "paper.dvi", "Untitled-1", "(anonymous)", "无标题"],
)
def test_a_placeholder_title_is_dropped(title):
    assert clean_title(title) == ""


@pytest.mark.parametrize(("title", "expected"), [("Node.js", "Node.js"), ("about:blank", "page")])
def test_the_title_is_the_declared_one_or_else_the_file_name(web, title, expected):
    web[URL] = build_pdf(draw_text("Text", 60, 600), info=f"/Title ({title})")
    assert fetch_url_content(URL).title == expected
