"""Enforcement of robots.txt."""

import random
import re

import pytest

import online_search
from fake_web import Route, make_article, make_redirect
from online_search import fetch_url_content
from online_search_core.context import CallContext
from online_search_core.net import robots as robots_module
from online_search_core.net.session import FetchSession

URL = "https://site.example/page"
LATIN_1_TEXT = {"Content-Type": "text/plain; charset=iso-8859-1"}


@pytest.mark.parametrize(
    ("robots", "path", "is_allowed"),
    [
        ("User-agent: *\nDisallow: /\nAllow: /docs/", "/docs/a", True),
        ("User-agent: *\nDisallow: /\nAllow: /docs/", "/a", False),
        ("User-agent: *\nDisallow: /*.pdf$", "/a.pdf", False),
        ("User-agent: *\nDisallow: /*.pdf$", "/a.pdf.html", True),
        ("User-agent: *\nDisallow: /a\nAllow: /a", "/a", True),
        ("User-agent: *\nDisallow: /a?", "/a", True),
        ("User-agent: *\nDisallow: /a%2Fb", "/a/b", True),
        ("User-agent: *\nDisallow: /页", "/%e9%a1%b5", False),
        ("User-agent: *\n# Disallow: /", "/a", True),
        ("\ufeffUSER-AGENT: *\r\n\r\ndisallow: /a # no\r\n", "/a", False),
        ("User-agent: search\nDisallow: /", "/a", True),
        ("User-agent: *\nDisallow: /\nUser-agent: Online-Search\nDisallow:", "/a", True),
        ("User-agent: *\nAllow: /b\nUser-agent: x\nUser-agent: *\nDisallow: /a", "/a", False),
        ("User-agent: online\nUser-agent: o\nDisallow: /", "/a", True),
        ("User-agent: *\nAllow: /\nUser-agent: online-search/0.3\nDisallow: /", "/a", False),
        ("User-agent: other\nUser-agent: *  # all\nDisallow: /a", "/a", False),
        ("User-agent: *\nDisallow: /a", "/b/%2e%2e/a", False),
        # The examples of RFC 9309, sections 2.2.2 and 2.2.3.
        ("User-agent: *\nDisallow: /path/file-with-a-%2A.html", "/path/file-with-a-*.html", False),
        ("User-agent: *\nDisallow: /path/file-with-a-%2A.html", "/path/file-with-a-b.html", True),
        ("User-agent: *\nDisallow: /path/foo-%24", "/path/foo-$", False),
        ("User-agent: *\nDisallow: /a?b=https://foo.bar", "/a?b=https%3A%2F%2Ffoo.bar", False),
        ("User-agent: *\nDisallow: /a?b=https%3A%2F%2Ffoo.bar", "/a?b=https://foo.bar", False),
        ("User-agent: *\nDisallow: /foo/bar/%62%61%7A", "/foo/bar/baz", False),
        (Route("User-agent: *\nDisallow: /ツ", headers=LATIN_1_TEXT), "/%E3%83%84", False),
        (b"# \xff\nUser-agent: *\nDisallow: /a", "/a", False),
        (Route("Disallow: /", 404), "/a", True),
        (Route("", 503), "/a", False),
        (make_redirect("/real-robots"), "/a", False),
    ],
)
def test_robots_rules_decide_access(web, configure, robots, path, is_allowed):
    web["https://site.example/*"] = make_article()
    web["https://site.example/robots.txt"] = robots
    web["https://site.example/real-robots"] = "User-agent: *\nDisallow: /"
    assert fetch_url_content(url := f"https://site.example{path}").content
    configure(FETCH_ROBOTS="always")
    if is_allowed:
        assert fetch_url_content(url).content
    else:
        with pytest.raises(online_search.ToolError, match=r"ROBOTS_DISALLOWED: robots\.txt"):
            fetch_url_content(url)


def test_robots_covers_redirects_is_cached_and_cannot_stall(
    web, configure, assert_tool_error, monkeypatch
):
    configure(FETCH_ROBOTS="always")
    web["https://site.example/robots.txt"] = "User-agent: *\nDisallow: /private"
    web[URL] = make_redirect("/private")
    web["https://slow.example/robots.txt"] = Route(fault="hang")
    assert "site.example disallows" in str(
        assert_tool_error("ROBOTS_DISALLOWED", fetch_url_content, URL)
    )
    assert len(web.get_requests("https://site.example/robots.txt")) == 1
    monkeypatch.setattr(robots_module, "_ROBOTS_SOFT_TIMEOUT", 1)
    assert_tool_error("TIMEOUT", fetch_url_content, "https://slow.example/")


def test_retry_after_on_robots_txt_is_obeyed(web, configure, assert_tool_error):
    configure(FETCH_ROBOTS="always")
    web["https://site.example/robots.txt"] = Route("", 429, {"Retry-After": "600"})
    assert_tool_error("ROBOTS_DISALLOWED", fetch_url_content, URL)
    assert_tool_error("RATE_LIMITED", fetch_url_content, URL)
    assert len(web.requests) == 1


@pytest.mark.parametrize("seed", range(10))
def test_wildcards_agree_with_a_regular_expression(seed):
    rng = random.Random(seed)
    for _ in range(300):
        rule = "/" + "".join(rng.choices("ab/*", k=rng.randint(0, 6))) + rng.choice(["", "$"])
        path = "/" + "".join(rng.choices("ab/", k=rng.randint(0, 8)))
        robots = robots_module._parse_robots(f"User-agent: *\nDisallow: {rule}")
        is_allowed = robots.can_fetch(f"https://site.example{path}", "online-search")
        assert is_allowed != bool(re.match(rule.replace("*", ".*"), path)), (rule, path)


@pytest.mark.parametrize("field", ["User-agent: ", "useragent ", " User \t Agent\u2003"])
@pytest.mark.parametrize("line_break", ["\n", "\r", "\u2028"])
def test_rules_are_not_copied_to_each_other_crawler(field, line_break):
    lines = [f"{field}bot{number}" for number in range(50)] + ["Disallow: /"]
    assert len(robots_module._parse_robots(line_break.join(lines))._user_agents) == 1


def test_a_rule_with_many_wildcards_does_not_backtrack(web, configure):
    configure(FETCH_ROBOTS="always")
    web["https://site.example/robots.txt"] = f"User-agent: *\nDisallow: /{'*a' * 200}*b$"
    web["https://site.example/*"] = make_article()
    assert fetch_url_content(f"https://site.example/{'a' * 5000}").content


def test_sitemaps_and_rules_share_one_request_which_the_hook_sees(web):
    sitemap_url = "https://site.example/map.xml"
    web["https://site.example/robots.txt"] = make_redirect("/rules")
    web["https://site.example/rules"] = f"Sitemap: {sitemap_url}\nUser-agent: *\nDisallow: /x"
    web[URL] = b"\x00\x01"
    seen = []
    with CallContext(50) as call:
        session = FetchSession(call, URL, is_auto_selected=True, before_request=seen.append)
        assert session.fetch_response(URL).body == b"\x00\x01"
        assert session.get_sitemap_urls(URL) == [sitemap_url]
    assert seen == [URL, "https://site.example/robots.txt", "https://site.example/rules"]
    assert len(web.requests) == 3
    assert robots_module._parse_robots.cache_info().misses == 1
