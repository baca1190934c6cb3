"""Measures operation lookups in GitHub's REST description, from npm's @octokit/openapi.

OPENAPI_FILE names a copy of generated/api.github.com.json. Without it, npm fetches the package.
"""

import json
import os
import random
import shutil
import subprocess
import tarfile
import tempfile
import time
from pathlib import Path
from statistics import median
from urllib.parse import quote

import yaml

from fake_web import FakeWebServer, Route
from online_search import fetch_url_content

JSON_URL = "https://site.example/openapi.json"
YAML_URL = "https://site.example/openapi.yaml"
SAMPLE_SIZE = 20
# Model-labelled: each question with its operationId.
QUESTIONS = {
    "open a new pull request": "pulls/create",
    "merge a PR": "pulls/merge",
    "how do I merge a pull request": "pulls/merge",
    "list issues of a repository": "issues/list-for-repo",
    "add labels to an issue": "issues/add-labels",
    "comment on an issue": "issues/create-comment",
    "delete a repo": "repos/delete",
    "fork a repository": "repos/create-fork",
    "star a repository": "activity/star-repo-for-authenticated-user",
    "get the latest release": "repos/get-latest-release",
    "upload a release asset": "repos/upload-release-asset",
    "trigger a workflow dispatch": "actions/create-workflow-dispatch",
    "cancel workflow run": "actions/cancel-workflow-run",
    "download logs of a job": "actions/download-job-logs-for-workflow-run",
    "rename a branch": "repos/rename-branch",
    "compare two commits": "repos/compare-commits",
    "search code": "search/code",
    "check my rate limit": "rate-limit/get",
    "render markdown": "markdown/render",
    "create a gist": "gists/create",
    "list a user's followers": "users/list-followers-for-user",
    "add a collaborator to a repository": "repos/add-collaborator",
    "request reviewers for a pull request": "pulls/request-reviewers",
    "files changed in a pull request": "pulls/list-files",
    "create a repository webhook": "repos/create-webhook",
    "lock an issue": "issues/lock",
    "transfer a repository to another owner": "repos/transfer",
    "list tags": "repos/list-tags",
    "update file contents": "repos/create-or-update-file-contents",
    "mark notifications as read": "activity/mark-notifications-as-read",
    "create a milestone": "issues/create-milestone",
    "get a repository's README": "repos/get-readme",
    "set branch protection": "repos/update-branch-protection",
    "create a commit status": "repos/create-commit-status",
    "list organization members": "orgs/list-members",
    "which languages does a repository use": "repos/list-languages",
    "generate release notes": "repos/generate-release-notes",
    "edit an issue": "issues/update",
    "block a user": "users/block",
}


def read_description():
    if path := os.environ.get("OPENAPI_FILE"):
        return Path(path).read_bytes()
    if not (npm := shutil.which("npm")):
        return None
    with tempfile.TemporaryDirectory() as directory:
        subprocess.run([npm, "pack", "@octokit/openapi"], cwd=directory, capture_output=True)
        for path in Path(directory).glob("*.tgz"):
            with tarfile.open(path) as archive:
                return archive.extractfile("package/generated/api.github.com.json").read()
    return None


def fetch_timed(url, **arguments):
    start = time.process_time()
    page = fetch_url_content(url, **arguments)
    return page, time.process_time() - start


def get_required_fields(operation):
    """The required fields of the JSON request body, when its schema is inline."""
    media_types = operation.get("requestBody", {}).get("content", {})
    return media_types.get("application/json", {}).get("schema", {}).get("required", [])


def is_answered(page, name, operation):
    required = get_required_fields(operation)
    has_required = not required or f"required: {json.dumps(required)}" in page.content
    return page.content.startswith(f"{name}:\n") and has_required


def report_lookups(label, cases):
    answered_count = listed_count = 0
    durations = []
    for query, (name, operation) in cases:
        page, seconds = fetch_timed(JSON_URL, query=query)
        is_first = is_answered(page, name, operation)
        answered_count += is_first
        listed_count += is_first or f"see also {name}:" in str(page)
        durations.append(seconds)
    print(
        f"{label}: {answered_count} of {len(cases)} with their required fields, "
        f"{listed_count} given or named in the notes; median {median(durations):.2f} s"
    )


def report_reachability(spec, operations, rng):
    outline = fetch_url_content(JSON_URL, 10**6, extract_mode="outline").content
    listed_count = sum(f"- {name}:" in outline for name, _ in operations.values())
    print(f"Outline: {listed_count} of {len(operations)} operations (target: all)")
    schemas = spec["components"]["schemas"]
    equal_count = 0
    for name in rng.sample(sorted(schemas), SAMPLE_SIZE):
        page = fetch_url_content(f"{JSON_URL}#/components/schemas/{quote(name)}", 10**6)
        equal_count += json.loads(page.content) == schemas[name]
    print(f"JSON pointers: {equal_count} of {SAMPLE_SIZE} schemas equal (target: all)")
    text = ""
    start_index = 0
    while start_index is not None:
        page = fetch_url_content(JSON_URL, 10**6, start_index)
        text += page.content
        start_index = page.next_index
    print(f"Paging through the source gives the same JSON: {json.loads(text) == spec}")


def main():
    if not (description := read_description()):
        print("Skipped: set OPENAPI_FILE, or install npm with access to @octokit/openapi.")
        return
    spec = json.loads(description)
    operations = {
        operation["operationId"]: (f"{method.upper()} {path}", operation)
        for path, path_item in spec["paths"].items()
        for method, operation in path_item.items()
    }
    print(f"{len(description) / 1e6:.1f} MB, {len(operations)} operations. Times are CPU times.")
    rng = random.Random(1)
    sample = rng.sample(list(operations.values()), SAMPLE_SIZE)
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    with FakeWebServer() as web:
        os.environ.update(web.settings, FETCH_TIMEOUT="120")
        web[JSON_URL] = Route(description, headers={"content-type": "application/json"})
        yaml_text = yaml.dump(spec, Dumper=dumper, sort_keys=False)
        web[YAML_URL] = Route(yaml_text, headers={"content-type": "application/yaml"})
        for url in (YAML_URL, JSON_URL):
            page, first_seconds = fetch_timed(url, query="create a pull request")
            _, later_seconds = fetch_timed(url, query="create a pull request")
            print(
                f'"create a pull request" in {url[-4:].upper()} gives it with its required fields: '
                f"{is_answered(page, *operations['pulls/create'])} (target: True); "
                f"{len(page.content)} characters, {first_seconds:.2f} s, then {later_seconds:.2f} s"
            )
        report_lookups("By operationId", [(entry[1]["operationId"], entry) for entry in sample])
        report_lookups("By method and path", [(entry[0], entry) for entry in sample])
        report_lookups("By summary", [(entry[1]["summary"], entry) for entry in sample])
        cases = [(query, operations[identifier]) for query, identifier in QUESTIONS.items()]
        report_lookups("In other words", cases)
        report_reachability(spec, operations, rng)
