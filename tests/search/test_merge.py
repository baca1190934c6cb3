"""Filtering and deduplication of hits."""

import pytest

from fake_web import BING, DUCKDUCKGO, Route, make_result_page
from online_search import search_web
from online_search_core.search import failover

QUERY = "python packaging"
pytestmark = pytest.mark.usefixtures("healthy_engines")


def test_duplicates_are_removed_before_truncation_and_backfill(web, monkeypatch):
    same = ["https://a.example/x?utm_source=1", "http://www.a.example/x/", "https://a.example/x#y"]
    web[DUCKDUCKGO] = make_result_page("duckduckgo", same)
    search = search_web(QUERY, 3)
    assert search.engines == ["duckduckgo", "bing"]
    assert search.duplicates == 2
    assert [item.url for item in search.results[:2]] == [same[0][:19], "https://bing0.example/page"]
    web[BING] = Route(fault="hang")
    monkeypatch.setattr(failover, "_BACKFILL_SOFT_TIMEOUT", 0.5)
    assert len(search_web("python guide").results) == 1


@pytest.mark.parametrize(
    ("other_url", "is_duplicate"),
    [
        ("https://a.example/docs/index.html", True),
        ("https://www.a.example/docs/index.php?ref=news", True),
        ("https://a.example/docs?ref=feed&utm_source=x", True),
        ("https://a.example/docs/genindex.html", False),
        ("https://a.example/docs/index.html/more", False),
        ("https://a.example/docs/index.php?page=2", False),
        ("https://a.example/docs/?href=other", False),
    ],
)
def test_directory_indexes_and_referrer_copies_are_merged(web, other_url, is_duplicate):
    web[DUCKDUCKGO] = make_result_page("duckduckgo", [other_url, "https://a.example/docs/"])
    search = search_web(QUERY, 1)
    assert search.duplicates == is_duplicate
    assert search.results[0].url == other_url.removesuffix("&utm_source=x")


def test_parameter_order_does_not_distinguish_results(web):
    urls = ["https://a.example/?a=1&b=2", "https://a.example/?b=2&a=1"]
    web[DUCKDUCKGO] = make_result_page("duckduckgo", urls)
    assert search_web(QUERY, 1).duplicates == 1
