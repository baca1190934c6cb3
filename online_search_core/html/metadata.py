"""Reads the metadata that a page declares."""

import itertools
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from lxml import etree

from online_search_core.context import iter_cancellable
from online_search_core.html.dates import parse_date
from online_search_core.html.dom import Element, get_parent, get_raw_text, is_inside
from online_search_core.html.keywords import compile_keywords
from online_search_core.text import collapse_whitespace, resolve_link

_MAX_TITLE_LENGTH = 1000
_META_NAME_ATTRIBUTES = ("property", "name", "itemprop", "http-equiv")
_DISCUSSION_TYPE_PATTERN = re.compile(r'(?:DiscussionForumPosting|QAPage)"')
_BASE_URL_XPATH = "string(/html/*/base/@href)"
_MARKDOWN_URL_XPATH = "string(/html/*/link[@rel='alternate'][@type='text/markdown']/@href)"


@dataclass(frozen=True)
class PageMetadata:
    """The values that must be read before normalization removes their elements."""

    url: str
    base_url: str
    titles: list[str]  # In order of preference.
    site_name: str
    published: str | None
    is_article: bool
    is_discussion: bool
    refresh_url: str
    markdown_url: str
    next_page_url: str
    script_count: int
    has_password_input: bool


def read_metadata(root: Element, url: str) -> PageMetadata:
    # A smart string would keep the tree alive.
    evaluate = etree.XPathEvaluator(root, smart_strings=False)
    meta = _read_meta_tags(root)
    scripts = [(script.get("type", ""), script.text or "") for script in root.iter("script")]
    json_ld_texts = [text for media_type, text in scripts if media_type == "application/ld+json"]
    script_count = sum("json" not in media_type for media_type, _ in scripts)
    has_password_input = any(field.get("type") == "password" for field in root.iter("input"))
    title_tags = (get_raw_text(tag) for tag in root.iter("title") if not is_inside(tag, "svg"))
    raw_titles = [meta["articletitle"], meta["og:title"], next(title_tags, "")]
    titles = [collapse_whitespace(text, _MAX_TITLE_LENGTH) for text in raw_titles if text.strip()]
    dates = map(_parse_declared_date, _iter_declared_dates(root, meta, json_ld_texts))
    published = next(filter(None, dates), None)
    base_url = resolve_link(url, evaluate(_BASE_URL_XPATH)) or url
    is_article = published is not None or meta["og:type"] == "article"
    is_discussion = any(map(_DISCUSSION_TYPE_PATTERN.search, json_ld_texts))
    refresh_url = get_refresh_url(meta["refresh"], base_url)
    return PageMetadata(
        url=url,
        base_url=base_url,
        titles=titles,
        site_name=meta["og:site_name"],
        published=published,
        is_article=is_article,
        is_discussion=is_discussion,
        refresh_url=refresh_url,
        markdown_url=evaluate(_MARKDOWN_URL_XPATH),
        next_page_url=_find_next_page_url(root, base_url, url, is_article),
        script_count=script_count,
        has_password_input=has_password_input,
    )


def _read_meta_tags(root: Element) -> defaultdict[str, str]:
    """Map each lower-case <meta> name to its first `content`."""
    meta: defaultdict[str, str] = defaultdict(str)
    for tag in root.iter("meta"):
        name = next(filter(None, map(tag.get, _META_NAME_ATTRIBUTES)), "")
        if get_parent(tag).tag != "noscript":
            meta.setdefault(name.lower(), tag.get("content", ""))
    return meta


# A delay of under 6 seconds, and a target that is an HTTP URL or a relative one.
_REFRESH_PATTERN = re.compile(
    r"""(?i) *[0-5](?:\.\d*)? *[;,] *+(?:url *= *)?+['"]?+(?!(?!http)[\w+-]+:)([^'"\n]+)"""
)


def get_refresh_url(value: str, base_url: str) -> str:
    """Return the redirect target in a Refresh header's or <meta> tag's `value`, or ""."""
    match = _REFRESH_PATTERN.match(value)
    return resolve_link(base_url, match[1]) if match else ""


_NEXT_SUBSTRINGS = ("next", "'n'", "下", "次")  # Testing these first is much faster.
# The word "next" in an attribute's value, or the access key "n".
_NEXT_ATTRIBUTE_PATTERN = re.compile(r"(?i)(?<![a-z])next(?![a-z]|.(?:post|article|slide|js))|'n'")
# The whole text of a link to the next page.
_NEXT_TEXT_PATTERN = re.compile(r"(?i)\W*+(?:next(?:\s+page)?|下一?[页頁]|次へ)\W*")
# A path's page number and extension.
_PATH_SUFFIX_PATTERN = re.compile(r"(?:[/_-]\d\d?)?(?:\.\w+|/)?$")


def _find_next_page_url(root: Element, base_url: str, url: str, is_article: bool) -> str:
    """Find the next page of a thread or a manual. An article's must share its path prefix."""
    current = urlsplit(url)
    path_prefix = _PATH_SUFFIX_PATTERN.sub("", current.path) if is_article else ""
    head_links = root.iterfind("*/link[@rel='next']")
    for link in iter_cancellable(itertools.chain(head_links, root.iter("a"))):
        href = link.get("href", "")
        attributes = str(link.values())
        if link.getnext() is None:  # Only for a last child, so that a long class is read once.
            attributes += get_parent(link).get("class", "")
        text = get_raw_text(link)
        if href and _is_next_link(attributes.replace(href, ""), text):
            target = urlsplit(resolve_link(base_url, href))
            is_in_scope = target.netloc == current.netloc and target.path.startswith(path_prefix)
            if is_in_scope and target[:4] != current[:4]:
                return target.geturl()
    return ""


def _is_next_link(attributes: str, text: str) -> bool:
    if not any(map(f"{attributes}{text}".lower().__contains__, _NEXT_SUBSTRINGS)):
        return False
    return bool(_NEXT_ATTRIBUTE_PATTERN.search(attributes) or _NEXT_TEXT_PATTERN.fullmatch(text))


_DATE_META_NAMES = """datepublished og:published_time og:article:published_time
citation_publication_date citation_date dc.date.issued dcterms.issued pubdate publishdate
publish_date published published-date published_time publication_date dc.date date""".split()
_PUBLICATION_TIME_PATTERN = compile_keywords("pubdate publish published publication")
# The date of a JSON-LD item of these types is not the page's.
_IGNORED_JSON_LD_TYPES = ("Comment", "Review", "ImageObject", "WebSite")
_COMPACT_DATE_PATTERN = re.compile(r"^(\d{4})(\d\d)(?=\d\d)")  # The start of 20250308.
_JSON_DECODER = json.JSONDecoder(strict=False)


def _iter_declared_dates(
    root: Element, meta: dict[str, str], json_ld_texts: list[str]
) -> Iterator[object]:
    """Yield each value declared as the publication date, the most reliable first."""
    yield meta["article:published_time"]
    for text in json_ld_texts:
        with suppress(ValueError, AttributeError, TypeError, RecursionError):
            # The value can be in a CDATA section whose markers are in comments.
            _, _, value = text.rpartition("<![CDATA[")
            data, _ = _JSON_DECODER.raw_decode(value.lstrip("*/ \t\r\n"))
            for item in data if isinstance(data, list) else data.get("@graph", [data]):
                if item.get("@type") not in _IGNORED_JSON_LD_TYPES:
                    yield item.get("datePublished") or item.get("pubDate")  # The second is Baidu's.
    yield from map(meta.get, _DATE_META_NAMES)
    first_time = next(root.iter("time"), root)  # Later ones belong to comments and teasers.
    if _PUBLICATION_TIME_PATTERN.search(str(first_time.items())):
        yield first_time.get("datetime")


def _parse_declared_date(value: object) -> str | None:
    return parse_date(_COMPACT_DATE_PATTERN.sub(r"\1-\2-", str(value)))
