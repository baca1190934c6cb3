"""Parses region codes, converts them to ISO codes, and guesses a market from a text's script."""

import itertools
import re
from typing import NamedTuple

NO_REGION = "wt-wt"
# DuckDuckGo's codes, country first. A bare language selects its first entry here.
_REGIONS = """wt-wt us-en cn-zh es-es fr-fr de-de br-pt nl-nl it-it ru-ru jp-jp kr-kr tw-tzh hk-tzh
uk-en au-en ca-en ca-fr in-en ie-en nz-en sg-en za-en ph-en my-en pk-en id-en th-en vn-en il-en
ar-es cl-es co-es mx-es pe-es us-es at-de ch-de ch-fr be-fr be-nl pt-pt bg-bg cz-cs dk-da ee-et
fi-fi gr-el hr-hr hu-hu is-is lt-lt lv-lv no-no pl-pl ro-ro se-sv sk-sk sl-sl tr-tr ua-uk xa-ar
""".split()
_ALIASES = {"gb": "uk", "ja": "jp", "ko": "kr", "vi": "vn", "global": "wt"}
# In order of preference: as typed, reversed, by either part as the country, by language.
_MATCH_TEMPLATES = ("{first}-{last}$", "{last}-{first}$", "{last}-", "{first}-", "..-{first}$")
_ISO_COUNTRIES = {"uk": "gb", "xa": "sa", "sl": "si", "wt": ""}
_ISO_LANGUAGES = {"jp": "ja", "kr": "ko", "tzh": "zh", "wt": ""}
# The first pattern that is found decides. A single Greek or Cyrillic letter is usually a symbol.
_MARKETS_BY_SCRIPT = {
    "[\u3041-\u30fa]": "ja-JP",  # Kana.
    "[\uac00-\ud7af]": "ko-KR",
    "[\u4e00-\u9fff]": "zh-CN",
    "[іїєґ]": "uk-UA",
    "[ђјљњћџ]": "sr-RS",
    "[а-яё]{2}": "ru-RU",
    "[ά-ώ]{3}": "el-GR",
    "[\u05d0-\u05ea]": "he-IL",
    "[\u067e\u0686\u0698\u06a9\u06af\u06cc]": "fa-IR",  # Letters that Arabic lacks.
    "[\u0621-\u064a]": "ar-SA",
    "[\u0904-\u0939]": "hi-IN",
    "[\u0e01-\u0e2e]": "th-TH",
}


class Locale(NamedTuple):
    """The ISO codes of a region. All are empty for NO_REGION."""

    country: str  # For example "gb".
    language: str  # For example "en".
    market: str  # For example "en-GB".


def parse_region(text: str) -> str:
    """Return the region code for us-en, zh-cn, en_gb, cn or zh. Raises ValueError if unknown."""
    parts = [re.escape(_ALIASES.get(part, part)) for part in re.split("[-_ ]", text.lower())]
    for template, region in itertools.product(_MATCH_TEMPLATES, _REGIONS):
        if re.match(template.format(first=parts[0], last=parts[-1]), region):
            return region
    raise ValueError(text)


def get_locale(region: str) -> Locale:
    country, language = region.split("-")
    country = _ISO_COUNTRIES.get(country, country)
    language = _ISO_LANGUAGES.get(language, language)
    return Locale(country, language, country and f"{language}-{country.upper()}")


def guess_market(text: str) -> str:
    """Return the market that the script of `text` implies, or "" if none does, as for Latin."""
    for pattern, market in _MARKETS_BY_SCRIPT.items():
        if re.search(pattern, text, re.IGNORECASE):
            return market
    return ""
