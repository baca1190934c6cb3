"""Refreshing a page, and detecting that it changed while a caller paged through it."""

import shutil
import time

import pytest

from fake_web import Route, make_article, make_redirect
from online_search import fetch_url_content
from online_search_core.document import ExtractedDocument, ExtractOptions
from online_search_core.net.page_cache import get_change_note
from shared_data import ROOT

URL = "https://site.example/page"
ALIAS = "https://site.example/latest"
VIEWS = [{}, {"include_links": True}, {"extract_mode": "page"}, {"render_mode": "request"}]


@pytest.fixture(autouse=True, params=["memory", "file"])
def set_up_site(request, web, configure, tmp_path):
    if request.param == "file":
        configure(SEARCH_CACHE_FILE=tmp_path / "cache.db")
    web[URL] = web[f"{URL}/other"] = make_article(text="Old text.")
    web[ALIAS] = make_redirect(URL)


@pytest.mark.parametrize("refreshed_url", [URL, f"{URL}#part", ALIAS])
def test_refresh_replaces_every_view_under_each_url_of_the_page(web, refreshed_url):
    requests = [(url, view) for url in (URL, ALIAS) for view in VIEWS]
    for url, view in [*requests, (f"{URL}/other", {})]:
        fetch_url_content(url, **view)
    web[URL] = make_article(text="New text.")
    assert "New text." in fetch_url_content(refreshed_url, refresh=True).content
    assert fetch_url_content(refreshed_url).cached
    assert all("New text." in fetch_url_content(url, **view).content for url, view in requests)
    assert fetch_url_content(f"{URL}/other").cached


@pytest.mark.parametrize("status", [404, 410])
def test_refresh_removes_every_view_of_a_page_that_is_gone(web, assert_tool_error, status):
    for view in VIEWS:
        fetch_url_content(URL, **view)
    web[URL] = Route("", status)
    assert_tool_error("FETCH_ERROR", fetch_url_content, URL, refresh=True)
    for view in VIEWS:
        assert_tool_error("FETCH_ERROR", fetch_url_content, URL, **view)


def test_refresh_removes_the_old_text_when_the_new_one_is_not_cacheable(web):
    fetch_url_content(URL)
    web[URL] = Route(make_article(text="New text."), headers={"Content-Length": 99999})
    fetch_url_content(URL, refresh=True)
    assert "New text." in fetch_url_content(URL).content


@pytest.mark.parametrize("cause", ["expiry", "cache off", "refresh"])
@pytest.mark.parametrize("has_changed", [False, True])
def test_paging_notes_a_page_that_changed_when_it_was_fetched_again(
    web, configure, monkeypatch, cause, has_changed
):
    configure(FETCH_CACHE_TTL=0 if cause == "cache off" else 300)
    first = fetch_url_content(ALIAS, max_chars=200)
    if has_changed:
        web[URL] = make_article(text="New text.")
    if cause == "expiry":
        later = time.time() + 301
        monkeypatch.setattr(time, "time", lambda: later)
    second = fetch_url_content(ALIAS, 200, first.next_index, refresh=cause == "refresh")
    assert not second.cached
    assert any("has changed" in note for note in second.notes) == has_changed


def test_refresh_removes_a_view_that_a_released_version_cached(
    web, configure, monkeypatch, tmp_path
):
    released_file = ROOT / "tests" / "released" / "cache-0.1.0.db"
    configure(SEARCH_CACHE_FILE=shutil.copy(released_file, tmp_path))
    monkeypatch.setattr(time, "time", lambda: 1_800_000_010)  # Just after the file was written.
    url = "https://site.example/all"
    view = {"extract_mode": "page", "include_links": True, "render_mode": "request"}
    assert fetch_url_content(url, **view).cached
    web[url] = make_article(text="New text.")
    fetch_url_content(url, refresh=True)
    assert "New text." in fetch_url_content(url, **view).content


def has_change_note(text, start_index=0, is_lookup=False, url=URL, options=ExtractOptions()):  # noqa: B008
    page = ExtractedDocument("", None, text, url=URL)
    return bool(get_change_note(url, options, page, start_index, is_lookup))


def test_only_the_first_continuation_after_a_change_gets_the_note():
    calls = [("a", 0), ("a", 10), ("b", 20), ("b", 30), ("c", 0), ("c", 10)]
    assert [has_change_note(*call) for call in calls] == [False, False, True, False, False, False]


def test_a_lookup_sets_a_baseline_but_does_not_hide_a_change():
    assert not has_change_note("a", is_lookup=True)
    assert not has_change_note("b", is_lookup=True)
    assert has_change_note("b", 10)


def test_a_change_is_detected_across_a_redirect_but_not_across_views():
    assert not has_change_note("a", url=ALIAS)
    assert not has_change_note("b", 10, options=ExtractOptions(include_links=True))
    assert has_change_note("b", 10)


@pytest.mark.parametrize("refreshed_url", [URL, f"{URL}#/b"])
def test_refresh_replaces_the_views_whose_final_url_has_a_fragment(web, refreshed_url):
    web[URL] = {"a": "Old", "b": 1}
    web[ALIAS] = make_redirect(f"{URL}#/a")
    urls = [URL, f"{URL}#/a", ALIAS]
    assert all("Old" in fetch_url_content(url).content for url in urls)
    web[URL] = {"a": "New", "b": 1}
    fetch_url_content(refreshed_url, refresh=True)
    assert all("New" in fetch_url_content(url).content for url in urls)
