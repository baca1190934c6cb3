"""The scraped engines' requests and result pages."""

import base64

import pytest

import shared_data
from fake_web import (
    BING,
    CHINESE_BING,
    DUCKDUCKGO,
    Route,
    make_redirect,
    make_result_page,
)
from online_search import search_web
from online_search_core.search.backends.scraper import parse_result_page
from online_search_core.search.engines import SCRAPER_CONFIGS
from online_search_core.search.relevance import are_hits_related

QUERY = "python packaging"
SAVED_PAGES = shared_data.read_index("serp") if shared_data.DATA_DIRECTORY.is_dir() else []


def get_urls(search):
    return [result.url for result in search.results]


@pytest.mark.parametrize(
    "entry",
    [item for item in SAVED_PAGES if item["file"].endswith(".html")],
    ids=lambda item: item["file"],
)
def test_saved_result_pages(entry, assert_tool_error):
    config = SCRAPER_CONFIGS[entry["engine"].replace("bingcn", "bing")]
    arguments = (config, shared_data.read_saved(f"serp/{entry['file']}").decode(), config.url)
    if entry["kind"] == "blocked":
        assert_tool_error("BLOCKED", parse_result_page, *arguments)
        return
    hits = parse_result_page(*arguments)
    expected = entry.get("expected", [])
    assert [hit.title for hit in hits] == [hit["title"] for hit in expected]
    assert all(
        expected_hit["url"] in (None, hit.url)
        for hit, expected_hit in zip(hits, expected, strict=True)
    )
    assert not hits or are_hits_related(entry["query"], hits) != entry["decoy"]


def test_redirect_urls_are_decoded_once_and_advertisements_dropped(web, configure):
    redirect_url = (
        "//duckduckgo.com/l/?uddg=https%3A%2F%2Fdocs.example%2F%3Fa%3D1%26b%3Dx%2526y&rut=1"
    )
    advertisement = "//duckduckgo.com/l/?uddg=https%3A%2F%2Fduckduckgo.com%2Fy.js%3Fad%3D1"
    encoded = base64.urlsafe_b64encode(b"https://b.example/?q=>>").decode().rstrip("=")
    web[DUCKDUCKGO] = make_result_page(
        "duckduckgo", [advertisement, redirect_url, "javascript:void(0)"]
    )
    web[BING] = make_result_page("bing", [f"https://www.bing.com/ck/a?p=1&u=a1{encoded}"])
    configure(SEARCH_ENGINE="duckduckgo,bing")
    assert get_urls(search_web(QUERY)) == [
        "https://docs.example/?a=1&b=x%26y",
        "https://b.example/?q=%3E%3E",
    ]


def test_baidus_home_page_is_requested_once_and_opaque_links_are_resolved(web, configure):
    configure(SEARCH_ENGINE="baidu")
    links = [f"https://www.baidu.com/link?url={n}" for n in range(2)]
    web["https://www.baidu.com/"] = Route("home", headers={"Set-Cookie": "BAIDUID=1"})
    web["https://www.baidu.com/s"] = make_result_page("baidu", links)
    web[links[0]] = make_redirect("https://real.example/")
    web[links[1]] = Route(status=404)
    assert (
        get_urls(search_web(QUERY))
        == get_urls(search_web("python guide"))
        == ["https://real.example/"]
    )
    assert [item.url for item in web.requests].count("https://www.baidu.com/") == 1
    assert {item.headers["cookie"] for item in web.get_requests("https://www.baidu.com/s")} == {
        "BAIDUID=1"
    }


@pytest.mark.parametrize(
    ("route", "reason"),
    [
        (make_redirect("http://www.sogou.com/antispider/?x"), "captcha"),
        (Route(""), "empty page"),
        (Route("<p>hello</p>", 202), "HTTP 202"),
        (Route("<p>hello</p>", 429), "HTTP 429"),
        (Route("<div class=renamed>python</div>"), "layout"),
    ],
)
def test_a_block_is_never_reported_as_no_results(web, configure, assert_tool_error, route, reason):
    configure(SEARCH_ENGINE="sogou")
    web["https://www.sogou.com/"] = "home"
    web["https://www.sogou.com/web"] = route
    assert reason in str(assert_tool_error("SEARCH_FAILED", search_web, QUERY))


@pytest.mark.parametrize(
    ("words", "region", "kl", "bing", "market"),
    [
        ("", "wt-wt", None, BING, "en-US"),
        ("", "zh-CN", "cn-zh", CHINESE_BING, "zh-CN"),
        ("", "cn", "cn-zh", CHINESE_BING, "zh-CN"),
        ("", "en_GB", "uk-en", BING, "en-GB"),
        ("", "ja", "jp-jp", BING, "ja-JP"),
        ("打包", "wt-wt", None, CHINESE_BING, "zh-CN"),
        ("東京", "jp-jp", "jp-jp", BING, "ja-JP"),
        ("打包", "us", "us-en", CHINESE_BING, "zh-CN"),
    ],
)
def test_region_and_timelimit_are_translated(web, configure, words, region, kl, bing, market):
    configure(SEARCH_ENGINE="duckduckgo,bing")
    web[DUCKDUCKGO] = Route(status=403)
    web[bing.removesuffix("search")] = Route("home", headers={"Set-Cookie": "MUID=1"})
    web[bing] = make_result_page("bing")
    search_web(query := f"{words}python & packaging {{now}} #1", region=region, timelimit="week")
    first, _, second = web.requests
    assert first.method == "GET"
    assert first.params["q"] == query
    assert first.params["df"] == "w"
    assert first.params.get("kl") == kl
    assert second.params == {"q": query, "filters": 'ex1:"ez2"', "form": "QBRE", "mkt": market}
    assert second.headers["accept-language"] == market
    assert second.headers["cookie"] == "MUID=1"


def test_bings_other_layout_is_parsed_and_a_failed_home_request_is_retried(web, configure):
    configure(SEARCH_ENGINE="bing")
    hit = '<div class=b_algoheader><a href="https://a.example/"><h2>python packaging</h2></a></div>'
    web[BING] = f"<ol id=b_results><li class=b_algo>{hit}</ol>"
    web["https://www.bing.com/"] = (Route(fault="reset"), Route(fault="reset"), "home")
    for number in range(3):
        assert get_urls(search_web(f"{QUERY} {number}")) == ["https://a.example/"]
    assert [item.url for item in web.requests].count("https://www.bing.com/") == 3


def test_a_redirect_is_followed_only_within_the_engines_site(web, configure):
    configure(SEARCH_ENGINE="duckduckgo,bing")
    web[DUCKDUCKGO] = make_redirect("https://notduckduckgo.com/?q=python", 303)
    web[BING] = make_redirect(CHINESE_BING)
    web[CHINESE_BING] = make_result_page("bing")
    search = search_web(QUERY)
    assert search.engines == ["bing"]
    assert "another site" in search.switched["duckduckgo"]
    assert web.get_requests("https://notduckduckgo.com") == []
