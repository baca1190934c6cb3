"""Declares every search engine and the default chain. A new engine is added here."""

import re
from dataclasses import replace

from online_search_core import PRODUCT_NAME
from online_search_core.durations import DAY, HOUR, MINUTE
from online_search_core.search.backends.base import Backend
from online_search_core.search.backends.ddgs import DdgsBackend
from online_search_core.search.backends.json_api import ApiBackend, SearxngBackend
from online_search_core.search.backends.scraper import ScraperBackend, ScraperConfig

DEFAULT_CHAIN = """duckduckgo tavily-free keenable anysearch ddgs bing so360 baidu sogou yandex
google""".split()

_DUCKDUCKGO_MAX_QUERY_LENGTH = 499
SCRAPERS = (
    ScraperBackend(
        engine="duckduckgo",
        max_query_length=_DUCKDUCKGO_MAX_QUERY_LENGTH,
        config=ScraperConfig(
            url="https://html.duckduckgo.com/html/?q={query}",
            timelimit=("df=d", "df=w", "df=m", "df=y"),
            region="kl={region}",
            row="div.web-result, tr:has(a.result-link)",
            title="a.result__a, a.result-link",
            link=("a.result__a@href", "a.result-link@href"),
            snippet=(".result__snippet", "+ .result-snippet"),
            date=(".result__extras__url > span:not([class])",),
            skip=".result--ad, .result--no-result, .result-sponsored",
            skip_urls=("duckduckgo.com/y.js",),
            wrappers=("duckduckgo.com/l/",),
            blocked="#challenge-form, form#challenge, [class^=anomaly-modal]",
            empty=".no-results, .no-results__message, .result--no-result",
        ),
    ),
    ScraperBackend(
        engine="bing",
        enforces_timelimit=False,  # Its filter is reported to need JavaScript.
        config=ScraperConfig(
            # Without the home page's cookies, `form` and a market, its results are often unrelated.
            url="https://www.bing.com/search?q={query}&form=QBRE&mkt={likely_market}",
            home="https://www.bing.com/",
            chinese_host="cn.bing.com",
            timelimit=(
                'filters=ex1:"ez1"',
                'filters=ex1:"ez2"',
                'filters=ex1:"ez3"',
                'filters=ex1:"ez5_{day_ago}_{day}"',
            ),
            row="#b_results > li.b_algo",
            title="h2",
            link=("h2 a@href", "a:has(h2)@href"),
            snippet=(".b_caption p", "p[class*=b_lineclamp]"),
            strip=".algoSlug_icon",
            skip_urls=("bing.com/aclick",),
            wrappers=("bing.com/ck/a",),
            blocked="div.captcha, #turnstile-widget",
            empty="li.b_no",
        ),
    ),
    ScraperBackend(
        engine="so360",
        prefers_chinese=True,
        config=ScraperConfig(
            url="https://www.so.com/s?q={query}",
            home="https://www.so.com/",
            timelimit=("adv_t=d", "adv_t=w", "adv_t=m", "adv_t=y"),
            row="li.res-list",
            title="h3 a",
            link=("h3 a@data-mdurl", "h3 a@href"),
            snippet=(".res-desc", ".res-list-summary", ".res-comm-con", ".res-rich"),
            date=("p.gray, p.gray-info, p.info",),
            skip=".g-mohe",
            skip_urls=("fanyi.so.com/",),
            wrappers=("so.com/link",),
            blocked="#verifyform",
            blocked_urls=("qcaptcha.so.com/",),
            empty="#no-result, p:-soup-contains('未找到相关搜索结果')",
        ),
    ),
    ScraperBackend(
        engine="baidu",
        enforces_timelimit=False,
        prefers_chinese=True,
        retries_in_browser=True,
        config=ScraperConfig(
            url="https://www.baidu.com/s?wd={query}&ie=utf-8",
            home="https://www.baidu.com/",
            timelimit=("gpc=stf%3D{since},{now}%7Cstftype%3D1",) * 4,
            row="#content_left > .result, #content_left .result-op[tpl^=news-n]",
            title="h3 a",
            link=("@mu", "h3 a@href"),
            snippet=("[class*=summary-text]", "[data-module=abstract], .c-abstract, .c-color-text"),
            date=("[class*=prefix-time]", ".c-color-gray2"),
            skip="[data-tuiguang], .ec-tuiguang",
            skip_urls=("nourl.ubs.baidu.com/", "recommend_list.baidu.com/", "baidu.com/baidu.php"),
            wrappers=("baidu.com/link",),
            blocked=".passMod_dialog-wrapper, title:-soup-contains('安全验证'), "
            "body>[href*=wappass]",
            blocked_urls=("wappass.baidu.com/",),
            empty=".content_none .nors",
        ),
    ),
    ScraperBackend(
        engine="sogou",
        prefers_chinese=True,
        config=ScraperConfig(
            url="https://www.sogou.com/web?query={query}&ie=utf8",
            home="https://www.sogou.com/",
            timelimit=(
                "tsn=1&s_from=inttime_day",
                "tsn=2&s_from=inttime_week",
                "tsn=3&s_from=inttime_month",
                "tsn=4&s_from=inttime_year",
            ),
            row=".results > div.vrwrap, .results > div.rb",
            title="h3 a",
            link=("h3 a[href^=http]@href", ".r-sech@data-url", "h3 a@href"),
            snippet=(".space-txt", ".star-wiki", ".ft"),
            date=(".cite-date",),
            skip=".middle-better-hintBox, .reactResult",
            wrappers=("sogou.com/link",),
            blocked="#seccodeForm, p:-soup-contains('请输入验证码', '访问过于频繁')",
            blocked_urls=("sogou.com/antispider",),
        ),
    ),
    ScraperBackend(
        engine="yandex",
        mirror_urls=("https://yandex.ru", "https://ya.ru"),
        config=ScraperConfig(
            url="https://yandex.com/search/?text={query}",
            row="#search-result > li[data-fast]:not([data-fast-name])",
            title="a.OrganicTitle-Link",
            link=("a.OrganicTitle-Link@href",),
            snippet=(".OrganicTextContentSpan",),
            skip=":-soup-contains-own('Промо', 'Реклама')"
            ":not(.OrganicTitle-Link *, .OrganicText *)",
            skip_urls=("yabs.yandex.ru", "yabs.yandex.com"),
            blocked=".CheckboxCaptcha, form[action*=checkcaptcha]",
            blocked_urls=("yandex.com/showcaptcha", "yandex.ru/showcaptcha"),
            empty=".EmptySearchResults",
        ),
    ),
    ScraperBackend(
        engine="google",
        config=ScraperConfig(
            url="https://www.google.com/search?q={query}",
            browser=True,
            timelimit=("tbs=qdr:d", "tbs=qdr:w", "tbs=qdr:m", "tbs=qdr:y"),
            region="hl={language}&gl={country}",
            row="#rso div.tF2Cxc:not(.related-question-pair *, [data-text-ad] *)",
            title="h3",
            link=("a:has(h3)@href",),
            snippet=(".VwiC3b",),
            wrappers=("google.com/url", "google.com/goto"),
            blocked="#captcha-form, "
            "body:not(:has(#botstuff)) [href*='/httpservice/retry/enablejs']",
            blocked_urls=("google.com/sorry/", "sorry.google.com/", "consent.google.com/"),
            empty="#botstuff:-soup-contains('did not match any documents')",
        ),
    ),
)

_TIME_RANGES = {None: "", "d": "day", "w": "week", "m": "month", "y": "year"}
_QUOTA_EXHAUSTED = "the quota is exhausted"
_BAD_QUERY = ("bad query", 0)
_BAD_BRAVE_KEY = ("check BRAVE_API_KEY", 0)
# Brave answers HTTP 422 to any other country or language.
_BRAVE_COUNTRIES = """ar at au be br ca ch cl cn de dk es fi fr gb hk id in it jp kr mx my nl no nz
ph pl pt ru sa se tr tw us za""".split()
_BRAVE_LANGUAGES = """ar bg cs da de en es et fi fr he hi hr hu is it ko lt lv nl pl ro ru sk sl sr
sv th tr uk""".split()
_BRAVE_CODES_BY_MARKET = {
    "en-GB": "en-gb",
    "ja-JP": "jp",
    "no-NO": "nb",
    "pt-BR": "pt-br",
    "pt-PT": "pt-pt",
    "zh-CN": "zh-hans",
    "zh-HK": "zh-hant",
    "zh-TW": "zh-hant",
}


def _get_brave_language(market: str) -> str:
    language, _, _ = market.partition("-")
    return _BRAVE_CODES_BY_MARKET.get(market, language if language in _BRAVE_LANGUAGES else "")


_TAVILY = ApiBackend(
    engine="tavily",
    required_setting="tavily_api_key",
    url="https://api.tavily.com/search",
    headers={"Authorization": "Bearer {key}"},
    supports_operators=False,
    max_query_length=400,
    enforces_timelimit=False,  # `time_range` keeps the pages that have no date.
    build_params=lambda query: {
        "query": query.keywords,
        "time_range": _TIME_RANGES[query.timelimit],
        "include_published_date": bool(query.timelimit),
        "include_domains": query.domains,
        "exclude_domains": [domain for domain in query.exclusions if "/" not in domain],
        "max_results": 20,
    },
    date_path="published_date",
    known_errors={
        "400": _BAD_QUERY,
        "401": ("check TAVILY_API_KEY", 0),
        "403": ("refused", 0),
        "429": ("", MINUTE),
        "432": ("the plan's limit is reached", HOUR),
        "433": ("the spending limit is reached", HOUR),
    },
)
_APIS = (
    replace(
        _TAVILY,
        engine="tavily-free",
        required_setting="",
        headers={"X-Tavily-Access-Mode": "keyless"},
        known_errors={"hourly_cap_reached": ("", HOUR), "daily_cap_reached": ("", DAY)},
    ),
    ApiBackend(
        engine="keenable",
        url="https://api.keenable.ai/v1/search/public",
        headers={"X-Keenable-Title": PRODUCT_NAME},
        supports_operators=False,
        max_domain_count=1,
        build_params=lambda query: {
            "query": query.keywords,
            "published_after": query.start_day,
            "site": query.domains[0] if len(query.domains) == 1 else "",
            "max_results": 20,
            "snippet_max_length": 400,
        },
        snippet_path="snippet description",
        date_path="published_at",
    ),
    ApiBackend(
        engine="anysearch",
        url="https://api.anysearch.com/v1/search",
        supports_operators=False,
        supported_timelimits="",
        max_domain_count=0,
        build_params=lambda query: {
            "query": query.keywords,
            "zone": {"cn": "cn", "": ""}.get(query.locale.country, "intl"),
            "language": {"zh": "zh-CN", "en": "en"}.get(query.locale.language),
            "max_results": 10,
        },
        hits_path="data.results",
        snippet_path="snippet content",
        error_code_path="code",
        known_errors={"402": (_QUOTA_EXHAUSTED, DAY)},
    ),
    SearxngBackend(
        engine="searxng",
        required_setting="searxng_url",
        url="/search",  # Appended to SEARXNG_URL.
        build_params=lambda query: {
            # It parses an unquoted :word as a language, and <word as a timeout.
            "q": re.sub(r"(?<!\S)[:<]\w\S*", r'"\g<0>"', query.text_with_operators),
            "time_range": _TIME_RANGES[query.timelimit],
            # Without it, the instance takes the language from Accept-Language.
            "language": query.language_tag or "all",
            "format": "json",
        },
        date_path="publishedDate",
        upstream_failures_path="unresponsive_engines",
        known_errors={
            "400": _BAD_QUERY,
            "401": ("it requires credentials in SEARXNG_URL", 0),
            "403": ("add json to search.formats in its settings.yml", 0),
            # The limiter also counts the requests that it refuses.
            "429": ("its limiter allows four searches an hour unless this IP is in pass_ip", HOUR),
        },
    ),
    ApiBackend(
        engine="brave",
        required_setting="brave_api_key",
        url="https://api.search.brave.com/res/v1/web/search",
        headers={"X-Subscription-Token": "{key}", "Accept": "application/json"},
        uses_post=False,
        max_query_length=400,
        max_query_word_count=50,
        build_params=lambda query: {
            "q": query.text_with_operators,
            "freshness": query.timelimit and f"p{query.timelimit}",
            "country": query.locale.country in _BRAVE_COUNTRIES and query.locale.country.upper(),
            "search_lang": _get_brave_language(query.language_tag),
            "count": 20,
        },
        hits_path="web.results",
        snippet_path="description",
        date_path="page_age age",
        omits_empty_hits=True,
        returns_html=True,
        known_errors={
            "400": ("not in the key's plan", 0),
            "401": _BAD_BRAVE_KEY,
            "402": (_QUOTA_EXHAUSTED, HOUR),
            "403": _BAD_BRAVE_KEY,
            "422": _BAD_BRAVE_KEY,
            "429": ("", 1),
            "VALIDATION": _BAD_QUERY,
            "QUOTA_LIMITED": (_QUOTA_EXHAUSTED, HOUR),
            "USAGE_LIMIT_EXCEEDED": (_QUOTA_EXHAUSTED, HOUR),
        },
    ),
    _TAVILY,
)

SCRAPER_CONFIGS = {scraper.engine: scraper.config for scraper in SCRAPERS}
_DDGS = DdgsBackend(
    engine="ddgs",
    # An engine that we scrape is never queried again under one of ddgs's browser identities.
    excluded_variants=(*SCRAPER_CONFIGS, "wikipedia", "grokipedia"),
    variant_overrides={
        "duckduckgo": {"max_query_length": _DUCKDUCKGO_MAX_QUERY_LENGTH},
        "mojeek": {"supported_timelimits": ""},
        "yahoo": {"supported_timelimits": "dwm"},
    },
)

ENGINES: dict[str, Backend] = {backend.engine: backend for backend in (*SCRAPERS, _DDGS, *_APIS)}
