"""The language that each engine is told."""

import pytest

from fake_web import BING, CHINESE_BING, make_result_page
from online_search import search_web

BRAVE = "https://api.search.brave.com/res/v1/web/search"


@pytest.mark.parametrize(
    ("query", "region", "searxng_language", "brave_language", "bing_market"),
    [
        ("async tutorial", "wt-wt", "all", None, "en-US"),
        ("λ calculus in μs", "wt-wt", "all", None, "en-US"),
        ("异步编程 教程", "wt-wt", "zh-CN", "zh-hans", "zh-CN"),
        ("史蒂夫・乔布斯", "wt-wt", "zh-CN", "zh-hans", "zh-CN"),
        ("非同期処理の入門", "wt-wt", "ja-JP", "jp", "ja-JP"),
        ("python 비동기", "wt-wt", "ko-KR", "ko", "ko-KR"),
        ("Асинхронный python", "wt-wt", "ru-RU", "ru", "ru-RU"),
        ("асинхронні функції", "wt-wt", "uk-UA", "uk", "uk-UA"),
        ("προγραμματισμός", "wt-wt", "el-GR", None, "el-GR"),
        ("برمجة", "wt-wt", "ar-SA", "ar", "ar-SA"),
        ("async Anleitung", "de-de", "de-DE", "de", "de-DE"),
        ("асинхронно", "bg-bg", "bg-BG", "bg", "bg-BG"),
        ("非同步", "tw-tzh", "zh-TW", "zh-hant", "zh-TW"),
        ("東京", "jp-jp", "ja-JP", "jp", "ja-JP"),
        ("async guia", "br-pt", "pt-BR", "pt-br", "pt-BR"),
        ("async guide", "no-no", "no-NO", "nb", "no-NO"),
    ],
)
def test_engines_get_the_regions_language_or_else_the_scripts(
    web, configure, query, region, searxng_language, brave_language, bing_market
):
    configure(SEARXNG_URL=web.url, BRAVE_API_KEY="k3y")
    web[f"{web.url}/search"] = {"results": []}
    web[BRAVE] = {"type": "search"}
    web[BING] = web[CHINESE_BING] = make_result_page("bing", words=query)
    params = {}
    for engine in ("searxng", "brave", "bing"):
        configure(SEARCH_ENGINE=engine)
        search_web(query, region=region)
        params[engine] = web.requests[-1].params
    assert params["searxng"]["language"] == searxng_language
    assert params["brave"].get("search_lang") == brave_language
    assert params["bing"]["mkt"] == bing_market
