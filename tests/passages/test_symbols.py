"""Tests of lookups by name."""

import json
import re

import pytest

from online_search import excerpt, fetch_url_content
from sample_pages import (
    CLOSE_DEFINITION,
    FILLER,
    REFERENCE,
    URL,
    get_first_passage,
    serve_text,
)


@pytest.mark.parametrize(
    ("query", "definition", "absent"),
    [
        ("w.Panel.close", CLOSE_DEFINITION, "Slams"),
        ("Panel close", CLOSE_DEFINITION, "Slams"),
        ("Door.close()", "    close()\n    :   Slams it.", "Shuts"),
        ("--no-verify", "-n\n--[no-]verify\n:   Skips hooks.", "Counts"),
        ("-N", "-N\n:   Counts.", "Skips"),
        ("--", "--\n:   Ends.", "Counts"),
        ("exec timeout", "## `exec(file)`\n\n- `timeout` Waits. **Default:** 2.", "Opens"),
    ],
)
def test_named_symbol_is_first_and_complete(web, query, definition, absent):
    web[URL] = REFERENCE
    page = fetch_url_content(URL, query=query)
    assert get_first_passage(page).startswith(definition)
    assert absent not in get_first_passage(page)
    assert len(page.content) < 1300


def test_truncated_symbol_sets_next_index(web):
    web[URL] = REFERENCE
    page = fetch_url_content(URL, query="long part")
    assert 3500 < len(page.content) <= 4000
    rest = fetch_url_content(URL, start_index=page.next_index).content
    assert (page.content + rest).count("Paragraph") == 120


def test_term_includes_its_definition_and_gaps_are_marked():
    names = ["edit", "status", "verify", "signoff", "post-rewrite"]
    page = FILLER + "".join(
        f"`--no-{name}`\n\nSkip step {n} of it.\n\n" for n, name in enumerate(names)
    )
    assert excerpt(page, "--no-verify", 50) == "`--no-verify`\n\nSkip step 2 of it."
    assert "it.\n\n…\n\n`--no-signoff`" in excerpt(page, "edit signoff", 90)


def test_json_key_matches_by_path_or_minimum_depth(web):
    url = serve_text(
        web, json.dumps({"items": [{"version": n} for n in range(999)], "version": "top"})
    )
    assert get_first_passage(fetch_url_content(url, query="version")).startswith('"version": "top"')
    assert get_first_passage(fetch_url_content(url, query="items[42].version")).startswith(
        '"version": 42'
    )


def test_other_words_select_within_an_oversized_symbol(web):
    options = "".join(f"<li><code>option{n}</code> Sets number {n} of many." for n in range(200))
    mentions = "<p>Unlike process.exec, this has no default for cwd.</p>" * 60
    web[URL] = (
        f"{mentions}<h2><code>process.exec(command)</code></h2><ul>{options}"
        "<li><code>cwd</code> The directory. Default: auto.</ul><h2>Other</h2><p>Text."
    )
    page = fetch_url_content(URL, query="process.exec cwd default")
    assert get_first_passage(page).startswith("- `cwd` The directory. Default: auto.")
    start_index = re.search(r"whole entry .* start_index=(\d+)", str(page))[1]
    assert fetch_url_content(URL, start_index=start_index).content.startswith("## `process.exec(")


def test_bare_name_omits_the_rest_of_a_page_that_fits(web):
    web[URL] = "".join(f"<h2>get_{n}()</h2><p>Returns the value {n} at once." for n in range(60))
    content = fetch_url_content(URL, query="get_7").content
    assert content.endswith("]\n\n## get_7()\n\nReturns the value 7 at once.")
