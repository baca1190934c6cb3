"""The table of format converters."""

from collections.abc import Callable
from dataclasses import replace

from online_search_core.document import Document, DocumentKind, ExtractedDocument, ExtractOptions
from online_search_core.formats.feed import convert_feed
from online_search_core.formats.json import convert_json
from online_search_core.formats.notebook import convert_notebook
from online_search_core.formats.npm import convert_npm_metadata
from online_search_core.formats.pdf import convert_pdf
from online_search_core.formats.text import convert_text
lazy from online_search_core.html.extract import convert_html

# A converter returns None for a document that is not in its format.
type Converter = Callable[[Document, ExtractOptions], ExtractedDocument | None]


def _convert_page(document: Document, options: ExtractOptions) -> ExtractedDocument | None:
    if document.kind is DocumentKind.HTML:
        options = replace(options, whole_page=True)
    elif document.kind is not DocumentKind.PAGE:
        return None
    return convert_html(document.text, document.url, options, document.excluded_classes)


# To add a file format, write its converter in a module beside this one and list it here.
_CONVERTERS: tuple[Converter, ...] = (
    convert_pdf,
    convert_feed,
    _convert_page,
    convert_notebook,
    convert_npm_metadata,
    convert_json,
)


def convert_document(document: Document, options: ExtractOptions) -> ExtractedDocument:
    """Convert with the first converter that accepts `document`, or else as plain text."""
    for convert in _CONVERTERS:
        if extracted := convert(document, options):
            return extracted
    return convert_text(document, options)
