"""Finds, starts and stops the browser.

Only `render_page` starts it: for `FetchSession.render`, and for a search engine that needs one.
"""

import importlib.util
import itertools
import os
import queue
import re
import sys
import threading
from concurrent import futures
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path

lazy from playwright import sync_api as playwright

from online_search_core.context import CallContext, convert_to_tool_error
from online_search_core.errors import BrowserUnavailableError, ErrorCode, ToolError, warn_once
from online_search_core.install import format_install_hint
from online_search_core.net.response import Response
from online_search_core.net.urls import get_host
from online_search_core.settings import BOOLEANS, get_env_value, get_settings
lazy from online_search_core.net.browser_page import PageLoader
lazy from online_search_core.net.browser_proxy import FilteringProxy

_IDLE_TIMEOUT = 60
_MAX_RENDERS_PER_BROWSER = 50
_RESULT_MARGIN = 0.5  # A render stops this many seconds before its call, to return what it has.
_WATCHDOG_DELAY = 4  # The browser is killed this many seconds after a render has timed out.
_SIGKILL = 9  # `signal.SIGKILL` does not exist on Windows.
# Nothing may bypass the filtering proxy: no background request, no DNS lookup and no UDP.
_BROWSER_FLAGS = (
    "--proxy-server=nowhere.invalid:1",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
)
_BROWSER_NAMES = (
    "google-chrome",
    "microsoft-edge",
    "chromium",
    "chromium-browser",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
)
_WINDOWS_BROWSER_PATHS = (
    r"Google\Chrome\Application\chrome.exe",
    r"Microsoft\Edge\Application\msedge.exe",
)
_CACHE_DIRECTORIES = (".cache", "Library/Caches", "AppData/Local")  # Under the home directory.
_BUNDLED_BROWSER = "Playwright's Chromium"
_SANDBOX_ERROR_PATTERN = "(?i)sandboxing failed|usable sandbox|zygote"
_PROFILE_ARGUMENT_PATTERN = re.compile(r"--user-data-dir=(.+?_profile-\w+)")
_LINUX_SANDBOX_HINT = (
    "Install Google Chrome's package or Debian's chromium-sandbox, or allow unprivileged "
    "user namespaces"
)
_SANDBOX_HINTS = {
    "win32": "Install Chrome or Edge in its default directory",
    "darwin": "Start the client outside any sandbox of its own",
}
_INSTALL_HINT = f'Run: "{sys.executable}" -m playwright install chromium'


@dataclass(frozen=True)
class _RenderJob:
    """A page to render, queued for the thread that owns the browser."""

    call: CallContext
    url: str
    is_search: bool
    future: futures.Future[Response]


_render_queue: queue.SimpleQueue[_RenderJob] = queue.SimpleQueue()
_worker_started = threading.Lock()


def _find_executable(name: str) -> str:
    """Unlike shutil.which, this never searches the working directory, which may be untrusted."""
    for directory, suffix in itertools.product(os.get_exec_path(), ("", ".exe")):
        path = os.path.join(directory, f"{name}{suffix}")
        if Path(path).is_absolute() and os.path.isfile(path) and os.access(path, os.X_OK):
            return path
    return ""


def _list_installed_browsers() -> list[str]:
    browsers = []
    for cache in _CACHE_DIRECTORIES:
        directory = get_env_value("PLAYWRIGHT_BROWSERS_PATH") or f"~/{cache}/ms-playwright"
        if any(Path(directory).expanduser().glob("chromium*")):
            browsers = [_BUNDLED_BROWSER]
    # Some MCP clients pass on few variables, so the default directories are searched too.
    drive = get_env_value("SYSTEMDRIVE") or "C:"
    program_files = get_env_value("PROGRAMFILES") or rf"{drive}\Program Files"
    roots = [
        program_files,
        get_env_value("PROGRAMFILES(X86)"),
        f"{program_files} (x86)",
        get_env_value("LOCALAPPDATA"),
    ]
    windows_paths = [os.path.join(root, path) for path in _WINDOWS_BROWSER_PATHS for root in roots]
    for name in [*_BROWSER_NAMES, *windows_paths]:
        if (path := _find_executable(name)) and path not in browsers:
            browsers.append(path)
    return browsers


def find_browsers() -> list[str]:
    """Return the executables to try, best first, or raise BrowserUnavailableError."""
    setting = get_settings().fetch_browser
    keyword = setting.lower()
    if BOOLEANS.get(keyword) is False:
        hint = "Set FETCH_BROWSER=auto to use a browser"
        raise BrowserUnavailableError(ErrorCode.EMPTY_PAGE, "the browser is off", hint)
    if not importlib.util.find_spec("playwright"):
        hint = format_install_hint("playwright")
        raise BrowserUnavailableError(ErrorCode.EMPTY_PAGE, "Playwright is not installed", hint)
    if keyword != "auto":
        name = os.path.abspath(setting) if os.path.dirname(setting) else setting
        if path := _find_executable(name):
            return [path]
        warn_once("FETCH_BROWSER is ignored: it must be auto, off or the path of a browser")
    if browsers := _list_installed_browsers():
        return browsers
    message = "no Chrome, Edge or Chromium was found"
    raise BrowserUnavailableError(ErrorCode.EMPTY_PAGE, message, _INSTALL_HINT)


def _launch_browser(driver: playwright.Playwright) -> playwright.Browser:
    """Launch the first browser that can run sandboxed. As root none can, so the sandbox is off."""
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    is_sandboxed = get_settings().fetch_browser_sandbox and not is_root
    message = ""
    hint = _INSTALL_HINT
    for path in find_browsers():
        executable = None if path == _BUNDLED_BROWSER else path
        try:
            return driver.chromium.launch(
                executable_path=executable, args=_BROWSER_FLAGS, chromium_sandbox=is_sandboxed
            )
        except playwright.Error as error:
            if is_sandboxed and re.search(_SANDBOX_ERROR_PATTERN, error.message):
                message = "the browser's sandbox cannot run here"
                sandbox_hint = _SANDBOX_HINTS.get(sys.platform, _LINUX_SANDBOX_HINT)
                hint = f"{sandbox_hint}. FETCH_BROWSER_SANDBOX=0 runs pages without it"
            first_line, _, _ = error.message.partition("\n")
            message = message or f"the browser did not start ({first_line})"
    raise BrowserUnavailableError(ErrorCode.EMPTY_PAGE, message, hint)


def _get_process_id(browser: playwright.Browser) -> int:
    """Return the ID of the main process of `browser`, or 0 if that has exited."""
    process_id = 0
    with suppress(playwright.Error):
        session = browser.new_browser_cdp_session()
        processes = session.send("SystemInfo.getProcessInfo")["processInfo"]
        session.detach()
        (process_id,) = [process["id"] for process in processes if process["type"] == "browser"]
    return process_id


def _remove_singleton_socket(process_id: int) -> None:
    """Delete the one temporary directory that a killed Chromium leaves behind on Linux.

    Its socket only lets a second instance find the first. Playwright deletes the profile itself.
    """
    with suppress(OSError):
        command_line = Path(f"/proc/{process_id}/cmdline").read_text(errors="surrogateescape")
        if profile := _PROFILE_ARGUMENT_PATTERN.search(command_line):
            socket_path = Path(profile[1], "SingletonSocket").readlink()
            socket_path.unlink()
            socket_path.with_name("SingletonCookie").unlink()
            socket_path.parent.rmdir()


def _convert_browser_error(error: playwright.Error) -> ToolError:
    """Describe `error` without its message, which can contain the URL and the page's own text."""
    message = "the browser could not load it"
    hint = ""
    if reason := re.search(r"ERR_\w+|Download|crashed|Timeout", error.message):
        message = f"{message} ({reason[0]})"
    elif "has been closed" in error.message:
        message = "the browser was closed or killed while it rendered the page"
        hint = "Try again: the next call starts a new browser"
    return ToolError(ErrorCode.FETCH_ERROR, message, hint)


def _run_render_job(browser: playwright.Browser, process_id: int, job: _RenderJob) -> None:
    """Render one page in a new browser context, behind a new filtering proxy."""
    timeout = min(job.call.remaining_seconds - _RESULT_MARGIN, get_settings().fetch_browser_timeout)
    # Some Playwright calls have no timeout, and only killing the browser ends them.
    watchdog = threading.Timer(timeout + _WATCHDOG_DELAY, os.kill, (process_id, _SIGKILL))
    watchdog.start()
    with ExitStack() as cleanup, job.call.create_child(timeout) as step:
        cleanup.callback(watchdog.cancel)
        try:
            proxy = cleanup.enter_context(FilteringProxy(step, job.is_search))
            context = browser.new_context(proxy=proxy.playwright_settings, accept_downloads=False)
            cleanup.callback(context.close)
            job.future.set_result(PageLoader(proxy, context.new_page()).load(job.url))
        except ToolError as error:
            job.future.set_exception(error)
        except playwright.Error as error:
            job.future.set_exception(_convert_browser_error(error))


def _run_browser_worker() -> None:
    """Run all jobs on this thread, because Playwright objects are bound to their creating thread.

    A browser starts for the first job. It closes when it is idle or dead, or at its render limit.
    """
    while job := _render_queue.get():
        try:
            with (
                playwright.sync_playwright() as driver,
                closing(_launch_browser(driver)) as browser,
            ):
                for render_count in range(_MAX_RENDERS_PER_BROWSER):
                    if render_count:
                        job = _render_queue.get(timeout=_IDLE_TIMEOUT)
                    if not (process_id := _get_process_id(browser)):
                        job.call.raise_if_expired()
                        _render_queue.put(job)  # For the next browser.
                        break
                    _remove_singleton_socket(process_id)
                    _run_render_job(browser, process_id, job)
        except Exception as error:  # The idle timeout ends here too, with `job` already done.
            if not job.future.done():
                job.future.set_exception(convert_to_tool_error(error))


def render_page(call: CallContext, url: str, is_search: bool = False) -> Response:
    """Load `url` in the browser once, and return its DOM as HTML when the text is stable."""
    find_browsers()
    host = get_host(url)
    call.report_progress(f"Rendering {host}")
    if _worker_started.acquire(blocking=False):
        threading.Thread(target=_run_browser_worker, name="browser", daemon=True).start()
    future: futures.Future[Response] = futures.Future()
    with call.create_child() as step:
        _render_queue.put(_RenderJob(step, url, is_search, future))
        step.wait([future])
    if not future.done():
        raise ToolError(ErrorCode.TIMEOUT, f"the browser did not finish {host} in time")
    return future.result()
