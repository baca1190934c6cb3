"""Classification of challenge pages, login pages and app shells."""

import pytest

from fake_web import make_article
from online_search import extract
from online_search_core.document import PageClass

URL = "https://site.example/page"


@pytest.mark.parametrize(
    ("element_id", "expected"),
    [
        *((name, PageClass.SHELL) for name in ("app", "react-root", "vueApp", "___gatsby")),
        *((name, PageClass.CONTENT) for name in ("whatsapp", "beetroot", "application")),
    ],
)
def test_a_mount_point_id_matches_as_a_whole_word(element_id, expected):
    html = f"<p>Call us at any time.</p><div id={element_id}></div><script></script>"
    assert extract(html, URL).page_class is expected


def test_an_article_with_the_title_of_a_challenge_is_content():
    assert extract("<title>Just a moment...</title>Wait", URL).page_class is PageClass.CHALLENGE
    assert (
        extract(make_article("Just a moment", paragraphs=20), URL).page_class is PageClass.CONTENT
    )
