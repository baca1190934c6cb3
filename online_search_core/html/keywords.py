"""Matches keywords as whole words."""

import re

# Any position but the inside of a Latin word. Words in camelCase and VPBadge are separate.
_WORD_BOUNDARY = r"(?!(?<=[A-Za-z])[a-z]|(?<=[A-Z])[A-Z](?![a-z]))"


def compile_keywords(keywords: str) -> re.Pattern[str]:
    """Compile a pattern for any of the space-separated `keywords`, in any letter case.

    A keyword matches in prose, URLs, kebab-case and camelCase, and anywhere in Chinese text.
    """
    words = keywords.split()
    alternatives = "|".join(map(re.escape, words))
    initials = re.escape("".join(word[0] for word in words))  # Testing these first halves the time.
    return re.compile(f"(?=(?i:[{initials}])){_WORD_BOUNDARY}(?i:{alternatives}){_WORD_BOUNDARY}")
