"""Converts npm package metadata, from any registry, to a summary followed by its JSON."""

from contextlib import suppress
from typing import Any

from online_search_core.document import Document, DocumentKind, ExtractedDocument, ExtractOptions
from online_search_core.formats.json import ROOT_ANCHOR, unescape_json
from online_search_core.json_fields import format_fields, get_json_text, load_json
from online_search_core.text import fence_code, strip_control_chars
lazy from online_search_core.formats.embedded_markdown import clean_readme, nest_markdown
lazy from online_search_core.formats.releases import Release, format_releases

_MANIFEST_FIELDS = {
    "Latest version": "version",
    "Published": "published",
    "Deprecated": "deprecated",
    "Engines": "engines",
    "Dependencies": "dependencies",
    "Peer dependencies": "peerDependencies",
    "Optional dependencies": "optionalDependencies",
    "Licence": "license.type license",
    "Home page": "homepage",
    "Repository": "repository.url repository",
    "Tags": "dist-tags",
}


def convert_npm_metadata(document: Document, _: ExtractOptions) -> ExtractedDocument | None:
    if document.kind is DocumentKind.TEXT and '"dist-tags"' in document.text:
        with suppress(LookupError, TypeError, AttributeError, ValueError):  # Another shape.
            return _convert_package(load_json(document.text), document.text)
    return None


def _convert_package(package: Any, source: str) -> ExtractedDocument:
    latest = package["dist-tags"]["latest"]
    manifests = package["versions"]
    timestamps = package.get("time", {})
    manifest = package | manifests[latest] | {"published": timestamps.get(latest)}
    releases = []
    for version, other_manifest in manifests.items():
        mark = "deprecated" if other_manifest.get("deprecated") else ""
        releases.append(Release(timestamps.get(version, ""), version, mark))
    readme = get_json_text(manifest, "readme") or get_json_text(package, "readme")
    parts = [
        get_json_text(manifest, "description"),
        format_fields(manifest, _MANIFEST_FIELDS),
        format_releases(releases),
        clean_readme(readme, ""),
    ]
    summary = nest_markdown("\n\n".join(filter(None, parts)))
    source = strip_control_chars(unescape_json(source)).strip()
    markdown = f"{summary}\n\n## JSON\n\n{fence_code(source, 'json')}"
    anchors = {ROOT_ANCHOR: markdown.index("{", len(summary))}
    title = f"{package['name']} {latest}"
    published = get_json_text(manifest, "published") or None
    return ExtractedDocument(title, published, markdown, anchors, kind=DocumentKind.MARKDOWN)
