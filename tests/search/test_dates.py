"""The dates beside results, and the enforcement of `timelimit` with them."""

import json
import random
import time

import pytest

from fake_web import API_URLS, BING, DUCKDUCKGO, YAHOO, make_api_response, make_result_page
from online_search import search_web
from online_search_core.search.dates import parse_latest_day, split_leading_date

QUERY = "python packaging"
DAYS_BY_TEXT = {
    "2014-03-05": "2014-03-05",
    "2014/3/5": "2014-03-05",
    "2014年3月5日": "2014-03-05",
    "2014. 3. 5.": "2014-03-05",
    "2014년 3월 5일": "2014-03-05",
    "Mar 5, 2014": "2014-03-05",
    "September 5, 2014": "2014-09-05",
    "5 Sept 2014": "2014-09-05",
    "05-Mar-2014": "2014-03-05",
    "5. März 2014": "2014-03-05",
    "5 juil. 2014": "2014-07-05",
    "5 de ago. de 2014": "2014-08-05",
    "5 мар. 2014 г.": "2014-03-05",
    "5 paź 2014": "2014-12-05",
    "05.03.2014": "2014-03-05",
    "05/03/2014": "2014-05-03",
    "03/05/2014": "2014-05-03",
    "25/03/2014": "2014-03-25",
    "03/25/2014": "2014-03-25",
    "5 hours ago": "2027-01-15",
    "3 days ago": "2027-01-12",
    "2 years ago": "2025-01-15",
    "30分钟前": "2027-01-15",
    "3天之前": "2027-01-12",
    "2个月前": "2026-11-20",
    "3 日前": "2027-01-12",
    "3일 전": "2027-01-12",
    "3 дня назад": "2027-01-12",
    "2 ngày trước": "2027-01-13",
    "25 thg 3, 2014": "2014-03-25",
    "vor 2 Wochen": "2027-01-01",
    "il y a 3 jours": "2027-01-12",
}


@pytest.fixture(autouse=True)
def freeze_clock(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1_800_000_000)  # 2027-01-15.


def make_dated_page(engine, *dates):
    """A result page whose snippets start with `dates`. An empty date gives an undated result."""
    page = make_result_page(engine, len(dates))
    for index, date in enumerate(dates):
        snippet = f"About python packaging guide {index}"
        page = page.replace(snippet, f"{date} · {snippet}" if date else snippet)
    return page


@pytest.mark.parametrize(("text", "day"), DAYS_BY_TEXT.items())
def test_a_leading_date_is_split_from_its_snippet_and_parsed(text, day):
    assert split_leading_date(f"{text} · The guide") == ("The guide", text)
    assert parse_latest_day(text) == day


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("Tue, 11 Mar 2025 17:00:00 GMT", "2025-03-11"),
        ("2014-03-05T10:00:00Z", "2014-03-05"),
        ("March 5th, 2014", "2014-03-31"),
        ("2014年3月", "2014-03-31"),
        ("yesterday", ""),
        ("3 eons ago", ""),
        ("1394000000", ""),
    ],
)
def test_an_apis_date_is_parsed_no_earlier_than_it_can_mean(text, day):
    assert parse_latest_day(text) == day


@pytest.mark.parametrize(
    "snippet",
    ["Mar 5, 2014 was the release", "Windows Server 2019 - setup", "1.2.3 - notes", "10 tips - x"],
)
def test_snippet_text_is_not_taken_for_a_date(snippet):
    assert split_leading_date(snippet) == (snippet, "")


def test_no_mixture_of_date_fragments_raises_or_loses_text():
    generator = random.Random(1)
    tokens = [*"0 5 12 31 2014 0001 999 - / . , · 年 月 日 前 de mar ago vor ٣".split(), " ", " "]
    for _ in range(20_000):
        text = "".join(generator.choices(tokens, k=generator.randint(1, 9)))
        snippet, date = split_leading_date(text)
        assert text.startswith(date)
        assert text.endswith(snippet)
        assert parse_latest_day(text).count("-") in (0, 2)


@pytest.mark.parametrize(
    ("chain", "engine", "url"),
    [("bing", "bing", BING), ("duckduckgo", "duckduckgo", DUCKDUCKGO), ("ddgs", "yahoo", YAHOO)],
)
def test_a_stale_result_is_dropped_and_undated_ones_get_a_note(web, configure, chain, engine, url):
    configure(SEARCH_ENGINE=chain)
    web[url] = make_dated_page(engine, "Mar 3, 2014", "2 days ago", "", "3 weeks ago")
    search = search_web(QUERY, 2, "w")
    assert [result.date for result in search.results] == ["2 days ago", ""]
    assert search.filtered == 2
    assert search.timelimit_ignored
    assert "timelimit possibly not applied" in str(search)
    assert len(search_web(QUERY, 4).results) == 4


@pytest.mark.parametrize(
    ("engine", "url", "date", "has_note"),
    [
        ("bing", BING, "", True),
        ("bing", BING, "Jan 14, 2027", False),
        ("duckduckgo", DUCKDUCKGO, "", False),
    ],
)
def test_the_note_needs_an_undated_result_from_an_unreliable_filter(
    web, configure, engine, url, date, has_note
):
    configure(SEARCH_ENGINE=engine)
    web[url] = make_dated_page(engine, date)
    assert search_web(QUERY, 1, "d").timelimit_ignored == has_note


def test_tavily_is_asked_for_dates_and_its_http_dates_are_enforced(web, configure):
    configure(SEARCH_ENGINE="tavily-free")
    web[API_URLS["tavily-free"]] = response = make_api_response("tavily-free", 2)
    response["results"][0]["published_date"] = "Tue, 11 Mar 2014 17:00:00 GMT"
    response["results"][1]["published_date"] = "Thu, 14 Jan 2027 17:00:00 GMT"
    search = search_web(QUERY, 1, "w")
    assert json.loads(web.requests[0].body)["include_published_date"] is True
    assert [result.url for result in search.results] == ["https://tavily-free1.example/"]
    assert not search.timelimit_ignored


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Mar 2026", "2026-03-31"),
        ("Wed Mar 11 17:00:00 2026", "2026-03-31"),
        ("2026-03", "2026-03-31"),
        ("2026年10月", "2026-10-31"),
        ("2026-27", "2026-12-31"),
        ("A year ago", "2026-01-15"),
        ("2 yrs ago", "2025-01-15"),
        ("2 mo ago", "2026-11-20"),
    ],
)
def test_a_partial_or_abbreviated_date_gives_its_upper_bound(text, expected):
    assert parse_latest_day(text) == expected
