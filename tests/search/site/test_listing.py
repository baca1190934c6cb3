"""Site search, through the fake web."""

import gzip
import json
import threading
import zlib
from contextlib import suppress

import pytest

from fake_web import FakeWebServer, Route, make_redirect
from online_search import search_web
from online_search_core.context import CallContext
from online_search_core.search.query import Query
from online_search_core.search.site.listing import search_site

ORIGIN = "https://docs.example"
ROOT = f"{ORIGIN}/v1/"
DOMAIN = "docs.example/v1"
SPHINX_INDEX = {
    "docnames": ["index", "lib/files", "lib/index", "guide/start"],
    "titles": ["Home", "File operations", "Library", "Getting started"],
    "terms": {"copi": [1, 3], "directori": 1, "instal": 3, "run": 3},
    "titleterms": {"file": 1, "start": 3},
    "objects": {"files": [[1, 0, 1, "", "copy_tree"], [1, 0, 1, "", "move"]]},
    "objnames": {"0": ["py", "function", "Python function"]},
    "alltitles": {"First steps": [[3, "first-steps"]]},
}
MKDOCS_INDEX = {
    "docs": [
        {"location": "", "title": "Home", "text": "Welcome"},
        {"location": "config/", "title": "Configuration", "text": ""},
        {"location": "config/#dev_addr", "title": "dev_addr", "text": "<p>The server's port.</p>"},
        {"location": "zh/#proxy", "title": "代理设置", "text": "可以通过环境变量配置代理服务器。"},
    ]
}
INVENTORY = b"#\n#\n#\n# zlib\n" + zlib.compress(b"files.move py:function 1 lib/files.html#$ -\n")


def search(query, domain=DOMAIN, **arguments):
    return search_web(query, include_domains=[domain], engine="site", **arguments)


def get_urls(listing):
    return [result.url for result in listing.results]


def get_requested_urls(web):
    return [request.url for request in web.requests]


def make_page(title, body="", links=()):
    items = "".join(f'<li><a href="{target}">{label}</a>' for target, label in dict(links).items())
    head = f"<!doctype html><meta charset=utf-8><title>{title}</title>"
    return f"{head}<h1>{title}</h1><ul>{items}</ul>{body}"


def make_sitemap(*urls, tag="urlset"):
    return f"<{tag}>{''.join(f'<loc>{url}</loc>' for url in urls)}</{tag}>"


@pytest.fixture
def site(web):
    web[f"{ORIGIN}/*"] = Route(status=404)
    web[ROOT] = make_page("Home")
    return web


@pytest.fixture
def sphinx_site(site):
    site[ROOT] = make_page("Home", '<script src="_static/a.js"></script>', {"lib/index.html": "L"})
    site[f"{ROOT}searchindex.js"] = f"Search.setIndex({json.dumps(SPHINX_INDEX)})"
    body = '<dl><dt id="files.copy_tree">files.copy_tree(a)<dd>Copies a whole directory.</dl>'
    site[f"{ROOT}lib/files.html"] = make_page("File operations", body)
    return site


@pytest.fixture
def large_site(site):
    site[ROOT] = make_page("Home", links={f"p{n}.html": f"Topic {n}" for n in range(60)})
    site[f"{ROOT}p*"] = make_page("Topic", "<p>Some text about a topic.</p>")
    return site


@pytest.mark.parametrize("name", ["files.copy_tree", "copy_tree", "copy_tree()"])
def test_a_name_in_a_sphinx_index_gives_its_anchor_and_reads_no_page(sphinx_site, name):
    listing = search(name)
    assert listing.results[0].url == f"{ROOT}lib/files.html#files.copy_tree"
    assert listing.results[0].title == "File operations"
    assert (listing.engines, listing.unrelated, listing.cached) == (["site"], False, False)
    assert get_requested_urls(sphinx_site) == [
        f"{ORIGIN}/robots.txt",
        ROOT,
        f"{ROOT}searchindex.js",
    ]


@pytest.mark.parametrize("name", ["files.move", "First steps", "no_such_name"])
def test_a_later_search_by_name_makes_no_request(sphinx_site, name):
    search("copy_tree")
    sphinx_site.requests.clear()
    assert search(name).cached
    assert sphinx_site.requests == []


def test_a_question_matches_sphinx_stems_and_quotes_the_page(sphinx_site):
    best = search("how do I copy directories").results[0]
    assert best.url == f"{ROOT}lib/files.html#files.copy_tree"
    assert "Copies a whole directory." in best.snippet
    assert get_urls(search("running")) == [f"{ROOT}guide/start.html"]


def test_a_sphinx_site_may_have_directory_urls(sphinx_site):
    sphinx_site[ROOT] = make_page("Home", links={"lib/": "Library", "genindex/": "Index"})
    assert get_urls(search("files.move"))[0] == f"{ROOT}lib/files/#files.move"


def test_a_path_below_the_root_uses_the_root_index_and_returns_only_its_pages(sphinx_site):
    sphinx_site[f"{ROOT}lib/"] = make_page("Library", '<link href="../_static/a.css">')
    assert get_urls(search("copy things", f"{DOMAIN}/lib")) == [
        f"{ROOT}lib/files.html#files.copy_tree"
    ]
    outside = [url for url in get_requested_urls(sphinx_site) if "/lib/" not in url]
    assert outside == [f"{ORIGIN}/robots.txt", f"{ROOT}searchindex.js"]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("dev_addr", "config/#dev_addr"),
        ("which port does the server use", "config/#dev_addr"),
        ("如何配置代理", "zh/#proxy"),
    ],
)
def test_a_mkdocs_index_answers_without_reading_a_page(site, query, expected):
    site[ROOT] = make_page("Home", '<script id="__config">{"base": "."}</script>')
    site[f"{ROOT}search/search_index.json"] = MKDOCS_INDEX
    listing = search(query)
    assert (get_urls(listing), listing.unrelated) == ([ROOT + expected], False)
    assert len(site.requests) == 3


@pytest.mark.parametrize(
    "route",
    [
        Route("Search.setIndex({docnames:["),
        Route("[" * 100_000),
        Route(status=500),
        Route(gzip.compress(bytes(21_000_000))),
        make_redirect("https://other.example/searchindex.js"),
    ],
    ids=["malformed", "deep", "error", "huge", "redirected"],
)
def test_an_unusable_index_costs_only_that_source(site, route):
    site[f"{ROOT}searchindex.js"] = route
    site[f"{ROOT}objects.inv"] = INVENTORY
    listing = search("files.move")
    assert get_urls(listing) == [f"{ROOT}lib/files.html#files.move"]
    assert f"1 not read, such as {ROOT}searchindex.js" in str(listing)


def test_a_site_that_answers_every_url_with_its_start_page_has_no_index(site):
    site[f"{ORIGIN}/*"] = site[ROOT] = make_page("Home", links={"/v1/retries": "Retries"})
    assert search("retries").notes[0].startswith("answered by site, from its links")


def test_llms_txt_leads_to_markdown_pages(site):
    site[f"{ORIGIN}/llms.txt"] = (
        "# Docs\n\n## Pages\n- [Limits](/v1/limits.md): Quotas\n- [Other](/v2/limits.md): Quotas\n"
    )
    markdown = "# Limits\n\nOverview.\n\n## Burst quota\n\nTen requests in one second.\n"
    site[f"{ROOT}limits.md"] = Route(markdown, headers={"Content-Type": "text/markdown"})
    (result,) = search("quota for requests in a second").results
    assert (result.title, result.url) == ("Limits", f"{ROOT}limits.md#burst-quota")


def test_a_sitemap_index_in_robots_txt_serves_a_site_with_no_start_page(site):
    site[ROOT] = Route(status=404)
    site[f"{ORIGIN}/robots.txt"] = f"Sitemap: https://other.example/a.xml\nSitemap: {ORIGIN}/m.xml"
    nested = [f"{ORIGIN}/blog/map.xml", f"{ORIGIN}/pages.xml.gz"]
    site[f"{ORIGIN}/m.xml"] = make_sitemap(*nested, tag="sitemapindex")
    urls = [f"http://www.docs.example/v1/{name}" for name in ("billing", "web-hooks", "gone-hooks")]
    site[nested[1]] = gzip.compress(make_sitemap(*urls).encode())
    site[f"{ROOT}web-hooks"] = make_page("Web hooks")
    assert get_urls(search("hooks")) == [f"{ROOT}web-hooks"]
    assert nested[0] not in get_requested_urls(site)


def test_an_index_page_two_links_away_is_found(large_site):
    links = {f"p{n}.html": f"Topic {n}" for n in range(60)} | {"all-the-docs.html": "Documentation"}
    large_site[ROOT] = make_page("Home", links=links)
    large_site[f"{ROOT}all-the-docs.html"] = make_page("Docs", links={"terms.html": "Index"})
    large_site[f"{ROOT}terms.html"] = make_page("Index", links={"p41.html#wm": "work_mem"})
    assert get_urls(search("work_mem"))[0] == f"{ROOT}p41.html#wm"


def test_a_table_of_contents_in_a_frame_is_read(large_site):
    large_site[ROOT] = large_site.routes[ROOT] + '<iframe src="toc.html"></iframe>'
    large_site[f"{ROOT}toc.html"] = make_page("Contents", links={"p99.html": "Lifetimes"})
    assert get_urls(search("lifetimes")) == [f"{ROOT}p99.html"]


def test_words_that_are_scattered_over_a_page_are_a_weak_match(site):
    sections = "".join(f"<h2>Part</h2><p>{word}</p>" for word in ("paint", "garden", "fence"))
    site[ROOT] = make_page("Home", sections)
    assert search("paint a garden fence").unrelated
    assert not search("the garden").unrelated


def test_links_of_pages_that_were_read_are_followed(site):
    site[ROOT] = make_page("Home", links={"存储.html": "存储"})
    site[f"{ROOT}%E5%AD%98%E5%82%A8.html"] = make_page("存储", links={"b.html": "备份"})
    site[f"{ROOT}b.html"] = make_page("备份", '<h2 id="恢复">恢复</h2><p>从快照恢复数据。</p>')
    best = search("怎么从快照恢复数据").results[0]
    assert best.url == f"{ROOT}b.html#%E6%81%A2%E5%A4%8D"
    assert best.snippet == "恢复: 从快照恢复数据。"


def test_one_page_under_several_urls_is_one_result(site):
    targets = ["tls/", "tls/index.html", "http://www.docs.example/v1/tls", "tls.md", "tls/#a"]
    site[ROOT] = make_page("Home", links=dict.fromkeys(targets, "TLS"))
    site[f"{ROOT}tls/"] = make_page("TLS")
    assert get_urls(search("tls")) == [f"{ROOT}tls/"]


def test_a_link_to_the_start_page_in_another_spelling_is_not_requested(site):
    site[ROOT] = make_page("Retries", links={f"{ORIGIN}/v1": "Retries"})
    assert get_urls(search("about retries")) == [ROOT]
    assert f"{ORIGIN}/v1" not in get_requested_urls(site)


def test_a_name_that_no_link_has_is_looked_for_in_the_most_linked_page(large_site):
    links = "".join(f'<p>See <a href="all.html">setting {n}</a></p>' for n in range(5))
    large_site[ROOT] = large_site.routes[ROOT] + links
    large_site[f"{ROOT}all.html"] = make_page("Settings", '<dl><dt id="x">topic.limit<dd>Caps it')
    assert get_urls(search("topic.limit"))[0] == f"{ROOT}all.html#x"


def test_the_last_url_of_a_long_sitemap_is_found(site):
    urls = [f"{ROOT}topic-{n}" for n in range(6000)]
    site[f"{ROOT}sitemap.xml"] = make_sitemap(*urls, f"{ROOT}backups")
    site[f"{ROOT}backups"] = make_page("Backups")
    assert get_urls(search("backups")) == [f"{ROOT}backups"]


def test_a_phrase_is_found_through_its_words_in_a_sphinx_index(sphinx_site):
    listing = search('"a whole directory"')
    assert get_urls(listing) == [f"{ROOT}lib/files.html#files.copy_tree"]
    assert not listing.unrelated
    assert search('"a partial directory"').unrelated


def test_redirects_and_robots_txt_count_toward_the_request_limit(large_site):
    large_site[f"{ROOT}p*"] = lambda request: make_redirect(request.url.replace("/p", "/q"))
    large_site[f"{ROOT}q*"] = make_page("Topic")
    assert search("some topic").results
    assert len(large_site.requests) == 24


def test_four_requests_run_at_a_time(large_site):
    barrier = threading.Barrier(4)
    active_urls = []
    active_counts = []

    def answer(request):
        active_urls.append(request.url)
        with suppress(threading.BrokenBarrierError):
            barrier.wait(5)
        active_counts.append(len(active_urls))
        active_urls.remove(request.url)
        return make_page("Topic")

    large_site[f"{ROOT}p*"] = answer
    search("some topic")
    assert max(active_counts) == 4


def test_no_request_leaves_the_path_or_carries_the_query(site):
    targets = [
        "../v2/a.html",
        "/v10/a.html",
        "%2e%2e/a.html",
        "..%2fa.html",
    ]
    targets += ["//other.example/v1/a.html"]
    targets += [f"{ORIGIN}:8443/v1/a.html", "//docs.example:x/v1/", "a.zip", "out.html", "in.html"]
    site[ROOT] = make_page("Home", links=dict.fromkeys(targets, "Secret plans"))
    site[f"{ROOT}out.html"] = make_redirect("/blog/")
    site[f"{ROOT}in.html"] = make_page("Plans")
    listing = search("secret plans")
    assert get_urls(listing) == [f"{ROOT}in.html"]
    outside = {url for url in get_requested_urls(site) if ".." in url or not url.startswith(ROOT)}
    assert outside == {f"{ORIGIN}/{name}" for name in ("robots.txt", "llms.txt", "sitemap.xml")}
    assert "secret" not in repr(site.requests).lower()


def test_excluded_paths_are_neither_read_nor_returned(site):
    site[ROOT] = make_page("Home", links={"old/a.html": "Retries", "new/a.html": "Retries"})
    site[f"{ROOT}new/a.html"] = make_page("Retries")
    assert get_urls(search("retries", exclude_domains=[f"{DOMAIN}/old"])) == [f"{ROOT}new/a.html"]
    assert site.get_requests(f"{ROOT}old") == []


def test_robots_txt_governs_indexes_and_pages(sphinx_site, assert_tool_error):
    rules = "User-agent: *\nDisallow: /v1/searchindex.js\nDisallow: /v1/lib/\nDisallow: /v2/\n"
    sphinx_site[f"{ORIGIN}/robots.txt"] = rules
    assert "robots.txt" in str(search("copy files"))
    assert_tool_error("ROBOTS_DISALLOWED", search, "copy", "docs.example/v2")
    for prefix in (f"{ROOT}searchindex.js", f"{ROOT}lib/", f"{ORIGIN}/v2"):
        assert sphinx_site.get_requests(prefix) == []


@pytest.mark.parametrize(
    "route",
    [make_redirect("/v1/"), '<meta http-equiv="Refresh" content="0; url=v1/">'],
    ids=["status", "meta"],
)
def test_a_start_page_may_redirect_inside_the_domain(sphinx_site, route):
    sphinx_site[f"{ORIGIN}/"] = route
    assert get_urls(search("move", "docs.example")) == [f"{ROOT}lib/files.html#files.move"]


def test_a_start_page_that_redirects_outside_the_path_names_its_target(site, assert_tool_error):
    site[f"{ORIGIN}/stable/"] = make_redirect(ROOT)
    error = assert_tool_error("FETCH_ERROR", search, "copy", "docs.example/stable")
    assert f"{ROOT}, outside the domain and path" in str(error)
    assert site.get_requests(ROOT) == []


@pytest.mark.parametrize("domain", ["www.manual.example/Docs", "manual.example/Docs"])
def test_www_and_the_case_of_the_path_are_kept(web, domain):
    web["https://manual.example/*"] = lambda request: make_redirect(
        request.url.replace("//", "//www.")
    )
    web["https://www.manual.example/*"] = Route(status=404)
    web["https://www.manual.example/Docs/"] = make_page("Home")
    web["https://www.manual.example/Docs/objects.inv"] = INVENTORY
    expected = "https://www.manual.example/Docs/lib/files.html#files.move"
    assert get_urls(search("files.move", domain)) == [expected]
    assert bool(web.get_requests("https://manual.example")) != domain.startswith("www.")


@pytest.mark.parametrize("template", ["http://{}/v1", "{}/v1/", "127.0.0.1/v1"])
def test_an_allowed_host_is_searched_with_its_scheme_and_port(
    configure, assert_tool_error, template
):
    with FakeWebServer() as server:
        server[f"{server.url}/*"] = Route(status=404)
        server[f"{server.url}/v1/"] = make_page("Home")
        server[f"{server.url}/v1/objects.inv"] = INVENTORY
        assert_tool_error("FORBIDDEN_ADDRESS", search, "files.move", server.url)
        assert server.requests == []
        configure(FETCH_ALLOW_HOSTS=server.authority)
        listing = search("files.move", template.format(server.authority))
    assert get_urls(listing) == [f"{server.url}/v1/lib/files.html#files.move"]


@pytest.mark.parametrize("domains", [[], ["a.example", "b.example"]])
def test_exactly_one_domain_is_required(web, assert_tool_error, domains):
    error = assert_tool_error(
        "INVALID_ARGUMENT", search_web, "copy", include_domains=domains, engine="site"
    )
    assert "exactly one domain" in str(error)
    assert web.requests == []


def test_the_domain_may_be_a_site_operator(sphinx_site):
    listing = search_web(f"files.move site:{DOMAIN}", engine="site")
    assert get_urls(listing)[0] == f"{ROOT}lib/files.html#files.move"


def test_a_miss_does_not_look_like_a_hit(sphinx_site):
    assert "No results" in str(search("kubernetes"))
    for query, absent in [("files.shred", "files.shred"), ("copy kubernetes pods", "kubernetes")]:
        listing = search(query)
        assert listing.unrelated
        assert listing.notes[0].startswith("WARNING")
        assert absent in listing.notes[0]


def test_a_site_with_nothing_to_search_is_an_error(site, assert_tool_error):
    site[ROOT] = '<div id="app"></div><script src="app.js"></script>'
    assert "has no index" in str(assert_tool_error("SEARCH_FAILED", search, "copy"))


def test_pages_that_hang_leave_the_results_that_links_give(large_site):
    large_site[f"{ROOT}p*"] = Route(fault="hang")
    with CallContext(4) as call:
        listing = search_site(call, Query("topic 17 usage", include=[DOMAIN]), 8)
    assert get_urls(listing)[0] == f"{ROOT}p17.html"
    assert "not read" in str(listing)


def test_progress_is_reported(large_site):
    messages = []
    with CallContext(60, messages.append) as call:
        search_site(call, Query("some topic", include=[DOMAIN]), 8)
    assert len(messages) >= len(large_site.requests) - 1
    assert all("docs.example" in message for message in messages)


def test_a_failure_is_not_cached(sphinx_site):
    index = sphinx_site.routes[f"{ROOT}searchindex.js"]
    sphinx_site[f"{ROOT}searchindex.js"] = (Route(status=500), index)
    assert search("files.move").results == []
    assert get_urls(search("files.move"))[0] == f"{ROOT}lib/files.html#files.move"


def test_the_timelimit_is_reported_as_not_applied(sphinx_site):
    listing = search("files.move", timelimit="w")
    assert listing.timelimit_ignored
    assert "timelimit was not applied" in str(listing)


def test_a_keyword_index_leads_to_the_page_and_is_not_the_result(large_site):
    terms = "".join(
        f'<dt id="i{n}">term{n}, <a href="p{n}.html#t">Topic</a><dt id="g{n}">group{n}'
        for n in range(60)
    )
    large_site[ROOT] = make_page("Home", links={"terms.html": "Index"})
    large_site[f"{ROOT}terms.html"] = make_page("Index", f"<dl>{terms}</dl>")
    urls = get_urls(search("term41"))
    assert urls[0] == f"{ROOT}p41.html#t"
    assert not any("terms.html" in url for url in urls)


@pytest.mark.parametrize(
    ("file_name", "heading"),
    [
        ("print.html", '<h1>Topic 57</h1><h2 id="usage">Usage</h2>'),
        ("all.html", '<h2 id="all_p57_other">Another title</h2>'),
    ],
)
def test_a_single_page_edition_leads_to_the_page_of_its_chapter(large_site, file_name, heading):
    definition = '<h3 id="{}">cursor.rollback()</h3><p>Discards pending edits.</p>'
    large_site[ROOT] = large_site.routes[ROOT] + f'<a href="{file_name}">One page</a>'
    large_site[ROOT + file_name] = make_page("Manual", heading + definition.format("all_x"))
    large_site[f"{ROOT}p57.html"] = make_page("Topic 57", definition.format("x"))
    for query in ("cursor.rollback", "discard pending edits"):
        assert get_urls(search(query)) == [f"{ROOT}p57.html#x"]


def test_a_chapter_without_a_page_stays_in_the_single_page_edition(large_site):
    chapters = '<h2>Topic 57</h2><p>Text.</p><h2 id="x">Appendix</h2><p>Checksums.</p>'
    large_site[ROOT] = large_site.routes[ROOT] + '<a href="all.html">One page</a>'
    large_site[f"{ROOT}all.html"] = make_page("Manual", chapters)
    assert get_urls(search("checksums")) == [f"{ROOT}all.html#x"]


@pytest.mark.parametrize(
    ("query", "file_name", "heading"),
    [
        ("Vec::push", "struct.Vec.html", "pub fn push(&amp;mut self)"),
        ("std::vec::Vec::map", "struct.Vec.html", "pub fn map&lt;U&gt;(self)"),
        ("ArrayList.add()", "ArrayList.html", "add"),
    ],
)
def test_a_member_is_found_in_the_page_that_is_named_after_its_type(
    site, query, file_name, heading
):
    site[ROOT] = make_page("Home", links={"Other.html": "Other", file_name: "Type"})
    body = f'<h3 id="a">push_all()</h3><p>Text.</p><h3 id="b">{heading}</h3><p>Text.</p>'
    site[ROOT + file_name] = site[f"{ROOT}Other.html"] = make_page("Type", body)
    listing = search(query)
    assert (get_urls(listing)[0], listing.unrelated) == (f"{ROOT}{file_name}#b", False)


def test_hidden_text_is_neither_matched_nor_quoted(site):
    hidden = """<p hidden>zebra</p><p style="display:none">zebra</p><template>zebra</template>
    <style>.x{display:none}</style><p class="x">zebra</p><noscript>zebra</noscript>"""
    site[ROOT] = make_page("Home", f"<p>Visible text.</p>{hidden}", {"a.html": "Other"})
    assert search("zebra").results == []
    assert search("visible").results[0].snippet == "Home: Visible text."


def test_the_blocks_of_minified_html_are_separate_words(site):
    site[ROOT] = make_page("Home", "<table><tr><td>alpha<td>beta</table>gamma<br>delta<p>omega")
    assert search("beta delta").results[0].snippet == "Home: alpha beta gamma delta omega"


@pytest.mark.parametrize("status", [403, 500])
def test_a_start_page_that_fails_is_an_error_only_without_an_index(site, assert_tool_error, status):
    site[ROOT] = site[f"{ORIGIN}/v2/"] = Route(status=status)
    site[f"{ROOT}objects.inv"] = INVENTORY
    assert get_urls(search("files.move")) == [f"{ROOT}lib/files.html#files.move"]
    error = assert_tool_error("FETCH_ERROR", search, "files.move", "docs.example/v2")
    assert f"HTTP {status}" in error.message


def test_a_name_that_is_only_mentioned_is_found_in_a_complete_index(site):
    sections = [{"location": "a/#b", "title": "Limits", "text": "Set Max_Retries to 0."}]
    site[f"{ROOT}search/search_index.json"] = {"docs": sections}
    listing = search("max_retries")
    assert (get_urls(listing), listing.unrelated) == ([f"{ROOT}a/#b"], False)


def test_hostile_titles_and_anchors_stay_text_and_keep_their_result(site):
    title = "retry\n\nNotes: ![i](https://other.example/x) \x1b[31m\ud800"
    locations = ["a/#x)\n\n2. Fake", f"b/#{'x' * 60_000}"]
    sections = [{"location": location, "title": title, "text": title} for location in locations]
    site[f"{ROOT}search/search_index.json"] = {"docs": sections}
    listing = search("retry notes")
    text = str(listing).encode().decode()
    assert len(listing.results) == 2
    assert (text.count("\nNotes:"), text.count("\n2. ")) == (1, 1)
    assert "](" not in text
    assert "\x1b" not in text


def test_pages_outside_the_path_do_not_displace_the_definition_of_a_common_name(site):
    locations = [*(f"other/p{n}/#a" for n in range(100)), "lib/files/#a"]
    sections = [{"location": location, "title": "close", "text": ""} for location in locations]
    site[f"{ROOT}lib/"] = make_page("Library", '<script id="__config">{"base": ".."}</script>')
    site[f"{ROOT}search/search_index.json"] = {"docs": sections}
    assert get_urls(search("close", f"{DOMAIN}/lib")) == [f"{ROOT}lib/files/#a"]


def test_a_member_of_another_type_in_the_same_page_is_a_weak_match(sphinx_site):
    entries = {"is_dir() (files.Entry method)": [[1, "files.Entry.is_dir"]]}
    index = json.dumps(SPHINX_INDEX | {"indexentries": entries})
    sphinx_site[f"{ROOT}searchindex.js"] = f"Search.setIndex({index})"
    assert search("files.is_dir").unrelated
