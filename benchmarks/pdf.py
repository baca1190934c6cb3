"""Reading long PDFs, beside pypdf."""

import io
import logging
import os
import time
from pathlib import Path

import pypdf

from fake_web import FakeWebServer
from online_search import fetch_url_content

MANUAL_DIRECTORY = Path("/usr/share/R/doc/manual")
MIN_SPEEDUP = 3


def get_cpu_seconds():
    """Return the CPU time of this process and its finished workers. Windows omits the workers."""
    return sum(os.times()[:4])


def measure(function, *arguments, **options):
    """Return the result of the call, its wall time and its CPU time."""
    start_time = time.perf_counter()
    start_cpu = get_cpu_seconds()
    result = function(*arguments, **options)
    return result, time.perf_counter() - start_time, get_cpu_seconds() - start_cpu


def read_with_pypdf(data):
    return [page.extract_text() for page in pypdf.PdfReader(io.BytesIO(data)).pages]


def read_whole(url):
    page = fetch_url_content(url, 1_000_000)
    while page.next_index:
        page = fetch_url_content(url, 1_000_000, page.next_index)


def serve_manual(web, name, suffix=b""):
    """Serve a manual, and return its URL and bytes. A `suffix` makes it new to the cache."""
    url = f"{web.url}/{len(suffix)}/{name}"
    data = web[url] = (MANUAL_DIRECTORY / name).read_bytes() + suffix
    return url, data


def compare_whole_reads(web):
    read_whole(serve_manual(web, "R-data.pdf")[0])  # Keeps our imports out of the timing.
    for name in "R-intro.pdf", "R-exts.pdf", "fullrefman.pdf":
        url, data = serve_manual(web, name)
        _, seconds, cpu_seconds = measure(read_whole, url)
        pages, peer_seconds, peer_cpu_seconds = measure(read_with_pypdf, data)
        print(
            f"{name}, {len(pages)} pages: {seconds:.2f} s, pypdf {peer_seconds:.2f} s:"
            f" {peer_seconds / seconds:.1f} times as fast (target {MIN_SPEEDUP});"
            f" {peer_cpu_seconds / cpu_seconds:.1f} times by CPU time"
        )


def measure_lookups(web):
    url, _ = serve_manual(web, "fullrefman.pdf", b"\n")
    request_count = len(web.requests)
    steps = {
        "Page 2,000, with the download": {"url": f"{url}#page=2000"},
        "Page 1,000": {"url": f"{url}#page=1000"},
        "The outline": {"url": url, "extract_mode": "outline"},
        "An entry by its bookmark": {"url": url, "query": "mahalanobis"},
        "A phrase, through all pages": {"url": url, "query": '"BibTeX entry"'},
        "Another phrase": {"url": url, "query": '"squared Mahalanobis distance"'},
    }
    for step, arguments in steps.items():
        page, seconds, _ = measure(fetch_url_content, **arguments)
        print(f"{step}: {seconds:.2f} s ({'; '.join(page.notes)})")
        if "all pages" in step:
            is_complete = not any(note.startswith("from page") for note in page.notes)
            print(f"  Finished in one call: {is_complete} (target True)")
    print(f"Downloads: {len(web.requests) - request_count}")


def main():
    if not (MANUAL_DIRECTORY / "fullrefman.pdf").is_file():
        print("Skipped: r-doc-pdf is not installed")
        return
    logging.getLogger("pypdf").setLevel(logging.ERROR)
    with FakeWebServer() as web:
        os.environ.update(FETCH_ALLOW_HOSTS=web.authority)
        compare_whole_reads(web)
        measure_lookups(web)
