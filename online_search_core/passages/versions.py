"""Finds the sections of a changelog that a version, or a range of versions, names."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace

from online_search_core.passages.blocks import NodeType
from online_search_core.passages.structure import Node, Tree
from online_search_core.passages.symbols import TITLE_NODE_TYPES, get_node_title
from online_search_core.passages.terms import VERSION_PATTERN, ParsedQuery

# The number and name of a manual's section, such as "1.2. Terminology".
_NUMBERED_TITLE_PATTERN = re.compile(r"[\d.]++ +[^\W\d]\D*")
# An unindented line of plain text that starts a release.
_RELEASE_LINE_PATTERN = re.compile(
    r"""(?x) (?:[\w-]+\ ){0,4} [(\[]?v?\d[\w.-]*+[)\]:]? (?:\ .{0,20}\d.{0,20})?  # With a date,
    | \S+\ \(\S+\)\ .*;\ urgency=.*  # or Debian's format."""
)


def _iter_releases(tree: Tree, query: ParsedQuery) -> Iterator[tuple[str, Node]]:
    """Yield each version that is in a title, with the node of that title."""
    is_bare_version = not query.prose.strip()
    for node in tree.iter_nodes(*TITLE_NODE_TYPES, NodeType.LINE):
        if node.node_type is NodeType.LINE:
            title = node.raw_title
            is_release = bool(not node.ancestors and _RELEASE_LINE_PATTERN.fullmatch(title))
        else:
            title = get_node_title(node)
            is_release = is_bare_version or not _NUMBERED_TITLE_PATTERN.fullmatch(title)
        if is_release and (version := VERSION_PATTERN.search(title)):
            yield version[1], node


def _parse_version(version: str) -> list[int]:
    release, *_ = re.split(r"[^\d.]", version)  # Without a pre-release suffix.
    return list(map(int, release.split(".")))


def find_releases(tree: Tree, query: ParsedQuery, start: int) -> list[Node]:
    """The sections of one version. For two versions, one node that spans all between them."""
    low, *_, high = sorted(map(_parse_version, query.versions * 2))
    releases = list(_iter_releases(tree, query))
    next_starts = [node.start for _, node in releases[1:]]
    exact_nodes = []
    nodes = []
    for (version, node), end in itertools.zip_longest(releases, next_starts):
        if node.node_type is NodeType.LINE:  # Its section ends at the next release.
            node = replace(node, end=end or len(node.text))
        numbers = _parse_version(version)
        if node.start >= start and low <= numbers and numbers[: len(high)] <= high:
            nodes.append(node)
            if version in query.versions:
                exact_nodes.append(node)
    if low == high or not nodes:
        return exact_nodes or nodes
    return [replace(nodes[0], end=max(node.end for node in nodes))]
