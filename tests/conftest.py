"""Fixtures for all tests."""

import functools
import importlib
import os
import pkgutil

import pytest

import channels
import online_search
import online_search_core
import shared_data
from fake_web import (
    BING,
    CHINESE_BING,
    DUCKDUCKGO,
    SETTING_NAME_PATTERN,
    FakeWebServer,
    make_result_page,
)

importlib.import_module("offline.sitecustomize")

MODULES = [online_search, channels] + [
    importlib.import_module(module.name)
    for module in pkgutil.walk_packages(online_search_core.__path__, "online_search_core.")
]
GLOBALS = [(module, name, value) for module in MODULES for name, value in vars(module).items()]
# Module state is a memoized function, or a container that is empty at import.
MEMOIZED_FUNCTIONS = {value for *_, value in GLOBALS if type(value) is type(functools.cache(id))}
STATE_CONTAINERS = [
    value
    for _, name, value in GLOBALS
    if isinstance(value, dict | set | list) and not value and "in_flight" not in name
]
# After one of these the product continues without a slow step, and the call does not fail.
SOFT_TIMEOUTS = [entry for entry in GLOBALS if entry[1].endswith(("HEDGE_DELAY", "SOFT_TIMEOUT"))]


@pytest.fixture(autouse=True)
def reset_module_state(monkeypatch):
    """Each test starts with no settings and with empty caches."""
    for name in list(filter(SETTING_NAME_PATTERN.fullmatch, os.environ)):
        monkeypatch.delenv(name)
    for function in MEMOIZED_FUNCTIONS:
        function.cache_clear()
    for container in STATE_CONTAINERS:
        container.clear()


@pytest.fixture(autouse=True)
def long_timeouts(monkeypatch):
    """A busy machine must not look like a slow site."""
    for module, name, _ in SOFT_TIMEOUTS:
        monkeypatch.setattr(module, name, 20)


@pytest.fixture
def default_timeouts(long_timeouts, monkeypatch):
    """For the tests of what happens when a site hangs."""
    for module, name, seconds in SOFT_TIMEOUTS:
        monkeypatch.setattr(module, name, seconds)


@pytest.fixture
def configure(monkeypatch):
    def set_variables(**settings):
        for name, value in settings.items():
            monkeypatch.setenv(name, str(value))

    return set_variables


@pytest.fixture
def web(configure):
    with FakeWebServer() as web:
        configure(**web.settings)
        yield web
    assert web.unexpected == []


@pytest.fixture
def healthy_engines(web, configure):
    """A chain of DuckDuckGo and Bing, each of which gives ten results."""
    configure(SEARCH_ENGINE="duckduckgo,bing")
    web[DUCKDUCKGO] = make_result_page("duckduckgo")
    web[BING] = web[CHINESE_BING] = make_result_page("bing")


@pytest.fixture
def data():
    if not shared_data.DATA_DIRECTORY.is_dir():
        pytest.skip(shared_data.MISSING_DATA_MESSAGE)
    return shared_data


@pytest.fixture
def assert_tool_error():
    """Call a tool that must fail with `code`, and return the error."""

    def call_tool(code, tool, *args, **kwargs):
        with pytest.raises(online_search.ToolError) as caught:
            tool(*args, **kwargs)
        assert caught.value.code == code, str(caught.value)
        return caught.value

    return call_tool
