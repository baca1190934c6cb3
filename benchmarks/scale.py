"""Conversion time and peak memory on large generated pages."""

import re
import subprocess
import sys
import time
from pathlib import Path

from online_search import extract

SENTENCE = "is one of many, and says a little about its subject."
# Each shape is a prefix, and a fragment that is repeated with increasing values of n.
SHAPES = {
    "paragraphs": (
        "",
        f"<p>Paragraph {{n}} {SENTENCE} It has <b>some</b> <a href=/x>marks</a>.</p>",
    ),
    "list": ("<ol>", f"<li>Item {{n}} {SENTENCE}</li>"),
    "short list": ("<ol>", "<li>Item number {n}</li>"),
    "links": ("<ul>", '<li><a href="/p/{n}">Item {n}</a></li>\n'),
    "mostly tags": ("", "<p><b>a{n}</b> <i>b</i> <code>c</code></p>\n"),
    "table": (
        "<table><tr><th>A<th>B<th>C",
        "<tr><td>Row {n}</td><td>{n}.50</td><td>in stock</td></tr>",
    ),
    "nesting": ("", f"<div>Level {{n}} {SENTENCE}"),
}
# These pass the memory limit, so they are truncated.
DENSE_SHAPES = {
    "tiny paragraphs": ("", "<p>x"),
    "tiny layout cells": ("<table><tr>", "<td>x"),
    "tiny marks": ("", "<b>x</b> "),
}


def measure_shape(shape, size):
    """Print CPU seconds and peak megabytes. Runs in its own process, so the peak is this page's."""
    prefix, fragment = (SHAPES | DENSE_SHAPES)[shape]
    html = bytearray(prefix.encode())
    fragment_count = 0
    while len(html) < size:
        html += fragment.format(n=fragment_count).encode()
        fragment_count += 1
    start_time = time.process_time()
    document = extract(bytes(html), "https://site.example/")
    seconds = time.process_time() - start_time
    if shape in SHAPES:
        assert str(fragment_count - 1) in document.markdown[-200:] and not document.is_cut
    status = Path("/proc/self/status").read_text(encoding="ascii")
    print(seconds, int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1000)


def run_measurement(shape, size):
    code = f"from benchmarks.scale import measure_shape; measure_shape({shape!r}, {size})"
    output = subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parent.parent)
    return map(float, output.split())


def main():
    if sys.platform != "linux":
        print("Skipped: peak memory is read from /proc")
        return
    print("| Shape | 0.5 MB | 5 MB | Ratio | Peak memory of the process |")
    for shape in SHAPES:
        small, _ = run_measurement(shape, 500_000)
        large, peak = run_measurement(shape, 5_000_000)
        print(f"| {shape} | {small:.2f} s | {large:.2f} s | {large / small:.1f} | {peak:.0f} MB |")
    for shape in DENSE_SHAPES:
        large, peak = run_measurement(shape, 5_000_000)
        print(f"| {shape} | | {large:.2f} s | | {peak:.0f} MB |")
    print("Target: a ratio near 10, and a peak under 400 MB")
