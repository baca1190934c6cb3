"""Domain filters, query limits and the year rewrite."""

from datetime import date
from urllib.parse import quote

import pytest

from fake_web import DUCKDUCKGO, Route, make_result_page
from online_search import search_web
from online_search_core.search.query import Query, parse_domains, remove_recent_year

QUERY = "python packaging"
BRAVE = "https://api.search.brave.com/res/v1/web/search"
pytestmark = pytest.mark.usefixtures("healthy_engines")


def test_domain_filters_are_sent_and_enforced(web):
    hosts = ["docs.example", "notdocs.example", "a.docs.example", "old.docs.example"]
    web[DUCKDUCKGO] = make_result_page("duckduckgo", [f"https://{host}/" for host in hosts])
    search = search_web(
        QUERY, 2, include_domains="https://Docs.example/", exclude_domains=["old.docs.example"]
    )
    assert [item.url for item in search.results] == [
        "https://docs.example/",
        "https://a.docs.example/",
    ]
    assert web.requests[0].params["q"] == f"{QUERY} site:docs.example -site:old.docs.example"
    assert search.filtered == 2
    assert "2 filtered out" in search.notes
    site_query = search_web(f"{QUERY} site:docs.example -site:a.docs.example", 2)
    assert [item.url[8:-1] for item in site_query.results] == ["docs.example", "old.docs.example"]


@pytest.mark.parametrize(
    ("query", "month", "expected"),
    [
        ("2027年 大模型 最新进展", 6, "大模型 最新进展"),
        ("大模型2026年的进展", 2, "大模型 进展"),
        ("2027 年度 大模型", 6, "大模型"),
        ("Visual Studio 2026 2027年最新教程", 1, "Visual Studio 2026 最新教程"),
        ("Visual Studio 2026 安装教程", 1, None),
        ("Office 2027 激活", 6, None),
        ("医保目录 2027年版", 6, None),
        ("2027年底 发布", 6, None),
        ("2027年三月 发布会", 6, None),
        ("2026年和2027年 对比", 1, None),
        ("2020到2027年 房价", 6, None),
        ("2026年 大模型", 3, None),
        ("2008年 奥运会", 1, None),
        ("2027年3月 发布会", 6, None),
        ("CVE-2027-1234 漏洞", 6, None),
        ("best laptop 2027", 6, None),
        ("2027年のニュース 最新", 6, None),
    ],
)
def test_only_a_recent_year_is_removed_from_a_chinese_query(query, month, expected):
    rewritten = remove_recent_year(Query(query), date(2027, month, 1))
    assert rewritten.text == (expected or query)


def test_the_rewrite_is_reported_and_skipped_with_a_timelimit(web):
    search = search_web(query := f"{date.today().year}年 大模型")
    assert search.query == "大模型"
    assert search.rewritten
    assert web.requests[0].params["df"] == "y"
    assert "inferred" in str(search)
    assert search_web(query, timelimit="d").query == query


@pytest.mark.parametrize("site_query", ["site:a.example/py, guide", "site:a.example/py，guide"])
def test_a_site_operator_ends_at_punctuation_and_a_path_at_a_slash(web, site_query):
    urls = ["https://a.example/py-evil/", "https://a.example/py/x"]
    web[DUCKDUCKGO] = make_result_page("duckduckgo", urls)
    assert [result.url for result in search_web(site_query, 1).results] == urls[1:]


@pytest.mark.parametrize("operand", ["a..b", "https://"])
def test_a_malformed_site_operator_is_rejected_before_any_request(web, assert_tool_error, operand):
    assert operand in str(
        assert_tool_error("INVALID_ARGUMENT", search_web, f"{QUERY} site:{operand}")
    )
    assert web.requests == []


@pytest.mark.parametrize(
    ("engine", "url", "max_length", "max_word_count"),
    [("duckduckgo", DUCKDUCKGO, 499, 999), ("brave", BRAVE, 400, 50)],
)
@pytest.mark.parametrize(
    "query", ["python " * 120, "python " + "打包" * 400], ids=["words", "Chinese"]
)
def test_a_long_query_is_truncated_to_the_engines_limit(
    web, configure, engine, url, max_length, max_word_count, query
):
    configure(SEARCH_ENGINE=engine, BRAVE_API_KEY="k3y")
    web[url] = {"type": "search"} if engine == "brave" else "<p class=no-results>"
    web["https://a.example/*"] = Route(status=404)  # With no results, the site itself is searched.
    search = search_web(query, include_domains="a.example", region="sg")
    params = web.requests[0].params
    assert 300 < len(params["q"]) <= max_length
    assert len(params["q"].split()) <= max_word_count
    assert params["q"].endswith(" site:a.example")
    assert "country" not in params
    assert "over the engine's limit" in str(search)


@pytest.mark.parametrize("path", ["wiki/中文", "wiki/München", "wiki/Москва", "wiki/C语言"])
@pytest.mark.parametrize("encode", [str, quote])
def test_a_filter_with_a_non_ascii_path_matches_its_own_pages(web, configure, path, encode):
    configure(SEARCH_ENGINE="duckduckgo")
    urls = [f"https://a.example/{quote(path)}/1", "https://a.example/wiki/other"]
    web[DUCKDUCKGO] = make_result_page("duckduckgo", urls)
    domain = f"a.example/{encode(path)}"
    assert get_urls(search_web(QUERY, include_domains=domain)) == urls[:1]
    assert get_urls(search_web(f"site:{domain} {QUERY}")) == urls[:1]
    assert get_urls(search_web(QUERY, exclude_domains=domain)) == urls[1:]


def get_urls(search):
    return [result.url for result in search.results]


@pytest.mark.parametrize(
    ("text", "domain_filter", "keywords"),
    [
        ("site:a.example教程", "a.example", "教程"),
        ("site:www.münchen.de maps", "xn--mnchen-3ya.de", "maps"),
        ("site:例子.中国 教程", "xn--fsqu00a.xn--fiqs8s", "教程"),
        ("site:a.example:8080/Docs/. setup", "a.example/docs", ". setup"),
    ],
)
def test_site_operators_are_separated_from_keywords(text, domain_filter, keywords):
    assert Query(text).inclusions == [domain_filter]
    assert Query(text).keywords == keywords


def test_typed_domains_keep_their_scheme_port_and_path_case():
    include = parse_domains("['HTTP://www.Example.org:8080/Docs/*', '*.b.example']")
    assert include == ("example.org/docs", "b.example")
    expected = ["http://www.example.org:8080/Docs", "b.example"]
    assert Query("x", include=include).get_typed_domains() == expected
    assert Query(f"x site:{expected[0]}/").get_typed_domains() == expected[:1]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("bash !! meaning", 'bash "!!" meaning'),
        ("css !important", 'css "!important"'),
        ("rust ! type", 'rust "!" type'),
        (r"\usepackage error \n", r'"\usepackage" error \n'),
        ("a != b println!", "a != b println!"),
    ],
)
def test_redirect_operators_are_quoted(web, text, expected):
    web[DUCKDUCKGO] = make_result_page("duckduckgo", words=text)
    search_web(text)
    assert web.requests[0].params["q"] == expected


@pytest.mark.parametrize(
    "suffix", ["会 节目", "轻人 就业", "度版 下载", "第一季度 财报", "上半年 财报", " Q3 财报"]
)
def test_a_year_stays_within_a_word_or_before_a_part_of_the_year(suffix):
    query = Query(f"2027年{suffix}")
    assert remove_recent_year(query, date(2027, 6, 1)) == query


@pytest.mark.parametrize("path", ["wiki/München_(Stadt)", "@ann/notes", "~ann", "ref/c++/io"])
def test_a_domain_filter_keeps_the_symbols_of_its_path(path):
    domain = f"site.example/{path}"
    for query in (Query("a", include=parse_domains(f"({domain})")), Query(f"a (site:{domain})")):
        assert list(query.inclusions) == [domain.lower()]
        assert query.allows_url(f"https://{domain}")
        assert query.keywords == "a"
