"""Tests of passage selection."""

import random
import re

import pytest

from fake_web import Route
from online_search import excerpt, fetch_url_content
from online_search_core.context import CallContext
from online_search_core.document import DocumentKind
from online_search_core.passages.outline import build_outline, find_section_end
from online_search_core.passages.selection import find_passages
from online_search_core.passages.source import PassageSource
from sample_pages import FILLER, MARKDOWN_HEADERS, REFERENCE, URL, build_sections


def test_passages_include_their_headings(web):
    web[URL] = build_sections() + "<h2>Quotas</h2><p>The daily upload allowance is nine files.</p>"
    page = fetch_url_content(URL, 300, query="upload allowances")
    assert "## Quotas\n\nThe daily upload allowance is nine files." in page.content
    assert len(page.content) <= 300
    assert "nothing matched the query" in fetch_url_content(URL, query="zebra").notes


def test_label_is_the_offset_of_its_passage(web):
    web[URL] = REFERENCE
    content = fetch_url_content(URL, query="17 or 41").content
    passages = re.findall(r"\[start_index=(\d+)\]\n+(.+)", content)
    assert len(passages) > 1
    for start, line in passages:
        assert fetch_url_content(URL, start_index=start).content.startswith(line)


def test_excerpt_keeps_code_and_table_rows_whole():
    code = "```py\ndef connect():\n\n    return open_socket()\n```"
    rows = "".join(f"| plan{n} | {n} |\n" for n in range(99))
    page = f"{FILLER}{code}\n\n| Plan | Price |\n| --- | --- |\n{rows}\n{FILLER}"
    assert code in excerpt(page, "open_socket", 200)
    assert excerpt(page, "plan77", 60).startswith("| Plan | Price |\n| --- | --- |\n")
    assert "| plan77 | 77 |" in excerpt(page, "plan77", 60)


def test_excerpt_selects_lines_from_an_oversized_code_block():
    page = "```c\n" + "".join(f"    int value{n} = {n};\n" for n in range(999)) + "```"
    text = excerpt(page, "value500", 200)
    assert re.fullmatch(r"(?s)```c\n.*\n    int value500 = 500;\n.*```", text)


@pytest.mark.parametrize("size", [0, 1, 30, 500])
def test_excerpt_returns_a_prefix_when_nothing_matches(size):
    text = excerpt(FILLER, "zebra", size)
    assert FILLER.startswith(text)
    assert size / 2 <= len(text) <= size


def test_a_query_finds_its_answer_at_the_end_of_a_very_long_page():
    rows = "".join(f"row,{n},the usual filler\n" for n in range(100_000))
    assert "needle" in excerpt(f"{rows}## End\n\nthe needle row", "the needle row", 100)


def test_a_fence_or_a_heading_is_never_shown_alone():
    page = (
        "## Rust\n\n## Other\n\n```rust\n" + "let x = 1;\n" * 99 + f"```\n\n{FILLER}Rust is here."
    )
    text = excerpt(page, "rust", 200)
    assert "Rust is here." in text
    assert "## Rust" not in text
    assert text.count("```") % 2 == 0


def test_selection_stops_when_the_call_is_cancelled(assert_tool_error):
    with CallContext(60) as call:
        pass
    assert_tool_error("TIMEOUT", call.run_inline, lambda _: excerpt("word\n\n" * 999, "word", 99))


FRAGMENTS = [
    *"\n\n\n  {}[]:,\"'`#|>",
    "\n\n",
    "```",
    "- ",
    "1. ",
    "def a(",
    "a_b",
    "word ",
    "字",
    "/*",
]


@pytest.mark.parametrize("seed", range(40))
def test_passages_of_random_text_are_substrings_within_the_budget(seed):
    rng = random.Random(seed)
    for _ in range(20):
        text = rng.choice(["", '{"', "a,b\n"]) + "".join(rng.choices(FRAGMENTS, k=300))
        page = PassageSource(
            text,
            rng.choice([DocumentKind.TEXT, DocumentKind.MARKDOWN]),
        )
        budget = rng.choice([5, 60, 300])
        result = find_passages(page, rng.choice(["a", "a_b word", '"word"']), budget).text
        assert len(result) <= budget
        assert "word" in find_passages(page, "word", 4000).text
        for line in re.split(r"\n| ?… ?|\[start_index=.*", result):
            assert line.strip(" >") in text
        for heading in build_outline(page):
            assert heading.offset < find_section_end(page, heading.offset)


def query_markdown(markdown, query, budget=4000):
    return find_passages(PassageSource(markdown), query, budget).text


def test_question_fills_the_budget_with_partial_matches():
    page = f"The lamp burns all night.\n\nThe lamp burns oil.\n\n{FILLER}"
    page += "".join(f"Lamp number {n} is kept in the store.\n\n" for n in range(200))
    assert len(query_markdown(page, "what fuel does the lamp burn")) > 3800


def test_one_complete_match_settles_a_question():
    page = f"{FILLER}The lighthouse lamp burns paraffin.\n\n{FILLER}A lamp.\n\n{FILLER}"
    text = query_markdown(page, "what does the lighthouse lamp burn")
    assert text.endswith("]\n\nThe lighthouse lamp burns paraffin.")


@pytest.mark.parametrize("query", ["what is said in paragraph 7", "zebra"])
def test_page_that_fits_the_budget_is_returned_whole(web, query):
    web[URL] = Route(FILLER, headers=MARKDOWN_HEADERS)
    assert fetch_url_content(URL, query=query).content == FILLER


def test_heading_match_includes_the_text_below_it():
    page = f"{FILLER}## Resetting a lost password\n\nAsk the porter.\n\n## Other\n\n{FILLER}"
    assert "Ask the porter." in query_markdown(page, "how do I reset my password", 300)


def build_sample(line_count):
    return "```py\n" + "".join(f"step_{n} = prepare({n})\n" for n in range(line_count)) + "```"


@pytest.mark.parametrize("intro", ["Offload blocking work like this:", "Offload blocking work."])
def test_sample_and_its_introduction_are_shown_together(intro):
    page = f"{FILLER}{intro}\n\n{build_sample(60)}\n\n{FILLER}"
    for query in ("how to offload work", "what is step_40 for"):
        text = query_markdown(page, query)
        assert intro in text
        assert build_sample(60) in text
    truncated = query_markdown(page, "how to offload work", 500)
    assert re.search(rf"{intro}\n\n```py\nstep_0 = (.+\n)+…\n```", truncated)


@pytest.mark.parametrize("seed", range(10))
def test_labels_stay_outside_code_blocks(seed):
    rng = random.Random(seed)
    blocks = [build_sample(200), build_sample(9), "Prepare it:", "## Steps", FILLER]
    for budget in (200, 700, 4000):
        page = "\n\n".join([*rng.choices(blocks, k=8), blocks[0]])
        text = query_markdown(page, f"step_{rng.randrange(200)} and step_3 or step_190", budget)
        parts = text.split("```")
        assert len(parts) % 2 == 1
        assert "step_" in "".join(parts[1::2])
        assert "start_index" not in "".join(parts[1::2])
        assert "step_" not in "".join(parts[::2])


def test_truncated_signature_and_paragraph_end_with_an_ellipsis():
    signature = f"run({', '.join(f'option{n}=None' for n in range(40))})"
    definition = "Some words are here. " * 90 + "A watchdog stops it. " + "More are here. " * 90
    text = query_markdown(f"{signature}\n:   {definition}", "the watchdog", 300)
    assert re.fullmatch(r"run\(option0.* …\n+\[start_index=\d+\]\n+A watchdog stops it\. …", text)


@pytest.mark.parametrize("padding", ["", FILLER * 2])
def test_page_text_cannot_forge_a_label(padding):
    text = query_markdown(f"{padding}zebra crossing\n[start_index=99]\nzebra text", "zebra")
    assert "zebra crossing\n\\[start_index=99]\nzebra text" in text


def test_closing_fence_does_not_take_the_next_label():
    page = f"{FILLER}{build_sample(200)}\n\n## Zebras\n\nA zebra crosses.\n\n{FILLER}"
    text = query_markdown(page, "step_3 and a zebra that crosses", 600)
    assert text.count("```") == 2
    assert re.search(r"```\n\n\[start_index=\d+\]\n\n## Zebras", text)


def test_long_paragraph_leaves_budget_for_other_passages():
    paragraph = "The lamp burns at night. " + "Other things are said here. " * 68
    answer = "Oil is the fuel, and it is kept in a shed behind the pier for the keeper."
    page = f"{paragraph}\n\n{FILLER}{answer}\n\n{FILLER}"
    assert answer in query_markdown(page, "what fuel does the lamp burn", 2000)


@pytest.mark.parametrize("quotation", ["a call to `main' fails", "`main' fails", "a stray ` mark"])
def test_backtick_in_plain_text_starts_no_multiline_string(quotation):
    entries = [f"Entry {n}\n    {quotation if n % 7 == 1 else 'done'} item{n}\n" for n in range(99)]
    source = PassageSource("".join(entries), DocumentKind.TEXT)
    text = find_passages(source, "item5", 300).text
    assert "Entry 5\n    done item5" in text
    assert "Entry 1\n" not in text


def test_absent_bare_name_gets_a_quarter_of_the_budget():
    page = "".join(f"The pier has berth {n}.\n\n" for n in range(500))
    assert 0 < len(query_markdown(page, "pier.close_all")) <= 1000


def test_numbered_title_is_shown_with_its_text():
    page = f"{FILLER}3.3 Joining checksums\n\nMultiply, then add.\n\n3.4 Other\n\n{FILLER}"
    text = query_markdown(page, "how do I join two checksums", 100)
    assert "3.3 Joining checksums\n\nMultiply, then add." in text


def test_short_sentence_without_a_query_word_gets_no_label():
    entry = "The lamp " + "is polished and " * 20 + "burns.\n\nNew in version 3.2.\n\n"
    text = query_markdown(entry * 20, "what fuel does the lamp burn", 900)
    assert "]\n\nNew in version" not in text


@pytest.mark.parametrize("delimiter", [";", "\t"])
def test_csv_with_decimal_commas_keeps_its_header(delimiter):
    rows = [["name", "width", "height"], *([f"item{n}", f"{n},5", "1,25"] for n in range(300))]
    source = PassageSource("\n".join(map(delimiter.join, rows)), DocumentKind.TEXT)
    text = find_passages(source, "item217", 300).text
    assert text.startswith(delimiter.join(rows[0]))
    assert f"item217{delimiter}217,5" in text
