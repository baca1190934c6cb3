"""Formats a project's metadata from PyPI's JSON API."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from online_search_core.formats.releases import Release, format_releases
from online_search_core.json_fields import format_bullets, format_fields, get_json_text

_PROJECT_FIELDS = {
    "Version": "version",
    "Python": "requires_python",
    "Yanked": "yanked_reason yanked",
    "Author": "author author_email maintainer_email",
    "Licence": "license_expression license",
    "Home page": "home_page",
}
_MAX_LICENCE_LENGTH = 100
# After the project's name: the version, then a wheel's tags or an archive's extension.
_FILE_VERSION_PATTERN = re.compile(r"-(\d[^-]{0,99}?)(?:-|\.tar|\.tgz|\.zip)")
# The marker that ties a requirement to an extra: ; extra == "name"
_EXTRA_MARKER_PATTERN = re.compile(r"""(?:;| and)? ?extra ?== ?['"]([^'"]*)['"]""")


def format_project(info: Any, releases: Mapping[str, list[Any]]) -> list[str | None]:
    """Return the Markdown blocks for a project's `info` and the files of its `releases`."""
    # Some packages put the whole licence text in this field.
    licence, _, _ = get_json_text(info, "license").strip().partition("\n")
    info["license"] = licence[:_MAX_LICENCE_LENGTH]
    requirements = _format_requirements(info.get("requires_dist") or [])
    metadata = f"{format_fields(info, _PROJECT_FIELDS)}\n{requirements}"
    links = format_bullets(info.get("project_urls") or {})
    history = format_releases([_build_release(*entry) for entry in releases.items()])
    return [info.get("summary"), metadata, links, history, info.get("description")]


def group_files_by_version(name: str, files: list[Any]) -> dict[str, list[Any]]:
    """Group the `files` of the project `name` in the Simple API, which have no version field."""
    releases = defaultdict(list)
    for file in files:
        if match := _FILE_VERSION_PATTERN.search(file["filename"], len(name)):
            releases[match[1]].append(file)
    return releases


def _build_release(version: str, files: list[Any]) -> Release:
    """A release is yanked when all of its files are."""
    timestamps = [file.get("upload_time") or file.get("upload-time") or "" for file in files]
    reasons = [get_json_text(file, "yanked_reason yanked") for file in files]
    mark = f"yanked: {reasons[0]}".removesuffix(": yes") if reasons and all(reasons) else ""
    return Release(min(timestamps, default=""), version, mark)


def _format_requirements(requirements: list[str]) -> str:
    """List the unconditional requirements, and those of each extra."""
    groups = defaultdict(list)
    for requirement in requirements:
        label = "Requires"
        if marker := _EXTRA_MARKER_PATTERN.search(requirement):
            label = f"Extra [{marker[1]}]"
            requirement = requirement.removesuffix(marker[0]).rstrip()
        groups[label].append(f"`{requirement}`")
    return format_bullets({label: ", ".join(group) for label, group in groups.items()})
