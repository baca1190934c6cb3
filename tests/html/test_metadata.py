"""The next page that a page declares."""

import pytest

from fake_web import make_article
from online_search import fetch_url_content

URL = "https://site.example/page"


@pytest.mark.parametrize(
    ("markup", "is_next_link"),
    [
        ('<link rel=next href="?p=2">', True),
        ('<nav><a href="?p=2">下一页 »</a></nav>', True),
        ('<a accesskey=n href="?p=2"><img alt=On></a>', True),
        ('<a href="?p=2"> Next page </a>', True),
        ('<a href="?p=2"><svg></svg><span>Next</span></a>', True),
        ('<a rel="nofollow next" href="?p=2">PostgreSQL</a>', True),
        ('<ul><li class=next><a href="?p=2">»</a></ul>', True),
        ('<a class="pagination-nav__link--next" href="?p=2">Install</a>', True),
        ('<a class=text href="/next">Some context</a>', False),
        ('<meta name=date content=2026-01-02><a rel=next href="/otters">Otters</a>', False),
        ('<a href="#">Next</a><a href="https://ads.example/?p=2">Next</a>', False),
    ],
)
def test_the_next_page_url_is_noted(web, markup, is_next_link):
    web[URL] = make_article() + markup
    assert fetch_url_content(URL).notes == [f"the next page is {URL}?p=2"] * is_next_link
