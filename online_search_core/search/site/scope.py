"""Decides which URLs one site search may request and return."""

import re
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from online_search_core.arguments import normalize_url
from online_search_core.errors import ErrorCode, ToolError
from online_search_core.net.urls import get_origin
from online_search_core.search.query import Query
from online_search_core.settings import get_settings
from online_search_core.text import split_list

_INDEX_FILE_SUFFIXES = (".js", ".json", ".inv", ".txt", ".xml", ".gz")
_NON_PAGE_SUFFIXES = _INDEX_FILE_SUFFIXES + tuple(
    """.css .png .jpg .jpeg .gif .svg .webp .ico .mp4 .pdf .epub .zip .tgz .bz2 .xz .whl .exe .msi
    .dmg .rst .py""".split()
)
_PAGE_SUFFIXES = ("/", ".html", ".htm", ".md", ".php")
# An encoded .. survives urljoin, and the client or the server resolves it later.
_PARENT_SEGMENT_PATTERN = re.compile(r"[/\\]\.\.(?![\w.])")


def _build_url(domain: str) -> str:
    """Return `domain` as a URL, with the scheme and port that FETCH_ALLOW_HOSTS gives it."""
    host, slash, path = domain.partition("/")
    for entry in split_list(get_settings().fetch_allow_hosts):
        if re.fullmatch(rf"(https?://)?{re.escape(host)}(:\d+)?/?", entry):
            return normalize_url(f"{entry.rstrip('/')}{slash}{path}")
    return normalize_url(domain)


@dataclass(frozen=True)
class Scope:
    """The domain filters of `query`, on the port of `url`, which is its one domain as a URL."""

    query: Query
    url: str

    def list_start_urls(self) -> list[str]:
        """Return the spellings of the start page, in the order in which they are tried."""
        urls = [self.url]
        if not self.url.endswith(_PAGE_SUFFIXES):
            urls.insert(0, f"{self.url}/")
        return urls

    def contains(self, url: str) -> bool:
        if _PARENT_SEGMENT_PATTERN.search(unquote(url)):
            return False
        with suppress(ValueError):  # For a malformed port.
            is_same_port = urlsplit(url).port == urlsplit(self.url).port
            return is_same_port and self.query.allows_url(url)
        return False

    def contains_page(self, url: str) -> bool:
        path, _, _ = url.lower().partition("?")
        return self.contains(url) and not path.endswith(_NON_PAGE_SUFFIXES)

    def contains_host(self, url: str) -> bool:
        return self.contains(get_origin(url) + urlsplit(self.url).path)

    def allows_request(self, url: str) -> bool:
        """Whether `url` is in the scope, or is an index file of a directory that encloses it."""
        path = urlsplit(url).path
        directory, _, _ = path.rpartition("/")
        is_enclosing = urlsplit(self.url).path.startswith(f"{directory.removesuffix('/search')}/")
        if is_enclosing and path.endswith(_INDEX_FILE_SUFFIXES):
            return self.contains_host(url)
        return self.contains(url)


def create_scope(query: Query) -> Scope:
    """Raises INVALID_ARGUMENT unless `query` has exactly one domain."""
    domains = query.get_typed_domains()
    if len(domains) != 1:
        message = f'engine="site" needs exactly one domain in include_domains, not {len(domains)}'
        hint = 'Pass one, such as include_domains=["docs.python.org/3"]'
        raise ToolError(ErrorCode.INVALID_ARGUMENT, message, hint)
    return Scope(query, _build_url(domains[0]))
