"""Tests of relevance, and of the notes about a miss."""

import pytest

from fake_web import Route, make_article
from online_search import fetch_url_content
from online_search_core.passages.matches import MAX_MATCH_COUNT
from online_search_core.passages.selection import find_passages
from online_search_core.passages.source import PassageSource
from sample_pages import FILLER, MARKDOWN_HEADERS, URL, serve_text

PAGE = f"{FILLER}Handlers send records to a file. The limit is max_size.\n\n{FILLER}"
CHINESE_PAGE = "港务处记录了船只进港，调用 open_port(name) 即可。\n\n" * 200
SCRIPT_NOTE = "the page is in another script than the query: ask in the page's language"


def look_up(markdown, query):
    return find_passages(PassageSource(markdown), query, 1000)


def test_weak_match_names_the_missing_words():
    result = look_up(PAGE, "how do I send it to Kafka with TLS")
    assert result.notes == ["weak match: the best passage lacks Kafka, TLS"]
    assert result.is_weak
    assert "Handlers send records" in result.text


def test_missing_chinese_characters_are_named_as_words():
    notes = look_up(CHINESE_PAGE, "船只的保险金额").notes
    assert notes == ["weak match: the best passage lacks 保险金额"]


def test_relevance_orders_pages_by_their_best_passage():
    query = "where do handlers send records"
    pages = [PAGE, f"{FILLER}We send a letter.", FILLER]
    complete, partial, unrelated = (look_up(page, query) for page in pages)
    assert 1 == complete.relevance > partial.relevance > unrelated.relevance == 0
    assert complete.notes == []


def test_stop_words_alone_are_no_match():
    assert look_up(PAGE, "what is the zebra to a horse").text == ""


@pytest.mark.parametrize(
    ("markdown", "query", "is_expected"),
    [
        (PAGE, "如何发送记录", True),
        (PAGE, "handlers 如何发送记录", True),
        (PAGE, "как отправить запись", True),
        (CHINESE_PAGE, "how to close a port", True),
        (CHINESE_PAGE, "open_port", False),
        (CHINESE_PAGE, "保险费用", False),
        (PAGE, "zebra crossing", False),
    ],
    ids=range(7),
)
def test_note_says_when_the_query_is_in_another_script(markdown, query, is_expected):
    assert (SCRIPT_NOTE in look_up(markdown, query).notes) == is_expected


def test_name_split_across_titles_is_not_absent():
    markdown = (
        f"{FILLER}## Panel\n\n### close(force)\n\nShuts it when idle.\n\n## Other\n\n{FILLER}"
    )
    result = look_up(markdown, "Panel.close idle")
    assert (result.absent, result.notes) == ([], [])


def test_absence_note_names_the_searched_range(web):
    web[URL] = Route(PAGE, headers=MARKDOWN_HEADERS)
    notes = fetch_url_content(URL, start_index=5000, query="max_size").notes
    assert '"max_size" is not in the text searched from start_index=5000' in notes
    notes = fetch_url_content(f"{serve_text(web, PAGE, 'a.txt')}#L1-L3", query="max_size").notes
    assert '"max_size" is not in the lines of #L1-L3' in notes


def test_match_cap_gives_no_false_count_or_miss():
    markdown = "rare " + ("word " * 100 + "\n\n") * (MAX_MATCH_COUNT // 99)
    result = look_up(markdown, '"word" rare')
    assert result.notes == [f'"word" occurs at least {MAX_MATCH_COUNT} times']
    assert "rare word" in result.text


def test_no_match_note_names_the_searched_range(web):
    web[URL] = Route(PAGE, headers=MARKDOWN_HEADERS)
    notes = fetch_url_content(URL, start_index=5000, query="handlers").notes
    assert "nothing matched the query in the text searched from start_index=5000" in notes


def test_words_that_only_phrase_a_question_cause_no_weak_match():
    assert look_up(PAGE, "how many ways do I get to use handlers").notes == []
    assert look_up(f"{FILLER}Call get first.", "get").relevance == 1


def test_oversized_entry_without_the_other_words_is_a_weak_match():
    markdown = f"## `pier.open(name)`\n\nOpens it.\n\n{FILLER}## Other\n\nA timeout."
    result = look_up(markdown, "pier.open timeout")
    assert "## `pier.open(name)`\n\nOpens it." in result.text
    assert "weak match: the entry lacks timeout" in result.notes
    assert look_up(markdown, "what is pier.open").rest


def test_absent_name_is_not_reported_as_found_outside_the_main_content(web):
    web[URL] = make_article(paragraphs=50) + "<nav><a href=/i>Inspect</a></nav>"
    notes = fetch_url_content(URL, query="--inspect").notes
    assert '"--inspect" is not on the page' in notes
    assert not any(note.startswith("found outside") for note in notes)
