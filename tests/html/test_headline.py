"""The title of a page."""

import pytest

from online_search import extract

URL = "https://site.example/page"


@pytest.mark.parametrize(
    ("html", "title"),
    [
        ("<title>Install the tool - Acme Docs</title>", "Install the tool"),
        ("<title>A - B testing | Acme</title><h1>A - B testing</h1>", "A - B testing"),
        ("<title>开放通知_政务公开_市政府</title><h1>开放通知</h1>", "开放通知"),
        ("<title>多线程入门-CSDN博客</title>", "多线程入门"),
        ("<title>新冠病毒-19疫苗说明</title>", "新冠病毒-19疫苗说明"),
        ("<title>Start — Acme Docs</title><h1>Acme Docs</h1><h1>Start</h1>", "Start"),
        ("<title>Read-only mode</title>", "Read-only mode"),
        ("<svg><title>Icon</title></svg><h1>Only heading</h1>", "Only heading"),
        ("<title>图书馆周末延长开放_文化_本地频道首页_城东网</title>", "图书馆周末延长开放"),
        ("<title>城东论坛</title><h1>图书馆周末延长开放两小时</h1>", "图书馆周末延长开放两小时"),
        (
            "<title>Quay Review - Why tides go wrong</title><h2>Why tides go wrong</h2>",
            "Why tides go wrong",
        ),
        ("<title>Ownership - The Book</title><h1>The Book</h1><h2>Ownership</h2>", "Ownership"),
        ("<title>7 Methods of Work</title><h1>Methods of Work</h1>", "7 Methods of Work"),
        ("<title>Site</title><h1>The real subject</h1>", "The real subject"),
    ],
)
def test_title_has_no_site_suffix(html, title):
    assert extract(html, URL).title == title
