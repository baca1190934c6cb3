"""Redirects, retries and transport errors."""

from fake_web import Route, make_article, make_redirect
from online_search import fetch_url_content

URL = "https://site.example/page"


def test_redirects_keep_cookies_and_encoding_and_are_limited(web, assert_tool_error):
    web[URL] = make_redirect("/页", **{"Set-Cookie": "seen=1"})
    web["https://site.example/%E9%A1%B5"] = lambda request: make_article(
        text=request.headers["cookie"]
    )
    web[f"{URL}/loop"] = make_redirect("loop")
    web[f"{URL}/bad"] = make_redirect("http://[bad")
    page = fetch_url_content(URL)
    assert page.url == "https://site.example/%E9%A1%B5"
    assert page.content[-6:] == "seen=1"
    assert "more than 10" in str(assert_tool_error("FETCH_ERROR", fetch_url_content, f"{URL}/loop"))
    assert "redirected" in str(assert_tool_error("FETCH_ERROR", fetch_url_content, f"{URL}/bad"))
    assert "cookie" not in web.requests[-1].headers
    assert len(web.tunnels) == 1


def test_a_reset_connection_is_retried_once(web, assert_tool_error):
    web[URL] = (Route(fault="reset"), make_article())
    web[f"{URL}/dead"] = Route(fault="reset")
    assert "ten requests" in fetch_url_content(URL).content
    assert_tool_error("UNREACHABLE", fetch_url_content, f"{URL}/dead")
    assert len(web.requests) == 4


def test_too_many_headers_are_not_reported_as_a_network_error(web, assert_tool_error):
    web[URL] = Route(make_article(), headers={f"X-{n}": "1" for n in range(120)})
    assert "more headers" in str(assert_tool_error("FETCH_ERROR", fetch_url_content, URL))
