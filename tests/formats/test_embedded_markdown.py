"""Markdown that becomes part of a larger document."""

import pytest

from online_search_core.formats.embedded_markdown import nest_markdown


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("```x``` is inline\n# Steps", "```x``` is inline\n### Steps"),
        ("```sh\n# run", "```sh\n# run\n```"),
        ("~~~\n```\n# run", "~~~\n```\n# run\n~~~"),
        ("````md\n```\n# run\n````\n## Steps", "````md\n```\n# run\n````\n### Steps"),
        ("```\r\nx\r\n``` \r\n", "```\nx\n```"),
        ("```\n```sh", "```\n```sh\n```"),
        ("1. ```\n   x", "1. ```\n   x\n   ```"),
        ("> ```\n> x\n> ```", "> ```\n> x\n> ```"),
        ("ann, 2026\n---\nText", "### ann, 2026\nText"),
        ("Text\n\n---\n\n    # code\n\n#### Deep", "Text\n\n---\n\n    # code\n\n#### Deep"),
        ("<!-- open\n\n# Steps", "<!-- open -->\n\n### Steps"),
    ],
)
def test_top_headings_are_demoted_and_open_blocks_are_closed(text, expected):
    assert nest_markdown(text) == expected
    assert nest_markdown(expected) == expected
