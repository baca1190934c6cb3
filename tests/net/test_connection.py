"""Deadlines, TLS trust and connection pools."""

import socketserver
import ssl
import threading
from types import SimpleNamespace

import pytest

from fake_web import IS_WINE, Route, make_article
from online_search import fetch_url_content
from online_search_core.context import CallContext
from online_search_core.net import connection
from online_search_core.net.http import HttpClient, TrustLevel

URL = "https://site.example/page"
requires_certificate_checks = pytest.mark.skipif(IS_WINE, reason="Wine trusts any root")


@pytest.mark.parametrize("fault", ["hang", "drip", "drip-headers"])
@pytest.mark.parametrize("is_reused", [False, True])
def test_the_deadline_holds_against_a_slow_server(
    web, configure, assert_tool_error, fault, is_reused
):
    web[URL] = Route(make_article(), fault=fault)
    web[f"{URL}/warm"] = make_article()
    if is_reused:
        fetch_url_content(f"{URL}/warm")
    configure(FETCH_TIMEOUT=0.8)
    # With no deadline, the result would be the page or a connection reset.
    assert_tool_error("TIMEOUT", fetch_url_content, URL)


@requires_certificate_checks
@pytest.mark.parametrize("platform", ["linux", "the truststore path"])
def test_a_company_ca_is_trusted_only_when_named(
    web, configure, assert_tool_error, monkeypatch, platform
):
    monkeypatch.setattr(connection, "sys", SimpleNamespace(platform=platform))
    web[URL] = make_article()
    configure(SSL_CERT_FILE="")
    assert "SSL_CERT_FILE" in str(assert_tool_error("UNREACHABLE", fetch_url_content, URL))
    configure(REQUESTS_CA_BUNDLE=web.ca_file)
    assert "ten requests" in fetch_url_content(URL).content


@requires_certificate_checks
def test_a_certificate_for_another_name_is_refused(web, assert_tool_error, monkeypatch):
    monkeypatch.setitem(web.contexts, "site.example", web.context_for("other.example"))
    assert "certificate" in str(assert_tool_error("UNREACHABLE", fetch_url_content, URL))


@requires_certificate_checks
def test_an_https_proxy_is_supported(web, configure):
    configure(HTTPS_PROXY=f"https://{web.authority}")
    web["http://site.example/"] = make_article()
    assert "ten requests" in fetch_url_content("http://site.example/").content


@requires_certificate_checks
def test_a_missing_intermediate_is_named_as_a_cause(web, assert_tool_error, monkeypatch, tmp_path):
    certificate = web.certificate_authority.create_child_ca().issue_cert("lazy.example")
    for pem in (certificate.private_key_pem, certificate.cert_chain_pems[0]):
        pem.write_to_path(tmp_path / "leaf.pem", append=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "leaf.pem")
    monkeypatch.setitem(web.contexts, "lazy.example", context)
    assert "intermediate" in str(
        assert_tool_error("UNREACHABLE", fetch_url_content, "https://lazy.example/")
    )


def test_many_pools_share_one_timer(web, configure):
    """Each timer runs a full garbage collection, which blocks every thread."""
    web["https://site.example/"] = make_article()
    for number in range(20):
        configure(FETCH_ALLOW_HOSTS=f"host{number}.example")
        fetch_url_content("site.example")
    timers = [thread for thread in threading.enumerate() if isinstance(thread, threading.Timer)]
    pool_timers = [timer for timer in timers if timer.function is connection._close_pools]
    assert len(pool_timers) <= 2  # The last may still be ending.


def test_an_https_url_for_a_cleartext_proxy_is_reported(configure, assert_tool_error):
    def reject_request(client, _):
        client.recv(65536)
        client.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")

    with socketserver.TCPServer(("127.0.0.1", 0), socketserver.BaseRequestHandler) as server:
        server.finish_request = reject_request
        threading.Thread(target=server.handle_request, daemon=True).start()
        configure(HTTPS_PROXY=f"https://127.0.0.1:{server.server_address[1]}")
        assert "does not speak TLS" in str(assert_tool_error("UNREACHABLE", fetch_url_content, URL))


def test_connect_timeout_limits_the_handshake_but_not_the_response(web, assert_tool_error):
    web.hanging_hosts = lambda host: host == "stalled.example"
    web[URL] = Route("late", delay=2.5)
    with CallContext(50) as call:
        client = HttpClient(TrustLevel.API, connect_timeout=0.2)
        assert_tool_error("TIMEOUT", client.get, call, "https://stalled.example/")
        assert HttpClient(TrustLevel.API, connect_timeout=2).get(call, URL).body == b"late"
