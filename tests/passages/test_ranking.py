"""Tests of term matching and scoring."""

import pytest

from online_search import excerpt, fetch_url_content
from online_search_core.passages.ranking import score_texts
from online_search_core.passages.selection import find_passages
from online_search_core.passages.source import PassageSource
from sample_pages import FILLER, REFERENCE, URL


@pytest.mark.parametrize(
    ("sentence", "query"),
    [
        ("Die Bibliotheken schließen am Sonntag.", "Wann schließt die Bibliothek"),
        ("Библиотека закрывается в воскресенье.", "когда закрывают библиотеку"),
        ("图书馆星期日闭馆。", "图书馆什么时候闭馆"),
        ("図書館は日曜日に休館します。", "図書館の休館日"),
        ("ห้องสมุดปิดวันอาทิตย์", "ห้องสมุดปิดเมื่อไร"),
        ("पुस्तकालय रविवार को बंद है।", "पुस्तकालय कब बंद"),
        ("用redis做缓存。", "Redis"),
    ],
)
def test_excerpt_works_in_any_script(sentence, query):
    assert sentence in excerpt(f"{FILLER}{sentence}\n\n{FILLER}", query, 200)


def test_a_rare_word_outweighs_common_ones():
    common = "".join(f"Server {n} has a client.\n\n" for n in range(40))
    page = f"{common}The lease is renewed hourly.\n\n{common}"
    assert excerpt(page, "server client lease", 40) == "The lease is renewed hourly."


@pytest.mark.parametrize(
    ("query", "note", "text"),
    [
        ('"call panel.close() AND"', "occurs once", "close it well"),
        ("“how close the”", "occurs 180 times", "Paragraph 0"),
        ('"Panel.close() and"', "occurs once", "close it well"),
        ("list.close", "is not on the page", "Shuts it"),
        ('"the close panels"', "is not on the page", "- Widgets"),
        ('"no such words" slams', "is not on the page", "Slams it"),
    ],
)
def test_a_quoted_phrase_is_literal_and_counted(web, query, note, text):
    web[URL] = REFERENCE
    page = fetch_url_content(URL, query=query)
    assert page.notes[0].endswith(note)
    assert text in page.content


def test_phrase_matches_across_a_link_and_a_curly_apostrophe():
    page = "Some words.\n\n" * 99 + "It doesn’t use [the guide](a.md) here."
    assert excerpt(page, '"doesn\'t use the guide here"', 99).startswith("It doesn’t")


@pytest.mark.parametrize(
    ("markdown", "query"),
    [
        ("| `str \\| None` | text |", '"str | None"'),
        ("It holds H_2O here.", '"H2O"'),
        ("It holds CO₂ here.", '"CO2"'),
        ("About 10^6 or x^{ab}.", '"106 or xab"'),
        ("A multi-\nplication table.", '"multiplication table"'),
        ("A well-\nknown fact.", '"well-known fact"'),
        ("A **bo**ld move now.", "“bold move”"),
        ("图书馆星期\n日闭馆。", '"星期日闭馆"'),
        ('{"url": "a.example\\/p", "team": "R\\u0026D\\nteam"}', '"a.example/p" "R&D team"'),
        ("Free Ca^(2+) ions.", '"Ca2+ ions"'),
        ("| north pier | open<br>daily |", '"north pier open daily"'),
        ("Wait… then go—now.", '"wait... then go-now"'),
        ("Wait... then go.", '"wait… then"'),
        ("It is written in *C*++.", "C++"),
        ("请把max_size设置为10。", "max_size"),
        ("Set max_size to 10.", "max_size怎么设置"),
        ("Set max\\_size to 10.", "max_size"),
        ("Use `--[no-]verify` here.", "--no-verify"),
        ("The ->> operator returns text.", "what does ->> do"),
        ("Each key is unique.", "are keys sorted"),
    ],
)
def test_query_matches_text_as_it_is_displayed(markdown, query):
    result = find_passages(PassageSource(f"{FILLER}{markdown}\n\n{FILLER}"), query, 300)
    assert markdown in result.text
    assert not result.absent


@pytest.mark.parametrize(
    ("markdown", "query"),
    [
        ("maxsize and max_sizes", "max_size"),
        ("--force-with-lease", "--force"),
        ("15.3.0, 3.5.0, 1.5.3.0 and 5.3.01", "5.3.0"),
        ("C and C++", "C#"),
        ("the rapist", '"therapist"'),
    ],
)
def test_similar_text_does_not_count_as_the_literal(markdown, query):
    assert find_passages(PassageSource(markdown), query, 300).absent == [query.strip('"')]


def test_phrase_across_list_items_is_not_absent():
    source = PassageSource("- first step\n- second step")
    assert not find_passages(source, '"first step second step"', 300).absent


def test_score_texts_ranks_by_coverage_then_by_length():
    texts = ["Create a review for a pull request", "Create a pull request", "Pull", "How to do it"]
    review, exact, partial, stop_words = score_texts("how to create a pull request", texts)
    assert 1 >= exact > review > partial > stop_words == 0
    assert score_texts("anything", []) == []


def test_stop_word_in_capitals_keeps_its_weight():
    texts = ["the clause", "the where clause"]
    assert score_texts("the WHERE clause", texts)[0] < 0.9 < score_texts("where clause", texts)[0]


@pytest.mark.parametrize(
    "entry",
    [
        "2.1 Tide tables … 12",
        "tide tables … 4, 12, 30",
        "| 2.1 | Tide tables … | 12 |",
        "Marsh AB, Reed C (1991). Tide Tables.",
        "1. Marsh A. Tide tables. doi:10.1000/182",
        '1. "Tide tables". Retrieved 27 May 2008.',
    ],
)
def test_contents_index_and_reference_entries_rank_below_prose(entry):
    answer = "The harbour office prints the tide tables in spring."
    text = excerpt(f"{entry}\n\n{FILLER}{answer}\n\n{FILLER}", "tide tables printing", 60)
    assert text == answer
