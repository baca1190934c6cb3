"""The engines of the ddgs package."""

import os

import pytest

from fake_web import BING, DUCKDUCKGO, STARTPAGE, YAHOO, Route, make_result_page
from online_search import search_web, status
from stdio_client import StdioClient, run_command

QUERY = "python packaging"


def get_urls(search):
    return [result.url for result in search.results]


def test_ddgs_alone_includes_duckduckgo_and_a_challenge_starts_a_cooldown(web, configure):
    configure(SEARCH_ENGINE="ddgs")
    web[YAHOO] = "<p>Nothing here</p>"
    web[STARTPAGE] = '<script id="anubis_challenge">{}</script>'
    link = "//duckduckgo.com/l/?uddg=https%3A%2F%2Fa.example%2F%3Fq%3Da%2526b&rut=1"
    web[DUCKDUCKGO] = make_result_page("duckduckgo", [link])
    search = search_web(QUERY, 1)
    assert search.engines == ["ddgs/duckduckgo"]
    assert get_urls(search) == ["https://a.example/?q=a%26b"]
    assert status().engines["ddgs/startpage"].startswith("cooling")
    assert status().engines["ddgs/yahoo"].startswith("degraded")
    configure(SEARCH_ENGINE="ddgs,duckduckgo")
    assert "ddgs/duckduckgo" not in status().engines


def test_a_broken_ddgs_package_disables_only_that_engine(web, tmp_path):
    (tmp_path / "ddgs.py").write_text("raise OSError('DLL load failed')")
    web["https://*"] = Route(status=404)
    web["https://example.com/"] = web[BING] = make_result_page("bing", words="python programming")
    env = web.build_environment(SEARCH_ENGINE="ddgs,bing")
    env["PYTHONPATH"] += f"{os.pathsep}{tmp_path}"
    assert "answered by bing" in run_command(env, "search", "python").stdout
    doctor = run_command(env, "doctor")
    assert doctor.returncode == 0
    assert "ddgs: down" in doctor.stdout


def test_ddgs_queries_only_its_other_web_engines_and_preserves_text(web, configure):
    configure(SEARCH_ENGINE="ddgs")
    web[YAHOO] = Route(status=429, headers={"Retry-After": "77"})
    web[STARTPAGE] = make_result_page(
        "startpage", ["https://a.example/?q=a%26b"], "python Vec<String>"
    )
    search = search_web("python Vec", 1, region="cn")
    assert search.engines == ["ddgs/startpage"]
    assert get_urls(search) == ["https://a.example/?q=a%26b"]
    assert "Vec<String>" in search.results[0].title
    assert "77 s" in search.switched["ddgs/yahoo"]
    search_web("python again Vec", 1)
    assert len(web.get_requests(YAHOO)) == 1
    assert len({item.headers["user-agent"] for item in web.get_requests(STARTPAGE)}) == 1


@pytest.mark.parametrize("scheme", ["socks", "socks5"])
def test_ddgs_lets_a_socks_proxy_resolve_names(web, configure, scheme):
    configure(SEARCH_ENGINE="ddgs", DDGS_PROXY=f"{scheme}://{web.authority}")
    web[YAHOO] = make_result_page("yahoo")
    assert search_web(QUERY, engine="ddgs/yahoo").engines == ["ddgs/yahoo"]
    assert web.tunnels == []


def test_four_concurrent_first_calls_share_one_client(web):
    web[YAHOO] = make_result_page("yahoo")
    with StdioClient(web.build_environment(SEARCH_ENGINE="ddgs")) as client:
        replies = [client.start("search_web", query=f"{QUERY} {n}") for n in range(4)]
        assert all("ddgs/yahoo" in str(reply.result(30)) for reply in replies)
    assert len(web.requests) == 4
    assert len({item.headers["user-agent"] for item in web.requests}) == 1
