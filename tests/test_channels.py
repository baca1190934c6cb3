"""Site channels and GitHub search, on recorded responses at their real URLs."""

import json
import re
import time

import pytest

import channels
from fake_web import Route, make_article, make_redirect
from online_search import ToolError, fetch_url_content, search_github, status
from online_search_core.net import connection
from online_search_core.net import proxy as proxy_module

API = "https://api.github.com"
REPO = f"{API}/repos/PyGithub/PyGithub"
RAW = "https://raw.githubusercontent.com"
WEB = "https://github.com/PyGithub/PyGithub"
STACK = "https://api.stackexchange.com/2.3"


@pytest.fixture
def load_response(data):
    entries = {entry["file"]: entry for entry in data.read_index("replies")}

    def route(name):
        entry = entries[name]
        return Route(data.read_saved(f"replies/{name}"), entry["status"], entry["headers"])

    return route


def test_github_search(web, load_response):
    web[f"{API}/search/repositories"] = load_response("github/search-repositories.json")
    results = search_github("tetris language:assembly", 3, "stars")
    assert web.requests[0].params == {
        "q": "tetris language:assembly",
        "per_page": "3",
        "sort": "stars",
    }
    assert len(re.findall(r"\(\d+ stars, Assembly, .*pushed 20\d\d-", str(results))) == 3
    web[f"{API}/search/repositories"] = load_response("github/search-empty.json")
    assert "No results" in str(search_github("doesnotexist"))
    assert "sort" not in web.requests[1].params


def test_github_search_marks_archived_and_incomplete(web):
    item = {"full_name": "a/b", "html_url": WEB, "archived": True, "license": {"spdx_id": "MIT"}}
    web[f"{API}/search/repositories"] = {"items": [item], "incomplete_results": True}
    for _ in range(2):
        assert re.search(r"(?s)may be missing.*MIT.*archived", str(search_github("b")))
    assert len(web.requests) == 2


@pytest.mark.parametrize(
    ("name", "code", "message_pattern"),
    [
        ("error-422-search.json", "INVALID_ARGUMENT", "cannot be searched"),
        ("error-403-abuse-2018.json", "RATE_LIMITED", "60 s.*GITHUB_TOKEN"),
        ("error-403-secondary.json", "RATE_LIMITED", "60 s"),
        ("error-429-secondary.json", "RATE_LIMITED", "8 s"),
        ("error-403-rate-limit-2013.json", "RATE_LIMITED", "GITHUB_TOKEN"),
        ("error-403-no-user-agent.json", "FETCH_ERROR", "403"),
        ("error-503.html", "FETCH_ERROR", "503"),
    ],
)
def test_github_search_errors(web, load_response, name, code, message_pattern):
    web[f"{API}/search/repositories"] = load_response(f"github/{name}")
    with pytest.raises(ToolError, match=f"^{code}: .*{message_pattern}"):
        search_github("x")


@pytest.mark.parametrize("suffix", ["", "/", ".git", "?tab=readme-ov-file"])
def test_repository(web, load_response, suffix):
    web[REPO] = load_response("github/repo.json")
    web[f"{REPO}/readme"] = load_response("github/readme.json")
    page = fetch_url_content(WEB + suffix)
    assert page.title == "PyGithub/PyGithub"
    assert page.via == "GitHub API"
    assert re.search(r"(?s)- Stars: \d+.*- Language: Python.*# PyGitHub", page.content)


def test_a_renamed_repository(web, load_response):
    web[f"{API}/repos/old/name"] = load_response("github/renamed-301.json")
    web[f"{API}/repositories/515436299"] = load_response("github/renamed-target.json")
    web[f"{API}/repos/octokit-fixture-org/*"] = load_response("github/error-404.json")
    assert fetch_url_content("https://github.com/old/name").title.endswith("-newname")


def test_a_directory_on_a_branch_with_a_slash_has_its_own_readme(web, load_response):
    listing = [*json.loads(load_response("github/contents-dir.json").body)]
    readme = {
        "content": "W2FdKGEubWQpIGBiWzBdKGMpYA==",
        "html_url": f"{WEB}/blob/fix/x/js/README.md",
    }
    web[f"{REPO}/contents/x/js?ref=fix"] = load_response("github/error-404.json")
    refs = [{"ref": "refs/heads/fix/xy"}, {"ref": "refs/heads/fix/x"}]
    web[f"{REPO}/git/matching-refs/heads/fix"] = refs
    web[f"{REPO}/contents/js?ref=fix%2Fx"] = [*listing, {"name": "README.md", "type": "file"}]
    web[f"{REPO}/readme/js?ref=fix%2Fx"] = readme
    content = fetch_url_content(f"{WEB}/tree/fix/x/js").content
    assert "- tests/\n" in content
    assert content.endswith(f"[a]({WEB}/blob/fix/x/js/a.md) `b[0](c)`")


def test_a_file_is_fenced_and_sliced_from_one_copy(web):
    web["https://raw.githubusercontent.com/o/r/fix/login/app.py"] = "one\n\fs = '```'\nthree\n"
    url = "https://github.com/o/r/blob/fix/login/app.py"
    assert fetch_url_content(url).content == "````py\none\ns = '```'\nthree\n````"
    assert fetch_url_content(f"{url}#L2-L3").content == "````py\ns = '```'\nthree\n````"
    assert "#L9 was not found" in fetch_url_content(f"{url}#L9").notes
    assert len(web.requests) == 1


def test_the_token_reaches_only_githubs_api(web, configure):
    configure(GITHUB_TOKEN="ghp_secret")
    web["https://raw.githubusercontent.com/*"] = Route(status=429)
    web[f"{API}/repos/o/r/contents/a.txt"] = make_redirect("https://objects.example/a")
    web["https://objects.example/a"] = web[f"{API}/zen"] = "text"
    assert "text" in fetch_url_content("https://github.com/o/r/blob/main/a.txt").content
    fetch_url_content(f"{API}/zen")
    sent = [request.headers.get("authorization") for request in web.requests]
    assert sent == [None, "Bearer ghp_secret", None, None]


def test_an_invalid_token_is_dropped_and_reported(web, load_response, configure):
    configure(GITHUB_TOKEN="ghp_old")
    web[REPO] = (load_response("github/error-401.json"), load_response("github/repo.json"))
    web[f"{REPO}/readme"] = load_response("github/readme.json")
    assert "rejected GITHUB_TOKEN" in str(fetch_url_content(WEB))
    assert ["authorization" in request.headers for request in web.requests] == [True, False, False]


def test_an_issue_has_its_last_comments(web, load_response):
    pages = [load_response(f"github/issue-1136-comments-page{n}.json") for n in (1, 2, 3)]
    web[f"{REPO}/issues/1136"] = load_response("github/issue-1136.json")
    web[f"{REPO}/issues/1136/comments"] = pages[0]
    web[f"{API}/repositories/3544490/*"] = lambda request: pages[
        min(3, int(request.params["page"])) - 1
    ]
    content = fetch_url_content(f"{WEB}/issues/1136").content
    for comment in (comment for page in pages for comment in json.loads(page.body)):
        assert f"## {comment['user']['login']}, {comment['created_at'][:10]}" in content
    pages[0].headers = {"link": pages[0].headers["link"].replace("&page=3", "&page=9")}
    assert "18 comments in the middle" in str(fetch_url_content(f"{WEB}/issues/1136", refresh=True))


def test_a_pull_request_has_its_reviews(web, load_response):
    pull = json.loads(load_response("github/pull.json").body) | {
        "review_comments": 1,
        "merged": True,
    }
    web[f"{REPO}/pulls/3370"] = pull
    web[f"{REPO}/issues/3370/comments"] = []
    web[f"{REPO}/pulls/3370/reviews"] = load_response("github/pull-reviews.json")
    web[f"{REPO}/pulls/3370/comments"] = load_response("github/pull-review-comments.json")
    content = fetch_url_content(f"{WEB}/pull/3370").content
    assert re.search(
        r"(?s)State: merged.*Changes: \+\d+.*## \w+, [\d-]+, \S+\.py.*approved", content
    )


@pytest.mark.parametrize(
    ("suffix", "path", "name"),
    [
        ("", "", "releases-page1"),
        ("/latest", "/latest", "release-latest"),
        ("/tag/v/1.55", "/tags/v%2F1.55", "release-by-tag"),
    ],
)
def test_releases(web, load_response, suffix, path, name):
    web[f"{REPO}/releases{path}"] = load_response(f"github/{name}.json")
    assert re.match(
        r"## .*\n\n- Tag: .*\n- Published: 20", fetch_url_content(f"{WEB}/releases{suffix}").content
    )


def test_a_rate_limited_channel_falls_back_and_starts_a_cooldown(web):
    quota_headers = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": int(time.time()) + 900}
    web[REPO] = Route({}, 403, quota_headers)
    web["https://github.com/*"] = make_article()
    for url in (WEB, f"{WEB}/issues/1"):
        assert re.search(
            r"(?s)another \d{3} s.*GITHUB_TOKEN.*ten requests", str(fetch_url_content(url))
        )
    assert len(web.get_requests(API)) == 1
    assert status().engines["GitHub API"].startswith("cooling")


@pytest.mark.parametrize(
    "url",
    ["https://github.com/topics/python", f"{WEB}/wiki", "https://github.com.evil.example/a/b"]
    + ["https://stackoverflow.com/questions/tagged/c", "https://en.wikipedia.org/wiki/A?oldid=1"],
)
def test_other_urls_are_read_as_pages(web, url):
    web[url] = make_article()
    assert fetch_url_content(url).via == "HTTP"


@pytest.mark.parametrize(
    ("path", "name", "expected"),
    [
        (
            "Flask/",
            "project-flask",
            r"Python: >=3.*Requires: `blinker.*Extra \[async\]: `asgiref>=3.2`",
        ),
        (
            "requests/2.28.2",
            "release-requests",
            "Published: 2023-01-12.*Kenneth",
        ),
        ("siuba/0.3.0/", "release-siuba", r"Extra \[docs\]: `[^`;]*`"),
        ("black/21.11b0", "release-yanked", "- Yanked: Broken regex"),
    ],
)
def test_pypi(web, load_response, path, name, expected):
    api = path.lower().strip("/")
    web["https://pypi.example/simple/*"] = Route(status=404)
    web[f"https://pypi.example/pypi/{api}/json"] = load_response(f"pypi/{name}.json")
    assert re.search(
        f"(?s){expected}", str(fetch_url_content(f"https://pypi.example/project/{path}"))
    )


def test_a_missing_project_gives_both_reasons(web, assert_tool_error):
    web["https://pypi.example/*"] = Route(status=404)
    error = assert_tool_error("FETCH_ERROR", fetch_url_content, "https://pypi.example/project/none")
    assert "PyPI API failed" in str(error)


@pytest.mark.parametrize(
    ("site", "path"),
    [
        ("stackoverflow.com", "questions/11227809/why-is-it-faster"),
        ("ru.stackoverflow.com", "q/11227809/42"),
        ("unix.stackexchange.com", "a/11227902/42"),
        ("mathoverflow.net", "questions/11227809/slug/11227902#11227902"),
    ],
)
def test_stack_exchange(web, load_response, site, path):
    code = '<pre class="lang-cpp"><code>if (a &lt; b)\n  go();</code></pre>'
    others = [
        {
            "answer_id": n,
            "score": n,
            "is_accepted": False,
            "body": code,
            "owner": {"display_name": "A&#39;b"},
        }
        for n in (5, 99999)
    ]
    web[f"{STACK}/questions/11227809"] = load_response("stackexchange/question-withbody.json")
    web[f"{STACK}/questions/11227809/answers"] = {"items": others}
    web[f"{STACK}/answers/11227902"] = load_response("stackexchange/answer-withbody.json")
    content = fetch_url_content(f"https://{site}/{path}").content
    roles = re.findall(r"## (.*?) by (.*?), score (\d+)", content)
    assert [role for role, *_ in roles] == ["Question", "Accepted answer", "Answer", "Answer"]
    assert roles[2] == ("Answer", "A'b", "99999")
    assert "```cpp\nif (a < b)\n  go();\n```" in content
    assert fetch_url_content(f"https://{site}/q/11227809#answer-5").content.startswith(
        "## Answer by A'b"
    )
    assert {request.params["site"] for request in web.requests} == {site}


def test_stack_exchange_missing_and_throttled(web, load_response):
    throttled = {"error_name": "throttle_violation", "error_message": "try in 500 seconds"}
    web[f"{STACK}/*"] = (load_response("stackexchange/empty.json"), Route(throttled, 400))
    web["https://askubuntu.com/*"] = make_article()
    notes = [fetch_url_content(f"https://askubuntu.com/q/{n}").notes[0] for n in range(3)]
    assert re.search("no such item.*500 s.*rate-limited", " ".join(notes))
    assert len(web.get_requests(STACK)) == 2


def test_wikipedia_through_a_redirect(web, load_response):
    pages = "https://en.wikipedia.org/w/rest.php/v1/page"
    web[f"{pages}/AC%2FDC_%2B_100%25/html"] = make_redirect("../Transformer/html?redirect=no", 307)
    web[f"{pages}/Transformer/html"] = load_response("wikipedia/page-html-redirected.html")
    url = "https://en.m.wikipedia.org/wiki/AC/DC_+_100%25"
    page = fetch_url_content(url, 10**6)
    assert page.title == "Transformer"
    assert page.url == "https://en.wikipedia.org/wiki/Transformer"
    assert re.search(r"\$[^$\n]*\\text\{", page.content)
    assert "displaystyle" not in page.content[:30000]
    assert fetch_url_content(f"{url}#Training").content.startswith("## Training")


@pytest.mark.parametrize(("path", "variant"), [("zh-tw/章鱼", "zh-tw"), ("wiki/章鱼", "zh-cn")])
def test_wikipedia_variants_and_tables(web, path, variant):
    table = "<table><tr><th>腕<th>数<tr><td>足<td>8</table><div class=navbox>导航</div>"
    web["https://zh.wikipedia.org/w/rest.php/v1/page/%E7%AB%A0%E9%B1%BC/html"] = table
    page = fetch_url_content(f"https://zh.wikipedia.org/{path}")
    assert page.content == "| 腕 | 数 |\n| --- | --- |\n| 足 | 8 |"
    assert web.requests[0].headers["accept-language"] == variant


@pytest.mark.parametrize("url_prefix", [f"{WEB}/blob", f"{WEB}/tree", f"{RAW}/PyGithub/PyGithub"])
def test_a_wrong_path_lists_the_nearest_directory(
    web, load_response, assert_tool_error, url_prefix
):
    web[f"{RAW}/*"] = web[f"{REPO}/*"] = load_response("github/error-404.json")
    web[f"{REPO}/git/matching-refs/heads/main"] = [{"ref": "refs/heads/main"}]
    web[f"{REPO}/contents/js?ref=main"] = load_response("github/contents-dir.json")
    message = str(
        assert_tool_error("FETCH_ERROR", fetch_url_content, f"{url_prefix}/main/js/test/a.py")
    )
    assert "there is no /js/test/a.py at main. /js/ has: tests/, " in message
    assert len(web.get_requests(API)) == 4


def test_a_raw_url_passes_through_and_has_the_fallback(web, load_response, monkeypatch):
    url = f"{RAW}/o/r/refs/heads/main/a.json"
    web[url] = web[f"{API}/repos/o/r/contents/a.json?ref=main"] = '{"a": 1}'
    assert fetch_url_content(url).content == '{"a": 1}'
    connection.get_adapter.cache_clear()
    monkeypatch.setattr(channels, "_RAW_CONNECT_SOFT_TIMEOUT", 0.2)
    web.hanging_hosts = lambda host: host.startswith("raw.")
    assert fetch_url_content(url, refresh=True).content == '{"a": 1}'
    assert len(web.get_requests(API)) == 1


@pytest.mark.parametrize(
    ("body", "note"),
    [
        ("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "LFS pointer"),
        ("../docs/README.md", "symbolic link"),
        ("1.2.3", ""),
    ],
)
def test_an_lfs_pointer_or_symlink_is_noted(web, body, note):
    web[f"{RAW}/*"] = body
    notes = fetch_url_content(f"{WEB}/blob/main/a").notes[1:]
    assert [note in message for message in notes] == [True] * bool(note)


def test_a_truncated_listing_is_noted(web):
    web[f"{REPO}/contents/a"] = [{"name": str(n), "type": "file"} for n in range(1000)]
    assert "first 1,000" in str(fetch_url_content(f"{WEB}/tree/main/a"))


@pytest.mark.parametrize(
    ("suffix", "path", "name", "description"),
    [
        ("pull/31/files", "pulls/31/files", "pull-files", ""),
        ("commit/1292bf0", "commits/1292bf0", "commit", "Remove completion functions"),
        ("compare/v0.6...v0.7", "compare/v0.6...v0.7", "compare", "5bb654d26dd0 Implement the"),
    ],
)
def test_each_files_patch_is_under_its_own_heading(
    web, load_response, suffix, path, name, description
):
    web[f"{REPO}/{path}"] = route = load_response(f"github/{name}.json")
    response = json.loads(route.body)
    content = fetch_url_content(f"{WEB}/{suffix}", 10**6).content
    assert description in content
    for file in response if name == "pull-files" else response["files"]:
        section = content.partition(f"## {file['filename']}\n")[2].partition("\n## ")[0]
        assert f"```diff\n{file['patch'].rstrip()}\n```" in section


def test_a_file_with_no_patch_says_so(web):
    web[f"{REPO}/pulls/1/files"] = [{"filename": "a<b>.png", "status": "added"}]
    assert re.match(
        r"## a<b>.png\n+Status: added\n+.*binary", fetch_url_content(f"{WEB}/pull/1/files").content
    )


def test_a_link_to_a_comment_gives_that_comment(web, load_response):
    comments = json.loads(load_response("github/issue-3372-comments.json").body)
    comments[0]["body"] = "```\nnever closed"
    comments[1]["body"] = "Look:\n\n## Steps\n\n```sh\n# run\n```"
    web[f"{REPO}/issues/3372"] = load_response("github/issue-3372.json")
    web[f"{REPO}/issues/3372/comments"] = comments
    content = fetch_url_content(f"{WEB}/issues/3372#issuecomment-{comments[1]['id']}").content
    assert content.startswith(f"## {comments[1]['user']['login']}, ")
    assert content.endswith("Look:\n\n### Steps\n\n```sh\n# run\n```")


def test_issues_are_searched_when_the_query_has_a_qualifier(web, load_response):
    web[f"{API}/search/issues"] = load_response("github/search-issues.json")
    results = search_github("sceMpeg is:PR", 2, "stars")
    assert "sort" not in web.requests[0].params
    assert len(results.results) == 2
    row = "/pull/997 (closed, 1017 comments, 2013-03-15)\n   > I use"
    assert row in str(results)


def test_a_token_that_an_organisation_rejects_is_dropped(web, load_response, configure):
    configure(GITHUB_TOKEN="ghp_saml")
    web[f"{REPO}/releases"] = (Route({"message": "SAML enforcement"}, 403), [])
    assert "rejected GITHUB_TOKEN" in str(fetch_url_content(f"{WEB}/releases"))


def test_the_contact_goes_to_wikipedia_alone(web, configure):
    configure(FETCH_CONTACT="me@example.org")
    web["https://en.wikipedia.org/*"] = web["https://notwikipedia.org/"] = make_article()
    fetch_url_content("https://en.wikipedia.org/wiki/Octopus")
    fetch_url_content("https://notwikipedia.org/")
    agents = [request.headers["user-agent"] for request in web.requests]
    assert [agent.endswith(" (me@example.org)") for agent in agents] == [True, False]


def test_an_empty_article_falls_back_to_the_page(web):
    web["https://de.wikipedia.org/w/*"] = "<p>"
    web["https://de.wikipedia.org/wiki/*"] = make_article()
    assert fetch_url_content("https://de.wikipedia.org/wiki/Kategorie:Tier").via == "HTTP"


def test_an_unreachable_raw_host_falls_back_whatever_digits_the_error_holds(web, monkeypatch):
    monkeypatch.setattr(proxy_module.Proxy, "__str__", lambda _: "http://127.0.0.1:4040")
    web.dead_hosts.add("raw.githubusercontent.com")
    web[f"{REPO}/contents/a.txt"] = "text"
    assert fetch_url_content(f"{WEB}/blob/main/a.txt").via == "GitHub file"


def test_a_wrong_branch_is_named(web, assert_tool_error):
    web[f"{RAW}/*"] = web[f"{REPO}/*"] = web[f"{WEB}/*"] = Route({}, 404)
    message = str(
        assert_tool_error("FETCH_ERROR", fetch_url_content, f"{WEB}/blob/master/a/b/c/d/e/f.py")
    )
    assert "no branch or tag master" in message


def test_a_blob_url_of_a_directory_gives_its_listing(web, load_response):
    web[f"{RAW}/*"] = Route(status=404)
    web[f"{REPO}/contents/js"] = load_response("github/contents-dir.json")
    assert fetch_url_content(f"{WEB}/blob/main/js").content.startswith("- dist/\n")


def test_a_rate_limited_retry_without_the_token_leaves_the_token_usable(web, configure):
    configure(GITHUB_TOKEN="ghp_saml")
    web[f"{REPO}/releases"] = (Route({}, 403), Route({}, 403, {"x-ratelimit-remaining": "0"}))
    web[f"{API}/repos/o/r/releases"] = []
    web["https://github.com/*"] = make_article()
    assert fetch_url_content(f"{WEB}/releases").via == "HTTP"
    assert fetch_url_content("https://github.com/o/r/releases").via == "GitHub API"


def test_a_closed_question_says_why(web, load_response):
    response = json.loads(load_response("stackexchange/question-withbody.json").body)
    question = {"closed_reason": "Duplicate", "answer_count": 0, "accepted_answer_id": None}
    response["items"][0] |= question
    web[f"{STACK}/questions/1"] = response
    page = fetch_url_content("https://stackoverflow.com/q/1")
    assert "the question is closed: Duplicate" in page.notes
    assert page.content.startswith("Closed: Duplicate\n")


@pytest.mark.parametrize("contact", ["", "me@example.org"])
def test_wikipedias_rate_limit_names_the_setting_that_raises_it(web, configure, contact):
    configure(FETCH_CONTACT=contact)
    web["https://en.wikipedia.org/w/*"] = Route(status=429)
    web["https://en.wikipedia.org/wiki/*"] = make_article()
    for title in ("Rate_limited", "In_cooldown"):
        result = str(fetch_url_content(f"https://en.wikipedia.org/wiki/{title}"))
        assert "rate-limited" in result
        assert ("FETCH_CONTACT" in result) == (not contact)
