"""Selection of the main content of articles, threads, indexes and API references."""

import re

import pytest

from fake_web import make_article
from online_search import extract

URL = "https://site.example/page"
NEWS_URL = "https://news.example/2025/03/08/1.html"
FORUM_URL = "https://site.example/thread-1.html"
HEADLINE = "<title>图书馆周末延长开放两小时_城东网</title><h1>图书馆周末延长开放两小时</h1>"
PARAGRAPH_1 = "城东图书馆今天宣布，从下月起周末闭馆时间推迟到晚上九点，自习区和少儿区同步开放。"
PARAGRAPH_2 = "馆方表示，夜间借还书可在一楼自助机办理，读者凭借书证即可入馆，无需提前预约。"
SHORT_ARTICLE = f"{HEADLINE}<div><p>{PARAGRAPH_1}</p><p>{PARAGRAPH_2}</p></div>"
LONG_TEXT = "".join(
    f"<p>第{n}步先整理输入，再逐项核对边界条件，后面的推导才不会出错。</p>" for n in range(12)
)
REPLIES = ["换成六十四位的运行库就好了", "我也遇到过", "先把代理关掉再试", "解决了，谢谢"]


def make_teasers(count=30):
    summary = "沿线的商户说，开张以来客流稳步上升，周末尤其明显，不少居民专程前来。" * 2
    cards = (
        f"<li><h4><a href=/n/{n}>第{n}号线商铺开张迎客</a></h4><p>{n}{summary}"
        for n in range(count)
    )
    return f"<ul>{''.join(cards)}</ul>"


def make_link_lists():
    items = "".join(f"<li><a href=/{n}>第{n}届花市本周开幕市民排队入场</a>" for n in range(12))
    return "".join(f"<div><h2>频道{n}</h2><ul>{items}</ul></div>" for n in range(6))


def make_comments():
    posts = (
        f"<div class=comment><a href=/user/{n}>用户{n}</a><div class=text><p>{reply}</div></div>"
        for n, reply in enumerate(REPLIES)
    )
    return f"<div class=comments>{''.join(posts)}</div>"


@pytest.mark.parametrize(
    "html",
    [
        f"<div>{SHORT_ARTICLE}</div><div>{make_link_lists()}</div>",
        f"<main>{SHORT_ARTICLE}<div class=recommend-box>{make_teasers()}</div></main>",
        f"<div class='enableInlineAds'><article>{SHORT_ARTICLE}</article></div>{make_teasers()}",
        f"<meta name=pubdate content=2025-03-08><div>{SHORT_ARTICLE}</div>{make_teasers()}",
    ],
    ids=["link lists", "marked teasers", "unmarked teasers", "dated only in its head"],
)
def test_a_short_article_is_not_an_index(html):
    markdown = extract(html, NEWS_URL).markdown
    assert markdown.startswith(f"# 图书馆周末延长开放两小时\n\n{PARAGRAPH_1}\n\n{PARAGRAPH_2}")
    assert not re.search("花市|号线|http", markdown)


def test_a_page_of_teasers_keeps_them_all_with_their_urls():
    markdown = extract(f"<h1>本地新闻</h1>{make_teasers()}", NEWS_URL).markdown
    assert re.findall(r"example/n/(\d+)", markdown) == list(map(str, range(30)))


def test_a_thread_keeps_one_line_replies_under_their_authors():
    markdown = extract(f"{HEADLINE}<div>{LONG_TEXT}</div>{make_comments()}", FORUM_URL).markdown
    for number, reply in enumerate(REPLIES):
        assert f"用户{number}\n\n{reply}" in markdown


def test_comments_under_an_article_are_all_omitted():
    long_comment = make_comments().replace(REPLIES[1], PARAGRAPH_1 * 3)
    html = f"<article>{HEADLINE}<p>2025-03-08 09:30</p>{LONG_TEXT}</article>{long_comment}"
    markdown = extract(html, NEWS_URL).markdown
    assert markdown.endswith("第11步先整理输入，再逐项核对边界条件，后面的推导才不会出错。")


def test_a_post_has_its_author_date_and_text_and_no_profile_or_control():
    post_markup = "".join(
        f"<div id=post_{n}><table><tr><td class=side><div class=authi>"
        f"<a href=/space-{n}>网友{n}</a></div><p>积分 {n}40</p><p>注册时间 2015-1-1</p>"
        f"<td class=main><div>发表于 2025-3-{n} 10:00 | <a href=/only>只看该作者</a></div>"
        f"<table><tr><td class=t_f>{n}{PARAGRAPH_1}</table></table></div>"
        for n in range(1, 7)
    )
    markdown = extract(HEADLINE + post_markup, FORUM_URL).markdown
    posts = [f"网友{n}, 2025-03-0{n}\n\n{n}{PARAGRAPH_1}" for n in range(1, 7)]
    assert markdown == "# 图书馆周末延长开放两小时\n\n" + "\n\n---\n\n".join(posts)


def test_a_byline_below_a_post_is_rendered_before_its_text():
    posts = "".join(
        f"<div class=answer><div class=text><p>{n}{PARAGRAPH_1}</p><p>{PARAGRAPH_2}{n}</p></div>"
        f"<div class=byline><a href=/users/{n}>name{n}</a></div></div>"
        for n in range(5)
    )
    markdown = extract(HEADLINE + posts, FORUM_URL).markdown
    assert re.findall(r"name(\d)\n\n\1城东", markdown) == list("01234")


def test_an_api_reference_keeps_every_signature_and_notice_without_urls():
    methods = "".join(
        f"<details><summary><section><span class=rightside><a href=/src>source</a></span>"
        f"<h4 class=code-header>pub fn <a href=#m{n}>m{n}</a>() -> <a href=Panel.html>Panel</a>"
        f"</h4></section><div class='stab deprecated'>Deprecated since 1.{n}</div></details>"
        for n in range(30)
    )
    markdown = extract(f"<main><h1>Struct Widget</h1>{methods}</main>", NEWS_URL).markdown
    numbers = re.findall(r"pub fn m(\d+)\(\) -> Panel\n\nDeprecated since 1\.\1", markdown)
    assert numbers == list(map(str, range(30)))


def test_a_large_table_of_links_is_content():
    rows = "".join(f"<tr><td>{n}<td><a href=/{n}>Winner number {n}</a>" for n in range(99))
    html = f"{HEADLINE}{LONG_TEXT}<div><table><tr><th>Year<th>Name{rows}</table></div>"
    assert "| 98 | Winner number 98 |" in extract(html, NEWS_URL).markdown


def test_a_page_that_hides_everything_until_a_script_runs_is_read():
    html = f"<div style='display:none'>{HEADLINE}{LONG_TEXT}<p hidden>Secret</p></div><p>Wait</p>"
    markdown = extract(html, NEWS_URL).markdown
    assert "第11步" in markdown
    assert "Secret" not in markdown


def test_a_listing_with_an_intro_keeps_each_title_and_no_thumbnail():
    cards = "".join(
        f"<div class=item><div><a href=/r/{n}><img src=/{n}.jpg>Roast number {n} with garlic and "
        f"thyme</a></div><div>{n} min</div></div>"
        for n in range(30)
    )
    intro = "<p>These are the dishes that we cook most often on weekdays, and few take an hour."
    head = "<meta property=og:type content=article>"
    html = f"{head}<div><h1>Roasts</h1>{intro * 4}</div><div>{cards}</div>"
    markdown = extract(html, "https://site.example/roasts").markdown
    assert re.findall(r"example/r/(\d+)", markdown) == list(map(str, range(30)))
    assert "jpg" not in markdown


def test_a_forum_keeps_replies_that_name_no_author():
    anonymous = re.sub(r"<a href=/user/\d>(.*?)</a>", r"<div>\1</div>", make_comments())
    html = f"{HEADLINE}<div>{LONG_TEXT}</div>{anonymous}"
    markdown = extract(html, FORUM_URL).markdown
    assert [reply for reply in REPLIES if reply in markdown] == REPLIES


def test_a_forum_keyword_in_a_slug_does_not_mark_a_thread():
    html = f"<article>{HEADLINE}<p>2025-03-08 09:30</p>{LONG_TEXT}</article>{make_comments()}"
    markdown = extract(html, "https://site.example/a-letter-to-our-community").markdown
    assert not [reply for reply in REPLIES if reply in markdown]


def test_a_highlighted_post_is_a_post_too():
    posts = [
        f"<li {'class=lit' * (n == 2)}><a href=/user/{n}>用户{n}</a><div class=text>{reply}</div>"
        for n, reply in enumerate([PARAGRAPH_1 * 8, PARAGRAPH_2 * 8, *REPLIES])
    ]
    markdown = extract(f"{HEADLINE}<ul>{''.join(posts)}</ul>", FORUM_URL).markdown
    assert f"用户2\n\n{REPLIES[0]}" in markdown


def test_every_post_of_a_thread_keeps_its_author():
    posts = "".join(
        f'<div class="row"><aside><a href="/users/{n}/x">name{n}</a></aside><div class="text">'
        f"<p>Reply {n} has a thought to share, and takes its time to say it.</p></div></div>"
        for n in range(20)
    )
    markdown = extract(f"<h1>Topic</h1>{posts}", URL).markdown
    assert re.findall(r"name(\d+)\n\nReply \1 ", markdown) == list(map(str, range(20)))


def test_a_warning_in_an_aside_is_kept_and_a_sidebar_is_omitted():
    asides = (
        '<aside class="callout--caution"><p>This deletes every file.</p></aside><p>Part two.</p>'
    )
    html = make_article(paragraphs=20).replace("<p>Part 9", f"{asides}<p>Part 9")
    markdown = extract(f"{html}<aside><p>Follow us.</p></aside>", URL).markdown
    assert "deletes every file" in markdown
    assert "Follow us" not in markdown


def test_a_table_of_contents_after_an_introduction_is_kept():
    entries = "".join(
        f'<dt><a href="ch{n}.html">Chapter {n} and its subject</a>' for n in range(300)
    )
    markdown = extract(
        f"{make_article(paragraphs=10)}<div class=toc><dl>{entries}</dl></div>", URL
    ).markdown
    assert "[Chapter 299 and its subject](https://site.example/ch299.html)" in markdown


@pytest.mark.parametrize(
    ("path", "class_name", "is_thread"),
    [
        ("python-threading/", "page", False),
        ("topical/1", "questionnaire", False),
        ("subbs/1", "page", False),
        ("showthread.php?t=1", "page", True),
        ("forums/1", "page", True),
        ("1", "DiscussionPage", True),
    ],
)
def test_a_forum_keyword_matches_as_a_whole_word(path, class_name, is_thread):
    html = f"<div class={class_name}>{HEADLINE}<div>{LONG_TEXT}</div></div>{make_comments()}"
    markdown = extract(html, f"https://site.example/{path}").markdown
    assert (REPLIES[0] in markdown) is is_thread


@pytest.mark.parametrize(
    ("class_name", "has_byline"), [("commentAuthor", True), ("authority", False)]
)
def test_an_author_class_matches_as_a_whole_word(class_name, has_byline):
    posts = "".join(
        f"<div><div class={class_name}>name{n}</div><p>{n}{PARAGRAPH_1 * 3}</div>" for n in range(4)
    )
    assert ("\n---\n" in extract(HEADLINE + posts, FORUM_URL).markdown) is has_byline


def test_the_caption_of_a_lead_picture_is_kept():
    caption = "<figcaption class=caption>A crew lifts the gate.</figcaption>"
    html = f"<article><header>{HEADLINE}<figure><img src=a.jpg>{caption}</figure></header>"
    assert "A crew lifts the gate." in extract(html + LONG_TEXT, NEWS_URL).markdown


def test_the_file_name_of_a_code_sample_is_kept():
    sample = "<figure><figcaption class=header>relay.js</figcaption><pre>start()</pre></figure>"
    html = f"<main>{HEADLINE}{LONG_TEXT}{sample}{LONG_TEXT}</main>"
    assert "relay.js\n\n```\nstart()" in extract(html, URL).markdown


def test_a_class_that_names_a_heading_level_marks_no_boilerplate():
    section = "<section class='chapter h2-related'><p>Call these after connecting.</p></section>"
    assert "after connecting" in extract(make_article(paragraphs=3) + section, URL).markdown


@pytest.mark.parametrize(
    ("copy", "expected_count"),
    [
        ("<div class=narrow>{}</div>", 1),
        ("<div class=wide>{}</div>", 2),
        ("<h2>第二部分</h2><div class=narrow>{}</div>", 2),
        (f"<div class=narrow><p>{PARAGRAPH_1}</p><p>另有通知。</p></div>", 2),
    ],
    ids=["layout copy", "same path", "under another heading", "partial repeat"],
)
def test_only_an_adjacent_copy_under_another_path_is_removed(copy, expected_count):
    paragraphs = f"<p>{PARAGRAPH_1}</p><p>{PARAGRAPH_2}</p>"
    body = f"{LONG_TEXT}<div class=wide>{paragraphs}</div>{copy.format(paragraphs)}{LONG_TEXT}"
    markdown = extract(f"<article>{HEADLINE}{body}</article>", URL).markdown
    assert markdown.count(PARAGRAPH_1) == expected_count


def test_an_adjacent_copy_of_a_code_block_is_kept():
    code = "<pre>the output of this command is the same as its input</pre>"
    body = f"{LONG_TEXT}<div class=input>{code}</div><div class=output>{code}</div>"
    assert extract(f"<article>{HEADLINE}{body}</article>", URL).markdown.count("same as its") == 2
