"""RSS and Atom feeds."""

import random

import pytest

from fake_web import Route
from online_search import fetch_url_content
from online_search_core.document import Document, DocumentKind, ExtractOptions
from online_search_core.formats.feed import convert_feed

URL = "https://site.example/page"


def make_response(body, content_type, status=200, **headers):
    return Route(body, status, {"Content-Type": content_type, **headers})


@pytest.mark.parametrize("content_type", ["text/html", "application/xml"])
@pytest.mark.parametrize(
    "feed",
    [
        "<?xml version='1.0' encoding='gbk'?><rss><channel><title>码头</title><item><title>One"
        "</title><link>/n/1</link><pubDate>2026-05-06</pubDate><description>"
        "<![CDATA[<p>Berth <b>1</b></p>]]></description></item></channel></rss>",
        "<feed xmlns='http://www.w3.org/2005/Atom'><title>码头</title><entry><title>One</title>"
        "<link rel='edit' href='/e'/><link rel='alternate' href='/n/1'/><updated>2026-05-06"
        "</updated><summary type='html'>Berth &lt;b>1&lt;/b></summary></entry></feed>",
    ],
)
def test_a_feed_is_a_list_of_items(web, feed, content_type):
    web[URL] = make_response(feed, f"{content_type}; charset=utf-8")
    page = fetch_url_content(URL)
    assert page.title == "码头"
    assert page.content == "## One\n\nhttps://site.example/n/1 2026-05-06\n\nBerth **1**"


@pytest.mark.parametrize(
    "content",
    [
        "<summary>Short</summary><content type='xhtml'><div><p>Use Vec&lt;T></p></div></content>",
        "<content>Use Vec&lt;T></content>",
    ],
)
def test_atoms_text_and_markup_are_kept(web, content):
    entry = f"<entry><title>A</title><link href='/a?b=1&c=2'/>{content}</entry>"
    web[URL] = f"<feed xmlns='http://www.w3.org/2005/Atom'>{entry}</feed>"
    assert fetch_url_content(URL).content == "## A\n\nhttps://site.example/a?b=1&c=2\n\nUse Vec<T>"


def test_a_feed_cannot_read_a_local_file(web, tmp_path):
    (secret := tmp_path / "secret").write_text("hunter2")
    entity = f'<!DOCTYPE rss [<!ENTITY x SYSTEM "{secret.as_uri()}">]>'
    web[URL] = make_response(
        f"{entity}<rss><item><title>A&x;</title></item></rss>", "application/xml"
    )
    assert "hunter2" not in str(fetch_url_content(URL))


def read_items(web, items, **options):
    namespace = "xmlns:media='http://search.yahoo.com/mrss/'"
    feed = f"<rss version='2.0' {namespace}><channel><title>News</title>{items}</channel></rss>"
    web[URL] = make_response(feed, "application/rss+xml")
    return fetch_url_content(URL, **options)


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("First&nbsp;post &mdash; Q&amp;A", "First post — Q&A"),
        ("R&D &undefined; &#0;&#99999999;&#55357;", "R&D &undefined; \ufffd\ufffd\ufffd"),
        ("<![CDATA[Q&A &copy Vec<T>]]>", "Q&A &copy Vec<T>"),
        ("<![CDATA[List<Category>]]>", "List<Category>"),
        ("<![CDATA[It&#8217;s <b>new</b>]]>", "It’s new"),
    ],
)
def test_a_reference_or_cdata_damages_nothing_after_it(web, title, expected):
    code = "&lt;code>a &amp;amp;&amp;amp; b&lt;/code>"
    second = f"<title>B</title><link>/p?id=7&amp;a=1&copy=2</link><description>{code}</description>"
    content = read_items(web, f"<item><title>{title}</title></item><item>{second}</item>").content
    assert content == f"## {expected}\n\n## B\n\nhttps://site.example/p?id=7&a=1&copy=2\n\n`a && b`"


def test_enclosures_and_media_descriptions_are_given(web):
    item = """<item><title>Episode</title><guid>episode-1</guid>
    <media:content url="https://a.example/1.mp3" type="audio/mpeg">
    <media:description type="plain">Use Vec&lt;T></media:description></media:content>
    <description>Notes</description></item><item><title>Video</title>
    <enclosure url="/2.mp4"/><enclosure url="/2.srt"/><media:content url="/small.mp4"/></item>"""
    assert read_items(web, item).content == (
        "## Episode\n\nEnclosure: https://a.example/1.mp3\n\nNotes\n\nUse Vec<T>\n\n## Video\n\n"
        "Enclosure: https://site.example/2.mp4\nEnclosure: https://site.example/2.srt"
    )


@pytest.mark.parametrize(
    "markup",
    ["<pre>x", "<b>x", "<blockquote>x", "<div hidden>x", "<!-- x", "<script>x", "<table><td>x"]
    + ["</div></body></html>x", "<plaintext>x", "<textarea>x", "<style>p{display:none}</style>"],
)
def test_an_items_markup_does_not_extend_into_the_next(web, markup):
    items = (
        f"<item><title>A</title><description><![CDATA[{markup}]]></description></item>"
        "<item><title>B</title><description>Second</description></item>"
    )
    assert read_items(web, items).content.endswith("\n\n## B\n\nSecond")


def test_a_long_feed_keeps_each_item_with_its_own_content(web):
    template = "<item><title>T{0}</title><description>&lt;p>{1}{0}</description></item>"
    padding = "word " * 400
    items = "".join(template.format(index, padding) for index in range(200))
    expected = "\n\n".join(f"## T{index}\n\n{padding}{index}" for index in range(200))
    assert read_items(web, items, max_chars=1_000_000).content == expected


def test_include_links_applies_to_an_items_content(web):
    prose = "The harbour office has published its tariff for the next year. See the"
    item = f"<item><description>{prose} &lt;a href='/t'>tariff&lt;/a></description></item>"
    assert read_items(web, item).content.endswith("the tariff")
    assert read_items(web, item, include_links=True).content.endswith("(https://site.example/t)")


def test_a_feed_over_the_limit_is_truncated_with_a_note(web):
    items = f"<item><title>A</title></item><!--{' ' * 5_000_000}--><item><title>B</title></item>"
    page = read_items(web, items)
    assert page.content == "## A"
    assert "last items are missing" in page.notes[0]


def test_an_empty_feed_says_so(web):
    assert read_items(web, "").content == "The feed has no items."


@pytest.mark.parametrize("content_type", ["application/xml", "text/html"])
@pytest.mark.parametrize(
    "xml",
    [
        "<rdf:RDF xmlns:rdf='http://www.w3.org/1999/02/22-rdf-syntax-ns#'><a>Ship</a></rdf:RDF>",
        "<feed><entry><sku>7</sku></entry></feed>",
    ],
)
def test_xml_that_is_not_a_feed_is_text(web, xml, content_type):
    web[URL] = make_response(xml, content_type)
    assert fetch_url_content(URL).content == xml


def test_entities_in_a_doctype_are_not_expanded(web):
    doctype = f'<!-- a > b --><!DOCTYPE rss [\n<!ENTITY x "{"a" * 1000}">\n]>'
    web[URL] = make_response(f"{doctype}<rss><item><title>&x;</title></item></rss>", "text/xml")
    assert fetch_url_content(URL).content == "## &x;"


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_no_malformed_feed_raises():
    generator = random.Random(1)
    names = """item entry title link guid description content summary enclosure media:content
    caption pubDate author image source channel category width""".split()
    tokens = [f"<{prefix}{name}>" for name in names for prefix in ("", "/")]
    tokens += ["<![CDATA[", "]]>", "<![x", "<!--", "&", "&#x;", "text", "<link href='//['/>"]
    for _ in range(500):
        xml = "<rss><channel><item>" + "".join(generator.choices(tokens, k=12))
        assert convert_feed(Document(DocumentKind.TEXT, URL, xml), ExtractOptions()).markdown


def test_elements_that_are_not_rendered_never_reach_feedparsers_slow_handlers(web):
    categories = "".join(f"<category>{index}</category>" for index in range(1000))
    item = f"<item><author>{'a.' * 200_000}</author>{categories}<title>A</title></item>"
    assert read_items(web, item).content == "## A"


@pytest.mark.parametrize(("prefix", "suffix"), [("", ""), ("xmlns:", "/><a")])
def test_xml_with_very_many_attributes_or_namespaces_is_text(web, prefix, suffix):
    attributes = " ".join(f"{prefix}n{index}='>'{suffix}" for index in range(200))
    assert read_items(web, f"<item><title>A</title><a {attributes}/></item>").content[:4] == "<rss"


def test_a_heading_in_an_item_is_not_an_item(web):
    description = "<description><![CDATA[<h1>A</h1><p>a</p><h2>B</h2><p>b</p>]]></description>"
    items = f"<item><title>One</title>{description}</item><item><title>Two</title></item>"
    web[URL] = make_response(f"<rss><channel>{items}</channel></rss>", "application/xml")
    assert fetch_url_content(URL).content == "## One\n\n### A\n\na\n\n### B\n\nb\n\n## Two"
