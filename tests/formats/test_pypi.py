"""PyPI's list of recent releases."""

import pytest

from fake_web import Route
from online_search import fetch_url_content

ORIGIN = "https://pypi.example"
INFO = {"name": "py-2fa", "version": "1.10", "description": "The description."}
EXPECTED = """Recent releases (3 of 3):
- 2.0rc1 2026-03-01 yanked: Broken build
- 1.10 2026-02-01
- 1.9 2026-01-01 yanked

The description."""


def make_file(month, yanked=False, reason=None):
    return {
        "upload_time": f"2026-{month:02}-01T10:00:00",
        "yanked": yanked,
        "yanked_reason": reason,
    }


def test_releases_are_listed_by_date_with_yanked_marks(web):
    releases = {
        "1.10": [make_file(4, yanked=True), make_file(2)],
        "1.9": [make_file(1, yanked=True)],
        "2.0rc1": [make_file(3, yanked=True, reason="Broken build")],
    }
    web[f"{ORIGIN}/pypi/py-2fa/json"] = {"info": INFO, "releases": releases}
    assert fetch_url_content(f"{ORIGIN}/project/py-2fa").content.endswith(EXPECTED)


def test_the_simple_api_replaces_a_missing_releases_key(web):
    files = [
        ("py-2fa-1.9.tar.gz", 1, True),
        ("py_2fa-1.10-py3-none-any.whl", 2, False),
        ("py_2fa-1.10.zip", 4, True),
        ("py_2fa-2.0rc1-1-cp315-abi3-win_amd64.whl", 3, "Broken build"),
    ]
    web[f"{ORIGIN}/pypi/py-2fa/json"] = {"info": INFO}
    web[f"{ORIGIN}/simple/py-2fa/"] = {
        "files": [
            {"filename": name, "upload-time": f"2026-0{month}-01T10:00:00.1Z", "yanked": yanked}
            for name, month, yanked in files
        ]
    }
    assert fetch_url_content(f"{ORIGIN}/project/py-2fa").content.endswith(EXPECTED)
    assert web.requests[1].headers["accept"] == "application/vnd.pypi.simple.v1+json"


@pytest.mark.parametrize("index", ["<a href=a.whl>a.whl</a>", Route(fault="reset")])
def test_a_project_is_read_when_the_index_has_no_release_list(web, index):
    web[f"{ORIGIN}/pypi/py-2fa/json"] = {"info": INFO}
    web[f"{ORIGIN}/simple/py-2fa/"] = index
    page = fetch_url_content(f"{ORIGIN}/project/py-2fa")
    assert page.content == "- Version: 1.10\n\nThe description."


def test_a_long_history_is_cut_and_noted(web):
    releases = {f"1.{index}": [make_file(1 + index // 10)] for index in range(50)} | {"0.1": []}
    web[f"{ORIGIN}/pypi/py-2fa/json"] = {"info": INFO, "releases": releases}
    page = fetch_url_content(f"{ORIGIN}/project/py-2fa")
    assert "Recent releases (20 of 51):\n- 1.49 2026-05-01\n" in page.content
    assert f"all releases are at {ORIGIN}/pypi/py-2fa/json" in page.notes
