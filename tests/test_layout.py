"""The rules of the layout, which docs/auditing.md relies on."""

import ast
import graphlib
import subprocess
import sys

import pytest

from shared_data import ROOT

CORE = "online_search_core"
PATHS = [ROOT / "online_search.py", ROOT / "channels.py", *sorted((ROOT / CORE).rglob("*.py"))]
SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): (
        path.read_text(encoding="utf-8")
    )
    for path in PATHS
}
# Outside net/, a module may use only these modules and names, none of which has an effect.
PURE_NAMES = """abc argparse array base64 bisect bs4 codecs collections concurrent.futures.Future
concurrent.futures.FIRST_COMPLETED concurrent.futures.ThreadPoolExecutor concurrent.futures.wait
concurrent.futures.InvalidStateError concurrent.futures.as_completed contextlib contextvars csv
dataclasses datetime difflib email.utils enum fnmatch functools hashlib heapq html http.HTTPStatus
inspect.Parameter inspect.signature io.BytesIO io.StringIO io.TextIOWrapper itertools json
logging.getLogger lxml.etree markdownify math operator os.environ os.path pathlib.PurePosixPath
random re soupsieve
statistics string sys.executable sys.exit sys.intern sys.maxsize sys.platform sys.prefix sys.stderr
sys.stdin sys.stdout sys.version textwrap threading time types typing unicodedata urllib.parse w3lib
secrets weakref zlib feedparser frostwork.encoding yaml""".split()
IMPURE_NAMES = ("lxml.etree.parse", "lxml.etree.iterparse", "codecs.open")
FORBIDDEN_BUILTINS = {"open", "exec", "eval", "compile", "__import__", "__builtins__", "globals"}
FILE_METHODS = {"read_bytes", "write_bytes", "write_text", "unlink", "mkdir", "touch", "rename"}
# docs/auditing.md explains each of these.
EXCEPTIONS = {
    f"{CORE}.cli": "ctypes.CDLL logging.Filter logging.StreamHandler logging.basicConfig os._exit "
    "sys.setswitchinterval",
    f"{CORE}.server": "anyio.CapacityLimiter anyio.run anyio.to_thread asyncio.get_running_loop "
    "asyncio.run_coroutine_threadsafe mcp",
    f"{CORE}.install": "importlib.metadata importlib.util.find_spec pathlib.Path",
    f"{CORE}.doctor": "importlib.metadata",
    f"{CORE}.search.backends.ddgs": "ddgs importlib.import_module requests.structures",
    f"{CORE}.formats.pdf_reader": "ctypes pypdfium2_raw",
    f"{CORE}.formats.pdf_spans": "ctypes pypdfium2_raw",
}
UNCHANGED_GLOBALS_SCRIPT = """
import logging, socket, sys, bs4, requests, urllib3
def get_state():
    aliases = dict(bs4.UnicodeDammit.CHARSET_ALIASES)
    pools = dict(urllib3.poolmanager.pool_classes_by_scheme)
    timing = sys.getswitchinterval(), socket.getdefaulttimeout()
    return aliases, pools, logging.root.handlers[:], timing
before = get_state()
import importlib, online_search
for name in sys.argv[1:]:
    importlib.import_module(name)
assert get_state() == before
"""


def get_imports(source):
    """Return the dotted name that each imported name stands for."""
    imports = {}
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            for alias in node.names:
                package = alias.name.partition(".")[0]
                imports[alias.asname or package] = alias.name if alias.asname else package
                if package == CORE:
                    imports[alias.name] = alias.name
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                imports[alias.asname or alias.name] = f"{node.module or ''}.{alias.name}".strip(".")
    return imports


def iter_external_names(source):
    """Yield the whole dotted name of each use of an import or of a builtin with effects."""
    tree = ast.parse(source)
    imports = get_imports(source)
    attributes = {node.value: node for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
    yield from FILE_METHODS & {node.attr for node in attributes.values()}
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and (node.id in imports or node.id in FORBIDDEN_BUILTINS):
            name = imports.get(node.id, node.id)
            while node := attributes.get(node):
                name += f".{node.attr}"
            yield name


def is_under(name, prefixes):
    return any(f"{name}.".startswith(f"{prefix}.") for prefix in prefixes)


def find_effects(source, exceptions=""):
    allowed = [*PURE_NAMES, *exceptions.split(), CORE, "channels"]
    names = set(iter_external_names(source))
    return {name for name in names if not is_under(name, allowed) or is_under(name, IMPURE_NAMES)}


def get_dependencies(source):
    names = get_imports(source).values()
    return {name if name in SOURCES else name.rpartition(".")[0] for name in names} & SOURCES.keys()


DEPENDENCIES = {module: get_dependencies(source) for module, source in SOURCES.items()}


def test_only_net_and_the_listed_exceptions_have_effects():
    effects = {
        module: find_effects(source, EXCEPTIONS.get(module, ""))
        for module, source in SOURCES.items()
        if not is_under(module, [f"{CORE}.net"])
    }
    assert {module: names for module, names in effects.items() if names} == {}


@pytest.mark.parametrize(
    "source",
    [
        "open('x')",
        "import importlib\nimportlib.import_module('socket')",
        "from importlib import import_module as load\nload('socket')",
        "__import__('socket')",
        "def run():\n    import subprocess\n    subprocess.run('x')",
        "import os\nos.system('x')",
        "import os\ngetattr(os, 'system')",
        "import sys\nsys.modules['socket']",
        "import io\nio.open('x')",
        "import urllib.request\nurllib.request.urlopen('x')",
        "from lxml import etree\netree.parse('x')",
        "from concurrent import futures\nfutures.ProcessPoolExecutor()",
        "path.write_text('x')",
    ],
)
def test_the_check_detects_each_kind_of_effect(source):
    assert find_effects(source)


def test_imports_have_no_cycle():
    order = list(graphlib.TopologicalSorter(DEPENDENCIES).static_order())
    assert order.index(f"{CORE}.errors") < order.index("channels") < order.index("online_search")


def test_the_package_never_imports_the_top_level_modules():
    importers = [name for name in SOURCES if DEPENDENCIES[name] & {"online_search", "channels"}]
    assert importers == ["online_search"]


def test_text_packages_do_not_depend_on_net_or_search():
    packages = [f"{CORE}.{name}" for name in ("html", "formats", "passages")]
    reachable = {module for module in SOURCES if is_under(module, packages)}
    for _ in SOURCES:
        reachable = reachable.union(*map(DEPENDENCIES.get, reachable))
    assert [name for name in reachable if is_under(name, [f"{CORE}.net", f"{CORE}.search"])] == []


def test_no_private_name_is_imported():
    names = [name for source in SOURCES.values() for name in get_imports(source).values()]
    assert [name for name in names if name.startswith(CORE) and "._" in name] == []


def test_each_file_names_its_job_and_is_within_the_size_limit():
    for module, source in SOURCES.items():
        assert ast.get_docstring(ast.parse(source)), module
        assert source.count("\n") <= (600 if module.startswith(CORE) else 900), module


def test_importing_changes_no_other_library():
    command = [sys.executable, "-c", UNCHANGED_GLOBALS_SCRIPT, *SOURCES]
    assert subprocess.run(command, cwd=ROOT).returncode == 0
