"""The key-value store, in memory or in SEARCH_CACHE_FILE."""

import functools
import json
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any
from urllib.parse import urldefrag

from online_search_core.durations import MINUTE
from online_search_core.errors import warn_once
from online_search_core.settings import get_settings

type Store = sqlite3.Connection


class Namespace(StrEnum):
    """The kinds of entry. The values are stored in the `space` column."""

    PAGES = "pages"  # A page's Markdown or a PDF's bytes.
    SEARCHES = "searches"  # The results of a web or GitHub search.
    PDF_TEXT = "pdf text"  # The pages of a PDF that have been extracted so far.
    DIGESTS = "digests"  # A checksum of the text that a caller is paging through.
    ROBOTS = "robots"  # A site's robots.txt.
    SITE = "site"  # The indexes and pages that site search has parsed.
    SELECTORS = "selectors"  # The overrides at SEARCH_SELECTOR_OVERRIDE_URL.
    HEALTH = "health"  # The failures, cooldown and reservations of an engine, API or host.


CLOCK_TOLERANCE = 1  # An entry written further in the future shows that the clock was set back.
_MAX_NAMESPACE_BYTES = 32_000_000
_LOCK_TIMEOUT = 10
_APPLICATION_ID = 0x4F4E5345
_FORMAT_VERSION = 1
_CREATE_TABLE = "CREATE TABLE entries (space, key, expires, size, value, PRIMARY KEY (space, key))"
_SET_FORMAT_VERSION = f"PRAGMA user_version = {_FORMAT_VERSION}"
_SELECT_FORMAT = "SELECT * FROM pragma_application_id, pragma_user_version"
_SELECT_ENTRY = "SELECT value, expires FROM entries WHERE space = ? AND key = ? AND expires > ?"
_SELECT_TOTALS = """SELECT total(space = 'searches'), total(space = 'pages'), total(size) / 1000
    FROM entries WHERE expires > ?"""
# Deletes the pages with one of the given keys, or whose URL and a "#" start with a given prefix.
_DELETE_PAGES = """DELETE FROM entries WHERE space = 'pages' AND (
    key IN (SELECT value FROM json_each(?))
    OR instr(json_extract(CAST(value AS TEXT), '$[1].url') || '#', ?) = 1
)"""
# Deletes a namespace's expired entries, and its oldest entries past a count or a total size.
_EVICT = """DELETE FROM entries WHERE rowid IN (SELECT id FROM (
    SELECT rowid AS id, expires, count(*) OVER newer AS n, sum(size) OVER newer AS bytes
    FROM entries WHERE space = ? WINDOW newer AS (ORDER BY rowid DESC)
) WHERE expires <= ? OR n > ? OR bytes > ?)"""

# Decoding megabytes of JSON would dominate a cache hit, so the latest large values stay decoded.
_MIN_LARGE_VALUE_BYTES = 1_000_000
_large_values: deque[tuple[int, Any]] = deque(maxlen=2)  # Each with the hash of its JSON.
_store_lock = threading.Lock()
# Most reads are misses, and would queue for the lock. This has every key of the memory store.
_memory_keys: set[str] = set()
_MAX_MEMORY_KEY_COUNT = 10_000  # Past this, the keys of evicted entries are removed.
_file_errors: dict[str, tuple[float, str]] = {}  # By path: the time of the next try, and the error.


@functools.cache
def _get_memory_store() -> Store:
    store = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    store.execute(_CREATE_TABLE)
    return store


def _run_file_transaction[T](path: str, work: Callable[[Store], T], writes: bool) -> T:
    """The file is opened each time, so it may be deleted. A foreign file is never modified."""
    file = Path(path)
    if not file.exists():  # Closing any descriptor of a file releases this process's locks on it.
        file.parent.mkdir(0o700, parents=True, exist_ok=True)
        file.touch(0o600)
    # After an error, a write is tried first. Otherwise reads could come from the file while a full
    # disk sends the writes to memory.
    needs_write_test = path in _file_errors or not file.stat().st_size
    store = sqlite3.connect(path, timeout=_LOCK_TIMEOUT, isolation_level=None)
    with closing(store), store:
        store.execute("BEGIN IMMEDIATE" if writes or needs_write_test else "BEGIN")
        file_format = store.execute(_SELECT_FORMAT).fetchone()
        if not file.stat().st_size:
            store.execute(_CREATE_TABLE)
            store.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
            store.execute(_SET_FORMAT_VERSION)
            file.chmod(0o600)
        elif file_format != (_APPLICATION_ID, _FORMAT_VERSION):
            raise sqlite3.DatabaseError("it belongs to another program or version")
        elif needs_write_test:
            store.execute(_SET_FORMAT_VERSION)
        return work(store)


def run_transaction[T](work: Callable[[Store], T], writes: bool = False) -> T:
    """Run `work` in one transaction: on SEARCH_CACHE_FILE if that is usable, else in memory."""
    path = get_settings().search_cache_file
    with _store_lock:
        retry_time, _ = _file_errors.get(path, (0, ""))
        if path and retry_time <= time.monotonic():
            try:
                result = _run_file_transaction(path, work, writes)
                _file_errors.pop(path, None)
                return result
            except (sqlite3.Error, OSError, json.JSONDecodeError) as error:
                problem = warn_once(f"SEARCH_CACHE_FILE is left alone and not used: {error}")
                # Only a lock takes long to detect, so any other error is retried at once.
                retry_delay = MINUTE if "locked" in problem else 0
                _file_errors[path] = (time.monotonic() + retry_delay, problem)
        return work(_get_memory_store())


def _add_memory_key(key: str) -> None:
    _memory_keys.add(key)
    if len(_memory_keys) > _MAX_MEMORY_KEY_COUNT:
        rows = _get_memory_store().execute("SELECT key FROM entries")
        _memory_keys.intersection_update(key for (key,) in rows)


def _keep_if_large(data: bytes, value: object) -> None:
    if len(data) >= _MIN_LARGE_VALUE_BYTES:
        _large_values.append((hash(data), value))


@dataclass(frozen=True)
class StoreEntry:
    """One row of the store, kept for `ttl` seconds among `max_count` rows of its namespace."""

    namespace: Namespace
    key: str
    ttl: float
    max_count: int

    @property
    def may_exist(self) -> bool:
        return self.key in _memory_keys or bool(get_settings().search_cache_file)

    def load(self, store: Store) -> tuple[Any, float]:
        """Return the JSON value and its expiry time, or (None, 0) if it is absent or expired.

        A large value is shared between callers, so it must not be modified.
        """
        row = store.execute(_SELECT_ENTRY, (self.namespace, self.key, time.time())).fetchone()
        data, expiry_time = row or (b"null", 0)
        value = dict(_large_values).get(hash(data))
        if value is None:
            value = json.loads(data)
            _keep_if_large(data, value)
        return value, expiry_time

    def save(self, value: object, store: Store) -> None:
        data = json.dumps(value, ensure_ascii=False).encode(errors="replace")
        size = len(data)
        if size <= _MAX_NAMESPACE_BYTES:  # A larger one would evict all others, and then itself.
            now = time.time()
            row = (self.namespace, self.key, now + self.ttl, size, data)
            store.execute("REPLACE INTO entries VALUES (?, ?, ?, ?, ?)", row)
            store.execute(_EVICT, (self.namespace, now, self.max_count, _MAX_NAMESPACE_BYTES))
            _add_memory_key(self.key)
            _keep_if_large(data, value)

    def read(self) -> Any:
        """Return the value, or None if there is none or the settings disable the namespace."""
        value = None
        if self.ttl and self.max_count and self.may_exist:
            value, _ = run_transaction(self.load)
        return value

    def write(self, value: object) -> None:
        """Store `value`, unless the settings disable the namespace."""
        if self.ttl and self.max_count:
            run_transaction(functools.partial(self.save, value), writes=True)


def delete_pages(keys: list[str], url: str) -> None:
    """Delete the pages that have one of `keys`, or whose final URL is `url` with any fragment."""
    parameters = (json.dumps(keys), f"{urldefrag(url).url}#")
    run_transaction(lambda store: store.execute(_DELETE_PAGES, parameters), writes=True)


def describe_store() -> tuple[str, list[str]]:
    """Return a summary of the stored entries, and the problems with SEARCH_CACHE_FILE."""
    searches, pages, kilobytes = run_transaction(
        lambda store: store.execute(_SELECT_TOTALS, [time.time()]).fetchone()
    )
    problems = [problem for _, problem in _file_errors.values()]
    location = "memory" if problems else get_settings().search_cache_file or "memory"
    summary = f"{searches:.0f} searches, {pages:.0f} pages, {kilobytes:.0f} KB in {location}"
    return summary, problems
