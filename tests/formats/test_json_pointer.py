"""JSON pointers in JSON text."""

import json
import random

import pytest

from online_search_core.formats.json_pointer import find_json_value

KEYS = ["", "a", "0", "a/b", "~1", "m~n", '"', " ", "灯", "{", ","]


def make_value(rng, depth):
    size = rng.randrange(4)
    match rng.randrange(3) if depth else 0:
        case 1:
            return [make_value(rng, depth - 1) for _ in range(size)]
        case 2:
            return {key: make_value(rng, depth - 1) for key in rng.sample(KEYS, size)}
    return rng.choice([None, True, 120, -1.5, *KEYS])


def iter_pointers(value, pointer=""):
    yield pointer, value
    if isinstance(value, list | dict):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            token = str(key).replace("~", "~0").replace("/", "~1")
            yield from iter_pointers(member, f"{pointer}/{token}")


def test_every_pointer_of_a_random_document_gives_its_value_and_no_other_exists():
    rng = random.Random(6901)
    for _ in range(300):
        document = make_value(rng, 4)
        text = json.dumps(document, indent=rng.choice([None, 2]), ensure_ascii=rng.random() < 0.5)
        values = dict(iter_pointers(document))
        for pointer, expected in values.items():
            assert json.loads(find_json_value(text, pointer)) == expected
            for token in ("0", "1", "2", "3", "a", "-", "01", "-1"):
                if f"{pointer}/{token}" not in values:
                    with pytest.raises(ValueError):
                        find_json_value(text, f"{pointer}/{token}")


def test_numbers_keep_their_digits():
    assert find_json_value('{"a": [1.10, 1e999, 0.12345678901234567890]', "/a") == (
        "[1.10, 1e999, 0.12345678901234567890]"
    )
