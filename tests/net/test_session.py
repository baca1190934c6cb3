"""Cooldowns and cache policy while a URL is fetched."""

import time
from email.utils import formatdate

import pytest

import online_search
from fake_web import Route, make_article
from online_search import fetch_url_content

URL = "https://site.example/page"


def make_response(body, content_type, status=200, **headers):
    return Route(body, status, {"Content-Type": content_type, **headers})


def test_errors_give_the_status_and_retry_after_is_obeyed(web, assert_tool_error):
    web[URL] = (Route("Gone", 404), Route({}, 503), Route("", 429, {"Retry-After": "120"}))
    assert "HTTP 404" in str(assert_tool_error("FETCH_ERROR", fetch_url_content, URL))
    assert "HTTP 503" in str(assert_tool_error("FETCH_ERROR", fetch_url_content, URL))
    assert assert_tool_error("RATE_LIMITED", fetch_url_content, URL).retry_after == 120
    assert assert_tool_error("RATE_LIMITED", fetch_url_content, f"{URL}/other").retry_after > 100
    assert len(web.requests) == 3


@pytest.mark.parametrize("status", [301, 403, 404, 500])
def test_retry_after_counts_only_on_429_and_503(web, status):
    web[URL] = Route("", status, {"Retry-After": "600"})
    web[f"{URL}/other"] = make_article()
    with pytest.raises(online_search.ToolError, match="FETCH_ERROR"):
        fetch_url_content(URL)
    assert fetch_url_content(f"{URL}/other").content


def test_a_host_cooldown_lasts_an_hour_at_most_and_is_listed(web, assert_tool_error):
    web[URL] = Route("", 429, {"Retry-After": "9" * 400})
    assert assert_tool_error("RATE_LIMITED", fetch_url_content, URL).retry_after == 3600
    assert online_search.status().engines["site.example"].startswith("cooling")


def test_a_retry_after_date_is_obeyed(web, assert_tool_error):
    web[URL] = Route("", 503, {"Retry-After": formatdate(time.time() + 900, usegmt=True)})
    assert 800 < assert_tool_error("RATE_LIMITED", fetch_url_content, URL).retry_after <= 900
    assert_tool_error("RATE_LIMITED", fetch_url_content, URL)
    assert len(web.requests) == 1


@pytest.mark.parametrize("rule", ["no-store", "private, No-Cache"])
def test_only_the_users_own_hosts_can_forbid_caching(web, configure, rule):
    configure(FETCH_ALLOW_HOSTS="dev.example")
    for host, is_cached in (("dev.example", False), ("site.example", True)):
        web[f"https://{host}/"] = Route(make_article(), headers={"Cache-Control": rule})
        fetch_url_content(host)
        assert fetch_url_content(host).cached == is_cached


def test_an_unrequested_partial_response_is_noted_and_not_cached(web):
    web[URL] = make_response("abc", "text/plain", 206, **{"Content-Range": "bytes 0-2/90"})
    web[f"{URL}/all"] = make_response("abc", "text/plain", 206, **{"Content-Range": "bytes 0-2/3"})
    assert "incomplete" in str(fetch_url_content(URL))
    assert not fetch_url_content(URL).cached
    assert fetch_url_content(f"{URL}/all").notes == []
