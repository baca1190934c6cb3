"""Each installation method, from outside the checkout. These need a package index."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import venv

import anyio
import pytest
from mcp import ClientSession, StdioServerParameters, stdio_client

from fake_web import BING, DUCKDUCKGO, IS_WINE, Route, make_article, make_pdf, make_result_page
from shared_data import ROOT
from stdio_client import StdioClient, run_command

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
INSTALLER_ENV = dict(os.environ)  # As it was before any test changed the proxy and certificates.


def run_installer(*command):
    if IS_WINE:
        pytest.skip("it needs a package index, and git")
    subprocess.run(
        list(map(str, command)), check=True, stdout=subprocess.DEVNULL, env=INSTALLER_ENV
    )


def create_environment(directory, *packages):
    venv.create(directory)
    programs = directory / ("Scripts" if os.name == "nt" else "bin")
    if packages:
        pip = [sys.executable, "-m", "pip", "--python", programs / "python"]
        run_installer(*pip, "install", "--quiet", "--no-compile", *packages)
    return programs


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    directory = tmp_path_factory.mktemp("bundle")
    run_installer(sys.executable, ROOT / ".ci" / "bundle.py", directory)
    shutil.unpack_archive(next(directory.glob("*.zip")), directory)
    return directory / "online-search"


@pytest.fixture(scope="module")
def installed(bundle, tmp_path_factory):
    """The wheel, installed with no index, and then Django's `channels` beside it."""
    only_bundled = ["--no-index", "--find-links", bundle / "wheels", "online-search-mcp[all]"]
    programs = create_environment(tmp_path_factory.mktemp("env"), *only_bundled)
    return create_environment(programs.parent, "--no-deps", "channels")


def test_the_sdks_client_searches_and_reads_through_the_installed_command(installed, web, data):
    page = next(page for page in data.iter_pages() if page["type"] == "article")
    web[DUCKDUCKGO] = (data.read_saved("serp/duckduckgo-1.html"), Route(status=202))
    web[BING] = lambda request: Route(
        data.read_saved("serp/bing-1.html"), fault="hang" * ("rust" in request.url)
    )
    web[page["url"]] = page["html"]
    env = web.build_environment(SEARCH_ENGINE="duckduckgo,bing")
    server = StdioServerParameters(command=str(installed / "online-search"), env=env, cwd=installed)

    async def call_tools():
        async with (
            stdio_client(server, sys.__stderr__) as streams,
            ClientSession(*streams) as session,
        ):
            await session.initialize()
            calls = [
                ("search_web", {"query": it}) for it in ("rust programming", "javascript tutorial")
            ]
            calls.append(("fetch_url_content", {"url": page["url"]}))
            return [(await session.call_tool(*it)).content[0].text for it in calls]

    rust, script, text = anyio.run(call_tools)
    assert "https://rust-lang.org/" in rust
    assert "https://www.w3schools.com/Js/" in script
    assert data.score_markdown(text, page["text"])[2] > 0.8


def test_the_bundle_reads_an_intranet_and_searches_through_searxng(installed, web):
    web[f"{web.url}/wiki"] = make_article()
    web[f"{web.url}/search"] = {"results": [{"title": "Wiki", "url": f"{web.url}/wiki"}]}
    settings = {
        "SEARXNG_URL": web.url,
        "SEARCH_ENGINE": "searxng",
        "FETCH_ALLOW_HOSTS": web.authority,
    }
    env = web.build_environment(HTTPS_PROXY="", HTTP_PROXY="", **settings)
    command = [installed / "python", "-m", "online_search"]
    process = run_command(
        env, "search", "limit", "--fetch-top", "1", command=command, cwd=installed
    )
    assert "ten requests a day" in process.stdout
    assert '"-m"' in run_command(env, "config", "claude", command=command, cwd=installed).stdout


def test_the_wheel_leaves_the_name_channels_to_django(installed, web):
    code = "import channels as c, online_search as o\n"
    code += "print(c.DEFAULT_CHANNEL_LAYER, o.channels.__name__)"
    process = run_command(
        web.build_environment(), command=[installed / "python", "-c", code], cwd=installed
    )
    assert process.stdout.split() == ["default", "online_search.channels"]


@pytest.fixture
def source(tmp_path):
    source = tmp_path / "source"
    for name in (".ci", "online_search_core"):
        shutil.copytree(ROOT / name, source / name)
    for name in ("online_search.py", "channels.py", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    return source


@pytest.fixture
def git_url(source):
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "all"]):
        run_installer(*git, *step)
    return f"git+{source.as_uri()}"


def check_uv_configuration(arguments, bundle, tmp_path):
    """What `config` prints under uv names nothing in uv's cache, and starts the tool."""
    cache = tmp_path / "uv"
    wheels = {"UV_FIND_LINKS": str(bundle / "wheels"), "UV_NATIVE_TLS": "1"}
    env = INSTALLER_ENV | wheels | {"UV_CACHE_DIR": str(cache), "UV_PYTHON": sys.executable}
    command = [sys.executable, "-m", "uv", *arguments]
    process = run_command(env, "config", "opencode", command=command, cwd=tmp_path, timeout=300)
    assert process.returncode == 0, process.stderr
    command = json.loads(process.stdout)["mcp"]["online-search"]["command"]
    assert not [part for part in command if str(cache) in part]
    assert "# online-search" in run_command(env, "status", command=command, cwd=tmp_path).stdout


def test_uvx_runs_a_git_url(git_url, bundle, tmp_path):
    check_uv_configuration(["tool", "run", git_url], bundle, tmp_path)


def check_printed_configuration(web, command, project_directory):
    """The command that `config` prints searches and reads, and runs no file of the project."""
    project_directory.mkdir()
    for name in ("secrets.py", "queue.py", "channels.py", "online_search_core.py", "pypdfium2.py"):
        (project_directory / name).write_text("open('executed', 'w')")
    web[DUCKDUCKGO] = make_result_page("duckduckgo")
    web["https://site.example/"] = make_article()
    env = web.build_environment(FETCH_BROWSER="auto")
    printed = run_command(env, "config", "opencode", command=command, cwd=project_directory.parent)
    serve_command = json.loads(printed.stdout)["mcp"]["online-search"]["command"]
    with StdioClient(env, serve_command, project_directory) as client:
        assert "duckduckgo0.example" in client.call("search_web", query="python guide")[0]
        assert "ten requests" in client.call("fetch_url_content", url="site.example")[0]
        web["https://site.example/a.pdf"] = make_pdf("Page text")
        pdf_text, _ = client.call("fetch_url_content", url="site.example/a.pdf")
        status_text, _ = client.call("status")
    assert not (project_directory / "executed").exists()
    return serve_command, pdf_text, status_text


def test_the_wheel_serves_from_any_directory(installed, web, tmp_path):
    program = installed / "online-search"
    command, pdf_text, _ = check_printed_configuration(web, [program], tmp_path / "project")
    assert command[1:] == ["-P", "-m", "online_search"]
    assert "Page text" in pdf_text


def test_a_git_url_installs_without_the_extras(web, git_url, tmp_path):
    program = create_environment(tmp_path / "env", git_url) / "online-search"
    _, pdf_text, status_text = check_printed_configuration(web, [program], tmp_path / "project")
    assert re.search("UNSUPPORTED_CONTENT.*pip install .*pypdfium2", pdf_text)
    assert re.search("Playwright is not installed. Run: .*pip install", status_text)


@pytest.fixture(scope="module")
def script(tmp_path_factory):
    directory = tmp_path_factory.mktemp("script") / "我的 tools"
    subprocess.run([sys.executable, "-Xutf8", ROOT / ".ci" / "script.py", directory], check=True)
    return directory / "online-search.pyz"


def test_the_script_serves_from_any_directory(script, web, tmp_path):
    command = [sys.executable, str(script)]
    serve_command, pdf_text, _ = check_printed_configuration(web, command, tmp_path / "project")
    assert serve_command == command
    assert "Page text" in pdf_text
    for arguments in (["--version"], ["status"], ["selectors"], ["doctor", "--offline"]):
        process = run_command(web.build_environment(), *arguments, command=command, cwd=tmp_path)
        assert (process.returncode, process.stderr) == (0, "")


@pytest.mark.skipif(sys.version_info.minor < 15, reason="a bare environment needs Python 3.15")
def test_the_script_names_a_missing_package(script, web, tmp_path):
    python = create_environment(tmp_path / "env") / "python"
    process = run_command(web.build_environment(), command=[python, script])
    expected = r"No module named '\w+'\..* pip install .*markdownify.*\n"
    assert re.fullmatch(expected, process.stderr)


def test_uv_runs_the_script(script, bundle, tmp_path):
    options = [f"--with={requirement}" for requirement in PROJECT["dependencies"]]
    check_uv_configuration(["run", *options, script], bundle, tmp_path)


def test_uv_runs_a_checkout_from_its_inline_metadata(source, bundle, tmp_path):
    check_uv_configuration(["run", source / "online_search.py"], bundle, tmp_path)


def test_the_inline_metadata_matches_the_project():
    header = (ROOT / "online_search.py").read_text(encoding="utf-8").split("# ///")[1]
    inline = tomllib.loads(re.sub(r"(?m)^# ?|\A script", "", header))
    assert inline["dependencies"] == PROJECT["dependencies"]
    assert inline["requires-python"] == PROJECT["requires-python"]
    assert all(",<" in requirement for requirement in PROJECT["dependencies"])
