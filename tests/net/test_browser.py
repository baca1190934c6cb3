"""Rendering in real Chromium. Each test has a server process, and so a browser, of its own."""

import os
import re
import shutil
import sys
import tempfile
from contextlib import suppress

import psutil
import pytest

from fake_web import (
    BING,
    FakeWebServer,
    Route,
    make_article,
    make_redirect,
    make_result_page,
    wait_until,
)
from stdio_client import COMMAND, StdioClient

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="no Chromium")
SITE = "http://site.example"


def make_app(script):
    return f'<meta charset=utf-8><title>App</title><div id="app"></div><script>{script}</script>'


@pytest.fixture
def start_client(web):
    web[f"{SITE}/good"] = make_app('app.textContent = "Release notes"')
    web[f"{SITE}/*"] = Route(status=404)
    return lambda command=COMMAND, **changes: StdioClient(
        web.build_environment(**{"FETCH_BROWSER": "auto"} | changes), command
    )


def fetch_text(client, path, **options):
    return client.call("fetch_url_content", url=f"{SITE}/{path}", **options)[0]


def list_descendants(client):
    return psutil.Process(client.process.pid).children(recursive=True)


def kill_browsers(client):
    """Return the killed processes. A process may exit by itself at any step."""
    killed = []
    for process in list_descendants(client):
        with suppress(psutil.NoSuchProcess):
            if "chrom" in process.name():
                process.kill()
                killed.append(process)
    return killed


def wait_until_exited(processes):
    def is_alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() != psutil.STATUS_ZOMBIE

    return wait_until(lambda: not any(map(is_alive, processes)), 15)


def test_client_rendered_pages_are_read(web, start_client):
    scripts = {
        "late": 'app.textContent = "Wait"; setTimeout(() => app.textContent = "Arrived", 2000)',
        "after-timer": 'app.textContent = "Wait";'
        'setTimeout(() => setInterval(() => app.textContent = "Arrived", 200), 1000)',
        "polling": 'app.textContent = "Arrived"; setInterval(() => fetch("/poll"), 200)',
        "moving": 'onload = () => location = "/late"',
        "shadow": 'app.attachShadow({mode: "open"}).innerHTML = "<p>Arrived</p>"',
        "lazy": 'app.innerHTML = "<p style=height:5000px>Top</p><img src=/pixel.png>";'
        'onscroll = () => scrollY > 3000 && (app.lastChild.outerHTML = "<p>Arrived</p>")',
        "route": 'app.textContent = location.hash == "#/guide" ? "Arrived" : "Home"',
    }
    with start_client() as client:
        for name, script in scripts.items():
            web[f"{SITE}/{name}"] = make_app(script)
            text = fetch_text(client, name + "#/guide" * (name == "route"))
            assert "via browser" in text, text
            assert text.endswith("Arrived"), text
        assert fetch_text(client, "route").endswith("Home")
    assert not web.get_requests(f"{SITE}/pixel.png")


def test_virtualized_lists_inner_scrollers_and_late_responses_are_read(web, start_client):
    row = "`<p style='height:100px;margin:0;${place}'>Vessel V${n}x is in.</p>`"
    web[f"{SITE}/recycled"] = make_app(
        "app.style.height = '4000px'; var scrollBy = 1; onscroll = () => { app.innerHTML = '';"
        "for (let n = scrollY / 100 | 0; n < Math.min(40, scrollY / 100 + 9); n++) {"
        f"let place = `position:absolute;top:${{n}}00px`; app.innerHTML += {row} }} }}; onscroll()"
    )
    # Rows outside the viewport stay for a while, so the first scroll removes only one.
    web[f"{SITE}/overscan"] = web.routes[f"{SITE}/recycled"].replace(
        "scrollY / 100 | 0", "Math.max(0, scrollY / 100 - 4 | 0)"
    )
    web[f"{SITE}/inner"] = make_app(
        "let n = 0, place = ''; app.style = 'height:90vh;overflow:auto'; app.onscroll = () => {"
        f"for (let i = 0; i < 10 && n < 40; i++, n++) app.insertAdjacentHTML('beforeend', {row})"
        "}; app.onscroll()"
    )
    web[f"{SITE}/data"] = Route(" ".join(f"V{n}x" for n in range(40)), delay=3.5)
    web[f"{SITE}/late"] = make_app(
        "app.textContent = 'Welcome. '.repeat(40);"
        "fetch('/data').then(reply => reply.text()).then(text => app.textContent += text)"
    )
    with start_client() as client:
        for path in ("recycled", "overscan", "inner", "late"):
            assert re.findall(r"V(\d+)x", fetch_text(client, path)) == list(map(str, range(40))), (
                path
            )


def test_an_app_served_with_an_error_status_is_read(web, start_client):
    web[f"{SITE}/lost"] = Route(make_app("app.textContent = 'Install it. '.repeat(40)"), 404)
    web[f"{SITE}/412"] = (Route(make_app(""), 412), make_article())
    with start_client() as client:
        assert fetch_text(client, "lost").startswith("FETCH_ERROR")
        assert re.search(
            "(?s)Notes: .*HTTP 404.*Install", fetch_text(client, "lost", render_mode="browser")
        )
        assert "ten requests" in fetch_text(client, "412")


def test_the_browser_is_used_only_when_needed(web, start_client):
    def require_browser(status):
        return lambda request: (
            make_article() if "Chrome" in request.headers["user-agent"] else Route("No", status)
        )

    web[f"{SITE}/short"] = "<p>Closed.</p>"
    web[f"{SITE}/wall"] = "<title>Just a moment...</title>"
    web[f"{SITE}/same"] = make_app("") + "<p>Static words</p>"
    web[f"{SITE}/empty"] = Route("", 500)
    with start_client() as client:
        assert "HTTP 404" in fetch_text(client, "missing")
        assert "Closed" in fetch_text(client, "short")
        assert fetch_text(client, "good", render_mode="request").startswith("EMPTY_PAGE")
        assert list_descendants(client) == []
        for status in (403, 429, 503):
            web[f"{SITE}/{status}"] = require_browser(status)
            assert "ten requests" in fetch_text(client, status)
        assert "via browser" in fetch_text(client, "short", render_mode="browser")
        assert "via browser" not in fetch_text(client, "same")
        assert "HTTP 500" in fetch_text(client, "empty")
        assert fetch_text(client, "wall").startswith("BLOCKED")
        assert len(web.get_requests(f"{SITE}/wall")) == 2


def test_it_recovers_from_an_endless_loop_and_from_being_killed(web, start_client):
    web[f"{SITE}/spin"] = make_app("onload = () => setTimeout(() => { for (;;); })")
    with start_client() as client:
        assert fetch_text(client, "spin").startswith("EMPTY_PAGE")
        assert fetch_text(client, "good").endswith("Release notes")
        assert wait_until_exited(kill_browsers(client))
        assert fetch_text(client, "good", refresh=True).endswith("Release notes")


def test_concurrent_renders_get_their_own_pages(web, start_client):
    web[f"{SITE}/item*"] = make_app("app.textContent = `Item ${location.pathname.slice(-1)}`")
    with start_client() as client:
        replies = [client.start("fetch_url_content", url=f"{SITE}/item{n}") for n in range(4)]
        texts = [reply.result(60)["result"]["content"][0]["text"] for reply in replies]
    assert [text[-6:] for text in texts] == [f"Item {n}" for n in range(4)]


@pytest.mark.parametrize("is_proxied", [True, False])
def test_a_page_never_reaches_a_forbidden_server(web, start_client, is_proxied):
    with FakeWebServer() as forbidden_server:
        connections = []
        accept = forbidden_server.get_request
        forbidden_server.get_request = lambda: connections.append(1) or accept()
        site = SITE if is_proxied else web.url
        worker = f'new WebSocket("ws://{forbidden_server.authority}")'
        web[f"{site}/hop"] = make_redirect(forbidden_server.url)
        web[f"{site}/leave"] = make_app(f'location = "{forbidden_server.url}"')
        web[f"{site}/try"] = make_app(
            f'fetch("{forbidden_server.url}"); fetch("/hop"); fetch("http://localhost:{forbidden_server.server_port}");'
            f"new Worker(URL.createObjectURL(new Blob([`{worker}`]))); {worker};"
            f'open("{forbidden_server.url}"); setTimeout(() => app.textContent = "Tried", 1000)'
        )
        settings = (
            {}
            if is_proxied
            else {"HTTPS_PROXY": "", "HTTP_PROXY": "", "FETCH_ALLOW_HOSTS": web.authority}
        )
        with start_client(**settings) as client:
            for path, outcome in (("try", "Tried"), ("hop", "FORBIDDEN"), ("leave", "FORBIDDEN")):
                text, _ = client.call(
                    "fetch_url_content", url=f"{site}/{path}", render_mode="browser"
                )
                assert outcome in text
    assert connections == []


def test_a_page_cannot_send_cleartext_to_another_port_of_an_unverified_name(web, start_client):
    web[f"{SITE}/try"] = make_app(
        'fetch("http://some.example:9090/"); new WebSocket("ws://some.example:9090/");'
        'new WebSocket("ws://some.example/"); setTimeout(() => app.textContent = "Tried", 1000)'
    )
    with start_client() as client:
        assert fetch_text(client, "try").endswith("Tried")
        assert wait_until(lambda: web.plain_tunnels)
    assert web.plain_tunnels == ["some.example:80"]
    assert not any("proxy-authorization" in request.headers for request in web.requests)


@pytest.mark.parametrize("ending", ["stdin", "kill"])
def test_no_process_outlives_the_server(web, start_client, ending):
    web[f"{SITE}/slow"] = make_app('fetch("/hang")')
    web[f"{SITE}/hang"] = Route(fault="hang")
    with start_client() as client:
        client.start("fetch_url_content", url=f"{SITE}/slow")
        assert wait_until(lambda: web.get_requests(f"{SITE}/hang"), 30)
        assert (processes := list_descendants(client))
        client.process.kill() if ending == "kill" else client.close()
    assert wait_until_exited(processes)


def test_the_browser_is_replaced_after_some_pages_and_closed_when_idle(start_client):
    limits = (
        "from online_search_core.net import browser;"
        "browser._IDLE_TIMEOUT = browser._MAX_RENDERS_PER_BROWSER = 2"
    )
    code = f"import sys; sys.path.insert(0, {os.path.dirname(COMMAND[1])!r}); {limits}"
    with start_client(
        [sys.executable, "-c", f"{code}; import online_search; online_search.main()"]
    ) as client:
        fetch_text(client, "good")
        first = list_descendants(client)
        assert all("Release" in fetch_text(client, "good", refresh=True) for _ in range(2))
        assert (second := list_descendants(client))
        assert not set(first) & set(second)
        assert wait_until_exited(second)


def test_with_no_browser_the_error_gives_the_cause_then_the_command(start_client, tmp_path):
    with start_client(PATH=str(tmp_path), PLAYWRIGHT_BROWSERS_PATH=str(tmp_path)) as client:
        text = fetch_text(client, "good")
    assert "no text of its own; no Chrome, Edge or Chromium was found" in text
    assert f'"{sys.executable}" -m playwright install chromium' in text


def test_search_uses_the_browser_last(web, start_client, tmp_path):
    # Chromium has its own trust store, so this one is told to accept the fake web's certificates.
    (wrapper := tmp_path / "browser").write_text(
        f'#!/bin/sh\nexec "{CHROMIUM}" --ignore-certificate-errors "$@"\n'
    )
    wrapper.chmod(0o755)
    web[BING] = Route(status=403)
    web["https://www.baidu.com/*"] = Route("<div class=passMod_dialog-wrapper>x</div>")
    web["https://www.google.com/search"] = make_result_page("google")
    with start_client(FETCH_BROWSER=str(wrapper), SEARCH_ENGINE="bing,baidu,google") as client:
        for query in ("python packaging", "python guide"):
            assert "answered by google/browser" in client.call("search_web", query=query)[0]
        assert "baidu/browser: cooling" in client.call("status")[0]
    agents = [item.headers["user-agent"] for item in web.get_requests("https://www.baidu.com/s")]
    assert ["Chrome" in agent for agent in agents] == [False, True]


def test_a_loading_indicator_is_awaited_or_noted(web, start_client):
    arrive = 'setTimeout(() => app.lastChild.outerHTML = "<p>Arrived</p>", 3300)'
    pages = {
        "text": f'app.innerHTML = "<p>Guide</p><div>正在加载…</div>"; {arrive}',
        "spinner": f'app.innerHTML = "<p>Guide</p><div aria-busy=true></div>"; {arrive}',
        "stuck": 'app.innerHTML = "<p>Guide</p><div>Loading comments...</div>"',
        "topic": 'app.innerHTML = "<h2>Loading</h2><p>Loading data is easy.</p>'
        '<pre>Loading...</pre><p hidden>Loading...</p>"',
    }
    with start_client() as client:
        texts = {}
        for name, script in pages.items():
            web[f"{SITE}/{name}"] = make_app(script)
            texts[name] = fetch_text(client, name, render_mode="browser")
    assert [name for name in pages if "Arrived" in texts[name]] == ["text", "spinner"]
    assert [name for name in pages if "still loading" in texts[name]] == ["stuck"]


def test_an_api_viewer_reports_its_spec_and_keeps_its_url_when_scrolled(web, start_client):
    web[f"{SITE}/settings"] = {"swagger": "dark"}
    web[f"{SITE}/latest"] = make_redirect("/v2/spec")
    web[f"{SITE}/v2/spec"] = "info:\n  title: Pets\nopenapi: 3.1.0\n"
    web[f"{SITE}/docs"] = make_app(
        'app.className = "redoc-wrap"; onscroll = () => history.replaceState(0, "", "#last");'
        'fetch("/settings").then(() => fetch("/latest")).then(response => response.text())'
        '.then(() => app.innerHTML = "<p style=height:3000px>First</p><h2 id=last>Last</h2>")'
    )
    with start_client() as client:
        text = fetch_text(client, "docs")
    assert f"URL: {SITE}/docs\n" in text
    assert re.search(rf"Notes: .*OpenAPI document.* {SITE}/v2/spec", text)
    assert "First" in text


def test_all_of_an_api_reference_is_content(web, start_client):
    introduction = "<p>This sample server has operations on pets, orders and users.</p>" * 9
    operations = "".join(
        f"<div class=user><a href=#{n}>GET /user/op{n}</a></div>" for n in range(9)
    )
    web[f"{SITE}/docs"] = make_app(
        f"app.innerHTML = '<div class=swagger-ui><main>{introduction}</main>{operations}</div>'"
    )
    with start_client() as client:
        assert fetch_text(client, "docs").count("GET /user/op") == 9


def test_a_browser_killed_during_a_render_is_reported_and_leaves_no_file(web, start_client):
    web[f"{SITE}/slow"] = make_app('fetch("/hang")')
    web[f"{SITE}/hang"] = Route(fault="hang")
    with tempfile.TemporaryDirectory() as directory, start_client(TMPDIR=directory) as client:
        response = client.start("fetch_url_content", url=f"{SITE}/slow")
        assert wait_until(lambda: web.get_requests(f"{SITE}/hang"))
        kill_browsers(client)
        assert "closed or killed" in response.result(60)["result"]["content"][0]["text"]
        assert sys.platform != "linux" or wait_until(lambda: not os.listdir(directory))
