"""The `doctor` command: checks the set-up and probes the network."""

import importlib.metadata
import os
import re
import sys
import time
from collections.abc import Callable
from concurrent import futures
from functools import partial

from online_search_core.context import CallContext
from online_search_core.install import EXTRA_PACKAGES, format_install_hint
from online_search_core.net.guard import FAKE_IP_NETWORK, resolve_host
from online_search_core.search.diagnostics import build_engine_probes
from online_search_core.settings import SETTING_TYPES, get_settings
from online_search_core.status import collect_status
from online_search_core.text import collapse_whitespace

type Probe = Callable[[CallContext], str]  # Returns what it found, or raises ToolError.
type PageProbe = Callable[[str, str, CallContext], str]  # Also takes a URL and a render_mode.

_PROBE_TIMEOUT = 15
_PROBE_URLS = {
    "page": "https://example.com/",
    "page in China": "https://www.gov.cn/",
    "GitHub file": "https://github.com/python/cpython/blob/main/LICENSE",
    "Stack Exchange API": "https://stackoverflow.com/questions/11227809",
    "Wikipedia API": "https://en.wikipedia.org/wiki/Octopus",
}
_REPORTED_PACKAGES = ("mcp", "requests", "lxml", "markdownify", "ddgs", *EXTRA_PACKAGES)
_SECRET_SUFFIXES = ("_KEY", "_TOKEN", "_URL")  # A URL may contain credentials.


def _probe_dns(_: CallContext) -> str:
    addresses = resolve_host("example.com")
    if any(address in FAKE_IP_NETWORK for address in addresses):
        return "fake-IP, as Clash gives: it works, but the guard cannot see where names lead"
    return "ordinary" if addresses else "no local answers, so a proxy must resolve names"


def _build_probes(probe_page: PageProbe, probe_github: Probe) -> dict[str, Probe]:
    probes = {**build_engine_probes(), "DNS": _probe_dns, "GitHub API": probe_github}
    for name, url in _PROBE_URLS.items():
        probes[name] = partial(probe_page, url, "request")
    # The PyPI channel has no fixed host, so it is probed on the index that pip is told to use.
    if index := re.search(r"[/@](pypi\.[^/]+)", os.environ.get("PIP_INDEX_URL", "")):
        probes["PyPI API"] = partial(probe_page, f"https://{index[1]}/project/pip", "request")
    probes["browser"] = partial(probe_page, _PROBE_URLS["page"], "browser")
    return probes


def _run_probes(probes: dict[str, Probe]) -> int:
    """Run `probes` concurrently. Search works if any engine does, and reading if any page does."""
    call = CallContext(_PROBE_TIMEOUT)
    names = {}
    for name, probe in probes.items():
        names[call.submit(partial(CallContext.run_with_timeout, work=probe, subject="it"))] = name
    start_time = time.monotonic()
    working_kinds = set()
    for job in futures.as_completed(names):
        name = names[job]
        error = job.exception()
        if not error:
            working_kinds.add(name.split()[0])
        outcome = collapse_whitespace(str(error or job.result()), 500)
        elapsed = time.monotonic() - start_time
        print("[FAIL]" if error else "[ ok ]", f"{name} ({elapsed:.1f} s): {outcome}")
    for feature, kind in (("Search", "engine"), ("Reading", "page")):
        print(feature, "works." if kind in working_kinds else "CANNOT work.")
    return 0 if working_kinds >= {"engine", "page"} else 1


def run_doctor(probe_page: PageProbe, probe_github: Probe, offline: bool) -> int:
    """Print the set-up and, unless `offline`, what works from here. Return the exit status."""
    print(f"Python {sys.version.split()[0]} on {sys.platform}, at {sys.executable}")
    for name in _REPORTED_PACKAGES:
        try:
            print(name, importlib.metadata.version(name))
        except importlib.metadata.PackageNotFoundError:
            print(f"{name} is missing. {format_install_hint(name)}")
    for name in SETTING_TYPES:
        value = getattr(get_settings(), name.lower())
        is_secret = value and name.endswith(_SECRET_SUFFIXES)
        print(f"{name}={'(set)' if is_secret else value}")
    print(collect_status())
    return 0 if offline else _run_probes(_build_probes(probe_page, probe_github))
