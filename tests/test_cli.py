"""The commands, doctor and client set-up."""

import json
import os
import re
import sys
import tomllib

import pytest

from fake_web import BING, Route, make_article, make_result_page
from stdio_client import StdioClient, run_command

URL = "https://site.example/page"
needs_lazy_imports = pytest.mark.skipif(sys.version_info.minor < 15, reason="needs lazy imports")


def test_search_and_fetch_with_flags_and_json(web):
    web[BING] = make_result_page("bing")
    web[URL] = make_article(text="Emoji 😀 and 汉字.")
    env = web.build_environment(SEARCH_ENGINE="bing", PYTHONIOENCODING="gbk")
    flags = ["--max-results", "2", "--exclude-domains", "bing0.example", "--json"]
    listing = json.loads(run_command(env, "search", "python", "guide", *flags).stdout)
    assert listing["query"] == "python guide"
    assert listing["filtered"] == 1
    assert len(listing["results"]) == 2
    assert run_command(env, "fetch", URL).stdout.endswith("Emoji 😀 and 汉字.\n")


def test_exit_status(web):
    web[URL] = Route(status=404)
    failed = run_command(web.build_environment(), "fetch", URL, "--json")
    assert failed.returncode == 1
    assert json.loads(failed.stdout)["code"] == "FETCH_ERROR"
    assert failed.stderr.startswith("FETCH_ERROR: ")
    for usage in (["fetch"], ["search", "x", "--timelimit", "never"], ["config", "vim"]):
        assert run_command(web.build_environment(), *usage).returncode == 2


@needs_lazy_imports
def test_heavy_packages_are_imported_only_when_needed(web):
    web[URL] = make_article()
    imports = run_command(web.build_environment(PYTHONPROFILEIMPORTTIME="1"), "fetch", URL).stderr
    assert "| requests" in imports.replace("  ", "").replace("|requests", "| requests")
    assert not re.search(r"\| +(mcp|ddgs|playwright|pypdfium2|feedparser|yaml|protego)\b", imports)


@pytest.mark.parametrize(
    "name", "claude claude-code Cursor cherry-studio codex gemini vscode opencode zcode".split()
)
def test_a_printed_configuration_starts_the_server(web, name, tmp_path):
    text = run_command(web.build_environment(), "config", name).stdout
    config = tomllib.loads(text) if name == "codex" else json.loads(text)
    keys = {"codex": "mcp_servers", "zcode": "servers", "vscode": "servers", "opencode": "mcp"}
    entry = (config["mcp"] if name == "zcode" else config)[keys.get(name, "mcpServers")][
        "online-search"
    ]
    command = entry["command"] if name == "opencode" else [entry["command"], *entry["args"]]
    assert entry.get("type") == {"vscode": "stdio", "opencode": "local"}.get(name)
    assert entry["environment" if name == "opencode" else "env"] == {}
    assert command[0] == sys.executable
    assert os.path.isabs(command[1])
    with StdioClient(web.build_environment(), command, tmp_path) as client:
        assert not client.call("status")[1]


def test_doctor_offline_uses_no_network_and_prints_no_secret(web):
    secrets = {"GITHUB_TOKEN": "s3cret", "SEARXNG_URL": "https://me:s3cret@searx.example"}
    env = web.build_environment(
        **secrets, HTTPS_PROXY=f"http://me:s3cret@{web.authority}", SEARCH_RPM="x"
    )
    process = run_command(
        env | {"PYTHONIOENCODING": "gbk", "SEARCH_ENGINE": "😀\xa0"}, "doctor", "--offline"
    )
    assert re.search(
        r"(?s)mcp 2.*GITHUB_TOKEN=\(set\).*HTTPS_PROXY.*SEARCH_RPM is ig", process.stdout
    )
    assert process.returncode == 0
    assert "s3cret" not in process.stdout + process.stderr
    assert web.tunnels == []


@pytest.mark.parametrize("is_blocked", [False, True])
def test_doctor_probes_everything_and_fails_when_search_cannot_work(web, is_blocked):
    web["https://*"] = Route(status=404)
    web["https://example.com/"] = make_article()
    web[BING] = Route(status=403) if is_blocked else make_result_page("bing", words="programming")
    quota = {"resources": {"core": {"remaining": 59, "limit": 60}}}
    web["https://api.github.com/rate_limit"] = quota
    env = web.build_environment(SEARCH_ENGINE="bing", PIP_INDEX_URL="https://pypi.example/simple")
    process = run_command(env, "doctor")
    assert process.returncode == is_blocked
    assert re.search(
        r"engine bing \([\d.]+ s\): " + ("BLOCKED.*other engines" if is_blocked else "10"),
        process.stdout,
    )
    for line in ("59 of 60", "[ ok ] page", "[FAIL] Wikipedia API", "[FAIL] PyPI API", "] DNS"):
        assert line in process.stdout


@pytest.mark.parametrize("command", [["--version"], ["config", "claude"]])
@needs_lazy_imports
def test_commands_without_a_tool_import_no_third_party_package(web, command):
    imports = run_command(web.build_environment(PYTHONPROFILEIMPORTTIME="1"), *command).stderr
    assert "online_search_core.cli" in imports
    assert not re.search(r"\| +(requests|urllib3|lxml|bs4|w3lib|mcp|channels)\b", imports)
