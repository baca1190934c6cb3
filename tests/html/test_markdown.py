"""Markup rules and their Markdown output."""

import random
import re
from pathlib import Path

import pytest

from fake_web import make_article
from online_search import extract, fetch_url_content
from online_search_core.html import dom

URL = "https://site.example/page"
PAGES = sorted((Path(__file__).parent.parent / "pages").glob("*.html"))


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.stem)
def test_page_renders_as_expected_markdown(path, web):
    web[URL] = path.read_bytes()
    page = fetch_url_content(URL, include_links=path.stem.endswith(".links"))
    assert page.content == path.with_suffix(".md").read_text(encoding="utf-8").rstrip("\n")


@pytest.mark.parametrize("tag", ["div", "font", "span", "blockquote", "ul><li", "table><tr><td"])
def test_deep_nesting_loses_no_text(tag):
    html = "".join(f"<{tag}>w{n} " for n in range(5000)) + "<p>end"
    document = extract(html, URL)
    assert re.findall(r"w\d+|end", document.markdown) == [*(f"w{n}" for n in range(5000)), "end"]
    assert not document.is_cut


def test_long_list_is_complete_and_numbered():
    items = "".join(f"<li>Item {n} of the list</li>" for n in range(1, 8001))
    lines = extract(f"<h1>List</h1><ol>{items}</ol>", URL).markdown.splitlines()
    assert lines[2:] == [f"{n}. Item {n} of the list" for n in range(1, 8001)]


def test_huge_spans_keep_output_linear():
    html = "<table><tr><th>h" + "<tr><td colspan=9999 rowspan=9999>some text" * 60
    assert len(extract(html, URL).markdown) < 40 * len(html)


def test_page_over_the_size_limit_is_truncated_with_a_note(web):
    web[URL] = make_article() + f"<!-- {'x' * dom.MAX_HTML_BYTES} -->"
    page = fetch_url_content(URL)
    assert "ten requests" in page.content
    assert "over the size limit" in str(page)


RULE_TAGS = "div span p pre code aside button label td textarea object embed template sup a".split()
RULE_ATTRIBUTES = """role=table role=row role=cell role=tablist class=footnote class=classifier
    class=code class=flex class=badge class=del class=sr-only class=sig-object class=pre-wrap
    data-pivot=a&#1; data-os=b data-tab data-diff=&#2; title=Deprecated hidden width=0 src=/x
    shadowrootmode=open id=a""".split()


@pytest.mark.parametrize("seed", range(20))
def test_rules_in_any_combination_keep_the_surrounding_text(seed):
    rng = random.Random(seed)
    for _ in range(20):
        parts = []
        for tag in rng.choices(RULE_TAGS, k=25):
            start_tag = f"<{tag} {' '.join(rng.sample(RULE_ATTRIBUTES, 2))}>"
            parts += [rng.choice([start_tag, start_tag, f"</{tag}>"])]
            parts += [rng.choice(["", "", "1", "two\nlines", "\x05&#1;"])]
        markdown = extract(f"<p>First.</p><section>{''.join(parts)}", URL).markdown
        assert markdown.startswith("First.")
        assert not re.search("[\0-\x08\ufdd0\ufdd1]", markdown)


@pytest.mark.parametrize("seed", range(300))
def test_random_tag_soup_keeps_each_word_once_and_in_order(seed):
    rng = random.Random(seed)
    parts = []
    tags = "div p b i a code pre ul ol li blockquote h2 span br sup article dl dd x-y img".split()
    tags += ["table><tr><td", "td", "tr><th"] * (seed % 2)
    for n in range(60):
        tag = rng.choice(tags)
        markup = f'<{tag} href="/x" class="c">' if rng.random() < 0.6 else f"</{tag.split('>')[0]}>"
        parts += [markup, f" w{n}w "]
    markdown = extract("".join(parts), URL).markdown
    assert re.findall(r"w\d+w", markdown) == [f"w{n}w" for n in range(60)]
    assert len(re.findall(r"(?m)^[ >\d.-]*```$", markdown)) % 2 == 0
