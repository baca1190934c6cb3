"""Programs that follow the docs of 0.1.0 and 0.2.0 run, and their cache files open whole."""

import json
import re
import shutil
import time
from pathlib import Path

import pytest

import online_search
from fake_web import DUCKDUCKGO, Route, make_article, make_result_page
from online_search import fetch_url_content, search_github, search_web, status
from stdio_client import run_command

# Commits 6333725 (0.1.0) and 0b0d0a2 (0.2.0) wrote these with the default settings, at WRITE_TIME.
CACHE_DIRECTORY = Path(__file__).parent / "released"
WRITE_TIME = 1_800_000_000

SEARCH_FIELDS = """query results failed engines switched rewritten timelimit timelimit_ignored
    filtered duplicates unrelated cached notes unread"""
DOCUMENTED_FIELDS = [
    (
        ["search", "python", "--fetch-top", "1"],
        SEARCH_FIELDS,
        "title url snippet date content error",
    ),
    (["research", "python"], SEARCH_FIELDS, "title url snippet date content error"),
    (
        ["fetch", "site.example", "--extract-mode", "outline"],
        "title url published content total_chars next_index via cached notes",
        "",
    ),
    (
        ["github", "tetris"],
        "query results notes",
        "name url description stars language licence pushed archived",
    ),
    (["status"], "chain engines cache proxy browser ignored", ""),
]


@pytest.fixture
def sites(web):
    item = {"full_name": "a/b", "html_url": "https://github.com/a/b"}
    web["https://api.github.com/*"] = {"items": [item], "incomplete_results": False}
    web[DUCKDUCKGO] = make_result_page("duckduckgo", words="python sqlite busy timeout")
    web["https://site.example/"] = web["https://duckduckgo*"] = make_article(
        "Python", paragraphs=400
    )
    return web


@pytest.fixture(params=["0.1.0", "0.2.0"])
def released_cache(request, web, configure, monkeypatch, tmp_path):
    path = CACHE_DIRECTORY / f"cache-{request.param}.db"
    configure(SEARCH_CACHE_FILE=shutil.copy(path, tmp_path))
    monkeypatch.setattr(time, "time", lambda: WRITE_TIME + 10)
    yield request.param
    assert web.requests == []
    assert status().ignored == []


def test_the_documented_python_program_runs(sites):
    listing = online_search.search_web("sqlite busy timeout", max_results=3)
    page = online_search.fetch_url_content(listing.results[0].url)
    rest = online_search.fetch_url_content(page.url, start_index=page.next_index)
    assert page.title == "Python"
    assert len(page.content + rest.content) == page.total_chars

    extracted = online_search.extract(b"<h1>Limits</h1><p>Ten a day.</p>", "https://docs.example/")
    assert extracted.title == "Limits"
    assert extracted.published is None
    assert not extracted.is_cut
    assert online_search.excerpt(extracted.markdown, "daily limit", 800) == "# Limits\n\nTen a day."


def test_the_documented_error_has_its_code_and_wait(web):
    web["https://busy.example/"] = Route("", 429, {"Retry-After": "120"})
    with pytest.raises(online_search.ToolError) as caught:
        online_search.fetch_url_content("busy.example")
    assert caught.value.code == "RATE_LIMITED"
    assert caught.value.retry_after == 120


@pytest.mark.parametrize(("command", "fields", "row_fields"), DOCUMENTED_FIELDS)
def test_each_command_prints_its_documented_fields(sites, command, fields, row_fields):
    env = sites.build_environment(SEARCH_ENGINE="duckduckgo")
    printed = json.loads(run_command(env, *command, "--json").stdout)
    assert set(printed) == set(fields.split())
    assert set(printed.get("results", [{}])[0]) == set(row_fields.split())


@pytest.mark.parametrize(
    ("url", "options", "text"),
    [
        ("site.example/页", {}, "# 指南"),
        ("site.example/top", {}, "ten requests"),
        ("site.example/a.txt", {}, "one\ntwo\n"),
        ("site.example/a.pdf#page=2", {}, "## Page 2\n\nSecond words"),
        ("github.com/o/r/blob/main/a.py#L2", {}, "```py\ntwo\n```"),
        (
            "site.example/all",
            {"extract_mode": "page", "include_links": True, "render_mode": "request"},
            "ten requests",
        ),
    ],
)
def test_released_pages_open(released_cache, url, options, text):
    page = fetch_url_content(url, **options)
    assert page.cached
    assert text in page.content


def test_released_searches_open(released_cache):
    listing = search_web("python packaging", fetch_top=1)
    assert listing.cached
    assert "ten requests" in listing.results[0].content
    filters = {"include_domains": "example", "exclude_domains": ["a1.example", "a2.example"]}
    assert search_web("python 打包", 3, "w", "cn", engine="duckduckgo", **filters).filtered == 2
    engine = {"0.1.0": "ddgs/yahoo", "0.2.0": "tavily-free"}[released_cache]
    assert search_web("python guide").engines == [engine]
    assert search_github("tetris", 3, "stars").results[0].name == "a/b"
    if released_cache == "0.2.0":
        assert search_github("is:issue crash").results[0].title == "Crash"


def test_released_cooldowns_and_robots_rules_hold(released_cache, configure, assert_tool_error):
    assert re.match(r"cooling .* in 50 s .*HTTP 403", status().engines["duckduckgo"])
    assert assert_tool_error("RATE_LIMITED", fetch_url_content, "busy.example").retry_after == 110
    configure(FETCH_ROBOTS="always")
    assert_tool_error("ROBOTS_DISALLOWED", fetch_url_content, "site.example/private")
