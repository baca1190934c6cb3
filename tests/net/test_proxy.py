"""Proxy selection and proxy credentials."""

import base64
import sys
import urllib.request
from contextlib import nullcontext
from types import SimpleNamespace
from urllib.parse import unquote

import pytest

import online_search
import online_search_core
from fake_web import get_closed_port, make_article
from online_search import fetch_url_content, status
from online_search_core.net.proxy import select_proxy

URL = "https://site.example/page"


@pytest.mark.parametrize("scheme", ["socks5://", "socks://", "socks5h://", ""])
def test_each_proxy_scheme_is_supported(web, configure, scheme):
    configure(HTTPS_PROXY="", HTTP_PROXY="", ALL_PROXY=scheme + web.authority)
    web[URL] = web["http://site.example/page"] = make_article()
    for url in (URL, "http://site.example/page"):
        assert "ten requests" in fetch_url_content(url).content


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_an_unreachable_proxy_is_distinguished_from_an_unreachable_site(
    web, configure, assert_tool_error, scheme
):
    web.dead_hosts.add("site.example")
    assert "is up but" in str(assert_tool_error("UNREACHABLE", fetch_url_content, URL))
    configure(HTTPS_PROXY=f"{scheme}://me:hunter2@127.0.0.1:{get_closed_port()}")
    message = str(assert_tool_error("UNREACHABLE", fetch_url_content, URL)) + str(status())
    assert "(from HTTPS_PROXY) is not answering" in message
    assert "hunter2" not in message


def test_proxy_credentials_go_only_to_the_proxy_and_netrc_is_ignored(web, configure, tmp_path):
    (tmp_path / "netrc").write_text("default login me password secret")
    configure(HTTPS_PROXY=f"http://me:p%40ss@{web.authority}", NETRC=tmp_path / "netrc")
    web[URL] = make_article()
    fetch_url_content(URL)
    assert web.tunnels[0].headers["Proxy-Authorization"] == "Basic bWU6cEBzcw=="
    assert not {"authorization", "proxy-authorization"} & web.requests[0].headers.keys()
    assert web.requests[0].headers["user-agent"] == f"online-search/{online_search_core.VERSION}"


@pytest.mark.parametrize("entry", ["corp.example", ".corp.example", "*.corp.example", "x,*"])
def test_each_no_proxy_syntax_bypasses_the_proxy(configure, entry):
    configure(HTTPS_PROXY="http://127.0.0.1:1", NO_PROXY=entry)
    assert select_proxy("https://wiki.corp.example/") is None
    assert bool(select_proxy("https://notcorp.example/")) == (entry != "x,*")


def test_the_windows_proxy_is_read_at_every_call(monkeypatch, configure):
    proxies = {"https": "https://127.0.0.1:7890"}
    registry = SimpleNamespace(HKEY_CURRENT_USER=0, OpenKey=lambda *_: nullcontext())
    registry.QueryValueEx = lambda *_: ("10.*;<local>", 1)
    monkeypatch.setitem(sys.modules, "winreg", registry)
    monkeypatch.setattr(urllib.request, "getproxies_registry", lambda: proxies, raising=False)
    monkeypatch.setattr(urllib.request, "proxy_bypass", None)  # It would look names up.
    configure(NO_PROXY="other.example", DDGS_PROXY="socks5://127.0.0.1:1")
    assert select_proxy(URL).url == "http://127.0.0.1:7890"
    assert select_proxy(URL, is_search=True).source == "DDGS_PROXY"
    assert select_proxy("http://10.1.1.1/") is select_proxy("http://wiki/") is None
    proxies.clear()
    assert select_proxy(URL) is None


def test_the_macos_socks_entry_is_used_as_socks(monkeypatch):
    scproxy = SimpleNamespace(_get_proxy_settings=lambda: {"exceptions": ("*.corp.example",)})
    monkeypatch.setitem(sys.modules, "_scproxy", scproxy)
    monkeypatch.delattr(urllib.request, "getproxies_registry", raising=False)
    proxies = {"socks": "http://127.0.0.1:1080"}
    monkeypatch.setattr(urllib.request, "getproxies_macosx_sysconf", lambda: proxies, raising=False)
    assert select_proxy(URL).url == "socks5h://127.0.0.1:1080"
    assert select_proxy("https://a.corp.example/") is None


@pytest.mark.parametrize("password", ["pa$$word", "a!&'()*+,;=:b", "p@ss", "a%23b", "%E5%AF%86"])
def test_userinfo_may_contain_any_symbol_that_a_url_allows(web, configure, password):
    auth_header = "Basic " + base64.b64encode(f"me:{unquote(password)}".encode()).decode()
    configure(HTTPS_PROXY=f"http://me:{password}@{web.authority}")
    configure(SEARXNG_URL=f"https://me:{password}@searx.example")
    web["https://searx.example/search"] = {"results": [{"title": "A", "url": URL}]}
    online_search.search_web("anything", 1)
    assert web.tunnels[0].headers["Proxy-Authorization"] == auth_header
    assert web.requests[0].headers["authorization"] == auth_header


@pytest.mark.parametrize(
    "password", ["zq#x", "12#zq", "12/zq", "zq?x", "zq x", "[zq", "密码zq", "a@zq#"]
)
@pytest.mark.parametrize("name", ["SEARXNG_URL", "HTTPS_PROXY"])
def test_invalid_userinfo_is_reported_without_the_password(
    web, configure, assert_tool_error, name, password
):
    configure(**{name: f"http://me:{password}@{web.authority}"})
    message = str(assert_tool_error("SEARCH_FAILED", online_search.search_web, "anything"))
    assert name in message
    assert "%23" in message
    assert "zq" not in message + str(status())
    assert web.requests == web.tunnels == []


@pytest.mark.parametrize(
    "proxies",
    [
        {"socks": "socks://127.0.0.1:1080", "https": "socks4://127.0.0.1:1080"},
        {"http": "socks5://127.0.0.1:1080", "https": "socks5://127.0.0.1:1080"},
    ],
    ids=["socks=host:port", "socks5://host:port"],
)
def test_a_windows_socks_proxy_is_used_as_socks5(monkeypatch, proxies):
    registry = SimpleNamespace(HKEY_CURRENT_USER=0, OpenKey=lambda *_: nullcontext())
    registry.QueryValueEx = lambda *_: ("", 1)
    monkeypatch.setitem(sys.modules, "winreg", registry)
    monkeypatch.setattr(urllib.request, "getproxies_registry", lambda: proxies, raising=False)
    assert select_proxy(URL).url == "socks5h://127.0.0.1:1080"
