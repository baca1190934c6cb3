"""Finds and parses the dates that engines show beside their results."""

import re
import time

from online_search_core.durations import DAY, format_date

# The prefixes of each month's name in English, German, French, Spanish, Portuguese, Italian and
# Russian. A month in another language is unknown, and only the year of its date is used.
_MONTHS = {
    "jan|ene|gen|янв": 1,
    "feb|fév|fev|фев": 2,
    "mar|mär|мар": 3,
    "apr|avr|abr|апр": 4,
    "may|mai|mag|мая": 5,
    "jun|juin|giu|июн": 6,
    "jul|juil|lug|июл": 7,
    "aug|aoû|ago|авг": 8,
    "sep|set|сен": 9,
    "oct|okt|out|ott|окт": 10,
    "nov|marr|ноя": 11,  # Finnish "marraskuuta" is not March.
    "dec|dez|déc|dic|дек": 12,
}
# The fewest days that each unit of an age can mean, by the prefixes of its name.
_UNIT_DAYS = {
    "min|hour|hr|stund|heure|hora|or|мин|час|分|小时|小時|時間|분|시간|phút|giờ": 0,
    "day|tag|jour|día|dia|giorn|дн|ден|天|日|일|ngày": 1,
    "week|wk|woch|sem|settim|нед|周|週|星期|주|tuần": 7,
    "mo|mes|mês|мес|个月|個月|か月|ヶ月|개월|tháng": 28,
    "year|yr|jahr|an|año|год|лет|年|년|năm": 365,
}
DATE_PATTERN = re.compile(
    r"""(?ix) \d{4} [-/.년年]\ ? \d\d? [-/.월月]\ ? \d\d? [일日.]?  # 2014-03-05
    | \d\d? [-/.] \d\d? [-/.] \d{4}  # 05.03.2014
    | \d\d? \ thg\  \d\d?, \ \d{4}  # 5 thg 3, 2014
    | [a-z.]{3,9} \ \d\d?, \ \d{4}  # Mar 5, 2014
    | \d\d? [-.\ de]{1,4} [^\s\d]{3,10} [-\ de]{1,4} \d{4} (?:\ г\.)?  # 5 Mar 2014
    | \d{1,3} \ ? [^\s\d]{1,9} \ ? (?:ago|назад|trước|[前전])  # 3 days ago, 3天前
    | (?:vor|hace|há|il\ y\ a) \ \d{1,3} \ [^\W\d]+  # vor 3 Tagen"""
)
_SEPARATOR_PATTERN = re.compile(r"\s*(?:[·—–…-]|\.\.\.)\s*")
_YEAR_AND_MONTH_PATTERN = re.compile(r"\b([12]\d{3})\b(?:[-/.年](1[0-2]|0?[1-9])\b)?", re.ASCII)
_LAST_MONTH = 12
_MIN_YEAR = 100


def split_leading_date(snippet: str) -> tuple[str, str]:
    """Return `snippet` without the date that prefixes it, and that date or ""."""
    date = DATE_PATTERN.match(snippet)
    # Without a separator, the date is part of the snippet's first sentence.
    if date and (separator := _SEPARATOR_PATTERN.match(snippet, date.end())):
        return snippet[separator.end() :], date[0]
    return snippet, ""


def parse_latest_day(text: str) -> str:
    """Return the latest ISO day that the date in `text` can mean, or "" if it has none."""
    text = re.sub("^an? ", "1 ", text.lower())  # "A year ago".
    date = DATE_PATTERN.search(text)
    if not date:
        return _parse_partial_date(text)
    match list(map(int, re.findall(r"\d+", date[0]))):
        case [count]:
            unit_days = _look_up_prefix(date[0], _UNIT_DAYS)
            if unit_days is None:
                return ""
            age_seconds = count * unit_days * DAY
            return format_date(max(0, time.time() - age_seconds))
        case [day, year]:
            month = _look_up_prefix(date[0], _MONTHS) or _LAST_MONTH
        case [year, month, day] if year > _MIN_YEAR:
            pass
        case [day, month, year]:
            # Without dots, 03/05/2014 can have the month first.
            if month > _LAST_MONTH or ("." not in text and month < day <= _LAST_MONTH):
                day, month = month, day
    return f"{year:04}-{month:02}-{day:02}"


def _parse_partial_date(text: str) -> str:
    """Return an upper bound for a date such as 2014, 2014-03 or "March 5th 2014", or ""."""
    match = _YEAR_AND_MONTH_PATTERN.search(text)
    if not match:
        return ""
    year, month_digits = match.groups()
    month = month_digits or _look_up_prefix(text, _MONTHS) or _LAST_MONTH
    return f"{year}-{month:0>2}-31"


def _look_up_prefix(text: str, table: dict[str, int]) -> int | None:
    """Return the largest value in `table` with a prefix that starts a word, or None for none."""
    words = re.sub(r"\d", " ", text)  # CJK has no space between a number and its unit.
    values = [value for prefixes, value in table.items() if re.search(rf"\b({prefixes})", words)]
    return max(values, default=None)
