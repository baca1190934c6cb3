"""The cache, single-flight loading, and SEARCH_CACHE_FILE."""

import json
import os
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from fake_web import BING, Route, make_article, make_result_page
from online_search import fetch_url_content, search_web, status
from online_search_core.net import store as store_module
from shared_data import ROOT
from stdio_client import run_command

URL = "https://site.example/page"


@pytest.fixture(autouse=True)
def set_up_site(web, configure):
    configure(SEARCH_ENGINE="bing")
    web["https://site.example/*"] = make_article()
    web[BING] = make_result_page("bing")


def test_hits_expiry_and_refresh(web, monkeypatch):
    assert [fetch_url_content(URL).cached for _ in range(2)] == [False, True]
    assert "cached 0 s ago" in fetch_url_content(URL, 50).notes
    for option in ({"refresh": True}, {"include_links": True}, {"extract_mode": "page"}):
        assert not fetch_url_content(URL, **option).cached
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + 301)
    assert not fetch_url_content(URL).cached


def test_every_option_that_changes_a_search_is_in_its_key():
    options = [{}, {"region": "de"}, {"timelimit": "d"}, {"max_results": 9}]
    options += [{"exclude_domains": "a.example"}]
    for is_cached in (False, True):
        assert {search_web("python guide", **item).cached for item in options} == {is_cached}


def test_count_and_byte_limits(configure, monkeypatch):
    configure(FETCH_CACHE_MAX=2)
    assert [fetch_url_content(f"{URL}{n}").cached for n in (1, 2, 3, 3, 2, 1)][3:] == [1, 1, 0]
    monkeypatch.setattr(store_module, "_MAX_NAMESPACE_BYTES", 1000)
    assert [fetch_url_content(f"{URL}{n}").cached for n in (4, 5, 5, 4)][2:] == [True, False]
    configure(FETCH_CACHE_TTL=0)
    assert not fetch_url_content(f"{URL}4").cached


def test_an_entry_too_large_for_the_cache_leaves_the_others(web, monkeypatch):
    monkeypatch.setattr(store_module, "_MAX_NAMESPACE_BYTES", 5000)
    web[f"{URL}/large"] = make_article(paragraphs=100)
    fetch_url_content(URL)
    fetch_url_content(f"{URL}/large")
    assert fetch_url_content(URL).cached


def test_identical_calls_in_flight_make_one_request(web, configure):
    configure(FETCH_CACHE_TTL=0, SEARCH_CACHE_TTL=0)
    web[URL] = Route(make_article(), delay=3)
    web[BING] = Route(make_result_page("bing"), delay=3)
    with ThreadPoolExecutor(16) as pool:
        jobs = [pool.submit(fetch_url_content, URL) for _ in range(8)]
        jobs += [pool.submit(search_web, "python guide") for _ in range(8)]
    assert (
        len({str(job.result()) for job in jobs})
        == len(web.get_requests(URL) + web.get_requests(BING))
        == 2
    )


def test_by_default_nothing_is_written(web, tmp_path):
    env = web.build_environment(HOME=str(tmp_path), TMPDIR=str(tmp_path))
    assert run_command(env, "fetch", URL, cwd=tmp_path).returncode == 0
    assert list(tmp_path.iterdir()) == []


def test_the_file_shares_pages_and_cooldowns_and_is_private(
    web, configure, tmp_path, assert_tool_error
):
    configure(SEARCH_CACHE_FILE=(path := tmp_path / "new" / "cache.db"))
    env = web.build_environment(SEARCH_CACHE_FILE=str(path), SEARCH_ENGINE="bing")
    web[BING] = Route("", 403)
    assert run_command(env, "fetch", URL).returncode == 0
    assert run_command(env, "search", "x").returncode == 1
    assert fetch_url_content(URL).cached
    assert_tool_error("RATE_LIMITED", search_web, "y")
    assert os.name == "nt" or path.stat().st_mode & 0o777 == 0o600


def test_the_file_does_not_share_what_only_one_process_may_read(
    web, configure, tmp_path, assert_tool_error
):
    configure(SEARCH_CACHE_FILE=tmp_path / "cache.db", FETCH_ALLOW_HOSTS=web.authority)
    web[f"{web.url}/"] = make_article()
    fetch_url_content(web.url)
    configure(FETCH_ALLOW_HOSTS="")
    assert_tool_error("FORBIDDEN_ADDRESS", fetch_url_content, web.url)


def test_the_file_does_not_share_what_a_token_could_read(
    web, configure, tmp_path, assert_tool_error
):
    configure(SEARCH_CACHE_FILE=tmp_path / "cache.db", GITHUB_TOKEN="ghp_secret")
    web["https://raw.githubusercontent.com/*"] = web["https://github.com/*"] = Route(status=404)
    web["https://api.github.com/*"] = lambda request: (
        "private text" if "authorization" in request.headers else Route(status=404)
    )
    private = "https://github.com/o/r/blob/main/a.txt"
    assert "private text" in fetch_url_content(private).content
    configure(GITHUB_TOKEN="")
    assert_tool_error("FETCH_ERROR", fetch_url_content, private)


@pytest.mark.parametrize("kind", ["text", "one byte", "foreign", "newer", "damaged", "locked"])
def test_an_unusable_file_warns_and_is_not_modified(web, configure, monkeypatch, tmp_path, kind):
    monkeypatch.setattr(store_module, "_LOCK_TIMEOUT", 0.1)
    path = tmp_path / "cache.db"
    if kind in ("newer", "damaged", "locked"):
        run_command(web.build_environment(SEARCH_CACHE_FILE=str(path)), "fetch", URL)
    with closing(sqlite3.connect(path, isolation_level=None)) as other:
        statements = {"foreign": "CREATE TABLE mine (a)", "newer": "PRAGMA user_version = 99"}
        other.execute((statements | {"locked": "BEGIN EXCLUSIVE"}).get(kind, "SELECT 1"))
        contents = {"text": b"notes\n" * 99, "one byte": b"x", "damaged": path.read_bytes()[:5000]}
        if kind in contents:
            path.write_bytes(contents[kind])
        before = path.read_bytes()
        configure(SEARCH_CACHE_FILE=path)
        assert [fetch_url_content(f"{URL}2").cached for _ in range(2)] == [False, True]
        assert "SEARCH_CACHE_FILE is left alone" in str(status())
        assert path.read_bytes() == before


def test_the_file_is_used_again_after_a_deletion_or_a_full_disk(configure, monkeypatch, tmp_path):
    def connect_with_full_disk(*args, **kwargs):
        def refuse_writes(action, *names):
            is_write = action == sqlite3.SQLITE_INSERT or names[:2] == ("user_version", "1")
            return sqlite3.SQLITE_DENY if is_write else sqlite3.SQLITE_OK

        store = connect(*args, **kwargs)
        store.set_authorizer(None if args[0] == ":memory:" else refuse_writes)
        return store

    configure(SEARCH_CACHE_FILE=(path := tmp_path / "cache.db"))
    fetch_url_content(URL)
    path.unlink()
    assert [fetch_url_content(URL).cached for _ in range(2)] == [False, True]
    assert path.exists()
    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", connect_with_full_disk)
    assert [fetch_url_content(f"{URL}2").cached for _ in range(2)] == [False, True]
    assert status().cache.endswith("in memory")
    monkeypatch.setattr(sqlite3, "connect", connect)
    assert status().cache.endswith("cache.db")


WORKER_SCRIPT = """
import sys, online_search as tool
for n in range(5):
    tool.fetch_url_content(f"https://site.example/{sys.argv[1]}-{n}")
    try:
        tool.search_web(f"python guide {sys.argv[1]} {n}")
    except tool.ToolError as error:
        assert error.code == "RATE_LIMITED", error
"""
KILLED_WRITER_SCRIPT = """
import time
from online_search_core.net import store as store_module
def write_and_block(store):
    store.execute("DELETE FROM entries")
    store_module.StoreEntry("pages", "half", 99, 99).save("x" * 9_000_000, store)
    print("writing", flush=True)
    time.sleep(60)
store_module.run_transaction(write_and_block, writes=True)
"""


def test_eight_processes_lose_nothing_and_share_one_rate_limit(web, configure, tmp_path):
    configure(SEARCH_CACHE_FILE=(path := tmp_path / "cache.db"))
    fetch_url_content(URL)
    env = web.build_environment(SEARCH_CACHE_FILE=str(path), SEARCH_ENGINE="bing", SEARCH_RPM="6")
    options = {"env": env, "cwd": ROOT, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    workers = [
        subprocess.Popen([sys.executable, "-c", WORKER_SCRIPT, str(n)], **options) for n in range(7)
    ]
    with subprocess.Popen([sys.executable, "-c", KILLED_WRITER_SCRIPT], **options) as writer:
        assert writer.stdout.readline().strip() == b"writing"
        writer.kill()
    assert [(*item.communicate(timeout=300), item.returncode) for item in workers] == [
        (b"", b"", 0)
    ] * 7
    assert len(web.get_requests(BING)) == 6
    urls = [URL, *(f"https://site.example/{worker}-{n}" for worker in range(7) for n in range(5))]
    assert all(fetch_url_content(url).cached for url in urls)


@pytest.mark.parametrize("uses_file", [False, True])
def test_a_hit_on_a_large_page_does_not_decode_it_again(
    web, configure, monkeypatch, tmp_path, uses_file
):
    configure(SEARCH_CACHE_FILE=tmp_path / "cache.db" if uses_file else "")
    decoded_sizes = []
    decode = json.loads
    monkeypatch.setattr(json, "loads", lambda data: decoded_sizes.append(len(data)) or decode(data))
    for word in ("one ", "two ", "six "):
        web[URL] = Route(word * 300_000, headers={"Content-Type": "text/plain"})
        fetch_url_content(URL, refresh=True)
        page = fetch_url_content(URL)
        assert page.cached
        assert page.content.startswith(word)
    assert max(decoded_sizes) < 1000
    assert len(store_module._large_values) == 2


def test_known_keys_are_pruned_without_losing_an_entry(monkeypatch):
    monkeypatch.setattr(store_module, "_MAX_MEMORY_KEY_COUNT", 5)
    entries = [
        store_module.StoreEntry(store_module.Namespace.PAGES, f"key{n}", 99, 3) for n in range(20)
    ]
    for entry in entries:
        entry.write(entry.key)
    assert [entry.read() for entry in entries[-4:]] == [None, "key17", "key18", "key19"]
    assert len(store_module._memory_keys) <= 5
