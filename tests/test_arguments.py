"""URLs and other arguments as people type them."""

from urllib.parse import unquote

import pytest

from fake_web import make_article
from online_search import fetch_url_content, search_web
from online_search_core.arguments import normalize_url

URL = "https://site.example/page"


@pytest.mark.parametrize(
    "typed_url",
    ["site.example/page", f"<{URL}>", f" {URL} ", f"{URL}。", f"[x]({URL})", f"“{URL}”\n"],
)
def test_a_pasted_url_is_normalized(web, typed_url):
    web[URL] = make_article()
    assert fetch_url_content(typed_url).url == URL


@pytest.mark.parametrize("url", ["", None, "how to cook rice", "http://", "https://a:b/", "/a"])
def test_what_is_not_a_url_is_refused(assert_tool_error, url):
    assert_tool_error("INVALID_ARGUMENT", fetch_url_content, url)


@pytest.mark.parametrize("tail", ["苹果（水果）", "Truckin'", "你好！", "a_(b)"])
def test_a_url_keeps_its_own_last_character(web, tail):
    web["https://site.example/*"] = make_article()
    assert unquote(fetch_url_content(f"site.example/{tail}").url).endswith(tail)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"query": ""}, "query is missing or empty"),
        ({"query": "x" * 1001}, "query must be one piece of text of at most 1000 characters"),
        ({"query": ["a"]}, "query must be one piece of text"),
        ({"timelimit": "decade"}, "timelimit must be one of d, w, m, y, not 'decade'"),
        ({"region": "mars"}, "region must be a code such as us-en"),
        ({"engine": "altavista"}, "engine must be one of the chain: duckduckgo"),
        ({"max_results": "many"}, "max_results must be a number, not 'many'"),
        ({"include_domains": "not a domain!"}, "'domain!' is not a domain such as"),
    ],
)
def test_an_invalid_argument_is_named_with_the_valid_form(assert_tool_error, arguments, expected):
    error = assert_tool_error("INVALID_ARGUMENT", search_web, **{"query": "python"} | arguments)
    assert expected in str(error)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("localhost:4431/a", "http://localhost:4431/a"),
        ("site.example:443/a", "https://site.example:443/a"),
        ("site.example/a&amp;b?x=1&amp;y=2&copy=3", "https://site.example/a&amp;b?x=1&y=2&copy=3"),
    ],
)
def test_url_normalization(text, expected):
    assert normalize_url(text) == expected


def test_a_list_of_urls_is_refused_with_the_next_step(assert_tool_error):
    error = assert_tool_error("INVALID_ARGUMENT", fetch_url_content, [URL, URL])
    assert "url must be one URL (call once for each)" in str(error)
