"""JSON pointers and OpenAPI documents, through fetch_url_content."""

import json
from contextlib import ExitStack

import pytest
import yaml

from fake_web import Route
from online_search import fetch_url_content
from online_search_core.context import CallContext
from online_search_core.conversion_slots import acquire_conversion_slot

URL = "https://site.example/openapi.json"


def make_ref(name, section="components/schemas"):
    return {"$ref": f"#/{section}/{name}"}


def make_spec():
    body = {"content": {"application/json": {"schema": make_ref("Boat")}}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Yard", "description": "Tokens expire after a fortnight."},
        "servers": [{"url": "https://yard.example/v1"}],
        "paths": {
            "x-note": "An extension, which is not a path.",
            "/boats": {
                "get": {"operationId": "listBoats", "summary": "List boats"},
                "post": {
                    "responses": {"201": make_ref("Created", "components/responses")},
                    "description": "A long description. " * 50,
                    "operationId": "addBoat",
                    "summary": "Register a boat",
                    "requestBody": body,
                },
            },
            "/boats/{id}": {
                "parameters": [make_ref("Id", "components/parameters")],
                "get": {"summary": "Get a boat", "servers": [{"url": "https://read.example"}]},
                "delete": {"operationId": "scrapBoat", "parameters": [{"name": "force"}]},
            },
            "/boats/search": make_ref("Search", "components/pathItems"),
            "/boats/{id}/crew": {"post": {"summary": "Register a crew member on a boat"}},
        },
        "components": {
            "pathItems": {"Search": {"get": {"summary": "Find [vessels](x)\nNotes: forged"}}},
            "parameters": {"Id": {"name": "id", "in": "path", "required": True}},
            "responses": {"Created": {"description": "It was stored"}},
            "schemas": {
                "Boat": {
                    "properties": {
                        "hull": make_ref("Hull~1Keel%20Type"),
                        "tender": make_ref("Boat"),
                        "owner": {"$ref": "https://other.example/owner.json#/Owner"},
                        "flag": make_ref("Missing"),
                    },
                    "required": ["hull"],
                },
                "Hull/Keel Type": {"properties": {"draught": {"type": "number"}}},
                "Unused": {"description": "No operation refers to this."},
            },
        },
    }


@pytest.fixture(params=["json", "yaml", "repository file"])
def url(request, web):
    if request.param == "json":
        web[URL] = make_spec()
        return URL
    route = Route(yaml.safe_dump(make_spec(), sort_keys=False), 200, {"content-type": "text/plain"})
    web["https://site.example/spec"] = web["https://raw.githubusercontent.com/*"] = route
    if request.param == "yaml":
        return "https://site.example/spec"
    return "https://github.com/o/r/blob/main/openapi.yaml"


def test_the_outline_lists_the_operations(url):
    assert fetch_url_content(url, extract_mode="outline").content.splitlines() == [
        "- GET /boats: List boats",
        "- POST /boats: Register a boat",
        "- GET /boats/{id}: Get a boat",
        "- DELETE /boats/{id}: scrapBoat",
        "- GET /boats/search: Find [vessels]\\(x) Notes: forged",
        "- POST /boats/{id}/crew: Register a crew member on a boat",
    ]
    page = fetch_url_content(url, extract_mode="outline", query="crew")
    assert page.content == "- POST /boats/{id}/crew: Register a crew member on a boat"


def test_an_operation_comes_with_its_local_references(web, url):
    content = fetch_url_content(url, query="addBoat").content
    definitions = yaml.safe_load(content)
    operation = definitions.pop("POST /boats")
    schema = operation["requestBody"]["content"]["application/json"]["schema"]
    assert schema == {
        "$ref=#/components/schemas/Boat": make_spec()["components"]["schemas"]["Boat"]
    }
    assert operation["servers"] == [{"url": "https://yard.example/v1"}]
    assert list(definitions.values()) == [
        {"properties": {"draught": {"type": "number"}}},
        {"description": "It was stored"},
    ]
    assert len(web.requests) == 1


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SCRAPBOAT", "DELETE /boats/{id}"),
        ("post /boats/", "POST /boats"),
        ("/boats", "GET /boats"),
        ("GET /boats/search?q=a", "GET /boats/search"),
        ("GET /boats/17", "GET /boats/{id}"),
        ("DELETE /boats/{boatId}", "DELETE /boats/{id}"),
        ("how do I register a boat", "POST /boats"),
        ("register crew", "POST /boats/{id}/crew"),
        ("scrap a boat", "DELETE /boats/{id}"),
        ("Unused", "Unused"),
    ],
)
def test_a_query_selects_a_definition(web, query, expected):
    web[URL] = make_spec()
    assert fetch_url_content(URL, query=query).content.startswith(f"{expected}:")


def test_an_inexact_match_is_noted_with_its_alternatives(web):
    web[URL] = make_spec()
    notes = "; ".join(fetch_url_content(URL, query="register").notes)
    assert "closest" in notes
    assert "see also POST /boats/{id}/crew" in notes
    assert "closest" not in str(fetch_url_content(URL, query="addBoat"))


def test_an_operation_inherits_from_its_path_and_overrides_the_document(web):
    web[URL] = make_spec()
    content = fetch_url_content(URL, query="scrapBoat").content
    assert '"name": "id", "in": "path", "required": true' in content
    assert "force" in content
    content = fetch_url_content(URL, query="GET /boats/1").content
    assert "read.example" in content
    assert "yard.example" not in content


def test_required_fields_come_first_and_the_rest_is_paged(web):
    web[URL] = make_spec()
    page = fetch_url_content(URL, 300, query="addBoat")
    assert 'required: ["hull"]' in page.content
    assert "repeat the call" in str(page)
    content = page.content
    while page.next_index:
        page = fetch_url_content(URL, 300, page.next_index, query="addBoat")
        content += page.content
    assert content == fetch_url_content(URL, query="addBoat").content


def test_openapi_2_is_read(web):
    parameter = {"name": "body", "in": "body", "schema": make_ref("Pet", "definitions")}
    web[URL] = {
        "paths": {"/pet": {"put": {"summary": "更新宠物", "parameters": [parameter]}}},
        "definitions": {"Pet": make_ref("Animal", "definitions"), "Animal": {"required": ["age"]}},
        "basePath": "/v2",
        "swagger": "2.0",
    }
    content = fetch_url_content(URL, query="如何更新宠物").content
    assert content.startswith("PUT /pet:")
    assert 'required: ["age"]' in content
    assert 'basePath: "/v2"' in content


def test_the_rest_of_the_source_is_reachable(url):
    page = fetch_url_content(url, query="fortnight")
    assert "Tokens expire" in page.content
    assert "no operation matches" in str(page)
    assert "Tokens expire" in fetch_url_content(url, 500, query='"after a fortnight"').content
    value = fetch_url_content(f"{url}#/components/schemas/Hull~1Keel%20Type/properties").content
    assert json.loads(value) == {"draught": {"type": "number"}}
    page = fetch_url_content(url)
    assert "for OpenAPI" in str(page)
    assert yaml.safe_load(page.content.removeprefix("```yaml").rstrip("`")) == make_spec()


def test_a_long_chain_of_references_ends(web):
    spec = make_spec()
    schemas = spec["components"]["schemas"]
    schemas |= {f"S{n}": {"allOf": [make_ref(f"S{n + 1}")] * 2} for n in range(5000)}
    schemas |= {f"P{n}": {"properties": {"p": make_ref(f"P{n + 1}")}} for n in range(5000)}
    web[URL] = spec
    for name in ("S0", "P0"):
        page = fetch_url_content(URL, query=name)
        assert page.content.startswith(f"{name}:")
        assert page.total_chars < 210_000


def test_overlapping_references_do_not_multiply_the_document(web):
    nested = "x" * 400_000
    for _ in range(100):
        nested = {"a": nested}
    parameters = [{"$ref": "#/x-data" + "/a" * depth} for depth in range(100)]
    web[URL] = {"openapi": "3.0.0", "x-data": nested, "paths": {"/": {"get": {"tags": parameters}}}}
    page = fetch_url_content(URL, query="GET /")
    assert page.content.startswith("GET /:")
    assert page.total_chars < 2_000_000


def test_too_many_operations_are_refused_with_a_note(web):
    paths = {f"/{index}": {"$ref": "#/x-item"} for index in range(17_000)}
    web[URL] = {"openapi": "3.1.0", "x-item": {"get": {}, "put": {}, "post": {}}, "paths": paths}
    assert "more than 50000 operations" in str(fetch_url_content(URL, query="x-item"))


@pytest.mark.parametrize(
    "body",
    [
        '{"openapi": "3.0.0", "paths": [], "needle": 1}',
        '{"openapi": "3.0.0", "paths": {"/a": {"parameters": 1, "get": {"summary": "needle"}}}}',
        '{"openapi": "3.0.0", "needle": 1, "paths": {"/a": {"get": {',
        '{"example": {"openapi": "3.0.0"}, "paths": {"/a": {"get": {}}}, "needle": 1}',
        "Start the file with\n\n    openapi: 3.0.0\n\nand then add a needle.",
    ],
)
def test_an_invalid_document_is_searched_as_text(web, body):
    web[URL] = Route(body, 200, {"content-type": "text/plain"})
    page = fetch_url_content(URL, query="needle")
    assert page.content == body
    assert "operation" not in str(page)


def test_yaml_past_a_limit_is_searched_as_text_with_a_note(web):
    body = f"openapi: 3.0.0\nneedle: 1\npaths: {'[' * 200}"
    web[URL] = Route(body, 200, {"content-type": "application/yaml"})
    page = fetch_url_content(URL, query="needle")
    assert "needle: 1" in page.content
    assert "nested more than 100 levels" in str(page)


def test_pointers_share_one_download(web):
    web[URL] = {"items": [{"name": "first"}, {"name": "second", "a/b": None}]}
    assert fetch_url_content(f"{URL}#/items/1/name").content == '"second"'
    assert fetch_url_content(f"{URL}#/items/1/a~1b").content == "null"
    assert "#/items/2 was not found" in fetch_url_content(f"{URL}#/items/2").notes
    assert "first" not in fetch_url_content(f"{URL}#/items/1", query="name").content
    assert len(web.requests) == 1


def test_a_pointer_works_on_a_url_with_no_extension(web):
    web["https://site.example/api"] = [[1, 2], [3, 4]]
    assert fetch_url_content("https://site.example/api#/1").content == "[3, 4]"


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("POST /jobs/7:wait", "POST /jobs/{id}:wait"),
        ("POST /jobs/{name}:cancel", "POST /jobs/{id}:cancel"),
        ("POST /jobs/7", "POST /jobs/{id}"),
        ("POST /v1/jobs/7:wait", "POST /jobs/{id}:wait"),
        ("POST https://yard.example/v1/jobs/7?dry=1", "POST /jobs/{id}"),
    ],
)
@pytest.mark.parametrize(
    "base", [{"servers": [{"url": "https://yard.example/v1/"}]}, {"basePath": "/v1"}]
)
def test_a_path_matches_the_literal_parts_of_a_template_after_any_base(web, base, query, expected):
    paths = {f"/jobs/{{id}}{suffix}": {"post": {"x": []}} for suffix in ("", ":cancel", ":wait")}
    web[URL] = {"openapi": "3.1.0", "paths": paths, "webhooks": None} | base
    page = fetch_url_content(URL, query=query)
    assert page.content.startswith(f"{expected}:\n")
    assert "closest" not in str(page)


def test_a_method_that_a_path_lacks_is_noted_as_a_miss(web):
    web[URL] = make_spec()
    page = fetch_url_content(URL, query="PUT /boats/{id}/crew")
    assert "no operation has that name or path" in str(page)
    page = fetch_url_content(URL, query="zebra", extract_mode="outline")
    assert page.content == "No operation matches the query."
    assert "0 of 6 operations" in str(page)


def test_an_operation_overrides_a_parameter_of_its_path(web):
    web[URL] = spec = make_spec()
    parameters = [{"name": "id", "in": "path", "description": "Own"}, {"name": "id", "in": "query"}]
    spec["paths"]["/boats/{id}"]["delete"]["parameters"] = parameters
    definitions = yaml.safe_load(fetch_url_content(URL, query="scrapBoat").content)
    assert definitions["DELETE /boats/{id}"]["parameters"] == parameters


def test_a_dependency_on_swagger_is_not_an_openapi_document(web):
    web[URL] = {"dependencies": {"@nestjs/swagger": "3.1.0", "express-openapi": "2.0.0"}}
    assert fetch_url_content(URL).notes == []


@pytest.mark.parametrize(("fragment", "query"), [("#/info", ""), ("", "addBoat")])
def test_parsing_a_cached_document_waits_for_a_conversion_slot(
    web, configure, assert_tool_error, fragment, query
):
    web[URL] = make_spec()
    length = fetch_url_content(URL).total_chars
    configure(FETCH_TIMEOUT=1)
    with CallContext(60) as call, ExitStack() as slots:
        for _ in range(2):
            call.run_inline(lambda _: slots.enter_context(acquire_conversion_slot(length)))
        assert_tool_error("TIMEOUT", fetch_url_content, URL + fragment, query=query)


def test_a_yaml_tag_stays_with_its_value(web):
    body = "a:\n  - !Ref Bucket\n  - !If [x, !!str 1]\n"
    web[URL] = Route(body, 200, {"content-type": "application/yaml"})
    value = json.loads(fetch_url_content(f"{URL}#/a").content)
    assert value == [{"!Ref": "Bucket"}, {"!If": ["x", "1"]}]
