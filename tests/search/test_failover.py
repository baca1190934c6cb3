"""Failover, hedging, cooldowns and the rate limit."""

import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from fake_web import (
    BING,
    DUCKDUCKGO,
    STARTPAGE,
    YAHOO,
    Route,
    get_closed_port,
    make_result_page,
)
from online_search import search_web, status
from online_search_core.search import failover

QUERY = "python packaging"
CAPTCHA = Route('<form id="challenge"></form>', 202)
pytestmark = pytest.mark.usefixtures("healthy_engines")


@pytest.fixture
def advance_clock(monkeypatch):
    """Return a function that advances the wall clock."""

    def add_seconds(seconds):
        now = time.time
        monkeypatch.setattr(time, "time", lambda: now() + seconds)

    return add_seconds


def test_a_healthy_first_engine_gets_the_only_request(web):
    assert str(search_web(QUERY, 1)) == (
        "# python packaging\nNotes: answered by duckduckgo\n\n1. python packaging guide 0\n"
        "   https://duckduckgo0.example/page\n   > About python packaging guide 0"
    )
    assert len(web.requests) == 1


@pytest.mark.usefixtures("default_timeouts")
def test_a_hanging_engine_is_hedged_then_deferred_then_retried(web, configure, advance_clock):
    configure(SEARCH_ENGINE="duckduckgo,ddgs,bing")
    web[DUCKDUCKGO] = (Route(fault="hang"), make_result_page("duckduckgo"))
    web[YAHOO] = web[STARTPAGE] = Route(status=403)
    first = search_web(QUERY)
    assert first.engines == ["bing"]
    assert "switched from duckduckgo" in str(first)
    assert status().engines["duckduckgo"].startswith("degraded until")
    assert re.match(r"cooling until .*HTTP 403", status().engines["ddgs/yahoo"])
    web.requests.clear()
    failover._MIN_HEDGE_DELAY = failover._MAX_HEDGE_DELAY = 20  # The fixtures restore these.
    assert search_web("python guide").engines == ["bing"]
    assert len(web.requests) == 1
    advance_clock(61)
    assert search_web("packaging guide").engines == ["duckduckgo"]


def test_a_block_is_not_retried_and_its_cooldown_doubles(
    web, configure, advance_clock, assert_tool_error
):
    configure(SEARCH_ENGINE="duckduckgo")
    web[DUCKDUCKGO] = CAPTCHA
    assert "blocking" in str(assert_tool_error("SEARCH_FAILED", search_web, QUERY))
    assert 50 < assert_tool_error("RATE_LIMITED", search_web, QUERY).retry_after <= 60
    advance_clock(61)
    assert 110 < assert_tool_error("SEARCH_FAILED", search_web, QUERY).retry_after <= 120
    assert len(web.requests) == 2


def test_total_failure_names_each_reason_and_recovers_at_once(web, configure, assert_tool_error):
    configure(SEARCH_ENGINE="duckduckgo,bing,google,bnig")
    web.dead_hosts |= {"html.duckduckgo.com", "www.bing.com"}
    message = str(assert_tool_error("SEARCH_FAILED", search_web, QUERY))
    assert re.search("duckduckgo: .*bing: .*browser is off.*bnig.*network or the proxy", message)
    web.dead_hosts.clear()
    assert search_web(QUERY).results


@pytest.mark.usefixtures("default_timeouts")
def test_hanging_engines_end_at_the_deadline_with_their_names(web, configure, assert_tool_error):
    configure(FETCH_TIMEOUT=3)
    web[DUCKDUCKGO] = web[BING] = Route(fault="hang")
    assert re.search(
        "duckduckgo: .*bing: ", str(assert_tool_error("SEARCH_FAILED", search_web, QUERY))
    )


def test_search_rpm_moves_to_the_next_engine_then_gives_the_delay(
    web, configure, assert_tool_error
):
    configure(SEARCH_RPM=1)
    answered = [search_web(query).engines for query in (QUERY, QUERY, "python guide")]
    assert answered == [["duckduckgo"], ["duckduckgo"], ["bing"]]
    error = assert_tool_error("RATE_LIMITED", search_web, "packaging guide")
    assert re.search(r'Wait \d+ s, then try engine="duckduckgo"', str(error))


def test_concurrent_searches_keep_the_minimum_delay(web, configure):
    configure(SEARCH_ENGINE="bing", SEARCH_MIN_DELAY_MS=400, SEARCH_MAX_DELAY_MS=400)
    start_time = time.monotonic()
    with ThreadPoolExecutor() as pool:
        assert all(
            item.results for item in pool.map(search_web, [f"{QUERY} {n}" for n in range(4)])
        )
    assert time.monotonic() - start_time >= 1.2


def test_true_no_results_is_a_success_that_is_not_cached(web):
    web[DUCKDUCKGO] = "<div class=no-results></div>"
    web[BING] = "<li class=b_no></li>"
    assert "No results" in str(search_web(QUERY))
    assert not search_web(QUERY).cached


def test_timelimit_prefers_engines_that_support_it(web, configure):
    configure(SEARCH_ENGINE="yandex,bing")
    hit = '<li data-fast><a class=OrganicTitle-Link href="https://a.example/">python packaging</a>'
    web["https://yandex.com/search/"] = f"<ul id=search-result>{hit}</ul>"
    assert search_web(QUERY, 1, "d").engines == ["bing"]
    search = search_web(QUERY, 1, "d", engine="yandex")
    assert search.timelimit_ignored
    assert "not applied" in str(search)


def test_an_outage_uses_no_rate_limit_reservation(web, configure, assert_tool_error):
    configure(SEARCH_ENGINE="bing", SEARCH_RPM=2, HTTPS_PROXY=f"127.0.0.1:{get_closed_port()}")
    web[BING] = make_result_page("bing")
    for number in range(5):
        assert "proxy" in str(assert_tool_error("SEARCH_FAILED", search_web, f"{QUERY} {number}"))
    configure(HTTPS_PROXY=web.url)
    assert search_web(QUERY).engines == ["bing"]


def test_setting_the_clock_back_changes_no_cooldown(web, configure, monkeypatch):
    web[DUCKDUCKGO] = CAPTCHA
    configure(SEARCH_ENGINE="duckduckgo,bing", SEARCH_MAX_DELAY_MS=1)
    web[BING] = make_result_page("bing")
    search_web(QUERY)
    clock = time.time
    monkeypatch.setattr(time, "time", lambda: clock() - 3600)
    assert not search_web(QUERY).cached
    assert status().engines["duckduckgo"].startswith("cooling")
    monkeypatch.setattr(time, "time", lambda: clock() - 3600 + 61)
    assert status().engines["duckduckgo"] == "ready"
