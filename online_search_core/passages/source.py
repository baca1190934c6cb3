"""Defines the input of passage selection. Importing it compiles no pattern."""

from collections.abc import Callable
from dataclasses import dataclass

from online_search_core.document import DocumentKind


@dataclass(frozen=True)
class PassageSource:
    """The text that passages are selected from."""

    markdown: str
    kind: DocumentKind = DocumentKind.MARKDOWN
    get_start_index: Callable[[int], int] = int  # Only a PDF's offsets need a mapping.
    shows_offsets: bool = True
    shown_text: str = ""  # Passages of other sources in the same result, which may be mirrors.
    scope: str = "on the page"  # Completes the note '"NAME" is not ...'.
