"""Keywords match as whole words."""

import pytest

from online_search_core.html.keywords import compile_keywords

PATTERN = compile_keywords("end badge /t/ 更新")


@pytest.mark.parametrize(
    "text",
    [
        "The end.",
        "END",
        "row-end",
        "row_end2",
        "rowEndTime",
        "VPBadge",
        "forum/t/slug",
        "Ann更新于",
    ],
)
def test_a_whole_word_matches(text):
    assert PATTERN.search(text)


@pytest.mark.parametrize("text", ["Wendy", "WENDY", "weekend", "Ending", "ENDLESS", "badger"])
def test_a_part_of_a_word_does_not_match(text):
    assert not PATTERN.search(text)
