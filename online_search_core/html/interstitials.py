"""Detects challenge pages, login pages and app shells."""

import re

from online_search_core.document import ExtractedDocument, PageClass
from online_search_core.html.metadata import PageMetadata
from online_search_core.text import get_weighted_length

MIN_CONTENT_LENGTH = 250  # A shorter page may be an app shell, given other evidence.
# The maximum length of an interstitial: of all its prose, of its main content if a vendor's markup
# identifies it, and of its main content if only its title or form does.
_MAX_INTERSTITIAL_PROSE_LENGTH = 1500
_MAX_VENDOR_CHALLENGE_LENGTH = 1000
_MAX_INTERSTITIAL_LENGTH = 600
_MAX_INSPECTED_MARKDOWN_LENGTH = 20_000
_MAX_STATIC_SCRIPT_COUNT = 8

# The markup of Cloudflare, Anubis, PerimeterX, DataDome, Fastly, Alibaba, Imperva and Zhihu.
_CHALLENGE_MARKUP_PATTERN = re.compile(
    r"""_cf_chl_opt|id=["']?(?:challenge-error-text|cf-error-details|anubis_challenge|px-captcha)"""
    r"|/x/cmd/anubis/|captcha-delivery\.com|/_fs-ch-|x5secdata|_Incapsula_Resource\?(?!SWJ)|zse-ck"
)
_CHALLENGE_TITLES = (
    "access denied",
    "are you a human",
    "are you a robot",
    "attention required",
    "bot check",
    "bot verification",
    "captcha",
    "client challenge",
    "human check",
    "human verification",
    "just a moment",
    "pardon our interruption",
    "robot check",
    "robot verification",
    "security check",
    "security verification",
    "sina visitor system",
    "验证码",
)
# The whole title of a challenge page: one of those, or a phrase with variable words.
_CHALLENGE_TITLE_PATTERN = re.compile(
    rf"(?i)\W*(?:{'|'.join(_CHALLENGE_TITLES)}|checking your browser.*"
    r"|verify.{0,12}you are (?:a )?human.*"
    r"|.{0,6}(?:安全验证|人机验证|环境异常|访问异常).{0,4})\W*"
)
# Words in the URL, title or first line of a login page.
_LOGIN_PATTERN = re.compile(r"(?i)\b(?:log[- ]?in|sign[-_ ]?in|authwall|passport|sso)\b|登录")
LOADING_TEXT_PATTERN = "loading|please wait|加载中|正在加载"
# A framework's mount point, a notice that JavaScript is required, or a loading placeholder.
_APP_SHELL_MARKUP_PATTERN = re.compile(
    r"""(?i)\bid=["']?(?:[\w-]{0,20}(?:[-_]|(?-i:(?=[A-Z]))))?(?:app|root|__next|__nuxt|gatsby)\b"""
    r"""|<app-root"""
    rf"|<noscript[^\0]{{0,300}}?javascript|>\s*(?:{LOADING_TEXT_PATTERN})\W*<"
)
# A link's URL, an image, or a Markdown marker.
_MARKDOWN_SYNTAX_PATTERN = re.compile(r"\]\([^\s()]*\)|!\[[^\][\n]*\]|[#*>\[]")


def classify_page(
    document: ExtractedDocument, metadata: PageMetadata, html: str, prose_length: int
) -> PageClass:
    """Classify a page as content, an interstitial or an app shell. Length alone decides nothing."""
    if prose_length > _MAX_INTERSTITIAL_PROSE_LENGTH:
        return PageClass.CONTENT
    markdown = document.markdown[:_MAX_INSPECTED_MARKDOWN_LENGTH]
    text = _MARKDOWN_SYNTAX_PATTERN.sub("", markdown).strip()
    length = get_weighted_length(text)
    if length < _MAX_VENDOR_CHALLENGE_LENGTH and _CHALLENGE_MARKUP_PATTERN.search(html):
        return PageClass.CHALLENGE
    if length < _MAX_INTERSTITIAL_LENGTH:
        if _CHALLENGE_TITLE_PATTERN.fullmatch(document.title or text.partition("\n")[0]):
            return PageClass.CHALLENGE
        labels = f"{metadata.url} {document.title} {text[:80]}"
        if metadata.has_password_input and _LOGIN_PATTERN.search(labels):
            return PageClass.LOGIN
    is_shell = length < MIN_CONTENT_LENGTH and _is_shell(
        metadata, html, text in ("", document.title)
    )
    return PageClass.SHELL if is_shell else PageClass.CONTENT


def _is_shell(metadata: PageMetadata, html: str, is_empty: bool) -> bool:
    has_many_scripts = metadata.script_count > _MAX_STATIC_SCRIPT_COUNT
    has_evidence = is_empty or has_many_scripts or _APP_SHELL_MARKUP_PATTERN.search(html)
    return bool(metadata.script_count and has_evidence)
