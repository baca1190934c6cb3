"""Entries: the one form to which site search reduces every index and page."""

from collections import defaultdict
from collections.abc import Iterable
from enum import IntEnum

from online_search_core.context import iter_cancellable
from online_search_core.text import resolve_link

MAX_DOCUMENT_SIZE = 16_000_000  # Characters of entries. The Python manual's index has 5 million.
_ENTRY_OVERHEAD = 50  # Added to the size for each entry.
_MAX_LABEL_LENGTH = 200
_MAX_ANCHOR_LENGTH = 300


class Role(IntEnum):
    """What the label and the text of an entry are."""

    LINK = 0  # The text of a link to the target, and the text around that link.
    SECTION = 1  # A heading or a defined name in the target, and the text under it.
    TITLE = 2  # The title of the target, and the text before its first heading.
    TERMS = 3  # No label, and the word stems of the target, which cannot be quoted.
    POINTER = 4  # Neither. The target continues the document: a nested sitemap, or a meta refresh.
    CHAPTER = 5  # As SECTION, for an <h1>, or for an <h2> unless the page has several <h1>.


type Entry = tuple[str, str, str, int]  # The target, the label, the text and the `Role`.


def group_entries(entries: Iterable[Entry], base_url: str) -> dict[str, list[Entry]]:
    """Group `entries` by the absolute URL of their page, and reduce each target to its fragment.

    Raises ValueError once their size passes `MAX_DOCUMENT_SIZE`.
    """
    by_path = defaultdict(list)
    size = 0
    for target, label, text, role in iter_cancellable(entries):
        size += len(target + label + text) + _ENTRY_OVERHEAD
        if size > MAX_DOCUMENT_SIZE:
            raise ValueError("the entries are over the size limit")
        path, _, anchor = target.partition("#")
        short_label = " ".join(label.split())[:_MAX_LABEL_LENGTH]
        by_path[path].append((anchor[:_MAX_ANCHOR_LENGTH], short_label, text, role))
    pages: dict[str, list[Entry]] = defaultdict(list)
    for path, group in iter_cancellable(by_path.items()):
        pages[resolve_link(base_url, path)] += group
    return pages
