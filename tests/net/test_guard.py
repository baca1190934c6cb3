"""The address guard."""

import ipaddress
import random
import socket
import time
from urllib.parse import urlsplit

import pytest
import urllib3

import online_search
from fake_web import FakeWebServer, make_article, make_redirect
from online_search import ToolError, fetch_url_content
from online_search_core.net import connection, guard
from online_search_core.net.urls import prepare_url

URL = "https://site.example/page"


@pytest.fixture
def forbidden_server():
    with FakeWebServer() as server:
        yield server
    assert server.requests == []


def classify_host(host, *answers):
    try:
        addresses = list(map(ipaddress.ip_address, answers))
        return list(map(str, guard.filter_permitted_addresses(host, 80, addresses)))
    except ToolError as error:
        return error.code


@pytest.mark.parametrize(
    "host",
    """127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.64.0.1 0.0.0.0 224.0.0.1 ::1 ::
    198.18.0.9 2130706433 0x7f.1 127.1 fe80::1 fc00::1 fec0::1 ff02::1 ::ffff:100.64.0.1 ::7f00:1
    64:ff9b::7f00:1 2002:7f00:1:: localhost a.localhost nas.local db.internal intranet""".split(),
)
def test_non_public_hosts_are_classified_as_forbidden(host):
    assert classify_host(host) == "FORBIDDEN_ADDRESS"


def test_only_permitted_addresses_of_a_name_are_kept(configure):
    assert classify_host("docs.example", "198.18.0.9", "fdfe:dcba:9876::9") == ["198.18.0.9"]
    assert classify_host("docs.example", "10.0.0.1", "93.184.216.34") == ["93.184.216.34"]
    assert classify_host("docs.example", "10.0.0.1") == "FORBIDDEN_ADDRESS"
    configure(FETCH_ALLOW_HOSTS="10.0.0.0/8， Wiki.corp:80, other:81")
    assert classify_host("intranet", "10.0.0.1") == ["10.0.0.1"]
    assert classify_host("wiki.corp", "192.168.0.1") == ["192.168.0.1"]
    assert classify_host("other", "192.168.0.1") == "FORBIDDEN_ADDRESS"


@pytest.mark.parametrize("seed", range(20))
def test_every_notation_of_a_private_address_is_classified_as_forbidden(seed):
    rng = random.Random(seed)
    network = ipaddress.ip_network(rng.choice(["127.0.0.0/8", "10.0.0.0/8", "169.254.0.0/16"]))
    address = network[rng.randrange(network.num_addresses)]
    dotted = ".".join(rng.choice(["{}", "0x{:x}", "0{:o}"]).format(n) for n in address.packed)
    for host in (dotted, str(int(address)), hex(int(address)), f"::ffff:{address}"):
        assert classify_host(host) == "FORBIDDEN_ADDRESS"


@pytest.mark.parametrize("seed", range(20))
def test_any_url_is_refused_or_has_one_host_for_guard_and_client(seed):
    rng = random.Random(seed)
    parts = [*"/\\@:#?[].% \t。é", "a.example", "127.0.0.1", "80", "%2e", "%40", "::1"]
    for _ in range(300):
        try:
            url = prepare_url("http://" + "".join(rng.choices(parts, k=rng.randint(1, 6))))
        except ToolError as error:
            assert error.code == "INVALID_ARGUMENT"
        else:
            assert (
                urllib3.util.parse_url(url).host.strip("[]").lower()
                == urlsplit(url).hostname.lower()
            )


def test_only_the_allowlisted_port_is_requested(
    web, forbidden_server, configure, assert_tool_error
):
    configure(FETCH_ALLOW_HOSTS=web.authority)
    web[f"{web.url}/ok"] = make_article()
    web[f"{web.url}/hop"] = make_redirect(forbidden_server.url)
    web[f"{web.url}/meta"] = f'<meta http-equiv="refresh" content="0;url={forbidden_server.url}">'
    web[URL] = make_redirect(forbidden_server.url)
    assert "ten requests" in fetch_url_content(f"{web.url}/ok").content
    for url in (forbidden_server.url, f"{web.url}/hop", f"{web.url}/meta", URL):
        assert "FETCH_ALLOW_HOSTS" in str(
            assert_tool_error("FORBIDDEN_ADDRESS", fetch_url_content, url)
        )
    for url in (f"{forbidden_server.url}\\@docs.example/", "file:///etc/hosts", "ftp://a.example/"):
        assert_tool_error("INVALID_ARGUMENT", fetch_url_content, url)


@pytest.mark.parametrize("no_proxy", ["", "*"])
def test_a_name_that_resolves_to_loopback_is_refused(
    web, forbidden_server, monkeypatch, assert_tool_error, no_proxy
):
    getaddrinfo = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *a, **k: getaddrinfo("127.0.0.1", *a, **k))
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert_tool_error(
        "FORBIDDEN_ADDRESS", fetch_url_content, f"http://a.example:{forbidden_server.server_port}/"
    )


def test_a_trusted_connection_is_not_reused_for_a_page(web, configure, assert_tool_error):
    configure(SEARXNG_URL=web.url, SEARCH_ENGINE="searxng")
    web[f"{web.url}/search"] = {"results": []}
    assert online_search.search_web("anything").results == []
    assert_tool_error("FORBIDDEN_ADDRESS", fetch_url_content, f"{web.url}/search")


@pytest.fixture
def set_dns_answers(monkeypatch):
    """Resolve every unknown name to `addresses`. Nothing connects to them."""

    def set_answers(*addresses):
        answers = list(map(ipaddress.ip_address, addresses))
        lookup = guard.resolve_host
        for module in (guard, connection):
            monkeypatch.setattr(module, "resolve_host", lambda host: lookup(host) or answers)

    return set_answers


@pytest.mark.parametrize("answers", [[], ["198.18.0.9"]], ids=["no answer", "fake-IP"])
def test_cleartext_to_an_unverified_name_needs_port_80(
    web, configure, assert_tool_error, set_dns_answers, answers
):
    set_dns_answers(*answers)
    web["http://site.example*"] = web["https://site.example*"] = make_article()
    web["https://site.example/hop"] = make_redirect("http://site.example:9090/")
    for url in ("http://site.example:9090/", "https://site.example/hop"):
        assert "FETCH_ALLOW_HOSTS" in str(
            assert_tool_error("FORBIDDEN_ADDRESS", fetch_url_content, url)
        )
    assert web.get_requests("http://") == []
    for url in ("http://site.example/", "https://site.example:9090/"):
        assert fetch_url_content(url).content
    configure(FETCH_ALLOW_HOSTS="site.example:9090")
    assert fetch_url_content("http://site.example:9090/").content


def test_a_fake_ip_address_is_guarded_with_no_proxy_too(
    assert_tool_error, set_dns_answers, monkeypatch
):
    set_dns_answers("198.18.0.9")
    monkeypatch.setattr(socket, "create_connection", None)
    assert_tool_error("FORBIDDEN_ADDRESS", fetch_url_content, "http://site.example:9090/")


def test_a_name_that_resolves_to_a_public_address_may_use_any_port(web, set_dns_answers):
    set_dns_answers("93.184.216.34")
    web["http://site.example:9090/"] = make_article()
    assert fetch_url_content("http://site.example:9090/").content


def test_cleartext_waits_for_a_slow_lookup(web, assert_tool_error, monkeypatch):
    loopback = [ipaddress.ip_address("127.0.0.1")]
    monkeypatch.setattr(guard, "resolve_host", lambda _: time.sleep(1) or loopback)
    assert_tool_error("FORBIDDEN_ADDRESS", fetch_url_content, "http://site.example/")


@pytest.mark.parametrize("authority", ["site.example", "site.example:80"])
def test_a_name_that_resolves_to_the_unspecified_address_is_requested_over_https(
    web, set_dns_answers, authority
):
    set_dns_answers("0.0.0.0")
    web[URL] = make_article()
    assert fetch_url_content(f"http://{authority}/page").url == URL
