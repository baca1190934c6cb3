"""Tests of paging, anchors, line ranges and result size."""

import random
import re

import pytest

from fake_web import DUCKDUCKGO, Route, make_redirect, make_result_page
from online_search import fetch_url_content, research, search_web
from sample_pages import (
    CLOSE_DEFINITION,
    MARKDOWN_HEADERS,
    REFERENCE,
    URL,
    build_sections,
    serve_text,
)


def read_all_pages(url, max_chars):
    pages = [fetch_url_content(url, max_chars)]
    while pages[-1].next_index:
        pages.append(fetch_url_content(url, max_chars, pages[-1].next_index))
    return [page.content for page in pages]


def test_paging_uses_one_copy_and_cuts_between_blocks(web, assert_tool_error):
    web[URL] = (build_sections() + "<p>The target sentence comes last.</p>", "<p>Changed</p>")
    parts = read_all_pages(URL, 5000)
    assert "".join(parts) == fetch_url_content(URL, 10**6).content
    assert parts[-1].endswith("comes last.")
    assert all(part.endswith("page.\n\n") for part in parts[:-1])
    assert len(web.requests) == 1
    first = fetch_url_content(URL, 5000)
    assert f"next start_index={len(parts[0])}" in str(first).split("\n\n")[0]
    assert "past the end" in str(
        assert_tool_error("INVALID_ARGUMENT", fetch_url_content, URL, 9, 10**6)
    )


@pytest.mark.parametrize("seed", range(25))
def test_paging_is_lossless_for_random_text(web, seed):
    rng = random.Random(seed)
    code = "```py\n" + "x = 1\n\n" * 3 + "```"
    blocks = [code, "## Head", "字" * 300, "word " * 90, "| a |\n| --- |\n| 1 |", "- 😀", "x" * 500]
    text = "\n\n".join(rng.choices(blocks, k=30))
    size = rng.choice([7, 60, 200, 900])
    web[URL] = Route(text[: size * 40], headers=MARKDOWN_HEADERS)
    parts = read_all_pages(URL, size)
    assert "".join(parts) == text[: size * 40]
    assert all(0 < len(part) <= size for part in parts)
    assert size < 60 or all(part.count("```") % 2 == 0 for part in parts[:-1])


@pytest.mark.parametrize("character", ["汉", "😀"])
def test_default_result_stays_under_45_kb(web, character):
    web[URL] = f"<title>{character * 999}</title>" + f"<p>{character * 99}。</p>" * 500
    assert 35_000 < len(str(fetch_url_content(URL)).encode()) < 45_000
    assert 3000 < len(str(fetch_url_content(URL, query=character * 2)).encode()) < 45_000


def test_search_and_research_results_stay_under_45_kb(web):
    urls = [f"https://site{n}.example/{'页' * 150}" for n in range(20)]
    web[DUCKDUCKGO] = make_result_page("duckduckgo", urls, "python " + "汉" * 400)
    web["https://site*"] = lambda request: "".join(
        f"<p>python {request.url[:14]} {n}{'汉' * 300}。</p>" for n in range(99)
    )
    result = search_web("python", 20, fetch_top=3)
    assert 30_000 < len(str(result).encode()) < 45_000
    assert "left out for size" in result.notes[-1]
    assert 20_000 < len(str(research("python", 8, 20_000)).encode()) < 45_000


def test_outline_offsets_and_anchors_start_at_their_sections(web):
    web[URL] = build_sections()
    outline = fetch_url_content(URL, extract_mode="outline").content
    offset = re.search(r"Section 17 \(start_index=(\d+)\)", outline)[1]
    assert fetch_url_content(URL, start_index=offset).content.startswith("## Section 17\n")
    for anchor in ("s17", "section-17"):
        assert fetch_url_content(f"{URL}#{anchor}").content.startswith("## Section 17\n")
    assert "#gone was not found" in fetch_url_content(f"{URL}#gone").notes
    assert len(web.requests) == 1


def test_an_anchor_ends_with_its_section(web):
    web[URL] = REFERENCE
    web[f"{URL}/old"] = make_redirect("/doc/older#w.Panel.close")
    web[f"{URL}/older*"] = make_redirect(URL)
    for url in (f"{URL}#w.Panel.close", f"{URL}/old#classes"):
        page = fetch_url_content(url)
        assert page.content == CLOSE_DEFINITION
        assert fetch_url_content(url, 99, page.next_index).content.split()[0] == "open()"
    assert fetch_url_content(f"{URL}#classes").content.endswith("Ends.")


def test_anchor_inside_an_unclosed_paragraph_targets_the_next_heading(web):
    web[URL] = "<h2>A</h2><p>Last words.\n<a name=b></a><a name=c></a>\n<h2>B</h2><p>First words."
    assert fetch_url_content(f"{URL}#b").content == "## B\n\nFirst words."


def test_markdown_served_as_plain_text_has_anchors(web):
    url = serve_text(web, "# Docs\n\nText.\n\n## Install\n\nRun it.\n", "llms-full.txt")
    assert fetch_url_content(f"{url}#install").content == "## Install\n\nRun it."


def test_max_chars_overrides_the_default_query_budget(web, configure):
    web[URL] = REFERENCE
    assert len(fetch_url_content(URL, 9000, query="long part").content) > 6000
    configure(FETCH_MAX_LENGTH=900)
    assert len(fetch_url_content(URL, query="long part").content) <= 900


def test_no_match_returns_an_outline_preview(web):
    web[URL] = REFERENCE
    page = fetch_url_content(URL, query="zebra")
    assert page.content.startswith("- Widgets (start_index=0)\n  - Classes (")
    assert len(str(page)) < 1200


def test_negative_start_index_counts_from_the_end(web):
    log = "".join(f"line {n}\n" for n in range(1000))
    url = serve_text(web, log)
    assert fetch_url_content(url, start_index=-18).content == "line 998\nline 999\n"
    assert fetch_url_content(url, start_index=-(10**6)).content == log
    page = fetch_url_content(url, 9, -18)
    assert (page.content, page.next_index) == ("line 998\n", len(log) - 9)
