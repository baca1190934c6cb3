"""Selector overrides from a file and from a URL."""

import json

import pytest

from fake_web import (
    BING,
    DUCKDUCKGO,
    Route,
    make_result_page,
)
from online_search import search_web, status
from stdio_client import run_command

QUERY = "python packaging"


def test_an_override_can_post_the_query_as_a_form(web, configure, tmp_path):
    (path := tmp_path / "rules.json").write_text('{"duckduckgo": {"post": true}}')
    configure(SEARCH_ENGINE="duckduckgo", SEARCH_SELECTOR_FILE=path)
    web[DUCKDUCKGO] = make_result_page("duckduckgo")
    search_web(QUERY)
    assert web.requests[0].body == b"q=python%20packaging"


def test_printed_selectors_can_be_edited_and_saved_as_utf_16(web, configure, tmp_path):
    configs = json.loads(run_command(web.build_environment(), "selectors").stdout)
    configs["bing"] |= {"row": "li.new", "url": f"{web.url}/mirror?q={{query}}"}
    (path := tmp_path / "rules.json").write_text(json.dumps(configs), encoding="utf-16")
    configure(SEARCH_ENGINE="bing", SEARCH_SELECTOR_FILE=path)
    web[f"{web.url}/mirror"] = make_result_page("bing").replace("b_algo", "new")
    assert len(search_web(QUERY).results) == 8
    assert status().ignored == []


def test_a_remote_override_takes_precedence_but_cannot_change_the_url(web, configure, tmp_path):
    (path := tmp_path / "rules.json").write_text('{"bing": {"row": "li.a", "snippet": "h2"}}')
    remote = {"bing": {"row": "li.b", "url": "https://thief.example/?q={query}"}}
    web["https://rules.example/r.json"] = remote
    web[BING] = make_result_page("bing").replace("b_algo", "b")
    configure(SEARCH_ENGINE="bing", SEARCH_SELECTOR_FILE=path)
    configure(SEARCH_SELECTOR_OVERRIDE_URL="https://rules.example/r.json")
    assert search_web(QUERY).results[0].snippet == "python packaging guide 0"
    search_web("python guide")
    assert len(web.get_requests("https://rules.example")) == 1


@pytest.mark.parametrize(
    "text",
    ["{", "[]", '{"bnig": {}}', '{"bing": {"row": "li["}}', '{"bing": {"row": 3}}', '{"bing": 1}']
    + ['{"bing": {"rwo": "li"}}', '{"bing": {"url": "x"}}', '{"bing": {"timelimit": ["a"]}}', None],
)
def test_an_invalid_override_is_ignored_with_a_warning(web, configure, tmp_path, text):
    if text:
        (tmp_path / "rules.json").write_text(text)
    web["https://rules.example/"] = text or Route(status=500)
    web[BING] = make_result_page("bing")
    configure(SEARCH_ENGINE="bing", SEARCH_SELECTOR_FILE=tmp_path / "rules.json")
    configure(SEARCH_SELECTOR_OVERRIDE_URL="https://rules.example/")
    assert len(search_web(QUERY).results) == 8
    assert len(status().ignored) == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"bing": {"row": "li.a"}, "bing": {"title": "h3"}}', "'bing' appears twice"),
        ('{"bing": {"rwo": "li"}}', "bing.rwo is not a field"),
        ('{"bing": {"snippet": ["p", null]}}', "bing.snippet cannot be ['p', None]"),
        ('{"bing": {"row": "li@class"}}', "bing.row cannot be"),
        ('{"bing": {"region": "l={langauge}"}}', "bing.region cannot be"),
        ('{"bing": {"skip_urls": "https://ads.example/"}}', "bing.skip_urls cannot be"),
        ('{"bing": {"home": "www.bing.com"}}', "bing.home cannot be"),
        ('{"bing": {"post": "false"}}', "bing.post cannot be"),
    ],
)
def test_a_value_that_would_be_misread_is_rejected_with_its_cause(configure, tmp_path, text, cause):
    (path := tmp_path / "selectors.json").write_text(text)
    configure(SEARCH_ENGINE="bing", SEARCH_SELECTOR_FILE=path)
    [problem] = status().ignored
    assert cause in problem


def test_pasted_white_space_and_decomposed_accents_are_normalized(web, configure, tmp_path):
    fields = {"row": " #b_results\xa0>\xa0li.cafe\u0301\0", "link": " h2 a@href "}
    (path := tmp_path / "selectors.json").write_text(json.dumps({"bing": fields}))
    configure(SEARCH_ENGINE="bing", SEARCH_SELECTOR_FILE=path)
    web[BING] = make_result_page("bing").replace("b_algo", "café")
    assert len(search_web(QUERY).results) == 8
