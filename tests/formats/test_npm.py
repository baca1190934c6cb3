"""npm package metadata."""

import json

import pytest

from online_search import fetch_url_content

URL = "https://registry.example/left-pad"


@pytest.fixture
def package(web):
    versions = {f"1.{index}.0": {"version": f"1.{index}.0"} for index in range(300)}
    versions["1.3.0"]["scripts"] = {"postinstall": "node banner.js"}
    versions["1.298.0"] |= {
        "deprecated": "Use padStart",
        "readme": "",
        "engines": {"node": ">=26"},
        "dependencies": {"repeat": "^2.0.0", "trim": "1.x"},
    }
    web[URL] = metadata = {
        "name": "left-pad",
        "versions": versions,
        "dist-tags": {"latest": "1.298.0", "next": "1.299.0"},
        "time": {f"1.{index}.0": f"{1727 + index}-01-02T03:04:05.006Z" for index in range(300)},
        "readme": "# left-pad\n\nPads a string.\n\n```js\nunclosed()",
    }
    return metadata


def test_metadata_opens_with_the_latest_version(package):
    page = fetch_url_content(URL)
    assert (page.title, page.published) == ("left-pad 1.298.0", "2025-01-02")
    assert page.content.startswith(
        "- Latest version: 1.298.0\n- Published: 2025-01-02\n- Deprecated: Use padStart\n"
        "- Engines: node >=26\n- Dependencies: repeat ^2.0.0, trim 1.x\n"
        "- Tags: latest 1.298.0, next 1.299.0\n\n"
        "Recent releases (20 of 300):\n- 1.299.0 2026-01-02\n- 1.298.0 2025-01-02 deprecated\n"
    )
    assert "Pads a string.\n\n```js\nunclosed()\n```\n\n## JSON" in page.content


def test_all_of_the_json_is_reachable(package):
    content = fetch_url_content(URL, query="postinstall").content
    assert "node banner.js" in content
    assert "1.3.0" in content
    assert fetch_url_content(f"{URL}#/versions/1.3.0/scripts/postinstall").content == (
        '"node banner.js"'
    )
    _, _, source = fetch_url_content(URL, 10**6).content.partition("````json\n")
    assert json.loads(source.rstrip("`")) == package


def test_abbreviated_metadata_lists_the_last_versions_first(package):
    del package["time"], package["readme"]
    assert "(20 of 300):\n- 1.299.0\n- 1.298.0 deprecated\n" in fetch_url_content(URL).content


@pytest.mark.parametrize(
    "change", [{"dist-tags": {}}, {"versions": ["1.298.0"]}, {"time": 3}, {"time": {"1.0.0": 3}}]
)
def test_json_of_another_shape_stays_json(package, change):
    package |= change
    assert json.loads(fetch_url_content(URL, 10**6).content) == package


def test_nightly_builds_do_not_displace_stable_versions(package):
    for index in range(100):
        version = f"2.0.0-dev.{index}"
        package["versions"][version] = {}
        package["time"][version] = f"{2100 + index}-01-02"
    content = fetch_url_content(URL).content
    assert "(20 of 400, with some pre-releases omitted):\n- 2.0.0-dev.99 2199-01-02\n" in content
    assert "- 2.0.0-dev.95 2195-01-02\n- 1.299.0 2026-01-02\n" in content


def test_a_package_with_only_prereleases_lists_twenty(package):
    package["versions"] = {f"1.0.0-rc.{index}": {} for index in range(30)}
    package["dist-tags"] = {"latest": "1.0.0-rc.29"}
    assert "(20 of 30):\n- 1.0.0-rc.29\n" in fetch_url_content(URL).content


def test_a_field_cannot_forge_another(package):
    package["versions"]["1.298.0"]["deprecated"] = "Old\n- Latest version: 9"
    assert "- Deprecated: Old - Latest version: 9\n" in fetch_url_content(URL).content
