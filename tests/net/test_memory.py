"""The limit on the total memory of downloads."""

import math
import socketserver
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from fake_web import Route, wait_until
from online_search import fetch_url_content
from online_search_core.context import CallContext
from online_search_core.net import memory
from online_search_core.net.http import HttpClient, TrustLevel

URL = "https://site.example/large"
LARGE_TEXT = Route("word " * 300_000, headers={"Content-Type": "text/plain"})


class StallingHandler(socketserver.StreamRequestHandler):
    """Sends 1.5 MB of a larger body, and then nothing until the client disconnects."""

    def handle(self):
        self.connection.recv(65536)
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 9000000\r\n\r\n" + b"a" * 1_500_000)
        self.connection.recv(1)


@pytest.fixture
def start_stalled_downloads(configure):
    def start_downloads(count):
        client = HttpClient(TrustLevel.PAGE)
        jobs = [call.submit(lambda step: client.get(step, url)) for _ in range(count)]
        assert wait_until(lambda: len(memory._reservations) == count)
        return jobs

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), StallingHandler) as server:
        authority = f"127.0.0.1:{server.server_address[1]}"
        url = f"http://{authority}/"
        configure(FETCH_ALLOW_HOSTS=authority)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        with CallContext(120) as call:
            yield start_downloads
        server.shutdown()
    assert wait_until(lambda: not memory._reservations)


def test_stalled_downloads_within_the_limit_affect_nothing(web, start_stalled_downloads):
    web[URL] = LARGE_TEXT
    jobs = start_stalled_downloads(5)
    assert fetch_url_content(URL).total_chars == 1_500_000
    assert not any(job.done() for job in jobs)


def test_stalled_downloads_are_aborted_when_their_memory_is_needed(
    web, start_stalled_downloads, monkeypatch
):
    web[URL] = LARGE_TEXT
    monkeypatch.setattr(memory, "_STALL_TIMEOUT", 0)
    jobs = start_stalled_downloads(3)
    assert wait_until(
        lambda: all(math.isfinite(item.stall_time) for item in memory._reservations.values())
    )
    monkeypatch.setattr(memory, "_MAX_TOTAL_BYTES", 3_500_000)
    assert fetch_url_content(URL).total_chars == 1_500_000
    assert [job.exception(30).code for job in jobs] == ["TIMEOUT"] * 3


def test_a_large_download_waits_for_memory_in_use_and_a_small_one_does_not(
    web, configure, assert_tool_error, monkeypatch
):
    web[URL] = LARGE_TEXT
    web[f"{URL}/small"] = "<p>Small page</p>"
    monkeypatch.setattr(memory, "_MAX_TOTAL_BYTES", 5_000_000)
    with CallContext(120) as call:
        with call.create_child() as request:
            memory.reserve_memory(call, request, 5_000_000)
        assert fetch_url_content(f"{URL}/small").content == "Small page"
        configure(FETCH_TIMEOUT=2)
        assert_tool_error("TIMEOUT", fetch_url_content, URL)
    configure(FETCH_TIMEOUT=30)
    assert fetch_url_content(URL).total_chars == 1_500_000


def test_downloads_that_together_exceed_the_limit_all_finish(web, monkeypatch):
    monkeypatch.setattr(memory, "_MAX_TOTAL_BYTES", 2_500_000)
    monkeypatch.setattr(memory, "_STALL_TIMEOUT", 60)
    web[URL] = Route(b"a" * 4_000_000)

    def download(_):
        with CallContext(120) as call:
            return len(HttpClient(TrustLevel.PAGE).get(call, URL).body)

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(download, range(6))) == [4_000_000] * 6
    assert not memory._reservations


def test_a_smaller_body_gets_the_memory_that_a_larger_one_must_leave(
    monkeypatch, assert_tool_error
):
    monkeypatch.setattr(memory, "_MAX_TOTAL_BYTES", 20_000_000)
    monkeypatch.setattr(memory, "_STALL_TIMEOUT", 60)
    with CallContext(60) as oldest, CallContext(60) as large, CallContext(60) as small:
        memory.reserve_memory(oldest, oldest, 8_000_000)
        request = large.create_child(1)
        assert_tool_error("TIMEOUT", memory.reserve_memory, large, request, 5_000_000)
        memory.reserve_memory(small, small, 2_000_000)
        assert list(memory._reservations) == [oldest, large, small]
