"""Tests of summaries."""

from fake_web import Route
from online_search import fetch_url_content
from sample_pages import MARKDOWN_HEADERS, URL, build_sections


def test_summary_is_short_and_extractive(web):
    web[URL] = build_sections()
    full_page, summary = (
        fetch_url_content(URL, 10**6, extract_mode=m) for m in ("full", "summary")
    )
    assert 500 < len(summary.content) <= 3000
    assert all(line in full_page.content for line in summary.content.splitlines())


def test_summary_prefers_sentences_with_recurring_words(web):
    filler = [f"An aside names only widget{n} and gadget{n} now." for n in range(200)]
    topical = [f"Glacier meltwater raises valley rivers in year {n}." for n in range(5)]
    paragraphs = [*filler[:150], *topical, *filler[150:]]
    web[URL] = Route("\n\n".join(paragraphs), headers=MARKDOWN_HEADERS)
    summary = fetch_url_content(URL, 400, extract_mode="summary").content
    assert [sentence for sentence in topical if sentence not in summary] == []


def test_summary_note_gives_the_length_that_was_read(web):
    web[URL] = Route("x" * 400_000, headers=MARKDOWN_HEADERS)
    notes = fetch_url_content(URL, extract_mode="summary").notes
    assert "key sentences of 300000 of the 400000 characters" in notes
