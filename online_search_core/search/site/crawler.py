"""Chooses what one site search reads: the start page, the indexes, then the likeliest pages."""

import re
from collections import Counter
from itertools import islice
from urllib.parse import urljoin, urlsplit

from online_search_core.net.urls import get_origin
from online_search_core.search.site.entries import Entry
from online_search_core.search.site.indexes import INDEX_FORMATS, SITEMAP, SPHINX_INDEX, IndexFormat
from online_search_core.search.site.ranking import Candidate, QueryMatcher, rank_pages
from online_search_core.search.site.reader import BATCH_SIZE, SiteReader
from online_search_core.search.site.single_page import SINGLE_PAGE_SUFFIXES, distribute_chapters

_MAX_BATCH_COUNT = 4  # Of pages that are read for their text.
_MAX_SITEMAP_COUNT = 3  # Of those that robots.txt or a sitemap index lists.
# Bounds the work on a huge site: for each so many known pages, a new URL needs one more query term.
_PAGES_PER_REQUIRED_TERM = 5000
_MAX_NAME_PAGE_COUNT = 40
_DEFINED_NAME_SCORE = 0.8  # The lowest `name_score` of a definition,
_LINKED_NAME_SCORE = 0.6  # and that of a link whose whole text is the name.
_CONTENTS_DEPTH = 2  # A start page often links to a contents page, which links to the index.
_CONTENTS_PAGES_PER_LEVEL = 2
_MIN_CONTENTS_SCORE = 2
# Points for a link text or a URL that suggests a table of contents or an index.
_CONTENTS_PATTERNS = frozendict(
    {
        r"^(api )?(index|(table of )?contents|site ?map|reference|documentation|docs|api)$": 2,
        r"^(manual|modules|all items|目录|索引|文档)$|/(toc|all|print)\.html$": 2,
        r"\b(index|contents|reference|documents)$|^list of ": 1,
        r"([_-]index|toc|contents|sitemap|list|reference)\.html$": 1,
    }
)
# The endings that the URL of one page may or may not have.
_OPTIONAL_SUFFIX_PATTERN = re.compile(r"(?:/index)?(?:\.html?)?(?:\.md)?/?$")


def _score_as_contents(page: Candidate) -> int:
    labels = [label for anchor, label, _, _ in page.entries if not anchor]
    text = "\n".join([*labels, page.url]).lower()
    patterns = _CONTENTS_PATTERNS.items()
    return sum(points for pattern, points in patterns if re.search(pattern, text, re.MULTILINE))


class Crawler:
    """Collects the `pages` of one site for one query. Creating it reads the site's indexes."""

    def __init__(self, reader: SiteReader, matcher: QueryMatcher) -> None:
        self.reader = reader
        self.matcher = matcher
        self.start = reader.read_start_page()
        self.origin = get_origin(self.start.url)
        # A site's links to itself may have another scheme, and may add or omit www.
        authority = urlsplit(self.origin).netloc.removeprefix("www.")
        self.origin_pattern = re.compile(rf"^https?://(?:www\.)?{re.escape(authority)}(?=/)")
        self.pages: dict[str, Candidate] = {}  # By path, without the optional suffix.
        self.index_paths: list[str] = []  # Of the formats that were found.
        # Added before its links, one of which may be another spelling of its URL.
        for page in self._add_entries({self.start.url: []}):
            page.is_read = True
            page.is_missing = not self.start.pages
        self._add_entries(self.start.pages)
        # Sphinx does not record whether its pages are files or directories, but the links tell.
        links = [page.url for page in self.pages.values() if not page.is_read]
        file_count = sum(link.endswith(".html") for link in links)
        self.has_directory_urls = 2 * file_count < len(links)
        self.complete_format = self._read_indexes()

    def _add_entries(
        self, entries_by_url: dict[str, list[Entry]], url_suffix: str = ""
    ) -> list[Candidate]:
        """Return the pages that were described. `url_suffix` replaces the ending of their URLs."""
        pages = []
        for link, entries in entries_by_url.items():
            url = self.origin_pattern.sub(self.origin, link)
            key = _OPTIONAL_SUFFIX_PATTERN.sub("", url)
            if key not in self.pages and self._accepts_page(url):
                self.pages[key] = Candidate(key + url_suffix if url_suffix else url, self.matcher)
            if page := self.pages.get(key):
                page.add_entries(entries)
                pages.append(page)
        return pages

    def _accepts_page(self, url: str) -> bool:
        min_term_count = len(self.pages) // _PAGES_PER_REQUIRED_TERM
        if min_term_count and len(self.matcher.count_terms(url)) < min_term_count:
            return False
        return self.reader.scope.contains_page(url)

    def _read_pages(self, pages: list[Candidate]) -> None:
        documents = self.reader.read_batch([page.url for page in pages])
        for page, document in zip(pages, documents, strict=True):
            page.is_read = True
            if document:
                page.is_missing = not document.pages
                entries_by_url = dict(document.pages)
                own_entries = entries_by_url.pop(document.url, [])  # Its URL after redirects.
                if page.url.endswith(SINGLE_PAGE_SUFFIXES):
                    distribute_chapters(page, own_entries, self.pages.values())
                else:
                    page.add_entries(own_entries)
                self._add_entries(entries_by_url)

    def _list_index_urls(self, index_format: IndexFormat) -> list[str]:
        """Return where the index may be, most specific first."""
        roots = [self.start.roots.get(index_format.path, self.start.url)]
        if index_format.is_inherited:
            top_directory = re.sub("(?<=.)/.*", "/", urlsplit(self.start.url).path)
            roots += [self.origin + top_directory, self.origin]
        urls = [urljoin(root, index_format.path) for root in roots]
        if index_format is SITEMAP:
            urls = self.reader.list_declared_sitemaps(self.origin)[:_MAX_SITEMAP_COUNT] or urls
        return list(filter(self.reader.scope.allows_request, dict.fromkeys(urls)))

    def _add_pages_with_name(self, entries_by_url: dict[str, list[Entry]], url_suffix: str) -> None:
        """Add the few pages that may define the name, or else mention it. Ranking all is slow."""
        for count_matches in (self.matcher.count_definitions, self.matcher.count_mentions):
            counts = Counter(
                {url: count_matches(url, entries) for url, entries in entries_by_url.items()}
            )
            urls = (url for url, count in counts.most_common() if count and self._accepts_page(url))
            matches = {url: entries_by_url[url] for url in islice(urls, _MAX_NAME_PAGE_COUNT)}
            if any(map(_is_definition, self._add_entries(matches, url_suffix))):
                break

    def _read_index(self, url: str, index_format: IndexFormat) -> bool:
        """Return whether the index at `url` describes a page in the scope."""
        document = self.reader.read(url, index_format)
        if not document:
            return False
        url_suffix = "/" if self.has_directory_urls and index_format is SPHINX_INDEX else ""
        if index_format.is_complete and self.matcher.is_name:
            self._add_pages_with_name(document.pages, url_suffix)
            return any(map(self.reader.scope.contains_page, document.pages))
        pages = self._add_entries(document.pages, url_suffix)
        nested_urls = list(filter(self.reader.scope.allows_request, document.list_pointers()))
        for nested in self.reader.read_batch(nested_urls[:_MAX_SITEMAP_COUNT], index_format):
            if nested:
                pages += self._add_entries(nested.pages)
        return bool(pages)

    def _read_indexes(self) -> IndexFormat | None:
        """Read one index of each format. Stop at a complete one, and return its format."""
        # What the start page points to comes first, which saves a request for each of the others.
        formats = sorted(INDEX_FORMATS, key=lambda item: item.path not in self.start.roots)
        for index_format in formats:
            urls = self._list_index_urls(index_format)
            if any(self._read_index(url, index_format) for url in urls):
                self.index_paths.append(index_format.path)
                if index_format.is_complete:
                    return index_format
        return None

    def _choose_contents_pages(self, unread: list[Candidate]) -> list[Candidate]:
        scores = {page: _score_as_contents(page) for page in unread}
        pages = [page for page, score in scores.items() if score >= _MIN_CONTENTS_SCORE]
        pages.sort(key=lambda page: (-scores[page], len(page.url)))
        return pages[:_CONTENTS_PAGES_PER_LEVEL]

    def _choose_likeliest_pages(self, unread: list[Candidate]) -> list[Candidate]:
        if self.matcher.parsed.names:
            # A name is often in a large reference that many links lead to, though none names it.
            most_linked = max(unread, key=lambda page: len(page.entries))
            unread.sort(key=lambda page: page is not most_linked)
        return unread[:BATCH_SIZE]

    def search(self) -> list[Candidate]:
        """Read the site until the query is settled, and return its known pages, best first."""
        steps = [self._choose_likeliest_pages] * _MAX_BATCH_COUNT
        if not self.complete_format:
            steps = [self._choose_contents_pages] * _CONTENTS_DEPTH + steps
        elif self.complete_format.has_text or self.matcher.is_name:
            steps = []
        ranking = rank_pages(self.matcher, self.pages.values())
        for choose_pages in steps:
            unread = [page for page in ranking if not page.is_read]
            if not (unread and self.reader.can_request) or _is_definition(ranking[0]):
                break
            self._read_pages(choose_pages(unread))
            ranking = rank_pages(self.matcher, self.pages.values())
        return ranking


def _is_definition(page: Candidate) -> bool:
    """Whether `page` is known to define the query as a name. A link's claim needs a read."""
    return page.name_score >= (_LINKED_NAME_SCORE if page.is_read else _DEFINED_NAME_SCORE)
