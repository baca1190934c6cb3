"""Site search on Debian's copies of four manuals, served by the fake web."""

import gzip
import json
import mimetypes
import os
import random
import re
import time
from collections import defaultdict
from functools import partial
from pathlib import Path
from statistics import mean, median
from urllib.parse import unquote, urldefrag

import shared_data
from fake_web import FakeWebServer, Route
from online_search import search_web

DOC_DIRECTORY = Path("/usr/share/doc")
NAME_COUNT = 60  # For each site, divided evenly among its kinds of name.
TOP_COUNT = 4
# The URL, the directory, and for each kind of name the pages and the markup that define one.
SITES = {
    "python": (
        "https://docs.python.org/3/",
        "python3.11/html",
        [("[!_]*/*.html", r'<dt class="sig sig-object \w+" id="(?:c\.)?([\w.]+)"')],
    ),
    "sqlite": (
        "https://www.sqlite.org/",
        "sqlite3",
        [
            ("c3ref/*.html", r"(?m)^(?:\w+ )+\**(sqlite3_\w+)\("),
            ("pragma.html", r'<a name="pragma_(\w+)"'),
            ("lang_*func.html", r"<dt><p><b>(\w+)\("),
        ],
    ),
    "mkdocs": (
        "https://www.mkdocs.org/",
        "mkdocs/html",
        [("*-guide/*.html", r'<h[2-5] id="[^"]*">(?:<code>)?([a-z]\w*[_.][\w.]+)')],
    ),
    "git": (
        "https://git-scm.com/docs/",
        "git-doc",
        [
            ("git-*.html", r"<title>(git-[\w-]+)\(1\)"),
            ("git*.html", r'<dt class="hdlist1">\s*(\w+\.\w+)\s*</dt>'),
        ],
    ),
}


def serve_file(root_url, directory, request):
    path = directory / unquote(request.url.removeprefix(root_url))
    if path.is_dir():
        path /= "index.html"
    if not path.is_file():
        return Route(status=404)
    content_type = mimetypes.guess_type(path)[0] or "application/octet-stream"
    headers = {"Content-Type": content_type, "Content-Encoding": "gzip"}
    return Route(gzip.compress(path.read_bytes(), 1), headers=headers)


def serve_site(web, root_url, directory):
    web["/".join(root_url.split("/")[:3]) + "/*"] = Route(status=404)
    web[f"{root_url}*"] = partial(serve_file, root_url, directory)


def sample_names(directory, definitions):
    """Return a seeded sample of the names that the pages define, each with those pages."""
    cases = []
    for page_pattern, name_pattern in definitions:
        pages_by_name = defaultdict(list)
        for path in sorted(directory.glob(page_pattern)):
            for name in re.findall(name_pattern, path.read_text(errors="replace")):
                pages_by_name[name].append(path.relative_to(directory).as_posix())
        count = min(len(pages_by_name), NAME_COUNT // len(definitions))
        cases += random.Random(0).sample(sorted(pages_by_name.items()), count)
    return cases


def read_questions():
    questions = defaultdict(list)
    for path in sorted((shared_data.DATA_DIRECTORY / "site-questions").glob("*.jsonl")):
        for case in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
            questions[case["site"]].append((case["question"], case["pages"]))
    return questions


def run_searches(web, root_url, cases):
    """Return whether each search found a right page, its request count and its seconds."""
    hits, request_counts, durations = [], [], []
    for query, expected_pages in cases:
        web.requests.clear()
        start_time = time.perf_counter()
        listing = search_web(query, TOP_COUNT, include_domains=[root_url], engine="site")
        durations.append(time.perf_counter() - start_time)
        request_counts.append(len(web.requests))
        pages = {urldefrag(result.url).url.removeprefix(root_url) for result in listing.results}
        hits.append(not pages.isdisjoint(expected_pages))
    return hits, request_counts, durations


def format_cost(request_counts, durations):
    requests = f"{median(request_counts):.0f} / {max(request_counts)}"
    return f"{requests} | {median(durations):.3f} / {max(durations):.3f}"


def main():
    questions = read_questions()
    if not questions:
        print(f"Skipped: {shared_data.MISSING_DATA_MESSAGE}")
        return
    accuracies = defaultdict(list)
    print(
        "| Site | Searches | In the top four | Requests, median / most | Seconds, median / most |"
    )
    print("|---|---|---|---|---|")
    with FakeWebServer() as web:
        os.environ.update(web.settings)
        for site, (root_url, directory_name, definitions) in SITES.items():
            directory = DOC_DIRECTORY / directory_name
            if not (directory / "index.html").exists():
                print(f"| {site} | skipped: {directory} is not installed | | | |")
                continue
            serve_site(web, root_url, directory)
            names = sample_names(directory, definitions)
            _, *cost = run_searches(web, root_url, names[:1])
            print(f"| {site} | the first, by name | | {format_cost(*cost)} |")
            for kind, cases in [("names", names), ("questions", questions[site])]:
                hits, *cost = run_searches(web, root_url, cases)
                accuracies[kind].append(mean(hits))
                print(f"| {site} | {len(cases)} {kind} | {mean(hits):.0%} | {format_cost(*cost)} |")
    print()
    for kind, target in [("names", 0.97), ("questions", 0.72)]:
        if accuracies[kind]:
            print(f"Mean over sites, {kind}: {mean(accuracies[kind]):.1%} (target {target:.0%})")
    print(
        "Target for later names on python and mkdocs, which have search indexes: 0 requests, 0.1 s"
    )
