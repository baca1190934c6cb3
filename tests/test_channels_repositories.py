"""GitHub's paths, tags, history, limits and issue syntax, on responses written for each test."""

import base64
import re

import pytest

from fake_web import Route, make_article, make_redirect
from online_search import fetch_url_content, search_github

API = "https://api.github.com"
REPO = f"{API}/repos/o/r"
RAW = "https://raw.githubusercontent.com"
WEB = "https://github.com/o/r"
FILES = [
    "README.md",
    "src/net/retry_policy.py",
    "src/net/HttpClient.java",
    "src/network.py",
    "src/util.py",
    "tests/net/test_retry_policy.py",
]


@pytest.fixture
def repository(web):
    entries = [{"path": path, "type": "blob"} for path in FILES] + [{"path": "src", "type": "tree"}]
    web[f"{REPO}/*"] = Route({}, 404)
    web[REPO] = {"full_name": "o/r", "html_url": WEB, "description": "Retry with a policy."}
    web[f"{REPO}/git/trees/HEAD?recursive=1"] = {"tree": entries}
    web[f"{REPO}/git/trees/main?recursive=1"] = {"tree": entries}
    web[f"{REPO}/contents/src/net?ref=main"] = [{"name": "retry_policy.py", "type": "file"}]
    return entries


def list_paths(page):
    return re.findall(r"(?m)^- (.*)", page.content.partition("\n\n")[0])


def make_commit(index):
    author = {"name": "Ann", "date": "2026-03-04T05:06:07Z"}
    return {"sha": f"{index:040}", "commit": {"message": f"Fix {index}\n\nBody", "author": author}}


def make_files(count):
    return [{"filename": f"{index}.py", "patch": "+x"} for index in range(count)]


def test_a_query_on_a_repository_lists_paths_from_one_tree_request(web, repository):
    fetch_url_content(WEB)
    assert not web.get_requests(f"{REPO}/git")
    page = fetch_url_content(WEB, query="where is the retry policy")
    assert list_paths(page) == ["src/net/retry_policy.py", "tests/net/test_retry_policy.py"]
    assert f"{WEB}/blob/HEAD/\n" in page.content
    assert "Retry with a policy." in page.content
    assert "2 of 6 paths match the query" in str(page)
    for query in ("HttpClient", "http client", "httpclient.java"):
        assert list_paths(fetch_url_content(WEB, query=query)) == ["src/net/HttpClient.java"]
    assert len(web.get_requests(f"{REPO}/git")) == 1
    fetch_url_content(WEB, query="util", refresh=True)
    assert len(web.get_requests(f"{REPO}/git")) == 2


def test_a_long_question_lists_the_paths_that_share_one_word(repository):
    page = fetch_url_content(WEB, query="how many times does it retry when the server is busy")
    assert list_paths(page) == ["src/net/retry_policy.py", "tests/net/test_retry_policy.py"]
    assert "0 of 6 paths" in str(fetch_url_content(WEB, query="zebra"))


def test_a_query_on_a_directory_lists_only_its_paths(repository):
    page = fetch_url_content(f"{WEB}/tree/main/src/net", query="retry")
    assert page.content.startswith(f"Best matching paths under {WEB}/blob/main/src/net/\n")
    assert list_paths(page) == ["retry_policy.py"]
    assert "1 of 2 paths match the query" in str(page)


def test_paths_stay_within_the_budget_and_are_text(web, repository):
    repository += [{"path": f"retry/[{n}](x)\nNotes: y", "type": "blob"} for n in range(500)]
    page = fetch_url_content(WEB, query="retry", max_chars=400)
    assert len(page.content) <= 400
    assert "- retry/[0]\\(x) Notes: y\n" in page.content


@pytest.mark.parametrize(
    ("tree", "expected"),
    [
        ({"tree": [], "truncated": True}, "truncated the repository's tree"),
        (Route({}, 429), "the paths were not searched: GitHub's API is rate-limited"),
        ({}, "the paths were not searched"),
    ],
)
def test_an_incomplete_tree_is_noted_and_the_readme_is_still_read(web, repository, tree, expected):
    web[f"{REPO}/git/trees/HEAD?recursive=1"] = tree
    result = str(fetch_url_content(WEB, query="retry"))
    assert expected in result
    assert "Retry with a policy." in result


def test_a_query_on_an_issue_or_a_file_requests_no_tree(web):
    web[f"{REPO}/issues/1"] = {"title": "Retry", "body": "Retry fails"}
    web[f"{RAW}/*"] = "retry = 1\n"
    web[f"{REPO}/contents/a.py"] = {"type": "file"}
    for path in ("issues/1", "blob/main/a.py", "tree/main/a.py"):
        assert "paths" not in str(fetch_url_content(f"{WEB}/{path}", query="retry"))


def test_tags_are_listed_with_the_next_page(web):
    link = {"link": f'<{API}/repositories/1/tags?page=2>; rel="next"'}
    web[f"{REPO}/tags"] = (Route([{"name": "v1.2", "commit": {"sha": "ab" * 20}}], 200, link), [])
    page = fetch_url_content(f"{WEB}/tags")
    assert page.content == "- v1.2 abababababab"
    assert f"{API}/repositories/1/tags?page=2" in str(page)
    assert fetch_url_content(f"{WEB}/tags", refresh=True).content == "There are none."


@pytest.mark.parametrize(
    ("suffix", "expected"),
    [
        ("", {"sha": "HEAD"}),
        ("/main", {"sha": "main"}),
        ("/main/docs/a%20%26b.md", {"sha": "main", "path": "docs/a &b.md"}),
        ("/fix/x/a.py", {"sha": "fix/x", "path": "a.py"}),
    ],
)
def test_history_is_read_through_the_api(web, suffix, expected):
    params = expected | {"per_page": "100"}
    web[f"{REPO}/git/matching-refs/heads/fix"] = [{"ref": "refs/heads/fix/x"}]
    web[f"{REPO}/commits"] = lambda request: (
        [make_commit(7)] if request.params == params else Route({}, 404)
    )
    page = fetch_url_content(f"{WEB}/commits{suffix}")
    assert page.content == "- 2026-03-04 000000000000 Fix 7 (Ann)"


@pytest.mark.parametrize("suffix", ["main.atom", "main?author=ann", "main?after=abc+34"])
def test_a_filtered_history_is_read_as_a_page(web, suffix):
    web[f"{WEB}/*"] = make_article()
    assert fetch_url_content(f"{WEB}/commits/{suffix}").via == "HTTP"


@pytest.mark.parametrize("total_count", [250, 900])
def test_a_comparison_notes_the_commits_that_it_lacks(web, total_count):
    commits = list(map(make_commit, range(250)))
    web[f"{REPO}/compare/a...b"] = {"total_commits": total_count, "commits": commits, "files": []}
    notes = " ".join(fetch_url_content(f"{WEB}/compare/a...b").notes)
    assert ("only 250 of the" in notes) == (total_count == 900)
    assert (f"{REPO}/compare/a...b?per_page=100&page=1" in notes) == (total_count == 900)


def test_a_pull_request_of_300_files_has_no_warning(web):
    link = {"link": f'<{REPO}/pulls/1/files?per_page=100&page=3>; rel="last"'}
    web[f"{REPO}/pulls/1/files"] = Route(make_files(100), 200, link)
    assert fetch_url_content(f"{WEB}/pull/1/files", 10**6).notes == ["via GitHub API"]
    link["link"] = link["link"].replace("page=3", "page=30")
    assert "at most 3,000 files" in str(fetch_url_content(f"{WEB}/pull/1/files", refresh=True))


def test_another_note_does_not_hide_the_limit_of_300_files(web, configure):
    configure(GITHUB_TOKEN="ghp_old")
    web[f"{REPO}/commits/abcd"] = (Route({}, 401), make_commit(1) | {"files": make_files(300)})
    result = str(fetch_url_content(f"{WEB}/commit/abcd"))
    assert re.search("rejected GITHUB_TOKEN.*left out files past the first 300", result)


@pytest.mark.parametrize(
    "url", [f"{WEB}/blob/master/a.py", f"{WEB}/tree/master/a.py", f"{RAW}/o/r/master/a.py"]
)
def test_a_renamed_branch_is_followed(web, url):
    web[f"{RAW}/*"] = web[f"{REPO}/*"] = Route({}, 404)
    web[f"{REPO}/branches/master"] = make_redirect(f"{REPO}/branches/main", 301)
    web[f"{REPO}/branches/main"] = {"name": "main"}
    web[f"{REPO}/contents/a.py?ref=main"] = lambda request: (
        "x = 1" if "raw" in request.headers["accept"] else {"type": "file"}
    )
    page = fetch_url_content(url)
    assert "x = 1" in page.content
    assert "GitHub redirects the branch master to main" in page.notes


def test_an_unknown_ref_falls_back_to_the_web_page(web, assert_tool_error):
    web[f"{RAW}/*"] = web[f"{REPO}/*"] = Route({}, 404)
    web[f"{WEB}/tree/old/name/src"] = make_redirect(f"{WEB}/tree/new/src")
    web[f"{WEB}/tree/new/src"] = make_article()
    assert fetch_url_content(f"{WEB}/tree/old/name/src").url == f"{WEB}/tree/new/src"
    assert_tool_error("FETCH_ERROR", fetch_url_content, f"{RAW}/o/r/old/a.py")
    assert len(web.get_requests(RAW)) == 1


def test_a_directory_url_may_have_a_full_ref(repository):
    assert fetch_url_content(f"{WEB}/tree/refs/heads/main/src/net").content == "- retry_policy.py"


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ('is:issue repo:a/b "x  y" f(z)', 'is:issue repo:a/b "x y" f(z)'),
        ("is:pr (a OR b) repo:a/b", "is:pr (a OR b) repo:a/b"),
        ("repo:a/b org:c is:issue crash", "is:issue crash (repo:a/b OR org:c)"),
        ('is:issue repo:a/b hang OR "time out"', 'is:issue repo:a/b (hang OR "time out")'),
        ('repo:a/b org:c is:pr "x (1)" (y z)', 'is:pr "x (1)" (y z) (repo:a/b OR org:c)'),
        ('is:pr "a OR b"', 'is:pr "a OR b"'),
        ("is:pr ((x org:a z) OR (y org:b z))", "is:pr ((x org:a z) OR (y org:b z))"),
        ('is:issue repo:a/b "x repo:c/d" -org:e', 'is:issue repo:a/b "x repo:c/d" -org:e'),
    ],
)
def test_issue_search_is_advanced_and_keeps_its_scope(web, query, expected):
    web[f"{API}/search/*"] = {"items": []}
    search_github(query)
    search_github("org:a org:b parser")
    issues, repositories = (request.params for request in web.requests)
    assert issues == {"q": expected, "per_page": "8", "advanced_search": "true"}
    assert repositories == {"q": "org:a org:b parser", "per_page": "8"}


@pytest.mark.parametrize(
    "body",
    ["```x``` is inline", "~~~\nopen", "````\n```\nopen", "- ```sh\r\n  open", "```\r\nx\r\n```"],
)
def test_no_comment_hides_the_next_one(web, body):
    comments = [{"body": body}, {"body": "Next", "html_url": f"{WEB}/issues/1#issuecomment-2"}]
    web[f"{REPO}/issues/1"] = {"title": "Title", "comments": 2}
    web[f"{REPO}/issues/1/comments"] = comments
    content = fetch_url_content(f"{WEB}/issues/1#issuecomment-2").content
    assert content == "## ghost {#issuecomment-2}\n\nNext"


def test_a_readme_ignores_a_meta_charset_that_it_mentions(web, repository):
    text = '加入 <meta charset="gbk"> 即可'
    content = base64.b64encode(text.encode()).decode()
    web[f"{REPO}/readme"] = {"content": content, "html_url": f"{WEB}/blob/main/README.md"}
    assert text in fetch_url_content(WEB).content
