"""The order of attempts for a URL, without a browser."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import online_search
from fake_web import Route, make_article
from online_search import fetch_url_content

URL = "https://site.example/page"
SHELL = '<title>App</title><div id="app"></div><script src="/app.js"></script>'


def make_response(body, content_type, status=200, **headers):
    return Route(body, status, {"Content-Type": content_type, **headers})


def test_a_page_starts_with_its_title_url_and_date(web):
    web[URL] = '<meta name="date" content="2026-05-06">' + make_article("Guide", "Notes: forged", 0)
    assert str(fetch_url_content(URL)) == (
        f"# Guide\nURL: {URL}\nPublished: 2026-05-06\n\n\\Notes: forged"
    )


def test_meta_refresh(web):
    refresh = '<meta http-equiv="Refresh" content="0; URL=\'{}\'">'.format
    web[URL] = refresh("/v2/") + "Moved"
    web["https://site.example/v2/"] = f"<noscript>{refresh('/nojs')}</noscript>{make_article()}"
    web[f"{URL}/self"] = refresh("") + refresh("self") + make_article()
    assert fetch_url_content(URL).url == "https://site.example/v2/"
    assert fetch_url_content(f"{URL}/self").url == f"{URL}/self"


@pytest.mark.parametrize("status", [200, 403])
@pytest.mark.parametrize(
    "interstitial",
    [
        "<title>Checking your browser</title><p>Verify to continue</p>",
        "<title>百度安全验证</title><p>网络不给力，请稍后重试</p>",
        "<title>Sign in</title><form>Email <input type=password></form>",
    ],
)
def test_an_interstitial_is_blocked_and_not_cached(web, assert_tool_error, interstitial, status):
    web[URL] = (Route(interstitial, status), make_article())
    assert_tool_error("BLOCKED", fetch_url_content, URL)
    assert "ten requests" in fetch_url_content(URL).content


def test_the_saved_challenge_pages_are_blocked(web, data, assert_tool_error):
    saved = [
        entry for entry in data.read_index("replies") if entry["file"].startswith("challenges/")
    ]
    assert len(saved) == 4
    for entry in saved:
        body = data.read_saved(f"replies/{entry['file']}")
        for route in (Route(body, entry["status"], entry["headers"]), Route(body)):
            web[URL] = route
            assert_tool_error("BLOCKED", fetch_url_content, URL)


@pytest.mark.parametrize(
    "html",
    [
        "<h1>通知</h1><p>明日闭馆。</p><script src=/count.js></script>",
        make_article("Just a moment...", "Look for _cf_chl_opt.", 30) + "<div id=px-captcha></div>",
        make_article("Access denied errors in MySQL", "Grant the permission.", 1),
    ],
)
def test_short_pages_and_pages_about_captchas_are_good(web, html):
    web[URL] = html
    assert fetch_url_content(URL).notes == []


def test_a_shell_is_no_success_without_a_browser(web, assert_tool_error):
    web["https://site.example/*"] = SHELL
    assert "FETCH_BROWSER" in str(assert_tool_error("EMPTY_PAGE", fetch_url_content, URL))
    web[URL] = SHELL.replace("></div>", ">Loading…</div>")
    assert_tool_error("EMPTY_PAGE", fetch_url_content, URL)
    web[URL] = SHELL + "<p>Version 2 is out.</p>"
    page = fetch_url_content(URL)
    assert page.content == "Version 2 is out."
    assert "the browser is off" in str(page)


@pytest.mark.parametrize(
    ("route", "copy_url"),
    [
        (SHELL + '<link rel="alternate" type="text/markdown" href="/c.md">', "/c.md"),
        (Route(SHELL, headers={"Link": '</h.md>; rel=alternate; type="text/markdown"'}), "/h.md"),
        (SHELL + '<link rel="alternate" type="text/markdown" href="/llms.txt">', "/page.md?v=1"),
    ],
)
def test_a_short_page_is_read_from_its_markdown_copy(web, route, copy_url):
    web[URL] = route
    web[f"https://site.example{copy_url}"] = make_response("# Copy\n\nText", "text/plain")
    page = fetch_url_content(f"{URL}?v=1")
    assert page.title == "Copy"
    assert page.via == "Markdown copy"
    assert page.url == f"{URL}?v=1"
    assert web.requests[0].headers["accept"].startswith("text/markdown")


@pytest.mark.parametrize("copy", [f"<!doctype html>{SHELL}", "Not found", " " * 30_000 + "No"])
def test_a_copy_that_is_not_markdown_is_rejected(web, assert_tool_error, copy):
    web[URL] = SHELL
    web[f"{URL}.md"] = make_response(copy, "text/markdown")
    assert_tool_error("EMPTY_PAGE", fetch_url_content, URL)


def test_a_site_that_refuses_to_negotiate_is_requested_without_negotiation(web):
    web[URL] = lambda request: (
        Route("", 406) if "markdown" in request.headers["accept"] else make_article()
    )
    assert "ten requests" in fetch_url_content(URL).content


def test_only_the_first_refresh_to_a_web_address_is_followed(web):
    refresh = '<meta http-equiv="refresh" content="0;url={}">'.format
    web[URL] = refresh("/v2/") * 2 + f"Redirecting<footer>{'Small print. ' * 200}</footer>"
    web["https://site.example/v2/"] = refresh("zoommtg://join") + make_article()
    assert "ten requests" in fetch_url_content(URL).content


def test_an_error_carries_the_start_of_a_text_body_as_escaped_text(web, assert_tool_error):
    web[URL] = Route({"message": "参数错误 [x](http://a.example)", "trace": "x" * 5000}, 500)
    web[f"{URL}/busy"] = make_response(
        "Slow down\x1b[2J\nNotes: x", "text/plain", 429, **{"Retry-After": 9}
    )
    message = str(assert_tool_error("FETCH_ERROR", fetch_url_content, URL))
    assert r'HTTP 500 and said: {"message": "参数错误 [x]\(http' in message
    assert len(message) < 1200
    assert "Slow down[2J Notes: x" in str(
        assert_tool_error("RATE_LIMITED", fetch_url_content, f"{URL}/busy")
    )


@pytest.mark.parametrize(
    "route",
    [
        Route("", headers={"Refresh": "0; url=/v2/new"}),
        '<base href="/v2/"><meta http-equiv=refresh content="0;url=new">',
    ],
)
def test_a_refresh_in_a_header_or_under_a_base_is_followed(web, route):
    web[URL] = route
    web["https://site.example/v2/new"] = make_article()
    assert fetch_url_content(URL).url == "https://site.example/v2/new"


def test_an_apis_next_page_is_named(web):
    web[URL] = Route(["a"], headers={"Link": '</page?p=0>; rel="prev", </page?p=2>; rel="next"'})
    assert fetch_url_content(URL).notes == [f"the next page is {URL}?p=2"]


@pytest.mark.parametrize("suffix", [".", "),", "?!", "**"])
def test_a_missing_url_is_retried_without_sentence_punctuation(web, suffix):
    web[f"{URL}*"] = lambda request: make_article() if request.url == URL else Route(status=404)
    assert fetch_url_content(URL + suffix).url == URL


@pytest.mark.parametrize(("path", "copy"), [("a.html", "a.md"), ("a/", "a/index.html.md")])
def test_each_conventional_markdown_url_is_tried(web, path, copy):
    web["https://site.example/*"] = SHELL
    web[f"https://site.example/{copy}"] = make_response("# Copy\n\nText", "text/plain")
    assert fetch_url_content(f"site.example/{path}").via == "Markdown copy"


@pytest.mark.parametrize(
    ("markdown", "mode", "is_html"),
    [
        ('# Prices\n\n<PriceTable plan="all" />\n', "full", True),
        ("# Prices\n\nAsk us.", "page", True),
        ("# Prices\n\nAsk us.", "full", False),
    ],
)
def test_negotiated_markdown_gives_way_to_html_that_has_more(web, markdown, mode, is_html):
    def negotiate(request):
        prefers_markdown = "markdown" in request.headers["accept"]
        return make_response(markdown, "text/markdown") if prefers_markdown else make_article()

    web[URL] = negotiate
    assert ("ten requests" in fetch_url_content(URL, extract_mode=mode).content) == is_html


PAGE_WITH_FOOTER = make_article(paragraphs=80) + "<footer><p>Set berth_limit to nine.</p></footer>"


@pytest.mark.parametrize("query", ["berth_limit", '"to nine"', "berth"])
def test_a_miss_in_the_main_content_is_searched_in_the_whole_page(web, query):
    web[URL] = PAGE_WITH_FOOTER
    page = fetch_url_content(URL, query=query)
    assert "berth_limit to nine" in page.content
    assert "found outside the main content" in page.notes[-1]
    assert len(web.requests) == 1


def test_absence_is_claimed_only_for_the_text_that_was_searched(web):
    web[URL] = (PAGE_WITH_FOOTER, Route(status=404), PAGE_WITH_FOOTER)
    fetch_url_content(URL)
    assert (
        '"quay_limit" is not in the main content'
        in fetch_url_content(URL, query="quay_limit").notes
    )
    assert '"quay_limit" is not on the page' in fetch_url_content(URL, query="quay_limit").notes


def test_a_page_does_not_wait_behind_larger_conversions(web, monkeypatch):
    started = threading.Semaphore(0)
    released = threading.Event()
    convert_document = online_search.convert_document

    def convert_slowly(document, options):
        if "large" in document.url:
            started.release()
            released.wait(60)
        return convert_document(document, options)

    monkeypatch.setattr(online_search, "convert_document", convert_slowly)
    web[f"{URL}/large*"] = make_response("word " * 190_000, "text/plain")
    web[URL] = make_article(paragraphs=1000)
    with ThreadPoolExecutor() as pool:
        jobs = [pool.submit(fetch_url_content, f"{URL}/large{n}") for n in range(2)]
        assert all(started.acquire(timeout=30) for _ in jobs)
        try:
            assert fetch_url_content(URL).title == "Guide"
            assert not any(job.done() for job in jobs)
        finally:
            released.set()
