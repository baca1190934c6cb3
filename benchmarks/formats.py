"""CPU time to convert a megabyte of feed or notebook."""

import json
import time
from html import escape

from online_search_core.document import Document, DocumentKind, ExtractOptions
from online_search_core.formats.converters import convert_document

TARGET_SECONDS = 1
PARAGRAPH = (
    "<p>Berth <b>{index}</b> is closed for dredging until the spring tides have passed, and the "
    '<a href="/office">harbour office</a> asks crews to moor at the outer quay meanwhile. Fees '
    "that were paid in advance are credited to the next visit.</p>"
)
TABLE_ROW = "<tr><th>{index}</th><td>Outer quay</td><td>4.25</td><td>2026-05-06</td></tr>"
RSS_ITEM = """<item><title>Notice {index}</title><link>https://quay.example/n/{index}</link>
<guid>https://quay.example/n/{index}</guid><pubDate>Tue, 11 Mar 2025 17:00:00 GMT</pubDate>
<description><![CDATA[{content}]]></description></item>"""
ATOM_ENTRY = """<entry><title>Notice {index}</title><link href="https://quay.example/n/{index}"/>
<id>urn:notice:{index}</id><updated>2025-03-11T17:00:00Z</updated>
<content type="html">{content}</content></entry>"""


def make_rss(size, paragraph_count):
    item = RSS_ITEM.replace("{content}", PARAGRAPH * paragraph_count)
    return (
        f'<rss version="2.0"><channel><title>Quay</title>{repeat_text(item, size)}</channel></rss>'
    )


def make_atom(size):
    entries = repeat_text(ATOM_ENTRY.replace("{content}", escape(PARAGRAPH * 10)), size)
    return f'<feed xmlns="http://www.w3.org/2005/Atom"><title>Quay</title>{entries}</feed>'


def make_notebook(size, markup):
    output = {"data": {"text/html": markup, "text/plain": "<IPython.core.display.HTML object>"}}
    cell = {"cell_type": "code", "source": ["display(HTML(report))"], "outputs": [output]}
    return json.dumps({"nbformat": 4, "cells": [cell] * (size // len(json.dumps(cell)))})


def repeat_text(template, size):
    return "".join(template.format(index=index) for index in range(size // len(template)))


INPUTS = {
    "RSS, one paragraph an item": lambda size: make_rss(size, 1),
    "RSS, 20 paragraphs an item": lambda size: make_rss(size, 20),
    "Atom, 10 escaped paragraphs an entry": make_atom,
    "Notebook, a paragraph of HTML a cell": lambda size: make_notebook(size, PARAGRAPH),
    "Notebook, a 10-row table a cell": lambda size: make_notebook(
        size, f"<table>{repeat_text(TABLE_ROW, 10 * len(TABLE_ROW))}</table>"
    ),
}


def measure_seconds_per_megabyte(text):
    document = Document(DocumentKind.TEXT, "https://quay.example/feed", text)
    start_time = time.process_time()
    extracted = convert_document(document, ExtractOptions())
    seconds = time.process_time() - start_time
    assert extracted.kind is DocumentKind.MARKDOWN
    return seconds / len(text) * 1e6


def main():
    print("| Input | 0.4 MB | 4 MB | Target |")
    for name, make_input in INPUTS.items():
        measure_seconds_per_megabyte(make_input(10_000))  # Triggers the lazy imports.
        rates = [measure_seconds_per_megabyte(make_input(size)) for size in (400_000, 4_000_000)]
        cells = " | ".join(f"{rate:.2f} s/MB" for rate in rates)
        print(f"| {name} | {cells} | under {TARGET_SECONDS} s/MB |", flush=True)
