"""Cleans, measures and escapes text from outside."""

import functools
import itertools
import re
from contextlib import suppress
from urllib.parse import quote, urljoin

lazy from w3lib.encoding import html_to_unicode

_MAX_LINK_LENGTH = 2000
_MAX_LINE_LENGTH = 1000
# Controls, lone surrogates, and invisible characters that can carry a hidden message.
_CONTROL_CHAR_PATTERN = re.compile(
    "[\0-\x08\x0b-\x1f\x7f-\x9f\xad\u200b\u202a-\u202e\u2060-\u2069\ufeff\ufffe\uffff\ud800-\udfff"
    "\U000e0000-\U000e007f]"
)
_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_UNSPACED = f"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff{_CJK}"  # With Thai, Lao, Burmese, Khmer.
_CJK_RUN_PATTERN = re.compile(f"[{_CJK}][{_CJK}]*")  # Unlike `+`, this gets a fast prefix scan.
# A run with no spaces, or a word. The last class adds the accents and vowel signs that \w lacks.
_TERM_PATTERN = re.compile(
    rf"([{_UNSPACED}]+)|((?:[^\W{_UNSPACED}]|[\u0300-\u036f\u0900-\u0dff])+)"
)


def strip_control_chars(text: str) -> str:
    """Normalize line endings, and remove control and invisible characters."""
    return _CONTROL_CHAR_PATTERN.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))


def collapse_whitespace(text: str, max_length: int) -> str:
    """Return `text` on one line, truncated to `max_length`, with no control characters."""
    words = filter(None, map(strip_control_chars, text.split()))
    line = " ".join(words)
    if len(line) > max_length:
        return f"{line[: max_length - 1]}…"
    return line


def get_weighted_length(text: str) -> int:
    """Return the length of `text`, with each CJK character counted as three."""
    if text.isascii():
        return len(text)
    cjk_count = sum(map(len, _CJK_RUN_PATTERN.findall(text)))
    return len(text) + 2 * cjk_count


def extract_terms(text: str) -> list[str]:
    """Return the distinct words of `text`, with bigrams for scripts that have no spaces."""
    terms: list[str] = []
    for run, word in _TERM_PATTERN.findall(text.lower()):
        pairs = map("".join, itertools.pairwise(run))
        terms += list(pairs) or [word or run]
    return list(dict.fromkeys(terms))


def split_list(text: str) -> list[str]:
    """Split `text`, in lower case, at white space and at Latin or Chinese list separators."""
    return re.findall(r"[^\s,;，；、]+", text.lower())


def decode_html(data: bytes, content_type: str = "", url: str | None = None) -> str:
    """Decode `data` as a browser does. The country of `url` helps to guess the encoding."""
    _, text = html_to_unicode(content_type, data, url=url)
    return text


def resolve_link(base: str, target: str) -> str:
    """Return the absolute URL of `target`, safe inside Markdown, or "" for an unsafe one."""
    with suppress(ValueError):
        url = urljoin(base, target.strip())
        if url.startswith(("http://", "https://", "mailto:")) and len(url) < _MAX_LINK_LENGTH:
            return re.sub(r'[\s()<>"]', lambda match: quote(match[0]), strip_control_chars(url))
    return ""


def fence_code(code: str, language: str = "") -> str:
    longest_run = max(map(len, re.findall("`+", code)), default=0)
    ticks = "`" * max(3, longest_run + 1)
    return f"{ticks}{language}\n{code}\n{ticks}"


@functools.lru_cache(maxsize=4)  # A page's title is normalized many times.
def normalize_name(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


# The position just before the markup of a link, a reference or a tag.
_ACTIVE_MARKUP_PATTERN = re.compile(r"(?i)(?<=\])(?=[(\[:])|(?=<(?:a |img|[a-z]+:))")


def escape_markdown(text: str) -> str:
    """Return untrusted `text` on one line, where it cannot form a link, an image or a tag."""
    return _ACTIVE_MARKUP_PATTERN.sub(r"\\", collapse_whitespace(text, _MAX_LINE_LENGTH))
