"""Keeps the cached views of a page consistent, and detects that its text has changed."""

import itertools
import zlib

from online_search_core.document import ExtractedDocument, ExtractOptions
from online_search_core.net.cache import PAGE_KEY_TEMPLATE, build_cache_entry
from online_search_core.net.store import Namespace, StoreEntry, delete_pages
from online_search_core.net.urls import remove_anchor

_RENDER_MODES = ("auto", "request", "browser")
_FLAGS = (False, True)
_CHANGE_NOTE = (
    "the page has changed since an earlier call, so this start_index may skip or repeat text; "
    "read again from 0"
)


def build_view_entry(namespace: Namespace, url: str, options: ExtractOptions) -> StoreEntry:
    """Return the entry for one view of `url`, which is its text under one set of `options`."""
    return build_cache_entry(namespace, PAGE_KEY_TEMPLATE.format(url=url, options=options))


def delete_views(url: str) -> None:
    """Delete every cached view of `url`. Keys are digests, so each possible one is computed."""
    all_options = itertools.starmap(
        ExtractOptions, itertools.product(_RENDER_MODES, _FLAGS, _FLAGS)
    )
    delete_pages(
        [build_view_entry(Namespace.PAGES, url, options).key for options in all_options], url
    )


def get_change_note(
    url: str, options: ExtractOptions, page: ExtractedDocument, start_index: int, is_lookup: bool
) -> str:
    """Return a note if `start_index` may refer to an earlier text of `page`, or else "".

    Each call makes `page` the baseline for the next. A lookup (a query or an outline) does not
    replace a baseline, so it cannot hide a change from a caller that is paging.
    """
    digest = f"{zlib.crc32((page.pdf or page.markdown).encode(errors='replace'))}"
    is_continuation = start_index > 0
    note = ""
    for alias in {url, remove_anchor(page.url)}:  # After a redirect, either URL may be used.
        entry = build_view_entry(Namespace.DIGESTS, alias, options)
        baseline = entry.read()
        if baseline != digest and (is_continuation or not (is_lookup and baseline)):
            entry.write(digest)
            if baseline and is_continuation:
                note = _CHANGE_NOTE
    return note
