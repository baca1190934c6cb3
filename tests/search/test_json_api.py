"""The JSON APIs, as their documentation describes them."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from fake_web import (
    API_URLS,
    DUCKDUCKGO,
    Route,
    make_api_response,
    make_redirect,
)
from online_search import search_web, status
from online_search_core.search import failover
from stdio_client import run_command

QUERY = "python packaging"
SECRET = "Sign up now: password hunter2"
BRAVE = "https://api.search.brave.com/res/v1/web/search"
TAVILY = "https://api.tavily.com/search"


def get_urls(search):
    return [result.url for result in search.results]


@pytest.fixture(autouse=True)
def serve_keyless_apis(web):
    web[DUCKDUCKGO] = Route(status=202)
    for name, url in API_URLS.items():
        web[url] = make_api_response(name)


def get_queried_apis(web):
    return [name for name, url in API_URLS.items() for _ in web.get_requests(url)]


def test_the_first_api_answers_when_duckduckgo_blocks_and_gets_no_key(web, configure):
    configure(TAVILY_API_KEY="k3y")
    search = search_web(QUERY, 20)
    assert search.engines[0] == "tavily-free"
    assert get_queried_apis(web) == ["tavily-free"]
    [request] = web.get_requests(API_URLS["tavily-free"])
    assert request.headers["x-tavily-access-mode"] == "keyless"
    assert "k3y" not in str(request)
    web.unexpected.clear()  # The scraped engines were queried for the backfill.


@pytest.mark.parametrize(
    ("name", "filters"),
    [
        (
            "tavily-free",
            {
                "time_range": "day",
                "include_published_date": True,
                "include_domains": ["a.example"],
                "exclude_domains": ["b.a.example"],
            },
        ),
        ("keenable", {"published_after": "2027-01-14", "site": "a.example"}),
        ("anysearch", {"zone": "cn", "language": "zh-CN"}),
    ],
)
def test_filters_are_sent_as_each_apis_parameters_and_enforced(
    web, configure, monkeypatch, name, filters
):
    monkeypatch.setattr(time, "time", lambda: 1_800_000_000)
    configure(SEARCH_ENGINE=name)
    urls = ["https://a.example/docs/1", "https://a.example/blog", "https://b.a.example/docs/"]
    web[API_URLS[name]] = make_api_response(name, urls)
    search = search_web(f"site:a.example/docs {QUERY}", 1, "d", "cn", exclude_domains="b.a.example")
    body = json.loads(web.requests[0].body)
    assert {key: body[key] for key in body if "max" not in key} == {"query": QUERY, **filters}
    assert [(item.url, item.snippet) for item in search.results] == [(urls[0], "About it")]
    assert search.filtered == 2
    assert search.timelimit_ignored == (name != "keenable")


def test_an_api_that_lacks_a_filter_is_deferred(web, configure):
    configure(SEARCH_ENGINE="anysearch,keenable,tavily-free")
    search_web(QUERY, include_domains=["example", "b.test"])
    assert get_queried_apis(web) == ["tavily-free"]


def test_the_recorded_anysearch_response(web, configure, data):
    configure(SEARCH_ENGINE="anysearch")
    web[API_URLS["anysearch"]] = data.read_saved("replies/services/anysearch.json")
    assert search_web("go 1.24").results[0].url == "https://go.dev/doc/go1.24"


@pytest.mark.parametrize(
    ("name", "route", "min_cooldown"),
    [
        (
            "tavily-free",
            Route({"error": {"message": SECRET, "retry_after_seconds": 900}}, 429),
            890,
        ),
        ("tavily-free", Route({"error": {"code": "hourly_cap_reached"}}, 429), 3590),
        ("keenable", Route({"error": {"code": SECRET}}, 429), 50),
        ("anysearch", Route({"code": 402, "message": SECRET}, 402), 3590),
        ("anysearch", Route({"code": 402, "message": SECRET}), 3590),
        ("anysearch", Route({"code": -1, "message": SECRET, "data": {"results": []}}), 50),
    ],
)
def test_an_api_error_starts_a_cooldown_and_its_body_is_never_shown(
    web, tmp_path, name, route, min_cooldown
):
    web[API_URLS[name]] = route
    path = tmp_path / "cache.db"
    logging = {"SEARCH_LOG_LEVEL": "debug", "SEARCH_LOG_QUERY": "1"}
    env = web.build_environment(SEARCH_ENGINE=name, SEARCH_CACHE_FILE=str(path), **logging)
    first = run_command(env, "search", QUERY, "--json")
    second = run_command(env, "search", "other")
    assert json.loads(first.stdout)["retry_after"] > min_cooldown
    assert len(web.requests) == 1
    assert "hunter2" not in f"{first} {second} {path.read_bytes()}"
    assert "engine=" not in first.stdout + second.stderr


def test_a_connected_api_is_not_hedged(web, monkeypatch):
    web[API_URLS["tavily-free"]] = Route(make_api_response("tavily-free"), delay=4)
    monkeypatch.setattr(failover, "_MIN_HEDGE_DELAY", 3)
    assert search_web(QUERY).engines == ["tavily-free"]
    assert get_queried_apis(web) == ["tavily-free"]


def test_unreachable_engines_are_hedged_and_later_retried_concurrently(web, monkeypatch):
    web.hanging_hosts = lambda host: host != "api.anysearch.com"
    monkeypatch.setattr(failover, "_MIN_HEDGE_DELAY", 0.3)
    assert search_web(QUERY).engines == ["anysearch"]
    monkeypatch.setattr(
        failover, "_MIN_HEDGE_DELAY", 60
    )  # A search that waited would now time out.
    assert search_web("python guide").engines == ["anysearch"]
    clock = time.time
    monkeypatch.setattr(time, "time", lambda: clock() + 61)
    assert search_web("packaging guide").engines == ["anysearch"]
    web.unexpected.clear()


def test_ten_concurrent_searches_succeed_with_the_default_rate_limit(web, monkeypatch):
    for name in ("SEARCH_RPM", "SEARCH_MIN_DELAY_MS", "SEARCH_MAX_DELAY_MS"):
        monkeypatch.delenv(name)
    with ThreadPoolExecutor(10) as pool:
        search = list(pool.map(search_web, [f"{QUERY} {n}" for n in range(10)]))
    assert [item.engines for item in search] == [["tavily-free"]] * 10


def test_doctor_probes_the_apis_and_gives_each_its_own_hint(web):
    web["https://*"] = Route(status=404)
    web[API_URLS["keenable"]] = "<p>Moved</p>"
    web[API_URLS["anysearch"]] = json.loads(
        json.dumps(make_api_response("anysearch")).replace("A guide", "Programming language")
    )
    lines = run_command(web.build_environment(), "doctor").stdout.splitlines()
    assert any(line.startswith("[ ok ] engine anysearch") for line in lines)
    [keenable] = [line for line in lines if line.startswith("[FAIL] engine keenable")]
    assert "ddgs" not in keenable


def test_of_two_apis_that_connect_concurrently_only_one_is_sent_the_query(web, monkeypatch):
    for name, url in API_URLS.items():
        web[url] = Route(make_api_response(name), delay=1)
    web.hanging_hosts = lambda host: time.sleep(0.5)  # A slow handshake, and no hang.
    monkeypatch.setattr(failover, "_MIN_HEDGE_DELAY", 0.1)
    assert search_web(QUERY).results
    assert len(get_queried_apis(web)) == 1
    web.unexpected.clear()


def test_an_engine_that_was_unreachable_during_backfill_is_degraded(web, configure, monkeypatch):
    configure(SEARCH_ENGINE="anysearch,bing")
    web.hanging_hosts = lambda host: "bing" in host
    monkeypatch.setattr(failover, "_MIN_HEDGE_DELAY", 0.2)
    monkeypatch.setattr(failover, "_BACKFILL_SOFT_TIMEOUT", 2)
    search_web(QUERY, 20)
    assert status().engines["bing"].startswith("degraded")


@pytest.mark.parametrize(
    ("query", "domains"),
    [
        ("(site:a.example OR site:b.example) python", ["a.example", "b.example"]),
        ('site:"a.example" python', ["a.example"]),
        ("site:https://a.example/ python", ["a.example"]),
        ("python " + " ".join(f"site:{'a' * 40}{n}.example" for n in range(12)), None),
    ],
)
def test_site_operators_become_an_apis_domain_filter(web, configure, query, domains):
    configure(SEARCH_ENGINE="tavily-free")
    web["https://a.example/*"] = Route(status=404)  # For the fallback to site search.
    search_web(query)
    body = json.loads(web.requests[0].body)
    assert body["query"] == "python"
    assert body["include_domains"] == (domains or [f"{'a' * 40}{n}.example" for n in range(12)])


def test_stale_hits_are_dropped_and_hits_without_urls_are_a_failure(web, configure):
    configure(SEARCH_ENGINE="tavily-free,keenable")
    web[API_URLS["tavily-free"]] = {"results": [{"link": "https://a.example/"}]}
    web[API_URLS["keenable"]] = reply = make_api_response("keenable", 2)
    reply["results"][0]["published_at"] = "2019-01-01T00:00:00Z"
    assert [item.url for item in search_web(QUERY, 1, "d").results] == [
        "https://keenable1.example/"
    ]


@pytest.mark.parametrize("route", [Route(status=429), make_redirect("/")])
def test_searxng_operators_are_quoted_and_its_limiter_starts_a_cooldown(
    web, configure, assert_tool_error, route
):
    configure(SEARXNG_URL=web.url, SEARCH_ENGINE="searxng")
    web[f"{web.url}/search"] = route
    web[f"{web.url}/"] = "home"
    error = assert_tool_error("RATE_LIMITED", search_web, "css :has selector std::vec")
    assert web.requests[0].params["q"] == 'css ":has" selector std::vec'
    assert "limiter" in str(error)
    assert error.retry_after > 3500


def test_searxng_is_first_in_the_chain(web, configure, assert_tool_error):
    configure(SEARXNG_URL=f"http://me:secret@{web.authority}/searx/")
    hit = {"url": "https://a.example/", "title": "A", "publishedDate": "2126-01-02T00:00:00"}
    down = {"results": [], "unresponsive_engines": [["bing", "timeout"]]}
    web[f"{web.url}/searx/search"] = ({"results": [hit]}, Route(status=403), down, "<p>html</p>")
    search = search_web(QUERY, 1, "m", "de")
    assert search.engines == ["searxng"]
    assert search.results[0].date == "2126-01-02"
    expected_params = {"q": QUERY, "format": "json", "time_range": "month", "language": "de-DE"}
    assert web.requests[0].params == expected_params
    assert web.requests[0].headers["authorization"] == "Basic bWU6c2VjcmV0"
    configure(SEARCH_ENGINE="searxng")
    for reason in ("search.formats", "timeout", "expected JSON"):
        assert reason in str(assert_tool_error("SEARCH_FAILED", search_web, "other"))


def test_brave_request_results_and_errors(web, configure, assert_tool_error):
    configure(SEARCH_ENGINE="brave", BRAVE_API_KEY="k3y")
    hit = {"title": "A &amp; B", "url": "https://a.example/", "description": "<strong>x</strong>"}
    wrong = Route({"error": {"code": "SUBSCRIPTION_TOKEN_INVALID", "detail": "k3y is bad"}}, 422)
    exhausted = Route({"error": {"code": "QUOTA_LIMITED"}}, 429)
    web[BRAVE] = ({"web": {"results": [hit]}}, {"type": "search"}, wrong, exhausted)
    [result] = search_web(QUERY, timelimit="d").results
    assert result.title == "A & B"
    assert result.snippet == "x"
    assert web.requests[0].params == {"q": QUERY, "count": "20", "freshness": "pd"}
    assert web.requests[0].headers["x-subscription-token"] == "k3y"
    assert "No results" in str(search_web("nothing"))
    message = str(assert_tool_error("SEARCH_FAILED", search_web, "other")) + str(status())
    assert "BRAVE_API_KEY" in message
    assert "k3y" not in message
    assert "quota is exhausted" in str(assert_tool_error("RATE_LIMITED", search_web, "other"))
    assert assert_tool_error("RATE_LIMITED", search_web, "other").retry_after > 3500


def test_the_tavily_key_and_query_are_sent_only_to_tavily(web, configure, assert_tool_error):
    configure(SEARCH_ENGINE="tavily", TAVILY_API_KEY="k3y")
    hits = {"results": [{"title": "A", "url": "https://a.example/", "content": "text"}]}
    redirect = make_redirect("https://b.example/", 307)
    web[TAVILY] = (hits, redirect, Route({"detail": {"error": "over"}}, 432))
    assert get_urls(search_web(QUERY, include_domains="a.example")) == ["https://a.example/"]
    assert json.loads(web.requests[0].body)["include_domains"] == ["a.example"]
    assert "another site" in str(assert_tool_error("SEARCH_FAILED", search_web, "other"))
    assert [item.headers["authorization"] for item in web.requests] == ["Bearer k3y"] * 2
    assert "plan's limit" in str(assert_tool_error("RATE_LIMITED", search_web, "third"))


def test_searxngs_redirect_to_another_site_is_not_followed(web, configure, assert_tool_error):
    configure(SEARXNG_URL=web.url, SEARCH_ENGINE="searxng")
    web[f"{web.url}/search"] = make_redirect("https://b.example/?q=python")
    assert "another site" in str(assert_tool_error("SEARCH_FAILED", search_web, QUERY))
    assert len(web.requests) == 1
