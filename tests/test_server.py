"""The MCP server over real pipes."""

import json
import re

import pytest

from fake_web import DUCKDUCKGO, Route, make_article, make_result_page, wait_until
from stdio_client import StdioClient

URL = "https://site.example/page"
RESPONSE_TIMEOUT = 45  # Ample for a busy machine, and less than a hanging page holds a call.


@pytest.fixture
def client(web):
    web[DUCKDUCKGO] = make_result_page("duckduckgo")
    web[URL] = make_article()
    web[f"{URL}/hang*"] = Route(fault="hang")
    env = web.build_environment(
        SEARCH_ENGINE="duckduckgo", SEARCH_LOG_LEVEL="INFO", FETCH_TIMEOUT="120"
    )
    with StdioClient(env) as client:
        yield client


def test_it_starts_anywhere_with_bad_settings_and_touches_no_network(web, tmp_path):
    env = web.build_environment(PATH="/usr/bin:/bin", FETCH_TIMEOUT="x", SEARCH_ENGINE="bnig,bing")
    env["SEARCH_SELECTOR_OVERRIDE_URL"] = "https://rules.example/"
    with StdioClient(env, cwd=tmp_path) as client:
        assert "untrusted" in client.greeting["instructions"]
        assert "Chain: bing\n" in client.call("status")[0]
        assert re.search("(?s)FETCH_TIMEOUT is ignored.*bnig", client.log())
    assert web.requests == web.tunnels == []


def test_schemas_are_flat_and_small(client):
    listing = client.request("tools/list").result(RESPONSE_TIMEOUT)["result"]
    names = [tool["name"] for tool in listing["tools"]]
    assert names == ["search_web", "search_github", "fetch_url_content", "research", "status"]
    assert len(text := json.dumps(listing)) <= 6000
    assert not re.search(r'anyOf|\$ref|"const"|"format"|exclusive|""|null|outputSchema', text)
    for tool in listing["tools"]:
        assert tool["title"]
        assert tool["annotations"]["readOnlyHint"]
        assert all(
            type(schema["type"]) is str for schema in tool["inputSchema"]["properties"].values()
        )


def test_lenient_arguments(client, web):
    arguments = {"query": 404, "maxResults": "3", "timelimit": "week", "region": None, "engine": ""}
    text, is_error = client.call("search_web", **arguments, domains="example", colour="red")
    assert not is_error
    assert len(re.findall(r"(?m)^\d\. ", text)) == 3
    assert "ignored unknown arguments: colour" in text
    assert web.requests[0].params == {"q": "404 site:example", "df": "w"}
    text, _ = client.call("search_web", query="python", max_results=1e9, exclude_domains='["a.b"]')
    assert "\n10. " in text


def test_results_come_once_and_failures_are_marked(client):
    result = client.start("fetch_url_content", url=URL).result(RESPONSE_TIMEOUT)["result"]
    assert "structuredContent" not in result
    assert client.call("fetch_url_content") == (
        "INVALID_ARGUMENT: url is missing or empty. Correct it and call again.",
        True,
    )
    assert client.start("fetch").result(RESPONSE_TIMEOUT)["error"]["code"] == -32602


def test_no_character_kills_the_server(client, web):
    web[URL] = "<title>a&#xD83D;\x1b[2J</title><p>b\x00\x07\u2028c&#27;&#x9b;</p>"
    item = {"full_name": "a/b", "html_url": "https://github.com/a/b", "description": "cut \ud83d"}
    web["https://api.github.com/*"] = {"items": [item], "incomplete_results": False}
    texts = (
        client.call("fetch_url_content", url=URL)[0] + client.call("search_github", query="b")[0]
    )
    assert "> cut" in texts
    assert not re.search("[\0-\x08\x1b\x9b\ud83d]", texts)


def test_progress_is_sent_when_asked_for(client):
    call = {"name": "fetch_url_content", "arguments": {"url": URL}, "_meta": {"progressToken": 7}}
    client.request("tools/call", call).result(RESPONSE_TIMEOUT)
    assert client.notifications[0]["params"]["message"] == "Reading site.example"


def test_cancelling_frees_busy_workers_and_ping_is_answered_meanwhile(client, web):
    slow = [client.start("fetch_url_content", url=f"{URL}/hang{n}") for n in range(45)]
    assert wait_until(lambda: len(web.requests) >= 32)
    assert client.request("ping").result(RESPONSE_TIMEOUT)["result"] == {}
    assert len(web.requests) == 32
    for response in slow:
        client.cancel(response)
    assert (
        not client.start("fetch_url_content", url=URL)
        .result(RESPONSE_TIMEOUT)["result"]
        .get("isError")
    )


def test_cancelling_one_caller_does_not_fail_another_who_shares_its_work(client, web):
    web[URL] = (Route(fault="hang"), make_article())
    first = client.start("fetch_url_content", url=URL)
    assert wait_until(lambda: web.requests)
    second = client.start("fetch_url_content", url=URL)
    client.request("ping").result(RESPONSE_TIMEOUT)
    client.cancel(first)
    assert "ten requests" in second.result(RESPONSE_TIMEOUT)["result"]["content"][0]["text"]


def test_it_exits_when_stdin_closes_during_a_call(client, web):
    client.start("fetch_url_content", url=f"{URL}/hang")
    assert wait_until(lambda: web.requests)
    assert client.close() == 0


def test_logs_mask_queries_and_paths(client):
    client.call("search_web", query="python secretword")
    client.call("fetch_url_content", url=f"{URL}?secretword")
    assert re.search("(?s)ready.*site.example", client.log())
    assert not re.search("secretword|/page", client.log())
