"""The detection of unrelated result pages."""

import pytest

from fake_web import CHINESE_BING, DUCKDUCKGO, make_result_page
from online_search import search_web, status

QUERY = "python packaging"
pytestmark = pytest.mark.usefixtures("healthy_engines")


def test_unrelated_results_fail_over_or_come_with_a_warning(web):
    web[DUCKDUCKGO] = make_result_page("duckduckgo", words="红烧肉的做法 sqlite")
    web[CHINESE_BING] = tuple(
        make_result_page("bing", words=item) for item in ("数据库锁超时", "家常菜谱")
    )
    assert search_web("sqlite 锁 超时").engines == ["bing"]
    search = search_web("postgres 锁 超时")
    assert search.unrelated
    assert search.notes[0][:7] == "WARNING"
    assert len(search.results) == 8


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("如何安装数据库", "Installing a database"),
        ("sqlite 锁 超时", "SQLite busy timeout"),
        ("установка базы данных", "Installing a database"),
        ("gpt4", "GPT-4"),
        ("installing databases", "Install a database"),
    ],
)
def test_relevant_results_in_other_words_or_scripts_are_kept(web, query, words):
    web[DUCKDUCKGO] = make_result_page("duckduckgo", words=words)
    search = search_web(query)
    assert search.engines == ["duckduckgo"]
    assert not search.unrelated


def test_a_query_that_no_engine_matches_degrades_none(web):
    assert search_web("zyxwv").unrelated
    assert set(status().engines.values()) == {"ready"}
