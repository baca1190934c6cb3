"""The JSON converter."""

import json

from fake_web import Route
from online_search import fetch_url_content

URL = "https://site.example/page"


def test_json_is_unescaped_and_parses_to_the_same_value(web):
    web[URL] = data = {"a": "灯塔 😀", "b": "\\u706f", "c": "\u202e\x1b", "d": "\ud800"}
    content = fetch_url_content(URL).content
    assert "灯塔 😀" in content
    assert json.loads(content) == data


def test_escaped_punctuation_is_unescaped_unless_json_needs_the_escape(web):
    body = r'{"a": "x\/y \u003cb\u003e \u0022 \u005c \\/ \\u0041 \u000a"}'
    web[URL] = Route(body, 200, {"content-type": "application/json"})
    content = fetch_url_content(URL).content
    assert content == r'{"a": "x/y <b> \" \\ \\/ \\u0041 \u000a"}'
    assert json.loads(content) == json.loads(body)
