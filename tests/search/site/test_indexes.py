"""The parsers of site indexes and pages, on seeded random input."""

import json
import random
import zlib
from html import escape

import pytest

from online_search_core.net.response import Response
from online_search_core.search.site import reader
from online_search_core.search.site.entries import MAX_DOCUMENT_SIZE, Role, group_entries
from online_search_core.search.site.indexes import INDEX_FORMATS
from online_search_core.search.site.pages import parse_html_page, parse_markdown_page

ROOT = "https://docs.example/v1/"
FORMATS = {index_format.path: index_format for index_format in INDEX_FORMATS}
WORDS = "alpha beta_2 Gamma 安装 naïve a&b x<y 100% -1 $".split()
INVENTORY_HEADER = b"# Sphinx inventory version 2\n# Project: x\n# Version: 1\n# zlib\n"


def generate_sections(rng):
    """Return distinct (page, anchor, label) tuples."""
    return [
        (f"dir{rng.randrange(3)}/page{rng.randrange(5)}", f"id-{index}", generate_label(rng, index))
        for index in range(rng.randrange(1, 20))
    ]


def generate_label(rng, index):
    return " ".join([f"item{index}", *rng.choices(WORDS[:-2], k=rng.randrange(4))])


def write_sphinx_index(sections):
    names = sorted({page for page, _, _ in sections})
    objects = [[names.index(page), 0, 1, anchor, escape(label)] for page, anchor, label in sections]
    index = {
        "docnames": names,
        "titles": names,
        "terms": {"one": 0, "all": list(range(len(names)))},
        "titleterms": {},
        "objects": {"": objects[::2]},
        "objnames": {"0": ["py", "function", "Python function"]},
        "alltitles": {label: [[names.index(page), id_]] for page, id_, label in sections[1::2]},
    }
    return f"Search.setIndex({json.dumps(index)})".encode()


def write_mkdocs_index(sections):
    docs = [
        {"location": f"{page}.html#{anchor}", "title": escape(label), "text": "<p>Text</p>"}
        for page, anchor, label in sections
    ]
    return json.dumps({"docs": docs}, ensure_ascii=False).encode()


def write_inventory(sections):
    lines = [f"{label} std:term -1 {page}.html#{anchor} -\n" for page, anchor, label in sections]
    return INVENTORY_HEADER + zlib.compress("".join(lines).encode())


def write_llms_txt(sections):
    lines = [f"- [{label}]({page}.html#{anchor}): A note\n" for page, anchor, label in sections]
    return f"# Manual\n\n> Summary\n\n## Pages\n\n{''.join(lines)}".encode()


def write_sitemap(sections):
    urls = [f"<url><loc>\n  {ROOT}{page}.html#{id_}\n</loc></url>" for page, id_, _ in sections]
    return f'<urlset xmlns="http://www.sitemaps.org/">{"".join(urls)}</urlset>'.encode()


WRITERS = {
    "searchindex.js": write_sphinx_index,
    "search/search_index.json": write_mkdocs_index,
    "objects.inv": write_inventory,
    "llms.txt": write_llms_txt,
    "sitemap.xml": write_sitemap,
}


def parse_index(path, body):
    return reader._parse_response(Response(ROOT + path, 200, {}, body), FORMATS[path])


def list_targets(pages):
    return {
        (f"{url}#{anchor}", label)
        for url, entries in pages.items()
        for anchor, label, _, _ in entries
        if anchor and url.endswith(".html")
    }


def assert_well_formed(document):
    for url, entries in document.pages.items():
        assert url == "" or url.startswith(("http", "mailto:"))
        assert all(list(map(type, entry)) == [str, str, str, Role] for entry in entries)


@pytest.mark.parametrize("path", FORMATS)
def test_a_generated_index_gives_exactly_its_entries(path):
    for seed in range(40):
        sections = generate_sections(random.Random(seed))
        expected = {
            (f"{ROOT}{page}.html#{anchor}", "" if path == "sitemap.xml" else label)
            for page, anchor, label in sections
        }
        assert list_targets(parse_index(path, WRITERS[path](sections)).pages) == expected, seed


@pytest.mark.parametrize("path", FORMATS)
def test_a_corrupted_index_is_parsed_or_reported(path):
    for seed in range(150):
        rng = random.Random(seed)
        body = bytearray(WRITERS[path](generate_sections(rng)))
        for _ in range(rng.randrange(1, 4)):
            start = rng.randrange(len(body) + 1)
            body[start : start + rng.choice([0, 1, 30, 9999])] = rng.randbytes(rng.randrange(3))
        document = parse_index(path, bytes(body))
        assert not (document.problem and document.pages), seed
        assert_well_formed(document)


def replace_random_value(rng, value):
    if value and isinstance(value, dict | list) and rng.random() < 0.85:
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value[key] = replace_random_value(rng, value[key])
        return value
    return rng.choice([None, -7, 10**30, 0.5, "", "http://[", [], [[]], {}, {"a": 1}, True])


@pytest.mark.parametrize("path", ["searchindex.js", "search/search_index.json"])
def test_json_values_of_the_wrong_type_are_parsed_or_reported(path):
    problem_count = 0
    for seed in range(300):
        rng = random.Random(seed)
        body = WRITERS[path](generate_sections(rng)).removeprefix(b"Search.setIndex(")
        index = replace_random_value(rng, json.loads(body.removesuffix(b")")))
        document = parse_index(path, json.dumps(index).encode())
        assert_well_formed(document)
        problem_count += bool(document.problem)
    assert 0 < problem_count < 300


def test_sphinx_anchors_may_be_abbreviated():
    index = json.loads(write_sphinx_index([("api", "", "join")])[16:-1])
    index["objects"] = {"os.path": [[0, 0, 1, "", "join"], [0, 0, 1, "-", "split"]]}
    assert list_targets(parse_index("searchindex.js", json.dumps(index).encode()).pages) == {
        (f"{ROOT}api.html#os.path.join", "os.path.join"),
        (f"{ROOT}api.html#function-os.path.split", "os.path.split"),
    }


@pytest.mark.parametrize("objects", ['[[0,0,1,"","join"]]', '{join:[0,0,1,""]}'])
def test_an_old_sphinx_index_has_unquoted_keys(objects):
    body = r"""Search.setIndex({docnames:["api"],titles:["Say \"a:b\", {c:1}"],terms:{"do":0,x:[0]},
    titleterms:{},objnames:{"0":["py","function","F"]},objects:{"os.path":OBJECTS}})"""
    pages = parse_index("searchindex.js", body.replace("OBJECTS", objects).encode()).pages
    assert list_targets(pages) == {(f"{ROOT}api.html#os.path.join", "os.path.join")}
    assert pages[f"{ROOT}api.html"][0][1] == 'Say "a:b", {c:1}'


def test_an_inventory_expands_the_name_in_a_location():
    lines = b"os.stat py:function 1 os.html#$ -\nwith std:label -1 ref.html#$ The with statement\n"
    document = parse_index("objects.inv", INVENTORY_HEADER + zlib.compress(lines))
    assert list_targets(document.pages) == {
        (f"{ROOT}os.html#os.stat", "os.stat"),
        (f"{ROOT}ref.html#with", "The with statement"),
    }


def test_an_index_that_expands_past_the_size_limit_is_reported():
    inventory = INVENTORY_HEADER + zlib.compress(bytes(MAX_DOCUMENT_SIZE + 1))
    assert parse_index("objects.inv", inventory).problem
    index = json.loads(write_sphinx_index([("api", "a", "b")])[16:-1])
    index["alltitles"] = {"x" * 100_000: [[0, "a"]] * 1000}
    assert parse_index("searchindex.js", json.dumps(index).encode()).problem


def test_llms_txt_may_declare_its_base_url():
    body = b"# Manual\nBase URL: https://docs.example/v2/\n## Pages\n- [Start](start.md): First\n"
    pages = parse_index("llms.txt", body).pages
    assert pages["https://docs.example/v2/start.md"] == [("", "Start", "First", Role.LINK)]


def test_a_sitemap_may_be_plain_text_or_have_entities():
    assert list(parse_index("sitemap.xml", f"{ROOT}a\r\n{ROOT}b\n".encode()).pages) == [
        f"{ROOT}a",
        f"{ROOT}b",
    ]
    body = f"<url><loc>{ROOT}?a=1&amp;b=2</loc><loc><![CDATA[{ROOT}c]]></loc></url>".encode()
    assert list(parse_index("sitemap.xml", body).pages) == [f"{ROOT}?a=1&b=2", f"{ROOT}c"]


HEADING_TEMPLATES = [
    '<h2 id="{anchor}">{label}</h2><p>{text}</p>',
    '<section id="{anchor}"><h3>{label}<a href="#{anchor}">¶</a></h3><p>{text}</p></section>',
    '<a name="{anchor}"></a><h2>{label}</h2>{text}',
    '<h4><a name="{anchor}"></a>{label}</h4><ul><li>{text}</ul>',
    '<h2 id="{anchor}"><a href="#{anchor}">{label}</a></h2>{text}',
    '<dl><dt id="{anchor}"><code>{label}</code><dd>{text}</dl>',
    '<div id="{anchor}"><div class="titlepage"><div><h3>{label}</h3></div></div>{text}</div>',
]


def test_each_section_of_a_page_has_its_anchor_and_its_text():
    heading_roles = (Role.SECTION, Role.CHAPTER)
    for seed in range(60):
        rng = random.Random(seed)
        sections = generate_sections(rng)
        expected = [(anchor, label, f"About {anchor}") for _, anchor, label in sections]
        html = "<title>T</title><p>Opening</p>" + "".join(
            rng.choice(HEADING_TEMPLATES).format(anchor=anchor, label=escape(label), text=text)
            for anchor, label, text in expected
        )
        markdown = "".join(f"## {label}\n\n{text}\n" for _, label, text in expected)
        entries = group_entries(parse_html_page(html, ROOT), ROOT)[ROOT]
        assert [entry[:3] for entry in entries if entry[3] in heading_roles] == expected, seed
        entries = group_entries(parse_markdown_page(markdown, ROOT), ROOT)[ROOT]
        actual = [(label, text.strip()) for _, label, text, role in entries if role == Role.SECTION]
        assert actual == [entry[1:] for entry in expected], seed


def test_a_link_is_described_by_the_text_around_it():
    html = """<base href="/v2/"><dl><dt><a href="a.html">stash</a><dd>Put changes away</dl>
    <ul><li>work_mem, <a href="b.html#x">Memory</a></ul>
    <table><tr><td><a href="c.html">Alias</a><td>Maps URLs</table>"""
    pages = group_entries(parse_html_page(html, ROOT), ROOT)
    assert [pages[f"https://docs.example/v2/{name}.html"] for name in "abc"] == [
        [("", "stash", "Put changes away", Role.LINK)],
        [("x", "Memory", "work_mem,", Role.LINK), ("x", "work_mem", "", Role.LINK)],
        [("", "Alias", "Maps URLs", Role.LINK)],
    ]


def test_a_comment_in_fenced_code_is_not_a_heading():
    entries = parse_markdown_page("# Title\n```sh\n# comment\n```\n## Next\n", ROOT)
    assert [label for _, label, _, role in entries if role == Role.SECTION] == ["Title", "Next"]
