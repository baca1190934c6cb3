"""`research` and `fetch_top`."""

import re
import threading
from functools import partial

import pytest

import online_search
from fake_web import BING, CHINESE_BING, DUCKDUCKGO, Route, make_article, make_result_page
from online_search import fetch_url_content, research, search_web

QUERY = "python packaging"
pytestmark = pytest.mark.usefixtures("healthy_engines")


def test_fetch_top_reads_pages_concurrently(web):
    barrier = threading.Barrier(2, timeout=20)

    def serve_page(_):
        barrier.wait()
        return make_article(text="Python packaging needs a wheel.", paragraphs=50)

    web["https://duckduckgo0.example/page"] = web["https://duckduckgo2.example/page"] = serve_page
    web["https://duckduckgo1.example/page"] = Route(status=404)
    listing = search_web(QUERY, fetch_top=9)
    assert ["needs a wheel" in result.content for result in listing.results[:4]] == [
        True,
        False,
        True,
        False,
    ]
    assert len(listing.results[0].content) <= 800
    assert "Not read: FETCH_ERROR: duckduckgo1.example answered HTTP 404" in str(listing)


def test_research_hedges_a_slow_page(web, monkeypatch):
    monkeypatch.setattr(online_search, "_PAGE_HEDGE_DELAY", 1)
    monkeypatch.setattr(online_search, "_MAX_HEDGE_ROUNDS", 25)
    web["https://duckduckgo*"] = make_article(text="Python packaging needs a wheel.")
    web["https://duckduckgo0.example/page"] = Route(fault="hang")
    listing = research(QUERY, max_pages=1)
    assert "needs a wheel" in listing.results[0].content
    assert listing.failed[0].url == "https://duckduckgo0.example/page"
    assert listing.failed[0].error.startswith("TIMEOUT")


def test_research_replaces_failures_and_finds_a_late_answer(web, configure):
    answer = "Python packaging puts the marker in the wheel."
    web["https://duckduckgo0.example/page"] = Route(fault="reset")
    web["https://duckduckgo1.example/page"] = Route(status=403)
    web["https://duckduckgo2.example/robots.txt"] = "User-agent: *\nDisallow: /"
    for n in range(3, 10):
        text = answer if n == 5 else "Python packaging has one sentence that all sites share."
        web[f"https://duckduckgo{n}.example/page"] = make_article(f"Site {n}", text, 500)
    listing = research(f"{QUERY} marker", max_chars=2000)
    assert str(listing).count(answer) == 1
    assert str(listing).count("all sites share") == 1
    assert sum(len(source.content) for source in listing.results) <= 2000
    codes = [page.error.partition(":")[0] for page in listing.failed]
    assert codes == ["UNREACHABLE", "FETCH_ERROR", "ROBOTS_DISALLOWED"]
    assert fetch_url_content("https://duckduckgo5.example/page").cached


def test_research_interleaves_sites_and_stays_under_45_kb(web):
    pages = [
        "https://a.example/1",
        "https://a.example/2",
        "https://a.example/3",
        "https://b.example/",
    ]
    web[DUCKDUCKGO] = make_result_page("duckduckgo", pages, "打包工具")
    web[CHINESE_BING] = "<li class=b_no></li>"
    for url in pages:
        web[url] = "".join(f"<p>打包工具{url[8]}{n}{'😀' * 9}。</p>" for n in range(3000))
    listing = research("打包工具", 2)
    assert [source.url for source in listing.results] == [pages[0], pages[3]]
    assert 20_000 < len(str(listing).encode()) < 45_000


def test_research_with_no_readable_page_gives_the_snippets(web):
    web["https://duckduckgo*"] = Route(status=404)
    listing = research(QUERY)
    assert len(listing.results) == 4
    assert len(listing.failed) == 10
    assert "snippets" in str(listing)


def test_a_shell_among_the_top_results_is_reported_not_quoted(web):
    web["https://duckduckgo0.example/*"] = '<p>Home</p><div id="app"></div><script>go()</script>'
    assert search_web(QUERY, fetch_top=1).results[0].error.startswith("EMPTY_PAGE")


def serve_results(web, pages):
    """Serve a result for each (title, page text), on a site of its own."""
    rows = []
    for index, (title, text) in enumerate(pages):
        web[url := f"https://site{index}.example/"] = make_article(f"Site {index}", text, 200)
        rows.append(make_result_page("duckduckgo", [url], title))
    web[DUCKDUCKGO] = web[BING] = web[CHINESE_BING] = "".join(rows).replace("</body></html>", "")


ANSWER = "To rotate the signing key, revoke the old certificate first."
KEY_QUERY = "rotate signing key"


def test_research_reads_the_best_matching_results_and_lists_the_rest(web):
    serve_results(web, [("Company news", "Nothing.")] * 7 + [("Rotate a signing key", ANSWER)])
    listing = research(KEY_QUERY, max_pages=2)
    urls = [f"https://site{index}.example/" for index in range(8)]
    assert [source.url for source in listing.results] == [urls[7], urls[0]]
    assert [result.url for result in listing.unread] == urls[1:7]
    assert f"Also found: {urls[3]} (Company news 0)" in str(listing)
    assert len(web.get_requests("https://site3")) == 0


def test_research_puts_the_best_evidence_first_and_gives_a_weak_source_little(web):
    weak_text = "</p><p>".join(f"The key of song {n} is minor." for n in range(300))
    strong_text = "</p><p>".join(f"{ANSWER} Case {n}." for n in range(300))
    serve_results(web, [(KEY_QUERY, weak_text), (KEY_QUERY, strong_text)])
    listing = research(KEY_QUERY, max_pages=2)
    strong, weak = listing.results
    assert strong.url == "https://site1.example/"
    assert len(weak.content) <= 500 < 3000 < len(strong.content)
    assert "weak match: the best passage lacks rotate, signing (source 2)" in listing.notes


@pytest.mark.parametrize("tool", [research, partial(search_web, fetch_top=3)])
@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("explains berth_limit", r'"berth_limit" is not in the main content \(\w+ 1, 2, 3\)'),
        ("如何更换签名密钥", r"ask in the page's language \(\w+ 1, 2, 3\); nothing matched"),
    ],
)
def test_a_miss_on_every_page_is_reported(web, tool, query, expected):
    serve_results(web, [(query, ANSWER)] * 3)
    assert re.search(expected, "; ".join(tool(query).notes))


def test_fetch_top_gives_the_section_that_a_result_names(web):
    details = "".join(f"<p>Detail {n} of the procedure, in full.</p>" for n in range(40))
    section = f"</p><h2 id=rotate>Rotate the signing key</h2>{details}<h2>Other</h2><p>End."
    web["https://site.example/"] = make_article(text=section, paragraphs=100)
    web[DUCKDUCKGO] = make_result_page("duckduckgo", ["https://site.example/#rotate"], KEY_QUERY)
    content = search_web(KEY_QUERY, 1, fetch_top=1).results[0].content
    assert content.startswith("## Rotate the signing key")
    assert content.endswith("Detail 39 of the procedure, in full.")


def test_fetch_top_gives_a_weak_anchored_result_the_usual_budget(web):
    sections = "".join(f"</p><h2 id=s{n}>Song {n}</h2><p>Its key is minor." for n in range(300))
    web["https://site.example/"] = make_article(text=sections)
    web[DUCKDUCKGO] = make_result_page("duckduckgo", ["https://site.example/#s1"], KEY_QUERY)
    assert 0 < len(search_web(KEY_QUERY, 1, fetch_top=1).results[0].content) <= 800


def test_research_puts_the_page_on_the_subject_first_among_weak_sources(web):
    subject_text = "</p><p>".join(f"Rotate signing key {n}." for n in range(300))
    serve_results(web, [(KEY_QUERY, "The key of a song."), (KEY_QUERY, subject_text)])
    listing = research(f"{KEY_QUERY} max_age", max_pages=2)
    assert listing.results[0].url == "https://site1.example/"


def test_small_research_budget_favours_the_strong_source(web):
    weak_text = "</p><p>".join(f"Key {n} is minor." for n in range(300))
    strong_text = "</p><p>".join(f"{ANSWER} Case {n}." for n in range(300))
    serve_results(web, [(KEY_QUERY, strong_text), *[(KEY_QUERY, weak_text)] * 3])
    strong, *weak_sources = research(KEY_QUERY, max_chars=2000).results
    assert len(strong.content) > sum(len(source.content) for source in weak_sources)
