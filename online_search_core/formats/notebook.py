"""Converts Jupyter notebooks."""

import json
import re
from dataclasses import replace
from typing import Any

from online_search_core.context import iter_cancellable
from online_search_core.document import Document, DocumentKind, ExtractedDocument, ExtractOptions
from online_search_core.formats.fragments import HtmlFragment, render_parts
from online_search_core.formats.text import convert_text
from online_search_core.json_fields import get_json_text
from online_search_core.text import fence_code

_LANGUAGE_PATHS = "metadata.language_info.name metadata.kernelspec.language"
_TEXT_TYPES = ("plain", "markdown", "html", "latex")


def convert_notebook(document: Document, options: ExtractOptions) -> ExtractedDocument | None:
    if '"nbformat"' not in document.text:
        return None
    try:
        parts = _render_cells(json.loads(document.text))
    except ValueError, LookupError, TypeError, AttributeError, RecursionError:
        return None  # Other JSON, or a damaged notebook.
    if markdown := render_parts(parts, document.url, options):
        return convert_text(replace(document, kind=DocumentKind.MARKDOWN, body=markdown))
    return None


def _render_cells(notebook: Any) -> list[str]:
    parts = []
    language = re.sub(r"\W", "", get_json_text(notebook, _LANGUAGE_PATHS))
    for cell in iter_cancellable(notebook["cells"]):
        source = "".join(cell["source"]).rstrip()
        if source and cell["cell_type"] == "code":
            source = fence_code(source, language)
        parts += [source, *map(_render_output, cell.get("outputs", ()))]
    return parts


def _render_output(output: dict[str, Any]) -> str:
    data = output.get("data", {})
    if "application/json" in data:
        return fence_code(json.dumps(data["application/json"], ensure_ascii=False), "json")
    texts = {subtype: "".join(data.get(f"text/{subtype}", "")) for subtype in _TEXT_TYPES}
    text = "".join(output.get("text", "")) or texts["plain"]
    is_repr = not text or text.startswith("<")  # Such as <IPython.core.display.HTML object>.
    if texts["markdown"]:
        return texts["markdown"]
    if is_repr and (rich_text := HtmlFragment(texts["html"]) or texts["latex"]):
        return rich_text
    if "evalue" in output:
        text = "\n".join(output["traceback"]) or "{ename}: {evalue}".format_map(output)
    if text := text.rstrip():
        return fence_code(text, "output")
    return "[An output that is not text]" if data else ""
