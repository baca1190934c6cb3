"""The selection and order of engines."""

import re

import pytest

from fake_web import make_result_page
from online_search import research, search_web, status

QUERY = "python packaging"
pytestmark = pytest.mark.usefixtures("healthy_engines")


def test_language_routing(web, configure):
    configure(SEARCH_ENGINE="bing,baidu", SEARCH_LANG_ROUTING=1)
    web["https://www.baidu.com/*"] = make_result_page("baidu")
    assert search_web("打包").engines == ["baidu"]
    assert search_web(QUERY).engines == ["bing"]


def test_searxng_without_a_url_never_falls_back_to_public_engines(
    web, configure, assert_tool_error
):
    configure(SEARCH_ENGINE="searxng")
    assert "needs SEARXNG_URL" in str(assert_tool_error("SEARCH_FAILED", search_web, QUERY))
    assert web.requests == []


def test_paid_engines_are_used_only_when_named_and_given_a_key(configure):
    configure(SEARCH_ENGINE="", BRAVE_API_KEY="k3y")
    assert "brave" not in status().chain
    configure(SEARCH_ENGINE="Tavily, brave;bnig")
    assert status().chain == ["brave"]
    assert re.search(r"(?s)TAVILY_API_KEY.*'bnig' is not in", str(status()))


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("searx", "'searx' is not in"),
        ("bnig,gogle", "'gogle' is not in"),
        ("searxng,brave", "needs SEARXNG_URL"),
        ("searxng,bnig", "needs SEARXNG_URL"),
    ],
)
def test_a_chain_with_nothing_usable_fails_with_its_cause(
    web, configure, assert_tool_error, setting, cause
):
    configure(SEARCH_ENGINE=setting)
    assert cause in str(assert_tool_error("SEARCH_FAILED", search_web, QUERY))
    assert cause in str(assert_tool_error("SEARCH_FAILED", research, QUERY))
    assert web.requests == []
    assert status().chain == []


@pytest.mark.parametrize("engine", ["brave", "tavily"])
def test_a_paid_engine_without_its_key_falls_back_with_a_note(configure, engine):
    configure(SEARCH_ENGINE=engine)
    for is_cached in (False, True):
        search = search_web(QUERY)
        assert search.cached == is_cached
        assert search.engines == ["duckduckgo"]
        assert f"'{engine}' needs {engine.upper()}_API_KEY" in str(search)
