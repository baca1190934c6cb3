"""Reads the pages and bookmarks of a PDF with PDFium. Only the PDF worker imports this module."""

import ctypes
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from typing import Any

# The bindings of pypdfium2 without its helper classes, which would double the start-up time.
import pypdfium2_raw as pdfium  # type: ignore[import-untyped]

lazy from online_search_core.formats.pdf_layout import format_page
lazy from online_search_core.formats.pdf_rows import Edge
lazy from online_search_core.formats.pdf_spans import SpanReader

pdfium.FPDF_InitLibrary()
_FORM_CALLBACKS = pdfium.FPDF_FORMFILLINFO(version=2)  # Must outlive each form environment.
_MAX_OBJECT_COUNT = 10_000  # A page with more is a drawing.
_MAX_BOOKMARK_DEPTH = 15
_ENCRYPTION_ERRORS = (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY)
_FIELD_GETTERS = (
    pdfium.FPDFAnnot_GetFormFieldValue,
    pdfium.FPDFAnnot_GetFormFieldAlternateName,
    pdfium.FPDFAnnot_GetFormFieldName,
)


def _get_string(getter: Callable[..., int], *arguments: object, encoding: str = "utf-16-le") -> str:
    """Call a PDFium function whose last two parameters are an output buffer and its length."""
    length = getter(*arguments, None, 0)
    buffer = (ctypes.c_ushort * length)()
    getter(*arguments, buffer, length)
    return bytes(buffer).decode(encoding, "replace").rstrip("\0")


def _iter_path_edges(page: Any) -> Iterator[Edge]:
    """Yield the left and the right edge of each path on `page`."""
    left, bottom, right, top = edges = [ctypes.c_float() for _ in range(4)]
    for index in range(min(pdfium.FPDFPage_CountObjects(page), _MAX_OBJECT_COUNT)):
        page_object = pdfium.FPDFPage_GetObject(page, index)
        if pdfium.FPDFPageObj_GetType(page_object) == pdfium.FPDF_PAGEOBJ_PATH:
            pdfium.FPDFPageObj_GetBounds(page_object, *edges)
            yield left.value, bottom.value, top.value
            yield right.value, bottom.value, top.value


class _Document:
    """An open PDF. The end of the worker process releases it."""

    def __init__(self, handle: Any) -> None:
        self.handle = handle
        self.form = pdfium.FPDFDOC_InitFormFillEnvironment(handle, _FORM_CALLBACKS)

    def get_metadata(self, key: bytes) -> str:
        return _get_string(pdfium.FPDF_GetMetaText, self.handle, key)

    @cached_property
    def span_reader(self) -> SpanReader:
        software = self.get_metadata(b"Creator") + self.get_metadata(b"Producer")
        return SpanReader(self.handle, is_from_tex="TeX" in software or "dvips" in software)

    def iter_form_values(self, page: Any) -> Iterator[str]:
        """Yield the filled fields of `page`, and the text boxes that were typed onto it."""
        form = self.form
        for index in range(pdfium.FPDFPage_GetAnnotCount(page)):
            annotation = pdfium.FPDFPage_GetAnnot(page, index)
            match pdfium.FPDFAnnot_GetSubtype(annotation):
                case pdfium.FPDF_ANNOT_FREETEXT:
                    yield _get_string(pdfium.FPDFAnnot_GetStringValue, annotation, b"Contents")
                case pdfium.FPDF_ANNOT_WIDGET:
                    pdfium.FORM_OnAfterLoadPage(page, form)  # Adds fields that `/Fields` omits.
                    value, label, name = (
                        _get_string(getter, form, annotation) for getter in _FIELD_GETTERS
                    )
                    if value not in ("", "Off"):
                        yield f"{label or name}: {value}"
            pdfium.FPDFPage_CloseAnnot(annotation)

    def iter_links(self, page: Any, text_page: Any) -> Iterator[tuple[str, str]]:
        """Yield the label and the URL of each link annotation that has a URI action."""
        position = ctypes.c_int()
        link = pdfium.FPDF_LINK()
        box = pdfium.FS_RECTF()
        while pdfium.FPDFLink_Enumerate(page, position, link):
            action = pdfium.FPDFLink_GetAction(link)
            if pdfium.FPDFAction_GetType(action) == pdfium.PDFACTION_URI:
                url = _get_string(
                    pdfium.FPDFAction_GetURIPath, self.handle, action, encoding="utf-8"
                )
                pdfium.FPDFLink_GetAnnotRect(link, box)
                edges = box.left, box.top, box.right, box.bottom
                yield _get_string(pdfium.FPDFText_GetBoundedText, text_page, *edges), url

    def read_page(self, number: int) -> dict[str, Any] | None:
        """Return None if the page is damaged."""
        page = pdfium.FPDF_LoadPage(self.handle, number - 1)
        if not page:
            return None
        text_page = pdfium.FPDFText_LoadPage(page)
        box = pdfium.FS_RECTF()
        pdfium.FPDF_GetPageBoundingBox(page, box)
        spans = self.span_reader.iter_spans(text_page)
        parts = format_page(spans, sorted(_iter_path_edges(page)), box.bottom, box.top)
        form_values = list(self.iter_form_values(page))
        links = list(self.iter_links(page, text_page))
        pdfium.FPDFText_ClosePage(text_page)
        pdfium.FORM_OnBeforeClosePage(page, self.form)
        pdfium.FPDF_ClosePage(page)
        return {"parts": parts, "form_values": form_values, "links": links}

    def iter_bookmarks(self) -> Iterator[tuple[int, str, int]]:
        """Yield the depth, title and 0-based page index of each bookmark that points to a page."""
        handle = self.handle
        stack = [(0, pdfium.FPDFBookmark_GetFirstChild(handle, None))]
        visited_addresses = {bytes(pdfium.FPDF_BOOKMARK())}  # Null ends a list.
        while stack:
            depth, bookmark = stack.pop()
            if bytes(bookmark) in visited_addresses or depth > _MAX_BOOKMARK_DEPTH:
                continue
            visited_addresses.add(bytes(bookmark))
            stack.append((depth, pdfium.FPDFBookmark_GetNextSibling(handle, bookmark)))
            stack.append((depth + 1, pdfium.FPDFBookmark_GetFirstChild(handle, bookmark)))
            destination = pdfium.FPDFBookmark_GetDest(handle, bookmark)
            if (page_index := pdfium.FPDFDest_GetDestPageIndex(handle, destination)) >= 0:
                yield depth, _get_string(pdfium.FPDFBookmark_GetTitle, bookmark), page_index


@cache  # It also keeps `data` alive, which PDFium does not copy.
def _open_document(data: bytes) -> _Document | None:
    handle = pdfium.FPDF_LoadMemDocument64(data, len(data), None)
    return _Document(handle) if pdfium.FPDF_GetPageCount(handle) else None


def handle_request(data: bytes, request: str) -> object:
    """Return the result for "info", "bookmarks" or a 1-based page number of the PDF `data`."""
    document = _open_document(data)
    if not document:
        is_encrypted = pdfium.FPDF_GetLastError() in _ENCRYPTION_ERRORS
        return {"error": "encrypted" if is_encrypted else "damaged"}
    if request == "info":
        page_count = pdfium.FPDF_GetPageCount(document.handle)
        return {"title": document.get_metadata(b"Title"), "page_count": page_count}
    if request == "bookmarks":
        return list(document.iter_bookmarks())
    return document.read_page(int(request))
