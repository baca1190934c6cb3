"""Tests of lookups by version in changelogs."""

import json
import re

import pytest

from online_search import fetch_url_content
from sample_pages import get_first_passage, serve_text

VERSIONS = [f"0.{minor}.{patch}" for minor in range(40, 0, -1) for patch in (1, 0)]
TITLE_FORMATS = {
    "a.md": "## {} (2024-01-05)",
    "b.md": "## [v{0}](https://a.example/{0}) - 2024-01-05",
    "c.md": "Version {}\n-------------",
    "d.md": "**Release {}**",
    "NEWS": "Version {} (5 January 2024)",
    "CHANGES": "{}:",
    "changelog": "lib-widget ({}-2) unstable; urgency=medium",
    "HISTORY": "Noteworthy changes in version {} (2024-01-05)",
}


def serve_changelog(web, name, versions=VERSIONS):
    sections = (
        f"{TITLE_FORMATS[name].format(version)}\n\n- Fixed bug <{version.replace('.', '_')}>."
        for version in versions
    )
    return serve_text(web, "# Changelog\n\n" + "\n\n".join(sections), name)


def get_versions(text):
    return [version.replace("_", ".") for version in re.findall(r"<(\w+)>", text)]


@pytest.mark.parametrize("name", TITLE_FORMATS)
def test_versions_select_their_sections(web, name):
    url = serve_changelog(web, name)
    expected_by_query = {
        "0.3.1": ["0.3.1"],
        "what changed in v0.3.0": ["0.3.0"],
        "0.3": ["0.3.1", "0.3.0"],
        "between 0.25 and 0.27": VERSIONS[26:32],
        "0.10.0..0.9.1": ["0.10.0", "0.9.1"],
        "upgrade from 0.39.5 to 1.0": ["0.40.1", "0.40.0"],
    }
    for query, expected in expected_by_query.items():
        assert (
            get_versions(get_first_passage(fetch_url_content(url, 2000, query=query))) == expected
        )


def test_range_works_in_ascending_order(web):
    url = serve_changelog(web, "a.md", VERSIONS[::-1])
    page = fetch_url_content(url, 2000, query="0.2.1 to 0.3.1")
    assert get_versions(get_first_passage(page)) == ["0.2.1", "0.3.0", "0.3.1"]


def test_oversized_range_says_where_the_rest_starts(web):
    url = serve_changelog(web, "a.md")
    page = fetch_url_content(url, 500, query="between 0.1 and 0.30")
    rest = fetch_url_content(url, start_index=page.next_index).content
    assert f"start_index={page.next_index}" in page.notes[-1]
    assert get_versions(page.content + rest) == VERSIONS[20:]


def test_section_numbers_are_no_range(web):
    sections = "".join(f"## 1.{n}. Terms\n\n{'Some words. ' * 40}\n\n" for n in range(9))
    url = serve_text(web, f"{sections}## Cipher\n\nTLS 1.2 and 1.3 differ in ciphers.", "a.md")
    assert "differ in ciphers" in fetch_url_content(url, 600, query="TLS 1.2 or 1.3 cipher").content
    assert get_first_passage(fetch_url_content(url, query="1.4")).startswith("## 1.4. Terms")


def test_version_does_not_match_its_permutation(web):
    keys = [f"{a}.{b}.0" for a in range(20) for b in range(20) if (a, b) != (5, 3)]
    url = serve_text(web, json.dumps({key: {"key": key} for key in keys}))
    assert get_first_passage(fetch_url_content(url, query="3.5.0")).startswith('"3.5.0": {')
    assert '"5.3.0" is not on the page' in fetch_url_content(url, query="5.3.0").notes
    outline = fetch_url_content(url, query="7.19.0", extract_mode="outline").content
    assert re.findall(r"- (\S+)", outline) == ["7.19.0"]
