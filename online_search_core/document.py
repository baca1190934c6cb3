"""The types of a document, before and after its conversion to Markdown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, StrEnum
from http import HTTPStatus
from typing import NamedTuple

from online_search_core.errors import ToolError


class DocumentKind(StrEnum):
    """The kind of a body, which selects its converter. The cache stores these values."""

    PAGE = "page"  # HTML whose main content has to be selected.
    HTML = "html"  # HTML from an API, which is all content.
    MARKDOWN = "markdown"
    CODE = "code"  # A file from a repository.
    TEXT = "text"
    PDF = "pdf"
    BINARY = "binary"


@dataclass(frozen=True)
class Document:
    """A fetched document. `body` is bytes for a PDF, and text for any other kind."""

    kind: DocumentKind
    url: str
    body: str | bytes
    title: str = ""
    published: str = ""
    excluded_classes: tuple[str, ...] = ()  # The elements to omit from HTML.
    notes: tuple[str, ...] = ()
    via: str = "HTTP"
    status: int = HTTPStatus.OK
    headers: Mapping[str, str] = field(default_factory=dict)
    error: ToolError | None = None  # Set for a status of 300 or more.
    links: Sequence[Mapping[str, str]] = ()  # The parsed Link header: `url`, `rel`, `type`.
    is_partial: bool = False
    has_retry_after: bool = False

    @property
    def text(self) -> str:
        return self.body if isinstance(self.body, str) else ""

    def find_link(self, parameter: str, value: str) -> str:
        """Return the URL of the first link in the Link header whose `parameter` has `value`."""
        return next((link["url"] for link in self.links if value in link.get(parameter, "")), "")


class PageClass(Enum):
    """Whether a page is content, an app shell or an interstitial."""

    CONTENT = "content"
    SHELL = "shell"  # Its scripts would build the content.
    CHALLENGE = "challenge"
    LOGIN = "login"


@dataclass(frozen=True)
class ExtractOptions:
    """The options that change a page's Markdown. Each combination is cached separately."""

    render_mode: str = "auto"
    whole_page: bool = False
    include_links: bool = False


@dataclass(frozen=True)
class ExtractedDocument:
    """A whole document as Markdown: what the cache stores, and every result is taken from."""

    title: str
    published: str | None
    markdown: str
    anchors: dict[str, int] = field(default_factory=dict, repr=False)
    notes: list[str] = field(default_factory=list)
    url: str = ""
    kind: DocumentKind = DocumentKind.PAGE
    via: str = "HTTP"
    pdf: str = field(default="", repr=False)  # In Base64. Its pages are read on demand.
    # The rest is not stored.
    is_transient: bool = False  # A retry might give more text, so this is not cacheable.
    page_class: PageClass = PageClass.CONTENT
    refresh_url: str = ""  # The target of its meta refresh.
    markdown_url: str = ""  # The Markdown copy that it declares.
    is_cut: bool = False  # The page was over the size limit.


class OutlineItem(NamedTuple):
    """A line of an outline: a PDF's bookmark, or any other document's heading or entry."""

    depth: int
    title: str
    offset: int
