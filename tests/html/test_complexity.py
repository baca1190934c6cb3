"""No page may cost work or memory out of proportion to its size. Work is counted, never timed."""

import random
import sys

import pytest
from lxml import etree

from online_search import extract, fetch_url_content
from online_search_core.context import CallContext
from online_search_core.html import dom, markup_rules

URL = "https://site.example/page"
LONG_VALUE = "x" * 1900
# Each shape is a prefix and a repeated fragment.
SHAPES = [
    (f'<div class="{LONG_VALUE}">', "<p hidden>a</p>"),
    ("<table><tr><th>A<th>B<tr><td>x<td>", "<b></b><br>"),
    (f'<a href="/{LONG_VALUE}">', "<p>Some text.</p>"),
    (f'<base href="https://site.example/{LONG_VALUE}/">', "<a href=a>link</a> "),
    ("<ol>", "<li>item"),
    ("<table><tr><th>h", "<tr><td colspan=99 rowspan=999>some text"),
    ("<pre>", "<span class=line>1</span>"),
    ("<style>.a{display:none}</style>", "<i class=a>x</i>y"),
    ("<h1>Topic</h1>", "<div class=post><a href=/user/a>ann</a><p>Hello there.</p></div>"),
    ("", "<ul role=tablist><li>a<li>b</ul><div><div>1</div><div>2</div></div>"),
    ("", f"<noscript><p>{'word ' * 30}</p></noscript>"),
    ("", "<blockquote>deep<pre>a\nb</pre>"),
    ("", "<div style='white-space:pre-wrap'>a\nb"),
    ("", "<table><tr><td>"),
    ("", "<nav>x</nav><footer>y</footer><p>z</p>"),
    ("<table><tr><th>A<th>B", "<tr><td>x<td>y</tr><tbody><tr><td>x<td>y</tbody>"),
    ("<table><tr><th>A<th>B<tr><td>x<td>", "<i aria-label=a></i><i title=b></i>"),
    ("<div role=table>", "<div role=row><div role=cell>a</div><div role=cell>b</div></div>"),
    ("<div>", "<template shadowrootmode=open><slot></slot></template><p>a</p>"),
    ("<p class=flex>ab", "<i></i>&#8203;"),
    ("<pre>", "<span class='line del'>a</span>"),
    ("", "<sup>1</sup><aside>1 a</aside>"),
    ("", "<div data-os=a><p>a</p></div><div data-os=b><p>b</p></div>"),
]
FRAGMENTS = """<div> </div> <p> <b> <i> <br> <li> <ul> <dd> <dt> <td> <tr> <table> </table> <pre>
    </pre> <code> <sup> <h2> <article> <template> <math> <button> word 字""".split()
FRAGMENTS += ["<a href=/x>", "<p hidden>", "<span class=author>", "<span id=a>", "<img alt=a>"]


def count_calls(html):
    """Return the number of profiler events while converting `html`, and the Markdown."""
    call_count = 0

    def record_event(*_):
        nonlocal call_count
        call_count += 1

    sys.setprofile(record_event)
    try:
        markdown = extract(html, URL).markdown
    finally:
        sys.setprofile(None)
    return call_count, markdown


def assert_linear_growth(prefix, repeated):
    small, _ = count_calls(prefix + repeated * 300)
    html = prefix + repeated * 1200
    large, markdown = count_calls(html)
    assert large < 6 * small
    assert len(markdown) < 11 * len(html) + 110_000


@pytest.mark.parametrize(("prefix", "repeated"), SHAPES, ids=range(len(SHAPES)))
def test_work_is_linear(prefix, repeated):
    assert_linear_growth(prefix, repeated)


@pytest.mark.parametrize("seed", range(25))
def test_work_is_linear_on_random_pages(seed):
    rng = random.Random(seed)
    assert_linear_growth(
        "".join(rng.choices(FRAGMENTS, k=3)), "".join(rng.choices(FRAGMENTS, k=3)) + "w"
    )


@pytest.mark.parametrize("attribute", ["a{}=1", "a{}", 'a{}="><"', "a{} = 'x y'", '/a{}=""'])
def test_a_tag_keeps_only_its_first_attributes(attribute):
    """The parser's time is quadratic in their number, and the profiler cannot count it."""
    if attribute.startswith("/") and etree.LIBXML_VERSION < (2, 14):
        pytest.skip("this libxml2 ends a tag's attributes at a slash")
    attributes = " ".join(map(attribute.format, range(45_000)))
    html = f"<p>Read <a href=/next {attributes}>the guide</a> first.</p>"
    root, is_cut = dom.parse_html(html)
    assert len(root.find(".//a").attrib) == 200
    assert not is_cut
    assert extract(html, URL).markdown == "Read [the guide](https://site.example/next) first."


def test_no_module_shares_a_compiled_xpath():
    """It holds a lock while it runs, so one slow page would block every other thread."""
    modules = [module for name, module in sys.modules.items() if name.startswith("online_search")]
    values = [value for module in modules for value in vars(module).values()]
    assert dom.compile_xpath in values
    assert not [value for value in values if type(value) is etree.XPath]


@pytest.mark.parametrize(
    ("fragment", "min_count", "max_count"),
    [("<p>x", 300_000, 400_000), ("<p a b c d e f>", 50_000, 150_000), ("<hr>y", 150_000, 250_000)],
)
def test_a_page_of_tiny_elements_is_truncated_at_the_memory_limit(fragment, min_count, max_count):
    root, is_cut = dom.parse_html(fragment * (4_800_000 // len(fragment)))
    assert is_cut
    assert min_count < len(root.find("body")) < max_count


def test_output_over_the_limit_is_truncated_with_a_note(web):
    web[URL] = (
        f'<base href="https://site.example/{LONG_VALUE}/">' + "<p><a href=a>link</a></p>" * 3000
    )
    page = fetch_url_content(URL)
    assert page.total_chars < 1_000_000
    assert "over the size limit" in str(page)


def test_conversion_stops_when_the_call_is_cancelled(monkeypatch, assert_tool_error):
    call = CallContext(60)
    visited = []

    def cancel_call(element):
        visited.append(element)
        call.__exit__()

    monkeypatch.setattr(markup_rules, "_LATE_RULES", (("p", cancel_call),))
    assert_tool_error("TIMEOUT", call.run_inline, lambda _: extract("<p>a</p>" * 9000, URL))
    assert len(visited) < 1000
