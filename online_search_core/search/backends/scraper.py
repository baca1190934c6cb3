"""Requests an engine's HTML result page and parses it with CSS selectors."""

import base64
import html
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent import futures
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Self
from urllib.parse import parse_qsl, quote, urljoin, urlsplit

# Not lazy: an import during the first response would count as the engine's latency.
from bs4 import BeautifulSoup
from bs4.element import Tag

from online_search_core.context import CallContext
from online_search_core.durations import DAY
from online_search_core.errors import ErrorCode, ToolError
from online_search_core.net.http import CookieJar, HttpClient, TrustLevel
from online_search_core.net.response import Response
from online_search_core.net.urls import get_host, get_origin, matches_domain_filter
from online_search_core.results import SearchResult
from online_search_core.search.backends.base import Backend, check_result_page, reject_other_site
from online_search_core.search.dates import DATE_PATTERN, split_leading_date
from online_search_core.search.query import TIMELIMITS, Query
lazy from online_search_core.net.browser import render_page

_HOME_PAGE_SOFT_TIMEOUT = 2
_LINK_RESOLUTION_SOFT_TIMEOUT = 2
_MAX_RESOLVED_LINK_COUNT = 10
PLACEHOLDER_PATTERN = re.compile(r"\{(\w+)\}")
_NO_ELEMENT = ":not(*)"  # The selector for an empty field.
# The target of a meta refresh or of location.replace().
_CLIENT_REDIRECT_PATTERN = re.compile(r"""(?i)(?:url=|replace\()['"]?(http[^'"]+)""")
_cookie_jars: dict[str, CookieJar] = defaultdict(CookieJar)  # By engine, and in memory only.
_visited_home_urls: set[str] = set()


@dataclass(frozen=True)
class ScraperConfig:
    """The fields that users can override. docs/engines.md describes each."""

    url: str
    row: str
    title: str
    link: tuple[str, ...]
    snippet: tuple[str, ...] = ()
    date: tuple[str, ...] = ()
    skip: str = ""
    strip: str = ""
    skip_urls: tuple[str, ...] = ()
    wrappers: tuple[str, ...] = ()
    blocked: str = ""
    blocked_urls: tuple[str, ...] = ()
    empty: str = ""
    timelimit: tuple[str, ...] = ()
    region: str = ""
    home: str = ""
    chinese_host: str = ""
    post: bool = False
    browser: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class ScraperBackend(Backend):
    config: ScraperConfig
    mirror_urls: tuple[str, ...] = ()  # Its other sites, to which it may redirect.
    has_custom_origin: bool = False  # The user has set `config.url`, so it may be private.
    repair_hint: str = "Override its selectors, which `selectors` prints"

    def apply_config(self, config: ScraperConfig) -> Self:
        """Return this backend with `config` and the capabilities that follow from it."""
        return replace(
            self,
            config=config,
            has_custom_origin=get_origin(config.url) != get_origin(self.config.url),
            uses_browser=config.browser,
            supported_timelimits=self.supported_timelimits if config.timelimit else "",
        )

    def search(self, context: CallContext, query: Query) -> list[SearchResult]:
        config = self._localize_config(query)
        trust_level = TrustLevel.CONFIGURED if self.has_custom_origin else TrustLevel.SEARCH
        client = HttpClient(trust_level, _cookie_jars[self.engine], follows_redirects=False)

        def check_hop(url: str) -> None:
            self._reject_captcha_url(url)
            reject_other_site([self.config.url, config.url, *self.mirror_urls], url)

        if self.uses_browser:
            response = render_page(context, _build_url(config, query), is_search=True)
            context.on_connect()
            self._reject_captcha_url(response.url)
        else:
            page_client = replace(client, before_hop=check_hop, follows_redirects=True)
            response = _request_page(context, page_client, config, query)
        check_result_page(response)
        hits = parse_result_page(config, response.text, response.url)
        return _resolve_opaque_links(context, client, config, hits)

    def _localize_config(self, query: Query) -> ScraperConfig:
        config = self.config
        is_chinese = query.is_chinese or query.region == "cn-zh"
        if self.has_custom_origin or not (is_chinese and config.chinese_host):
            return config
        host = get_host(config.url)
        url = config.url.replace(host, config.chinese_host, 1)
        return replace(config, url=url, home=config.home.replace(host, config.chinese_host, 1))

    def _reject_captcha_url(self, url: str) -> None:
        if matches_domain_filter(url, self.config.blocked_urls):
            raise ToolError(ErrorCode.BLOCKED, "it redirected to a captcha")


def get_placeholder_values(query: Query) -> dict[str, str | int]:
    """Return the value of each URL placeholder that docs/engines.md lists."""
    now = int(time.time())
    return {
        "query": query.text_with_operators,
        "region": query.region,
        "country": query.locale.country,
        "language": query.locale.language,
        "market": query.locale.market,
        "likely_market": query.likely_market,
        "now": now,
        "since": query.start_time,
        "day": now // DAY,
        "day_ago": query.start_time // DAY,
    }


def _build_url(config: ScraperConfig, query: Query) -> str:
    templates = [config.url]
    if query.locale.country:
        templates.append(config.region)
    if query.timelimit and config.timelimit:
        templates.append(config.timelimit[TIMELIMITS.index(query.timelimit)])
    template = "&".join(filter(None, templates))
    values = {name: quote(str(value), "") for name, value in get_placeholder_values(query).items()}
    return PLACEHOLDER_PATTERN.sub(lambda match: values[match[1]], template)


def _request_page(
    context: CallContext, client: HttpClient, config: ScraperConfig, query: Query
) -> Response:
    url = _build_url(config, query)
    headers = {"Accept": "text/html", "Accept-Language": query.likely_market}
    if config.home not in _visited_home_urls and get_origin(config.home) == get_origin(url):
        # The search may work without the home page's cookies, but a Retry-After is obeyed.
        with suppress(ToolError), context.create_child(_HOME_PAGE_SOFT_TIMEOUT) as child:
            home_response = client.get(child, config.home, headers)
            _visited_home_urls.add(config.home)
            if home_response.retry_after:
                return home_response
    if not config.post:
        return client.get(context, url, headers)
    action_url, _, form = url.partition("?")
    headers["Content-Type"] = "application/x-www-form-urlencoded; charset=utf-8"
    return client.get(context, action_url, headers, form.encode())


def parse_result_page(config: ScraperConfig, markup: str, page_url: str) -> list[SearchResult]:
    """`blocked` and `empty` are tested only on a page with no hits, as a page echoes its query."""
    soup = BeautifulSoup(markup, "lxml")
    for element in soup.select(config.strip or _NO_ELEMENT):
        element.decompose()
    parsed_rows = (_parse_row(config, row, page_url) for row in soup.select(config.row))
    if hits := list(filter(None, parsed_rows)):
        return hits
    if soup.select_one(config.blocked or _NO_ELEMENT):
        raise ToolError(ErrorCode.BLOCKED, "it showed a captcha")
    if not soup.select_one(config.empty or _NO_ELEMENT):
        message = "its page was not recognised; the layout may have changed"
        raise ToolError(ErrorCode.SEARCH_FAILED, message)
    return []


def _parse_row(config: ScraperConfig, row: Tag, page_url: str) -> SearchResult | None:
    """Return None for an advertisement, a card, or a link to the engine itself."""
    if config.skip and (row.css.match(config.skip) or row.select_one(config.skip)):
        return None
    links = _iter_values(row, config.link)
    urls = (_decode_redirect_url(link, page_url, config) for link in links)
    url = next((url for url in urls if not matches_domain_filter(url, config.skip_urls)), "")
    title = next(_iter_values(row, [config.title]), "")
    if not title or not url.startswith("http") or url.endswith(f"://{get_host(page_url)}"):
        return None
    snippet, date = split_leading_date(next(_iter_values(row, config.snippet), ""))
    if not date and (match := DATE_PATTERN.search(next(_iter_values(row, config.date), ""))):
        date = match[0]
    return SearchResult(title, url, snippet, date)


def _iter_values(row: Tag, selectors: Iterable[str]) -> Iterator[str]:
    """Yield the value of each `selector` or `selector@attribute`. A leading + is the next row."""
    for entry in selectors:
        selector, _, attribute = entry.removeprefix("+").partition("@")
        element = row.find_next_sibling() if entry.startswith("+") else row
        if element and selector:
            element = element.select_one(selector)
        if element:
            value = element.get(attribute, "") if attribute else element.get_text()
            if words := str(value).split():
                yield " ".join(words)


def _decode_redirect_url(link: str, base_url: str, config: ScraperConfig) -> str:
    """Return the target in a redirect URL's query, or else the absolute `link`; "" if malformed."""
    try:
        url = urljoin(base_url, link)
        if not matches_domain_filter(url, config.wrappers):
            return url
        params = dict(parse_qsl(urlsplit(url).query))
        if params.get("u", "").startswith("a1"):  # Bing's prefix for Base64.
            target = base64.urlsafe_b64decode(f"{params['u'][2:]}==").decode()
        else:
            target = next(filter(re.compile("https?://").match, params.values()), url)
        return urlsplit(target).geturl()  # Raises for a malformed host.
    except ValueError:
        return ""


def _resolve_opaque_links(
    context: CallContext, client: HttpClient, config: ScraperConfig, hits: list[SearchResult]
) -> list[SearchResult]:
    """Request each redirect URL that could not be decoded, and drop the hits with no target."""
    opaque_hits = [hit for hit in hits if matches_domain_filter(hit.url, config.wrappers)]
    del opaque_hits[_MAX_RESOLVED_LINK_COUNT:]
    with context.create_child(_LINK_RESOLUTION_SOFT_TIMEOUT) as child:
        jobs = {child.submit(partial(_resolve_link, client, hit)): hit for hit in opaque_hits}
        done, _ = futures.wait(jobs, child.remaining_seconds)
    resolved = {jobs[job]: job.result() for job in done if not job.exception()}
    engine_urls = config.wrappers + config.skip_urls + config.blocked_urls
    candidates = (resolved.get(hit, hit) for hit in hits)
    kept = [
        hit for hit in candidates if hit.url and not matches_domain_filter(hit.url, engine_urls)
    ]
    if hits and not kept:
        raise ToolError(ErrorCode.SEARCH_FAILED, "its redirect URLs could not be resolved")
    return kept


def _resolve_link(client: HttpClient, hit: SearchResult, context: CallContext) -> SearchResult:
    response = client.get(context, hit.url)
    match = _CLIENT_REDIRECT_PATTERN.search(response.text)
    return replace(hit, url=response.location or html.unescape(match[1] if match else ""))
