"""Removes a page's menus, footers and dialogs before normalization, which saves time."""

from online_search_core.context import iter_cancellable
from online_search_core.html.dom import (
    Element,
    count_text_bytes,
    get_raw_text,
    has_tag,
    is_inside,
    replace_content,
)
from online_search_core.html.keywords import compile_keywords

_LANDMARK_ROLES = ("navigation", "contentinfo", "dialog", "alertdialog")
_CONTENT_TAGS = ("h1", "main", "article", "pre")
_CITED_TAGS = ("article", "blockquote")  # A <footer> in these names the author.
_KEEP_ATTRIBUTE = "has-tabs"
_MAX_NOTICE_LENGTH = 250
_CONSENT_PATTERN = compile_keywords("cookie cookies consent privacy 隐私")


def remove_landmarks(root: Element) -> int:
    """Empty each landmark with no sign of content, and return the length of their paragraphs.

    There are two searches, because libxml2 takes quadratic time for an XPath union.
    """
    removed_length = _empty_landmarks(_find_landmarks_by_role(root))
    return removed_length + _empty_landmarks(list(root.iter("nav", "dialog", "footer")))


def _find_landmarks_by_role(root: Element) -> list[Element]:
    """Also marks the <nav> around each tab, because that has the labels of the tab panels."""
    landmarks = []
    for role in iter_cancellable(root.xpath("descendant::*/@role")):
        element = role.getparent()
        if role in _LANDMARK_ROLES:
            landmarks.append(element)
        elif role == "tab":
            next(element.iterancestors("nav"), element).set(_KEEP_ATTRIBUTE, "true")
    return landmarks


def _empty_landmarks(landmarks: list[Element]) -> int:
    removed_length = 0
    for _ in iter_cancellable(range(len(landmarks))):
        # Innermost first, and released at once: lxml searches a detached subtree each time that
        # it releases one of its elements.
        landmark = landmarks.pop()
        is_attribution = landmark.tag == "footer" and is_inside(landmark, *_CITED_TAGS)
        has_content = landmark.get(_KEEP_ATTRIBUTE) or has_tag(landmark, *_CONTENT_TAGS)
        if is_attribution or has_content:
            continue
        length = sum(map(count_text_bytes, landmark.iter("p")))
        if length > _MAX_NOTICE_LENGTH and _is_content_dialog(landmark):
            landmark.set("class", "dialog")  # Then it is selected only if it has the main text.
        else:
            removed_length += length
            replace_content(landmark)
    return removed_length


def _is_content_dialog(landmark: Element) -> bool:
    is_dialog = landmark.get("role", landmark.tag) == "dialog"
    return is_dialog and not _CONSENT_PATTERN.search(get_raw_text(landmark))
