"""Encodings, plain text and binary content."""

import random

import pytest

from fake_web import Route
from online_search import fetch_url_content
from online_search_core.document import Document, DocumentKind, ExtractOptions
from online_search_core.formats.text import convert_text

URL = "https://site.example/page"


def make_response(body, content_type, status=200, **headers):
    return Route(body, status, {"Content-Type": content_type, **headers})


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        ('<meta charset="gbk"><p>通知公告喆</p>'.encode("gbk"), "text/html"),
        ('<meta charset="gb2312"><p>通知公告喆</p>'.encode("gbk"), "text/html"),
        ('<meta charset="gbk"><p>通知公告喆</p>'.encode(), "text/html; charset=utf-8"),
        (b'<meta charset="utf-8"><!-- \xe9 -->' + "<p>通知公告喆</p>".encode(), "text/html"),
        (b'<meta charset="gbk"><meta content="\xb3">' + "<p>通知公告喆".encode("gbk"), "text/html"),
        ("<p>通知公告喆</p>".encode("gbk"), "text/html; charset=gbk2312"),
        ("<p>通知公告喆</p>".encode("utf-16"), "text/html"),
        ("<p>&#36890;&#30693;&#20844;&#21578;&#21894;</p>".encode("utf-16"), "text/html"),
        ("通知公告喆".encode("utf-8-sig"), "text/markdown"),
    ],
)
def test_charsets(web, body, content_type):
    web[URL] = make_response(body, content_type)
    assert fetch_url_content(URL).content == "通知公告喆"


def test_a_wrongly_declared_encoding_is_applied_as_in_a_browser(web):
    web[URL] = '<meta charset="gbk"><p>通知</p>'.encode()
    assert fetch_url_content(URL).content == "通知".encode().decode("gbk")


@pytest.mark.parametrize("content_type", ["text/plain", "application/json", "text/x-python"])
def test_truncated_utf_8_loses_only_its_last_character(web, content_type):
    web[URL] = make_response(
        '{"a": "通知公告'.encode()[:-1], content_type, **{"Content-Length": 999}
    )
    assert fetch_url_content(URL).content == '{"a": "通知公\ufffd'


@pytest.mark.parametrize(
    "content_type", ["application/json", "text/plain", "text/markdown", "text/html"]
)
def test_text_passes_through_unchanged(web, content_type):
    web[URL] = make_response(text := '{"t":"List<String>",\n  "a_b":1}\n', content_type)
    assert fetch_url_content(URL).content == text


def test_data_uris_are_removed_from_markdown(web):
    web[URL] = make_response(
        f"# Plot\n\n![x](data:image/png;base64,{'A' * 200_000})", "text/markdown"
    )
    page = fetch_url_content(URL)
    assert page.title == "Plot"
    assert page.content == "# Plot\n\n![x]()"


@pytest.mark.parametrize("content_type", ["text/html", "application/octet-stream", "image/png"])
def test_binary_is_rejected_in_one_line(web, assert_tool_error, content_type):
    web[URL] = make_response(random.Random(1).randbytes(5000), content_type)
    assert "\n" not in str(assert_tool_error("UNSUPPORTED_CONTENT", fetch_url_content, URL))


@pytest.mark.parametrize("content_type", ["text/plain", "text/markdown", "application/xml"])
@pytest.mark.parametrize(("encoding", "mentioned"), [("utf-8", "gb2312"), ("gbk", "utf-8")])
def test_other_text_ignores_a_meta_charset(web, content_type, encoding, mentioned):
    text = f'编码说明：在页面中加入 <meta charset="{mentioned}"> 即可，浏览器会按照这个编码显示。'
    web[URL] = make_response(text.encode(encoding), content_type)
    assert fetch_url_content(URL).content == text


@pytest.mark.parametrize(
    ("prefix", "content_type"),
    [("", "text/plain; charset=koi8-r"), ('<?xml version="1.0" encoding="koi8-r"?>', "text/xml")],
)
def test_other_text_uses_its_header_or_xml_declaration(web, prefix, content_type):
    text = f'{prefix}<a>я <meta charset="gbk"/></a>'
    web[URL] = make_response(text.encode("koi8-r"), content_type)
    assert fetch_url_content(URL).content == text


def test_terminal_escapes_are_removed_whole_and_a_form_feed_separates_words(web):
    link = "\x1b]8;;https://a.example/\x1b\\docs\x1b]8;;\x1b\\"
    log = f"\x1b[2K\x1b[?25l\x1b[38;5;10mPASSED\x1b(B\x1b[m one\ftwo {link}"
    web[URL] = make_response(log, "text/plain")
    assert fetch_url_content(URL).content == "PASSED one two docs"


@pytest.mark.parametrize(
    ("markdown", "title"),
    [
        ("```sh\n# install it\n```\n\n# Guide", "Guide"),
        ("1. ~~~yaml\n   title: Sample\n# comment\n   ~~~\n# Guide", "Guide"),
        ("````\n```\n# inner\n```\n````\n# Guide", "Guide"),
        ("<!--\n# draft\n-->\n# Guide", "Guide"),
        ("```inline``` code\n\n# Guide", "Guide"),
        ('---\n# comment\ntitle: "Front: matter"\n---\n# Guide', "Front: matter"),
        ("---\nlayout: page\n---\ntitle: prose\n# Guide", "Guide"),
        ('# "Quoted" words', '"Quoted" words'),
        ("```\n# unclosed", None),
        ("word " * 300 + "\n# Appendix", None),
    ],
)
def test_a_markdown_title_is_never_taken_from_code(web, markdown, title):
    web[URL] = make_response(markdown, "text/markdown")
    page = fetch_url_content(URL)
    assert page.title == (title or "page")
    assert page.content == markdown


@pytest.mark.parametrize(
    "source",
    [
        "export const Tiles = ({items}) => {\n  const a = 1;\n\n  return <div />;\n};",
        "export const Tiles = ({\n  items,\n}) => (\n  <div />\n);",
        "export const Icon = props => <svg>\n    <path />\n  </svg>;",
        "export default function Layout({children}) {\n  return children;\n}",
        "import Tabs from '@theme/Tabs';\nimport {A, B} from \"./parts\"",
    ],
)
def test_component_source_is_left_out_of_markdown_with_a_note(web, source):
    kept = f"Nine days.\n\nexport const price = 12;\n\n```jsx\n{source}\n```"
    markdown = f"# Retention\n\n{source}\n\n{kept}"
    web[URL] = make_response(markdown, "text/markdown")
    page = fetch_url_content(URL)
    assert page.content == f"# Retention\n\n{kept}"
    assert 'extract_mode="page"' in page.notes[0]
    assert fetch_url_content(URL, extract_mode="page").content == markdown


def test_markdown_without_components_is_never_changed():
    generator = random.Random(1)
    lines = ["```", "~~~", "<!--", "-->", "---", "# A", "title: B", "  x", "};", "import os", ""]
    for _ in range(2000):
        markdown = "\n".join(generator.choices(lines, k=8))
        document = Document(DocumentKind.MARKDOWN, URL, markdown)
        assert convert_text(document, ExtractOptions()).markdown == markdown


def test_a_repositorys_mdx_file_keeps_its_source(web):
    url = "https://raw.githubusercontent.com/owner/repo/main/page.mdx"
    markdown = "import Tabs from '@theme/Tabs';\n\n# Guide"
    web[url] = make_response(markdown, "text/plain")
    assert fetch_url_content(url).content == markdown
