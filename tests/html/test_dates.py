"""The publication date of a page."""

import random
from datetime import date, timedelta

import pytest

from online_search import extract
from online_search_core.html.dates import parse_date

URL = "https://site.example/page"


@pytest.mark.parametrize(
    ("html", "published"),
    [
        ('<meta property="article:published_time" content="2025-03-04T10:00:00Z">', "2025-03-04"),
        ('<meta name="PubDate" content="2024年1月9日 10:00">', "2024-01-09"),
        (
            '<script type="application/ld+json">{"datePublished":"2023-02-01"}</script>',
            "2023-02-01",
        ),
        ('<time class="published" datetime="2022-12-31">then</time>', "2022-12-31"),
        ('<meta property="article:modified_time" content="2025-03-04">', None),
        ('<meta name="date" content="2025-13-45">', None),
        ('<meta name="citation_publication_date" content="2019/11">', None),
        ('<meta name="date" content="20190304">', "2019-03-04"),
        (
            '<script type="application/ld+json">{"pubDate":"2025-03-08T09:30"}</script>',
            "2025-03-08",
        ),
        ("<h1>延长开放</h1><div>发布时间：2025年03月08日 09:30 来源：本站</div>", "2025-03-08"),
        ("<h1>Tides</h1><p>By Ann Lee</p><p>March 8, 2025</p>", "2025-03-08"),
        ("<h1>Tides</h1><p>8 Mar 2025 · 4 min read</p>", "2025-03-08"),
        ("<h1>Tides</h1><p>Updated 2025-03-08</p>", None),
        ("<h1>讲座</h1><p>活动时间：2025年3月8日</p>", None),
        ("<h1>展览</h1><p>2025年3月8日至2025年4月1日</p>", None),
        ("<h1>通知</h1><p>2025年3月8日，图书馆宣布延长周末的开放时间。</p>", None),
        ("<h1>Tides</h1><p>2999-03-08</p>", None),
        ('<script>expires="2031-01-01"</script><p>Undated</p><footer>© 2026</footer>', None),
    ],
)
def test_date_is_given_only_when_declared_or_beside_the_headline(html, published):
    assert extract(html, URL).published == published


BODY = "<p>The relay takes messages from your services, and hands them on in their order.</p>" * 6


def get_published(before="", after="", url=URL):
    html = f"<body><div>Site</div><article>{before}<h1>Tides</h1>{after}{BODY}</article>"
    return extract(html, url).published


@pytest.mark.parametrize(
    "markup",
    [
        "<p>Mar. 8, 2025",
        "<p>MARCH 8 2025",
        "<p>March 8th, 2025 - 11 minutes",
        "<p>8 Mar, 2025",
        "<p>Ann LeeMar 8, 2025",
        "<p>2025/3/8",
        "<h6>Saturday, 8 March 2025</h6>",
        "<p>By Wendy Sincere, Senior Editor, March 8, 2025",
        "<p>Published March 8, 2025 · Updated April 1, 2025",
        "<p>Updated April 1, 2025 · Published March 8, 2025",
        "<p><time datetime=2025-03-08T09:30>2 days ago</time>",
        "<p><a href=/ann>Ann Lee</a> <a href=/tides>March 8, 2025</a> <a href=/c>7 comments</a>",
    ],
)
@pytest.mark.parametrize("position", ["before", "after"])
def test_a_date_line_is_found_on_either_side_of_the_headline(markup, position):
    assert get_published(**{position: f"<div>{markup}</div>"}) == "2025-03-08"


@pytest.mark.parametrize(
    "markup",
    [
        "<p>LAST UPDATED: March 8, 2025",
        "<p>Ann LeeUpdated March 8, 2025",
        "<dl><dt>Updated<dd>March 8, 2025</dl>",
        "<p>Updated <time datetime=2025-03-08>2 days ago</time>",
        "<p>Dead&shy;line to apply: March 8, 2025",
        "<p>03/08/2025",
        "<p>Room 8, 2025",
        "<p><a href=/other>What the harbour looked like on March 8, 2025</a>",
        "<h2><a href=/other>The title of another article</a></h2><p>March 8, 2025",
        "<h2>2025-03-08</h2><p>Fixes.<h2>2025-02-01</h2><p>More.<h2>2025-01-05</h2>",
        f"{BODY}<p>March 8, 2025",
    ],
)
def test_another_date_is_not_the_publication_date(markup):
    assert get_published(after=f"<div>{markup}</div>") is None


def test_a_date_line_can_follow_a_subtitle():
    subtitle = "<p>Why the printed tables go wrong in spring, and what to do about it.</p>"
    assert get_published(after=f"{subtitle}<div>March 8, 2025</div>") == "2025-03-08"


def test_the_date_in_a_masthead_is_ignored():
    html = f"<div>Saturday, March 8, 2025</div><article><h1>Tides</h1>{BODY}</article>"
    assert extract(html, URL).published is None


@pytest.mark.parametrize(
    "template", ["//<![CDATA[\n{}\n//]]>", "/*<![CDATA[*/ [{}] /*]]>*/", "<![CDATA[{}]]>", "{};"]
)
def test_json_ld_is_read_inside_a_wrapper(template):
    script = template.format('{"datePublished": "March 8, 2025"}')
    assert get_published(f"<script type=application/ld+json>{script}</script>") == "2025-03-08"


@pytest.mark.parametrize(
    ("declared", "expected"), [("2024-01-02", "2024-01-02"), ("2025-03-09", "2025-03-08")]
)
def test_the_earlier_of_the_declared_and_the_displayed_date_is_used(declared, expected):
    assert get_published(f"<meta name=date content={declared}>", "<p>March 8, 2025") == expected


@pytest.mark.parametrize(
    ("path", "expected"),
    [("2025/03/08/tides", "2025-03-08"), ("2025/03/08/", None), ("?u=/2025/03/08/tides", None)],
)
def test_a_permalink_gives_the_date(path, expected):
    assert get_published(url=f"https://site.example/{path}") == expected


def test_a_thread_has_the_date_of_its_first_post():
    posts = "".join(
        f"<div class=post><a href=/users/{day}>name{day}</a>"
        f"<p>Start date <time datetime=2025-03-0{day}>Saturday</time></p>{BODY}</div>"
        for day in (8, 9)
    )
    assert extract(f"<h1>Tides</h1>{posts}", f"{URL}/threads/1").published == "2025-03-08"


def test_every_format_of_a_random_date_parses_to_it():
    rng = random.Random(0)
    for _ in range(300):
        expected = date(1990, 1, 1) + timedelta(rng.randrange(12_000))
        pattern = rng.choice(["%Y-%m-%d", "%Y.%m.%d", "%d %B %Y", "%b. %d, %Y", "%A, %B %d %Y"])
        assert parse_date(f"Posted {expected:{pattern}} 09:30") == expected.isoformat()


def test_random_text_parses_to_a_valid_date_or_none():
    rng = random.Random(0)
    pieces = ["2025", "31", "0", "2", "Feb", "May", "Mayor", "th", " ", " ", "-", ".", "年", "３"]
    results = {parse_date("".join(rng.choices(pieces, k=12))) for _ in range(5000)} - {None}
    assert results
    assert all(date.fromisoformat(result) <= date.today() for result in results)
