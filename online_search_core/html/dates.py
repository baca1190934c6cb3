"""Parses dates, and finds the publication date that a page displays."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date

from online_search_core.html.blocks import BlockNode, BlockTree
from online_search_core.html.dom import HEADING_TAGS
from online_search_core.html.keywords import compile_keywords
from online_search_core.text import strip_control_chars

_MONTH_NAMES = """january february march april may june july august september october november
december""".split()
_MONTH_NUMBERS = frozendict(
    (name[:length], number) for number, name in enumerate(_MONTH_NAMES, 1) for length in (3, 4, 9)
)
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_MONTH = r"[A-Z](?:[a-z]{2,8}|[A-Z]{2,8})\.?"
_YEAR = r"[12]\d\d\d"
# A date such as 03/08/2025 is not matched, because the order of its day and month is unknown.
DATE_PATTERN = re.compile(
    rf"""(?x) (?<![\d/.-]) {_YEAR} \ ?[-/.年]\ ? \d\d? \ ?[-/.月]\ ? \d\d?  # 2025年3月8日
    | (?<!\d) {_DAY} \ {_MONTH} ,? \ {_YEAR}  # 8th March 2025
    | {_MONTH} \ {_DAY} ,? \ {_YEAR}  # Mar. 8, 2025"""
)


def parse_date(text: str) -> str | None:
    """Return the first date in `text` as ISO 8601. None if invalid, or future in any time zone."""
    match = DATE_PATTERN.search(text)
    if not match:
        return None
    numbers = list(map(int, re.findall(r"\d+", match[0])))
    with suppress(KeyError, ValueError):
        if month_name := re.search(_MONTH, match[0]):
            day, year = numbers
            numbers = [year, _MONTH_NUMBERS[month_name[0].lower().rstrip(".")], day]
        parsed = date(*numbers)
        if (parsed - date.today()).days <= 1:
            return parsed.isoformat()
    return None


def find_url_date(url: str) -> str | None:
    """Find the date in a permalink such as /2025/03/08/title."""
    match = re.match(r"[^?#]*?/(\d{4}/\d\d/\d\d)/\w", url)
    return parse_date(match[1]) if match else None


# The label of a date other than the publication date, such as that of an update or an event.
OTHER_DATE_LABEL_PATTERN = compile_keywords(
    """update updated modified modification edit edited revised revision reviewed effective deadline
    due until since joined join registered registration member members start starts starting end
    ends ending last when expires expiry expiration today born died
    更新 修改 编辑于 截止 活动 生效 注册 成文 开始 结束 举办 会议 报名 今天"""
)
_DATE_RANGE_PATTERN = re.compile(r"日? ?[-–—~至到] ?\d+(?![\d ]*min)")  # Not a reading time.
_MAX_LABEL_LENGTH = 30
_MAX_DATE_LINE_LENGTH = 200
_MIN_SENTENCE_LENGTH = 40
_MAX_DATE_HEADING_LENGTH = 32
_MAX_BLOCKS_BEFORE = 3
_MAX_BLOCKS_AFTER = 10
_MAX_SUBTITLE_LENGTH = 300
_MIN_DATE_LIST_COUNT = 3


def find_displayed_date(
    headline: BlockNode, tree: BlockTree, is_thread: bool
) -> tuple[str | None, bool]:
    """Find the date on a short line near `headline`, and whether no prose is between the two.

    A wrong date is worse than None.
    """
    for block in filter(_is_date_line_candidate, _iter_nearby_blocks(headline, tree)):
        if published := _parse_date_line(block, tree):
            similar = (other for other in tree.blocks if other.path_hash == block.path_hash)
            date_lines = filter(_is_date_line_candidate, similar)
            date_count = sum(1 for other in date_lines if DATE_PATTERN.search(other.text))
            # Repeated date lines belong to the entries of a list, or to a thread's posts.
            if is_thread or date_count < _MIN_DATE_LIST_COUNT:
                return (
                    published,
                    block.prose_before <= headline.prose_before + headline.prose_length,
                )
            break
    first_time = headline.element.xpath("string(following::time[1]/@datetime)") if is_thread else ""
    return parse_date(first_time), False


def _iter_nearby_blocks(headline: BlockNode, tree: BlockTree) -> Iterator[BlockNode]:
    """Yield the blocks between `headline` and the body text, then those just before it."""
    max_prose_before = headline.prose_before + headline.prose_length + _MAX_SUBTITLE_LENGTH
    for block in tree.blocks[headline.end : headline.end + _MAX_BLOCKS_AFTER]:
        is_teaser_title = block.link_line_count and block.tag in HEADING_TAGS
        if is_teaser_title or block.prose_before > max_prose_before:
            break
        yield block
    # A date that shares only <body> with the headline is usually the current date in a masthead.
    starts = [node.start for node in headline.iter_ancestors() if node.tag not in ("body", "html")]
    start = max(min(starts, default=0), headline.start - _MAX_BLOCKS_BEFORE)
    yield from reversed(tree.blocks[start : headline.start])


def _is_date_line_candidate(block: BlockNode) -> bool:
    is_single_link = block.link_line_count and len(block.element) <= 1
    if block.tag in HEADING_TAGS or is_single_link:  # A longer one is a title.
        return block.length < _MAX_DATE_HEADING_LENGTH
    has_full_stop = block.text.endswith(("。", ".", "!", "！"))
    return block.length <= (_MIN_SENTENCE_LENGTH if has_full_stop else _MAX_DATE_LINE_LENGTH)


def _parse_date_line(block: BlockNode, tree: BlockTree) -> str | None:
    """Return the first date in `block` that starts no range and has no other date's label."""
    text = strip_control_chars(block.text)
    if not DATE_PATTERN.search(text):  # Such as "2 days ago".
        text += " " + next(block.element.iter("time"), block.element).get("datetime", "")
    label = tree.blocks[block.start - 1].text if block.start else ""
    if len(label) > _MAX_LABEL_LENGTH / 2:
        label = ""
    offset = 0
    for match in DATE_PATTERN.finditer(text):
        if _DATE_RANGE_PATTERN.match(text, match.end()):
            break
        label = text[offset : match.start()].strip() or label
        if not OTHER_DATE_LABEL_PATTERN.search(label, len(label) - _MAX_LABEL_LENGTH):
            return parse_date(match[0])
        offset = match.end()
    return None
