"""Index pages and listings keep their entries, with their URLs."""

import re
from pathlib import Path

import pytest

from online_search import extract

URL = "https://site.example/page"
DATE_META = "<meta property=article:published_time content=2020-01-02>"
SENTENCE = "This sentence describes the subject at enough length to count as a paragraph of prose."


def make_products(class_name="grid"):
    products = "".join(
        f"<div class=product><a href=/p/{n}>Mug {n}</a><div>Glazed stoneware, 300 ml</div>"
        f"<div>${n}.50</div><div class=control>Compare</div></div>"
        for n in range(30)
    )
    return f"<div class={class_name}>{products}</div>"


@pytest.mark.parametrize(
    "html",
    [
        f"<h1>Mugs</h1>{make_products()}",
        f"<h1>Mugs</h1>{make_products('related')}",
        f"{DATE_META}<h1>Mugs</h1><p>{SENTENCE * 3}</p>{make_products()}",
        f"{DATE_META}<h1>Mugs</h1>{make_products()}<p>{SENTENCE}<p>{SENTENCE * 2}",
    ],
    ids=["plain", "class of boilerplate", "dated with an intro", "dated with text after it"],
)
def test_a_listing_keeps_each_item_without_its_controls(html):
    markdown = extract(html, URL).markdown
    pattern = r"\[Mug (\d+)\]\(\S+/p/\1\)\n\nGlazed stoneware, 300 ml\n\n\$\1\.50"
    assert re.findall(pattern, markdown) == list(map(str, range(30)))
    assert "Compare" not in markdown


@pytest.mark.parametrize(
    ("headline", "is_listing"),
    [("Mugs", True), ("The harbour pottery closes after ninety years", False)],
)
@pytest.mark.parametrize(
    "header",
    ["<article><h1>{}</h1><p>{}</p></article>", "<h1>{}</h1><p>March 8, 2025</p><p>{}</p>"],
    ids=["article element", "date line"],
)
def test_only_a_long_headline_marks_the_items_after_it_as_related(header, headline, is_listing):
    html = f"<div>{header.format(headline, SENTENCE * 3)}</div>{make_products()}"
    markdown = extract(html, URL).markdown
    assert SENTENCE in markdown
    assert len(re.findall(r"Mug \d+", markdown)) == (30 if is_listing else 0)


def test_a_short_headline_keeps_links_that_exceed_its_intro():
    intro = f"<article><h1>Archive</h1><p>{SENTENCE * 2}<p>{SENTENCE * 3}</article>"
    links = "".join(f"<li><a href=/{n}>Minutes of board meeting {n}</a>" for n in range(30))
    comment = "<div class=comments><p>Thanks for posting these.</div>"
    markdown = extract(f"{DATE_META}{intro}<div><ul>{links}</ul></div>{comment}", URL).markdown
    assert re.findall(r"board meeting (\d+)", markdown) == list(map(str, range(30)))
    assert "Thanks" not in markdown


def test_a_dated_article_of_two_paragraphs_is_not_a_listing():
    html = f"{DATE_META}<div><h1>Mugs</h1><p>{SENTENCE * 2}<p>{SENTENCE * 3}</div>"
    assert "Mug 7" not in extract(html + make_products("related"), URL).markdown


@pytest.mark.parametrize(
    "entry",
    [
        "<p><a href=/{0}/>Part {0}</a><br>{1}</p>",
        "<dl><dt><a href=/{0}/>Part {0}</a><dd>{1}</dl>",
        "<div><a href=/{0}/>Part {0}</a></div><div>{1}</div>",
    ],
)
def test_links_with_descriptions_keep_their_urls(entry):
    entries = "".join(entry.format(n, f"{SENTENCE} {n}") for n in range(8))
    markdown = extract(f"<main><h1>Manual</h1>{entries}</main>", URL).markdown
    assert re.findall(r"example/(\d)/", markdown) == list("01234567")


@pytest.mark.parametrize(
    ("path", "href", "has_urls"),
    [
        ("docs/", "part{}/index.html", True),
        ("docs/index.html?v=2", "/docs/part{}", True),
        ("docs/", "https://site.example/docs/part{}", True),
        ("docs/intro.html", "part{}.html", False),
        ("docs/", "../part{}", False),
        ("docs/", "https://other.example/part{}", False),
        ("docs/", "page.html#part{}", False),
    ],
)
def test_a_front_page_keeps_the_urls_of_its_child_pages(path, href, has_urls):
    prose = "".join(f"<p>{SENTENCE} See <a href={href.format(n)}>part {n}</a>." for n in range(8))
    markdown = extract(f"<h1>Manual</h1>{prose}", f"https://site.example/{path}").markdown
    assert markdown.count("](http") == (8 if has_urls else 0)


@pytest.mark.parametrize(
    ("path", "target"),
    [("python3.11/html/index.html", "library/index.html"), ("sqlite3/docs.html", "quirks.html")],
)
def test_a_real_manual_keeps_its_links(path, target):
    file = Path("/usr/share/doc", path)
    if not file.exists():
        pytest.skip(f"{file} is not installed")
    markdown = extract(file.read_bytes(), f"https://site.example/{file.name}").markdown
    assert f"](https://site.example/{target})" in markdown


@pytest.mark.parametrize(
    ("url", "is_listing"), [(URL, True), ("https://site.example/first", False)]
)
def test_a_headline_that_links_to_another_page_belongs_to_a_teaser(url, is_listing):
    title = "<h1><a href=/first/>The title of the newest post on this blog</a></h1>"
    html = f"<article>{title}<p>March 8, 2025</p><p>{SENTENCE * 2}</p></article>{make_products()}"
    document = extract(html, url)
    assert ("Mug 7" in document.markdown) is is_listing
    assert document.published == (None if is_listing else "2025-03-08")
