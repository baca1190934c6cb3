"""Tests of the nodes of source code, CSV, logs and JSON."""

import json
import re

import pytest

from online_search import excerpt, fetch_url_content
from online_search_core.passages.source import PassageSource
from online_search_core.passages.structure import Tree
from sample_pages import (
    get_first_passage,
    serve_text,
)

FUNCTIONS = {
    "python": (
        '# Says why.\n@cached\ndef target(\n    a,\n) -> str:\n    text = """\nflush left\n"""\n\n'
        "# A stray comment.\n    return text"
    ),
    "go": "// Why.\nfunc (b *Box) target() (int, error) {\nup:\n\tx := `\n}`\n\tgoto up\n}",
    "c": "/* A\n   b. */\nint\ntarget(int a)\n{\n#ifdef A\n\ta++;\n#endif\n\n\treturn a;\n}",
    "rust": "#[inline]\npub(crate) fn target<'a, F: Fn(u8)>(f: F)\nwhere\n  F: Eq,\n{\n  f(1)\n}",
    "javascript": "export const target = async (a) => {\n  if (a) {\n    b('}');\n  }\n};",
    "java": "  @Override\n  public List<Map<A, B>> target(int a) throws E {\n    return b(a);\n  }",
    "ruby": "def target(a)\n  a.each do |b|\n    puts b\n  end\nend",
    "shell": "target ()\n{\n\techo \\`\n}",
    "yaml": "target:\n  image: a\n  ports:\n    - 80",
    "flat yaml": "target:\n- a: 1\n  b: 2\n- c",
    "toml": "[tool.target]\na = 1\n\nb = [\n  2,\n]",
    "settings": "# Says why.\ntarget = 4MB",
}


@pytest.mark.parametrize("language", FUNCTIONS)
def test_function_is_complete_in_any_language(web, language):
    others = [FUNCTIONS[language].replace("target", f"other{n}") for n in range(120)]
    calls = "def caller():\n    target = 1\n    target(2)"
    url = serve_text(
        web, "\n\n".join([calls, *others[:60], FUNCTIONS[language], *others[60:]]), "a.x"
    )
    assert (
        get_first_passage(fetch_url_content(url, query="target")).strip("\n") == FUNCTIONS[language]
    )


def test_match_in_a_method_returns_the_method_with_its_class_line():
    methods = "".join(
        f"    def m{n}(self):\n        a = {n}\n        return a\n\n" for n in range(99)
    )
    text = excerpt(f"```py\nclass Box:\n{methods}```", "57", 150)
    assert re.fullmatch(r"```py\nclass Box:\n+…\n+    def m57.*\n.*57\n.*return a\n…\n```", text)


@pytest.mark.parametrize("header", ["port,name", ",name", "Port (full), name"])
def test_csv_row_includes_the_header(web, header):
    url = serve_text(web, f"{header}\n" + "".join(f'{n},"ship {n}\nof ours"\n' for n in range(999)))
    content = fetch_url_content(url, query="731").content
    assert re.sub(r"\[.*\]", "", content) == f'{header}\n\n731,"ship 731\nof ours"'


@pytest.mark.parametrize("line", ["ERROR 10:00:01,500 DiskError", "DiskError: 7"])
def test_log_line_includes_adjacent_lines(web, line):
    lines = [f"INFO 10:00:01,{n} step done" for n in range(999)]
    lines[500] = line
    page = fetch_url_content(serve_text(web, "\n".join(lines)), query="DiskError")
    assert get_first_passage(page) == "\n".join(lines[498:503])


@pytest.mark.parametrize("indent", [None, 2])
def test_json_item_is_labelled_with_its_path(web, indent):
    items = [{"id": n, "text": "正常开放" * 60, "more": {"a": []}} for n in range(99)]
    items[77]["text"] += "灯塔维修"
    url = serve_text(web, json.dumps({"data": {"items": items}}, indent=indent))
    label, _, item = fetch_url_content(url, query="灯塔维修").content.partition("]]")
    assert label.endswith("$.data.items[77")
    assert json.loads(item) == items[77]


@pytest.mark.parametrize(
    "preamble", ["Stock report\n\n", "sep=,\n", "Stock report,,,\n,,,\n", "Item,Value,,\n", "# a\n"]
)
def test_csv_header_is_found_below_a_preamble(web, preamble):
    rows = "".join(f"item{n},{n},city{n},x\n{'   \n' if n == 0 else ''}" for n in range(400))
    url = serve_text(web, f"{preamble}name,amount,town,flag\n{rows}")
    lines = fetch_url_content(url, query="item217").content.splitlines()
    assert lines[0] == "name,amount,town,flag"
    assert "item217,217,city217,x" in lines


@pytest.mark.parametrize("lines", ["int a;\nint b;\nint c;\n", "use(a, b)\nuse(c, d)\nuse(e, f)\n"])
def test_source_code_with_delimiters_is_not_csv(web, lines):
    functions = "".join(f"def f{n}():\n    x = {n}\n    return x\n\n" for n in range(200))
    page = fetch_url_content(serve_text(web, lines + functions), query="f77")
    assert get_first_passage(page).startswith("def f77():\n    x = 77\n    return x")


def test_json_path_is_resolved_among_many_equal_keys(web):
    url = serve_text(web, json.dumps({"items": [{"version": -n} for n in range(9000)]}))
    for path in ("items[8500].version", "$.items[8500].version"):
        assert get_first_passage(fetch_url_content(url, query=path)).startswith('"version": -8500')


def test_long_json_key_is_truncated_in_labels(web):
    url = serve_text(web, json.dumps({"k " * 25_000: [{"id": f"item{n}"} for n in range(300)]}))
    content = fetch_url_content(url, query="item77").content
    assert '{"id": "item77"}' in content
    assert len(content) < 400


def test_text_is_parsed_once_and_few_large_texts_are_retained():
    def parse(marker):
        return Tree(PassageSource(marker * 600_000)).table

    table = parse("a")
    assert parse("a") is table
    parse("b")
    parse("c")
    assert parse("a") is not table
