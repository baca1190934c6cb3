"""Prepares Markdown from an API, such as a README or a comment, to be part of a larger document."""

import re
from contextlib import suppress
from urllib.parse import urljoin

from online_search_core.passages.blocks import BLOCK_PATTERN
from online_search_core.text import strip_control_chars

# An image from a badge service, inside a link.
_BADGE_PATTERN = re.compile(
    r"\[!\[[^][\n]*+\]\((?=[^()\s]*(?:badge|shields))[^()\s]*+\)\]\([^()\s]*+\)\n?"
)
# Code, which is not changed, or the target of a link that starts with neither # nor /.
_CODE_OR_LINK_PATTERN = re.compile(
    r"(?s)(?P<code>```.*?(?:```|\Z)|`[^`\n]*`)|\]\((?P<target>[^#/)\s][^)\s]*)"
)


def clean_readme(text: str, url: str) -> str:
    """Remove the badges from `text`, and resolve its relative links against `url`."""

    def resolve_target(match: re.Match[str]) -> str:
        with suppress(ValueError):
            return match["code"] or f"]({urljoin(url, match['target'])}"
        return match[0]

    return _CODE_OR_LINK_PATTERN.sub(resolve_target, _BADGE_PATTERN.sub("", text))


def nest_markdown(text: str) -> str:
    """Demote headings and close open blocks, so that `text` cannot forge or hide a section."""
    return BLOCK_PATTERN.sub(_nest_block, strip_control_chars(text).strip())


def _nest_block(match: re.Match[str]) -> str:
    block = match[0]
    if match["underline"] and not match["prefix"]:
        title, _, _ = block.partition("\n")
        return f"### {title}"
    if match.end("content") == match.end():  # The fence has no closing line.
        opening, _, _ = block.partition(match["fence"])
        indent = re.sub(r"[^\t>]", " ", opening)
        return f"{block}\n{indent}{match['fence']}"
    if block.startswith("<!--") and "-->" not in block:
        return f"{block} -->"
    return re.sub("^##? ", "### ", block)
