"""Menus, footers and dialogs are removed, unless they contain content."""

import pytest

from fake_web import make_article
from online_search import extract
from online_search_core.html.dom import get_text, parse_html
from online_search_core.html.landmarks import remove_landmarks

URL = "https://site.example/page"
LETTER = "".join(
    f"<p>Paragraph {n} of the letter says what will change for all users in the spring.</p>"
    for n in range(12)
)


@pytest.mark.parametrize(
    ("html", "is_kept"),
    [
        ("<nav>text</nav>", False),
        ("<div role=contentinfo>text</div>", False),
        ("<div role=alertdialog>text</div>", False),
        ("<blockquote><footer>text</footer></blockquote>", True),
        ("<nav><ul><li role=tab>text</ul></nav>", True),
        ("<nav><div><h1>text</h1></div></nav>", True),
    ],
)
def test_a_landmark_is_kept_only_with_a_sign_of_content(html, is_kept):
    root, _ = parse_html(html)
    remove_landmarks(root)
    assert get_text(root) == ("text" if is_kept else "")


def test_the_prose_of_nested_landmarks_is_counted_once():
    root, _ = parse_html(
        "<footer><nav><div role=navigation><p>12345</p></div><p>678</nav></footer>"
    )
    assert remove_landmarks(root) == 8


@pytest.mark.parametrize("template", ["<div role=dialog>{}</div>", "<dialog open>{}</dialog>"])
def test_a_dialog_is_content_only_if_it_has_the_main_text(template):
    dialog = template.format(LETTER)
    assert "Paragraph 8" in extract(f"<a href=/news>Read our news</a>{dialog}", URL).markdown
    assert "Paragraph" not in extract(make_article(paragraphs=20) + dialog, URL).markdown


def test_a_consent_dialog_is_not_content():
    html = f"<h1>App</h1><div role=dialog><p>We use cookies.</p>{LETTER}</div>"
    assert extract(html, URL).markdown == "# App"
