"""Finding and starting a browser, and its filtering proxy. These tests need no real browser."""

import base64
import os
import socket
from types import SimpleNamespace

import pytest

from fake_web import make_article
from online_search_core.context import CallContext
from online_search_core.net import browser, browser_proxy


class LaunchError(Exception):
    message = "BrowserType.launch: closed\nChromium sandboxing failed!"


@pytest.fixture
def launch(monkeypatch):
    """Start one of two browsers. Only `sandboxed_paths` can run sandboxed."""

    def launch_as(user_id, sandboxed_paths):
        def launch_executable(executable_path, args, chromium_sandbox):
            if chromium_sandbox and executable_path not in sandboxed_paths:
                raise LaunchError
            return executable_path, chromium_sandbox

        monkeypatch.setattr(os, "geteuid", lambda: user_id, raising=False)
        return browser._launch_browser(
            SimpleNamespace(chromium=SimpleNamespace(launch=launch_executable))
        )

    monkeypatch.setattr(browser, "find_browsers", lambda: ["first", "second"])
    monkeypatch.setattr(browser, "playwright", SimpleNamespace(Error=LaunchError))
    return launch_as


def test_the_sandbox_is_off_only_for_root_or_when_asked(launch, configure, assert_tool_error):
    assert launch(1000, sandboxed_paths=["second"]) == ("second", True)
    assert "FETCH_BROWSER_SANDBOX=0" in str(
        assert_tool_error("EMPTY_PAGE", launch, 1000, sandboxed_paths=[])
    )
    assert launch(0, sandboxed_paths=[]) == ("first", False)
    configure(FETCH_BROWSER_SANDBOX=0)
    assert launch(1000, sandboxed_paths=[]) == ("first", False)


def create_executable(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("")
    path.chmod(0o755)
    return str(path)


def test_no_browser_is_taken_from_the_working_directory(configure, monkeypatch, tmp_path):
    for name in ("chromium", "chromium.exe"):
        create_executable(tmp_path / "clone" / name)
    installed = create_executable(tmp_path / "bin" / "chromium.exe")
    monkeypatch.chdir(tmp_path / "clone")
    configure(PATH=os.pathsep.join([".", "", str(tmp_path / "bin")]))
    assert browser._find_executable("chromium") == installed


def test_edge_is_found_without_its_variable(configure, monkeypatch, tmp_path):
    monkeypatch.delenv("PROGRAMFILES(X86)", raising=False)
    configure(PROGRAMFILES=tmp_path / "Programs")
    edge = create_executable(tmp_path / "Programs (x86)" / browser._WINDOWS_BROWSER_PATHS[1])
    assert edge in browser._list_installed_browsers()


@pytest.mark.parametrize(("password", "status"), [("", 407), ("guess", 407), (None, 200)])
def test_the_filtering_proxy_requires_its_password(web, password, status):
    web["http://site.example/"] = make_article()
    with CallContext(30) as call, browser_proxy.FilteringProxy(call, False) as proxy:
        password = proxy.playwright_settings["password"] if password is None else password
        auth_header = "Basic " + base64.b64encode(f"online-search:{password}".encode()).decode()
        with socket.create_connection(proxy.server_address) as client:
            head = (
                f"GET http://site.example/ HTTP/1.1\r\nProxy-Authorization: {auth_header}\r\n\r\n"
            )
            client.sendall(head.encode())
            assert client.recv(12) == f"HTTP/1.1 {status}".encode()
    assert len(web.requests) == (status == 200)
