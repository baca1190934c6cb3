"""The search query and its filters. Imported at start-up, so it imports no heavy package."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from urllib.parse import unquote, urlsplit

from online_search_core.durations import DAY, format_date
from online_search_core.errors import ErrorCode, ToolError
from online_search_core.search.regions import NO_REGION, Locale, get_locale, guess_market
lazy from online_search_core.net.urls import matches_domain_filter

TIMELIMITS = "dwmy"
_TIMELIMIT_DAYS = {"d": 1, "w": 7, "m": 31, "y": 365, None: 365}
_MAX_DOMAIN_COUNT = 20
_MAX_DOMAIN_LENGTH = 500
# A host name and a path, with whatever users type before and after them.
_DOMAIN_PATTERN = re.compile(
    r"""(?ix) (?:site:)? (?P<scheme>\w+://)? [*.]* (?P<www>www\.(?=[\w-]+\.))?
    (?P<name>[\w.-]*\w) \.? (?P<port>:\d+)? (?P<path>/\S*?)?? [/*]*"""
)
# An entry of a list in any notation. A path may end as Wikipedia's do, in "_(film)".
_LIST_ENTRY_PATTERN = re.compile(r"""(?:_\([\w%-]+\)|[^\s,;，；、\[\](){}"'])+""")
# site:example.org/path or -site:example.org. It ends at punctuation, and so does a host name
# at CJK text, which is typed without a space.
_SITE_OPERATOR_PATTERN = re.compile(
    r"""(?ix) (?:\bOR\ )? (?<![^\s(]) (-?) site: "?
    ( (?:\w+://)? [*.]* (?: [\w.-]+?\.[a-z]+(?=[\u3040-\ud7af]) | [\w.:-]*\w )
      (?: /[\w./:%@~+-]*\w (?: \([\w%-]+\) )? | :// )? ) /? "?"""
)
_LAST_EARLY_MONTH = 2  # Through this month, the previous year also means "recent".
# A year that is not part of a version, a date or an identifier.
_YEAR = r"(?<![0-9A-Za-z_.:/-])((?:19|20)\d\d)(?![0-9A-Za-z_./-])"
# After 年, these complete a word such as "edition" or "annual report".
_WORD_ENDING = "度?[版鉴级费初底末终会龄轻报检审薪金历]"
# A month, a quarter, a half or a season.
_PART_OF_YEAR = r"\s*(?:第?[\d一二三四五六七八九十]+\s*[月季]|[上下]半年|[春夏秋冬]季|[Qq][1-4])"
# A year with 年 that can mean "recent".
_YEAR_PHRASE = rf"{_YEAR}\s*年(?!{_WORD_ENDING}|{_PART_OF_YEAR})[度的]?"
# DuckDuckGo and SearXNG answer these with a redirect to another site: !word, !, !! and \word.
_BANG_PATTERN = re.compile(r"(?<!\S)!+(?:\w+|(?!\S))|^\\\S+")


class DomainFilter(str):
    """A lower-case host name with an optional path prefix."""

    typed_url: str  # The same, with the scheme, www., port and path case that the user typed.


@dataclass(frozen=True)
class Query:
    text: str
    timelimit: str | None = None
    region: str = NO_REGION
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()

    @property
    def is_chinese(self) -> bool:
        return self.region not in ("jp-jp", "kr-kr") and guess_market(self.text) == "zh-CN"

    @property
    def locale(self) -> Locale:
        return get_locale(self.region)

    @property
    def language_tag(self) -> str:
        """The region's market, such as de-DE, or else the one of the text's script, or ""."""
        return self.locale.market or guess_market(self.text)

    @property
    def likely_market(self) -> str:
        """Never empty. Bing gives unrelated results for a Chinese query in any other market."""
        if self.is_chinese and self.locale.language != "zh":
            return "zh-CN"
        return self.language_tag or "en-US"

    @property
    def start_time(self) -> int:
        """The Unix time at which `timelimit` begins. Without a timelimit, one year ago."""
        return int(time.time()) - DAY * _TIMELIMIT_DAYS[self.timelimit]

    @property
    def start_day(self) -> str:
        """The ISO day on which `timelimit` begins, or "" without a timelimit."""
        return format_date(self.start_time) if self.timelimit else ""

    @property
    def text_with_operators(self) -> str:
        """The text, followed by `include` and `exclude` as site: operators."""
        words = [_BANG_PATTERN.sub(r'"\g<0>"', self.text)]
        if sites := " OR ".join(f"site:{domain}" for domain in self.include):
            words.append(f"({sites})" if len(self.include) > 1 else sites)
        return " ".join(words + [f"-site:{domain}" for domain in self.exclude])

    @property
    def keywords(self) -> str:
        """The text without its site: operators. If nothing else remains, their domains."""
        words = re.sub(r"(?<!\S)\(\s*\)", "", _SITE_OPERATOR_PATTERN.sub("", self.text)).split()
        return " ".join(words or self.domains) or self.text

    @property
    def inclusions(self) -> Sequence[str]:
        """The domain filters in `include`, or else those of the text's site: operators."""
        return self.include or self.parse_site_operators("")

    @property
    def exclusions(self) -> list[str]:
        """The domain filters in `exclude` and those of the text's -site: operators."""
        return [*self.exclude, *self.parse_site_operators("-")]

    @property
    def domains(self) -> list[str]:
        """The distinct host names of `inclusions`."""
        return list(dict.fromkeys(inclusion.partition("/")[0] for inclusion in self.inclusions))

    def get_typed_domains(self) -> list[str]:
        """Return the distinct `inclusions` with the scheme, www., port and case as typed."""
        return list(dict.fromkeys(getattr(item, "typed_url", item) for item in self.inclusions))

    def parse_site_operators(self, sign: str) -> list[str]:
        """Return the filters after site: (`sign` is "") or -site: ("-"). Raises for a bad one."""
        operators = _SITE_OPERATOR_PATTERN.findall(self.text)
        return [_parse_domain(operand) for prefix, operand in operators if prefix == sign]

    def allows_url(self, url: str) -> bool:
        """Whether `url` passes the domain filters of both the parameters and the text."""
        for inclusions in (self.include, self.parse_site_operators("")):
            if inclusions and not _matches_decoded(url, inclusions):
                return False
        return not _matches_decoded(url, self.exclusions)


def _matches_decoded(url: str, filters: Sequence[str]) -> bool:
    """Compare the paths without percent-encoding, which either of them may have."""
    parts = urlsplit(url)
    decoded_url = f"//{parts.netloc}{unquote(parts.path)}"
    return matches_domain_filter(decoded_url, (unquote(item).lower() for item in filters))


def parse_domains(text: str) -> tuple[str, ...]:
    """Parse a loosely typed list of domain filters. Raises ValueError for too many."""
    entries = _LIST_ENTRY_PATTERN.findall(text)
    if len(entries) > _MAX_DOMAIN_COUNT:
        raise ValueError(text)
    return tuple(map(_parse_domain, entries))


def _parse_domain(text: str) -> str:
    with suppress(ValueError):
        if match := _DOMAIN_PATTERN.fullmatch(text[:_MAX_DOMAIN_LENGTH]):
            scheme, www, name, port, path = match.groups(default="")
            host = name.lower().encode("idna").decode()
            domain_filter = DomainFilter(host + path.lower())
            domain_filter.typed_url = f"{scheme}{www}{host}{port}".lower() + path
            return domain_filter
    message = f"{text[:60]!r} is not a domain such as docs.python.org"
    raise ToolError(ErrorCode.INVALID_ARGUMENT, message)


def remove_recent_year(query: Query, today: date) -> Query:
    """Engines take "2027年" in a Chinese query for its subject, when it only means "recent".

    A year without 年 is usually a version, as in Visual Studio 2026, and always stays.
    """
    recent_years = {today.year}
    if today.month <= _LAST_EARLY_MONTH:
        recent_years.add(today.year - 1)
    years = {int(year) for year in re.findall(_YEAR, query.text)}
    text, phrase_count = re.subn(_YEAR_PHRASE, " ", query.text)
    # Beside another year, as in a range or a comparison, it is part of the subject.
    if query.timelimit or phrase_count != 1 or years - recent_years:
        return query
    words = text.split()
    rewritten = replace(query, text=" ".join(words), timelimit="y")
    return rewritten if rewritten.is_chinese else query
