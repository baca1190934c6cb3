"""The conversion of YAML to JSON."""

import json
import random

import pytest
import yaml

from online_search_core.formats import yaml as yaml_format
from online_search_core.formats.yaml import convert_yaml_to_json

SCALARS = [None, True, False, 0, -7, 2.5, "", "true", "12", "null", "a: b", "x\ny", "灯", "- *a"]


def load(text):
    return json.loads(convert_yaml_to_json(text))


def make_value(rng, depth, containers):
    if not depth or rng.random() < 0.3:
        return rng.choice(SCALARS + containers)  # A repeated container is dumped as an alias.
    items = [make_value(rng, depth - 1, containers) for _ in range(rng.randrange(4))]
    containers.append(rng.choice([items, dict(zip(["a", "200", "true"], items, strict=False))]))
    return containers[-1]


@pytest.mark.parametrize("loader", [yaml_format._LOADER, yaml.BaseLoader])
def test_random_documents_round_trip(monkeypatch, loader):
    monkeypatch.setattr(yaml_format, "_LOADER", loader)
    rng = random.Random(12)
    for _ in range(150):
        value = [make_value(rng, 4, [])]
        assert load(yaml.safe_dump(value, default_flow_style=rng.random() < 0.5)) == value


def test_scalars_are_read_by_yaml_1_2():
    assert load("200: [NO, on, 12:30, 2026-01-02, !!str 5, ~, True, 1e3]\n1.10:") == {
        "200": ["NO", "on", "12:30", "2026-01-02", "5", None, True, 1000],
        "1.10": None,
    }


def test_merge_keys_give_defaults():
    text = "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 3, <<: [*a, *b]}\nd: {<<: *b}"
    document = load(text)
    assert (document["c"], document["d"]) == ({"x": 3, "y": 1, "z": 2}, {"y": 2, "z": 2})


def test_a_tag_constructs_nothing():
    assert load("a: !!python/object/apply:builtins.len [[1]]") == {"a": [[1]]}


@pytest.mark.parametrize("text", ["a: [", "a: *missing", "a: &a [*a]", "? [a]\n: b", "<<: 1", ""])
def test_yaml_with_no_json_form_is_a_value_error(text):
    with pytest.raises(ValueError, match="not YAML"):
        convert_yaml_to_json(text)


@pytest.mark.parametrize(
    ("text", "message_pattern"),
    [
        (
            "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60)),
            "alias",
        ),
        (f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 200}]", "alias"),
        ("a: " + "[" * 500, "nested"),
        ("- " * 200_000, "nested"),
    ],
    ids=["exponential", "long scalar", "flow", "block"],
)
def test_expansion_and_depth_are_limited(text, message_pattern):
    with pytest.raises(OverflowError, match=message_pattern):
        convert_yaml_to_json(text)
