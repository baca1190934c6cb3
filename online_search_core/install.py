"""The install and launch commands that suit the way this copy was installed."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
lazy import json
lazy from importlib.metadata import distribution

_DISTRIBUTION = "online-search-mcp"
# The modules that every command needs, each with its requirement for pip.
REQUIRED_PACKAGES = frozendict(
    bs4="beautifulsoup4",
    feedparser="feedparser",
    lxml="lxml",
    markdownify="markdownify",
    mcp="mcp<3",
    protego="protego",
    requests="requests",
    socks="pysocks",
    truststore="truststore",
    w3lib="w3lib",
    yaml="pyyaml",
)
EXTRA_PACKAGES = ("playwright", "pypdfium2")
_ROOT = Path(__file__).absolute().parent.parent  # site-packages, a checkout, or the .pyz file.


def _is_in_uv_cache() -> bool:
    """uvx and `uv run` create their environments there, and may delete them at any time."""
    return any((parent / "CACHEDIR.TAG").exists() for parent in Path(sys.prefix).parents[:2])


def format_install_hint(*requirements: str) -> str:
    """Tell the user how to get the latest version of each of `requirements`."""
    words = [f'"{name}"' if "<" in name else name for name in requirements]
    if _is_in_uv_cache():
        options = " ".join(f"--with {word} --upgrade-package {word}" for word in words)
        return f"Add `{options}` to the uv command"
    if find_spec("pip"):
        return f'Run: "{sys.executable}" -m pip install -U {" ".join(words)}'
    return f'Run: uv pip install --python "{sys.executable}" -U {" ".join(words)}'


def describe_missing_packages() -> str:
    """Name a required module that is missing, with the command that installs all. Else ""."""
    for module in REQUIRED_PACKAGES:
        if not find_spec(module):
            hint = format_install_hint(*REQUIRED_PACKAGES.values(), "ddgs")
            return f"No module named {module!r}. {hint}"
    return ""


def build_serve_command() -> list[str]:
    """Return the command that starts the server.

    Paths are absolute because a client started from a desktop has a short PATH. Clients start it
    in the user's project, so -P keeps the working directory off the import path.
    """
    script = _ROOT if _ROOT.is_file() else _ROOT / "online_search.py"
    if not _is_in_uv_cache():
        target = [str(script)] if script.exists() else ["-P", "-m", "online_search"]
        return [sys.executable, *target]
    uv = os.environ.get("UV", "uv")
    options = [f"--with={name}" for name in EXTRA_PACKAGES if find_spec(name)]
    if not script.exists():
        return [uv, "tool", "run", *options, f"--from={_get_install_source()}", "online-search"]
    if script == _ROOT:  # uv reads no inline metadata from an archive.
        options += [f"--with={name}" for name in (*REQUIRED_PACKAGES.values(), "ddgs")]
    return [uv, "run", "--no-project", f"--directory={script.parent}", *options, str(script)]


def _get_install_source() -> str:
    """Return the URL that the installer recorded for this distribution."""
    origin = json.loads(distribution(_DISTRIBUTION).read_text("direct_url.json") or "{}")
    if "vcs_info" not in origin:
        return str(origin.get("url", _DISTRIBUTION))
    revision = origin["vcs_info"].get("requested_revision")
    return "@".join(filter(None, [f"git+{origin['url']}", revision]))
