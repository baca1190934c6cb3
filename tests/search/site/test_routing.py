"""When the tools use the `site` engine, and when they recommend it."""

import pytest

from fake_web import DUCKDUCKGO, Route, make_article, make_result_page
from online_search import fetch_url_content, research, search_web

ROOT = "https://docs.example/v1/"
DOMAINS = ["docs.example/v1"]
ENTRY = "Delays each retry by twice the previous delay, up to one minute."
PAGE = make_article("Client").replace(
    "</main>",
    f'<h2 id="backoff">retry_backoff</h2><p>{ENTRY}</p><h2>proxy</h2><p>Other text.</p></main>',
)


@pytest.fixture
def site(web, configure):
    configure(SEARCH_ENGINE="duckduckgo")
    web["https://docs.example/*"] = Route(status=404)
    web[ROOT] = '<a href="client.html#backoff">retry_backoff</a>'
    web[f"{ROOT}client.html"] = PAGE
    return web


def test_the_site_engine_requests_no_other_host_and_fetch_top_gives_the_entry(site):
    listing = search_web("retry_backoff", include_domains=DOMAINS, engine="site", fetch_top=1)
    best = listing.results[0]
    assert best.url == f"{ROOT}client.html#backoff"
    assert ENTRY in best.content
    assert "Other text" not in best.content
    assert str(listing).count(ENTRY) == 1
    assert site.get_requests("https://docs.example/") == site.requests


@pytest.mark.parametrize(
    "response",
    [Route(status=403), make_result_page("duckduckgo", words="retry_backoff")],
    ids=["failure", "nothing in the domain"],
)
@pytest.mark.parametrize("tool", [search_web, research])
def test_a_search_of_one_domain_falls_back_to_the_site(site, tool, response):
    site[DUCKDUCKGO] = response
    listing = tool("retry_backoff", include_domains=DOMAINS)
    assert listing.engines == ["site"]
    assert listing.results[0].url.startswith(f"{ROOT}client.html")
    assert "the search engines" in str(listing)


def test_a_chain_that_hangs_leaves_time_for_the_site(site, configure):
    configure(FETCH_TIMEOUT=10)
    site[DUCKDUCKGO] = Route(fault="hang")
    assert search_web("retry_backoff", include_domains=DOMAINS).engines == ["site"]


def test_the_site_is_not_read_when_the_chain_answers(site):
    site[DUCKDUCKGO] = make_result_page("duckduckgo", [f"{ROOT}a.html"], "retry_backoff")
    assert search_web("retry_backoff", include_domains=DOMAINS).engines == ["duckduckgo"]
    assert site.get_requests("https://docs.example/") == []


def test_there_is_no_fallback_for_two_domains_or_a_bad_argument(site, assert_tool_error):
    site[DUCKDUCKGO] = Route(status=403)
    assert_tool_error("SEARCH_FAILED", search_web, "a", include_domains=[*DOMAINS, "b.example"])
    assert_tool_error("INVALID_ARGUMENT", search_web, "a", include_domains=DOMAINS, engine="no")
    assert site.get_requests("https://docs.example/") == []


def test_a_failed_fallback_is_added_to_the_error_of_the_chain(site, assert_tool_error):
    site[DUCKDUCKGO] = Route(status=403)
    site[ROOT] = Route(status=500)
    error = assert_tool_error("SEARCH_FAILED", search_web, "retry", include_domains=DOMAINS)
    assert "duckduckgo" in error.message
    assert "site search failed: docs.example answered HTTP 500" in error.message


@pytest.mark.parametrize(
    ("url", "domain"),
    [
        ("https://docs.example/3.12/library/os.html", "docs.example/3.12"),
        ("https://tool.readthedocs.io/en/stable/api/", "tool.readthedocs.io/en/stable"),
        ("https://www.db.example/docs/16/sql.html", "www.db.example/docs/16"),
        ("https://owner.github.io/tool/guide/a.html", "owner.github.io/tool"),
        ("https://tool.example/user-guide/a.html", "tool.example"),
    ],
)
def test_a_miss_on_a_page_of_a_manual_recommends_the_site_engine(web, url, domain):
    web[url] = PAGE
    hint = f'engine="site", include_domains="{domain}"'
    assert hint in str(fetch_url_content(url, query="max_redirects"))
    assert hint not in str(fetch_url_content(url, query="retry_backoff"))


def test_a_miss_on_a_news_page_does_not(web):
    web["https://news.example/story"] = PAGE
    assert "engine=" not in str(fetch_url_content("https://news.example/story", query="max_age"))


@pytest.mark.parametrize("tag", ["main", "article", "section"])
def test_a_page_with_no_body_tag_is_searched(site, tag):
    site[f"{ROOT}client.html"] = f"<title>Client</title><{tag}><p>Set the jitter.</p></{tag}>"
    listing = search_web("jitter", include_domains=DOMAINS, engine="site")
    assert [result.url for result in listing.results] == [f"{ROOT}client.html"]
