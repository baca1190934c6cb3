"""Uses a manual's single-page edition as a full-text index of its other pages."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import PurePosixPath

from online_search_core.search.site.entries import Entry, Role
from online_search_core.search.site.ranking import Candidate

SINGLE_PAGE_SUFFIXES = ("/all.html", "/print.html")
_NUMBERING_CHARACTERS = "0123456789. "


def distribute_chapters(
    single_page: Candidate, entries: list[Entry], pages: Collection[Candidate]
) -> None:
    """Add each chapter in `entries` to its own page, or to `single_page` if it has none.

    That page is linked by the chapter's title, or else its file name is in the chapter's anchor.
    """
    by_title = {
        label.lstrip(_NUMBERING_CHARACTERS): page
        for page in pages
        for anchor, label, _, _ in page.entries
        if label and not anchor
    }
    by_file_name = {f"_{PurePosixPath(page.url).stem}_": page for page in pages}
    entries_by_page: dict[Candidate, list[Entry]] = defaultdict(list)
    target = single_page
    for anchor, label, text, role in entries:
        if role == Role.CHAPTER:
            file_name = max((name for name in by_file_name if name in anchor), key=len, default="")
            fallback = by_file_name.get(file_name, single_page)
            target = by_title.get(label.lstrip(_NUMBERING_CHARACTERS), fallback)
        if target is not single_page:  # Its anchors differ, so they are known only after a read.
            entries_by_page[target] += [("", label, "", Role.LINK), ("", "", text, Role.TERMS)]
        elif role != Role.LINK:
            entries_by_page[target].append((anchor, label, text, role))
    for page, page_entries in entries_by_page.items():
        page.add_entries(page_entries)
