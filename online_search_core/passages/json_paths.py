"""Converts between JSON members and their paths."""

import re

from online_search_core.passages.blocks import NodeType
from online_search_core.passages.structure import Node, Tree
from online_search_core.text import collapse_whitespace

_MAX_LABEL_KEY_LENGTH = 80


def get_json_path(node: Node) -> str:
    """The path of a JSON member, such as $.items[3].name."""
    path = ""
    for member in node.get_lineage(NodeType.MEMBER)[:-1]:
        if member.title_start < 0:
            path = f"[{member.sibling_index}]{path}"
        else:
            path = f".{collapse_whitespace(member.raw_title, _MAX_LABEL_KEY_LENGTH)}{path}"
    return f"${path}"


def find_json_member(tree: Tree, path: str) -> Node | None:
    """The member at a `path` that starts with "$." or has an array index, such as items[3].name."""
    if not re.search(r"^\$\.|\[\d+\]", path):
        return None
    member = next(tree.iter_nodes(NodeType.MEMBER), None)
    for step in re.findall(r"[^].[]+", path.removeprefix("$")):
        member = member and _find_child(tree, member, step)
    return member


def _find_child(tree: Tree, parent: Node, step: str) -> Node | None:
    closing_index = tree.find_index(parent.end - 1)
    index = parent.index + 1
    while index < closing_index:
        child = tree.get_node(index)
        if step == (child.raw_title or str(child.sibling_index)):
            return child
        index = tree.find_index(child.end - 1) + 1
    return None
