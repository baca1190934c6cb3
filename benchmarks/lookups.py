"""Measures lookups by name in manuals and source code, and repeated queries on 10 MB."""

import ast
import json
import os
import random
import re
import sysconfig
import time
from pathlib import Path
from statistics import fmean, median

import lxml.html

from fake_web import FakeWebServer, Route
from online_search import fetch_url_content

DOC_DIRECTORY = Path("/usr/share/doc")
LOOKUP_COUNT = 500
BUDGET = 4000


def strip_markup(text):
    """Keep only letters and digits, so that HTML and Markdown can be compared."""
    unmarked = re.sub(r"\]\(\S*?\)|```\w*|(?m:^[ :>]*\d+\. )", "", text)
    return "".join(re.findall(r"[^\W_]", unmarked))


def iter_definitions(path, terms):
    for term in lxml.html.parse(path).xpath(terms):
        for definition in term.xpath("following-sibling::dd[1]"):
            yield term, definition.text_content()


def iter_python_symbols(path):
    for term, text in iter_definitions(path, "//dl[starts-with(@class, 'py ')]/dt[@id]"):
        yield term.get("id"), text


def iter_git_symbols(path):
    for term, text in iter_definitions(path, "//dt[@class='hdlist1']"):
        if name := re.match(r"--?\w[\w-]*|\w+\.[\w.<>]+", term.text_content().strip()):
            yield name[0], text


def iter_source_symbols(path):
    lines = path.read_text(encoding="utf-8").split("\n")
    for top in ast.parse("\n".join(lines)).body:
        is_class = isinstance(top, ast.ClassDef)
        for node in top.body if is_class else [top]:
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                first = min(part.lineno for part in [node, *node.decorator_list])
                name = f"{top.name}.{node.name}" if is_class else node.name
                yield name, "\n".join(lines[first - 1 : node.end_lineno])


CORPORA = {
    "python3.11-doc": (DOC_DIRECTORY / "python3.11/html/library", "*.html", iter_python_symbols),
    "git-doc": (DOC_DIRECTORY / "git-doc", "git*.html", iter_git_symbols),
    "standard library": (Path(sysconfig.get_path("stdlib")), "*.py", iter_source_symbols),
}


def measure_lookup(web, path, name, entry):
    """Return whether the result contains all of `entry`, and the length of the result."""
    is_source = path.suffix == ".py"
    url = f"{web.url}/{path.name}"
    web[url] = Route(path.read_bytes(), headers={"Content-Type": "text/plain"} if is_source else {})
    page = fetch_url_content(url, query=name)
    is_complete = (
        entry in page.content if is_source else strip_markup(entry) in strip_markup(page.content)
    )
    return is_complete, len(str(page))


def measure_names(web):
    print("| Documents | Lookups | Whole entry | Of those that fit the budget | Median result |")
    for title, (directory, pattern, iter_symbols) in CORPORA.items():
        paths = sorted(directory.glob(pattern))
        symbols = [(path, *entry) for path in paths for entry in iter_symbols(path)]
        if not symbols:
            print(f"Skipped: {title} is not installed")
            continue
        sample = sorted(random.Random(0).sample(symbols, LOOKUP_COUNT))
        outcomes, sizes = zip(*(measure_lookup(web, *entry) for entry in sample), strict=True)
        pairs = zip(outcomes, sample, strict=True)
        fitting = [is_complete for is_complete, entry in pairs if len(entry[2]) < BUDGET]
        cells = f"{fmean(outcomes):.1%} | {fmean(fitting):.1%} | {median(sizes):.0f}"
        print(f"| {title} | {LOOKUP_COUNT} | {cells} |")
    print("| Target | | 98% | | under 1,500 |\n")


def build_large_documents():
    """Map each format to about 10 MB of text, a first query, a name and a question."""
    items = [
        {"id": n, "name": f"item{n}", "version": f"1.{n}.0", "tags": ["a", "b"], "text": "x " * 9}
        for n in range(85_000)
    ]
    rows = [f"{n},item{n},1.{n}.0,{'word ' * 4}" for n in range(200_000)]
    queries = ("item7", "item77001", "what is the version of item881")
    paths = sorted(Path(sysconfig.get_path("stdlib")).glob("*/*.py"))
    sources = (path.read_text("utf-8") for path in paths if path.parent.name != "test")
    source = ("".join(sources) * 3)[:9_500_000]
    return {
        "JSON": (json.dumps({"items": items}), *queries),
        "CSV": ("\n".join(["id,name,version,text", *rows]), *queries),
        "Source code": (source, "create_task", "urlsplit", "how to cancel a running task"),
    }


def measure_repeated_queries(web):
    print("| Document | MB | First query, CPU s | A name, as a ratio | A question, as a ratio |")
    for index, (title, (text, *queries)) in enumerate(build_large_documents().items()):
        url = f"{web.url}/large{index}"
        web[url] = Route(text, headers={"Content-Type": "text/plain; charset=utf-8"})
        durations = []
        for query in queries:
            start = time.process_time()
            fetch_url_content(url, query=query)
            durations.append(time.process_time() - start)
        first, *later = durations
        ratios = " | ".join(f"{duration / first:.2f}" for duration in later)
        print(f"| {title} | {len(text) / 1e6:.1f} | {first:.2f} | {ratios} |")
    print("| Target | | | 0.20 or less | 0.20 or less |")


def main():
    with FakeWebServer() as web:
        os.environ.update(FETCH_ALLOW_HOSTS=web.authority, FETCH_CACHE_MAX="500")
        measure_names(web)
        measure_repeated_queries(web)
