"""Size limits and decompression of response bodies."""

import gzip
import random
import zlib

import pytest

from fake_web import Route, make_article
from online_search import fetch_url_content
from online_search_core.context import CallContext
from online_search_core.net.http import HttpClient, TrustLevel

URL = "https://site.example/page"


def test_the_size_limit_counts_decompressed_bytes_and_skips_redirect_bodies(web, assert_tool_error):
    bomb = gzip.compress(b"a" * 100_000_000)
    gzip_headers = {"Content-Encoding": "gzip"}
    web[URL] = Route(bomb, headers=gzip_headers)
    web[f"{URL}/plain"] = Route(b"a", headers={"Content-Length": 10**9})
    web[f"{URL}/hop"] = Route(bomb, 302, gzip_headers | {"Location": "/small"})
    web["https://site.example/small"] = Route(
        gzip.compress(make_article().encode()), headers=gzip_headers
    )
    assert_tool_error("TOO_LARGE", fetch_url_content, URL)
    assert_tool_error("TOO_LARGE", fetch_url_content, f"{URL}/plain")
    assert "ten requests" in fetch_url_content(f"{URL}/hop").content


def test_a_wrong_or_unsupported_encoding_is_read_or_reported(web, assert_tool_error):
    web[f"{URL}/br"] = Route(b"\x8b\x03", headers={"Content-Encoding": "br"})
    web[f"{URL}/label"] = Route(make_article(), headers={"Content-Encoding": "gzip"})
    web[f"{URL}/short"] = Route(make_article(), headers={"Content-Length": 9999})
    assert_tool_error("UNSUPPORTED_CONTENT", fetch_url_content, f"{URL}/br")
    assert "ten requests" in fetch_url_content(f"{URL}/label").content
    for _ in range(2):
        short = fetch_url_content(f"{URL}/short")
        assert "ten requests" in short.content
        assert "broke off" in str(short)
        assert not short.cached
    assert web.requests[0].headers["accept-encoding"] == "gzip"


def fetch_body(web, body, **headers):
    web[URL] = Route(body, headers=headers)
    with CallContext(50) as call:
        response = HttpClient(TrustLevel.PAGE).get(call, URL)
    return response.body, response.is_partial


@pytest.mark.parametrize("seed", range(5))
def test_every_gzip_member_is_read_and_a_truncated_one_is_reported(web, seed):
    rng = random.Random(seed)
    parts = [rng.randbytes(rng.choice([0, 1, 30, 2000, 9000])) for _ in range(60)] + [b"end" * 99]
    compressed = b"".join(map(gzip.compress, parts))
    expected = b"".join(parts)
    assert fetch_body(web, compressed) == (expected, False)
    assert fetch_body(web, compressed + bytes(512)) == (expected, False)
    body, is_partial = fetch_body(web, compressed[: -rng.randint(1, 20)])
    assert is_partial
    assert expected.startswith(body)
    assert len(body) >= len(expected) - len(parts[-1])


@pytest.mark.parametrize("first_size", [2047, 2048, 2049])
def test_a_gzip_member_may_end_at_any_offset(web, first_size):
    first = b"a" * (first_size - len(gzip.compress(b"", 0)))
    compressed = gzip.compress(first, 0) + gzip.compress(b"second")
    assert fetch_body(web, compressed) == (first + b"second", False)


def test_the_size_limit_covers_all_gzip_members(web, assert_tool_error):
    assert_tool_error("TOO_LARGE", fetch_body, web, gzip.compress(bytes(900_000)) * 30)


def test_deflate_is_read(web):
    headers = {"Content-Encoding": "deflate"}
    assert fetch_body(web, zlib.compress(b"text"), **headers) == (b"text", False)
