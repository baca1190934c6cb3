"""Normalizing and comparing URLs."""

import random

import pytest
import requests

from online_search_core.net.urls import prepare_url, remove_anchor


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/app#/guide", "/app#/guide"),
        ("/app?file=a.json#!guide", "/app?file=a.json#!guide"),
        ("/app#guide", "/app"),
        ("/api.json#/paths", "/api.json"),
        ("/API.YAML?v=2#/paths", "/API.YAML?v=2"),
    ],
)
def test_only_a_hash_route_is_part_of_a_page_url(path, expected):
    assert remove_anchor(f"https://site.example{path}") == f"https://site.example{expected}"


@pytest.mark.parametrize("seed", range(10))
def test_a_prepared_url_is_not_changed_when_it_is_sent(seed):
    rng = random.Random(seed)
    parts = ["/", "/", ".", "..", "%2e", "%2E", "%25", "%2f", "%", "%zz", "2e", "a", "?", "页", " "]
    for _ in range(300):
        url = prepare_url("https://site.example/" + "".join(rng.choices(parts, k=8)))
        assert requests.Request("GET", url).prepare().url == url
