"""Converts plain text, Markdown and source files."""

import re

from online_search_core.document import Document, DocumentKind, ExtractedDocument, ExtractOptions
from online_search_core.text import fence_code, strip_control_chars

_MAX_TITLE_OFFSET = 1000
_TITLE_SCAN_LENGTH = 20_000  # Front matter may be longer than that offset.
_COMPONENT_NOTE = 'the source of page components was left out; extract_mode="page" has it'
# A control sequence such as a colour, a hyperlink or window title, or a character set switch.
_TERMINAL_ESCAPE_PATTERN = re.compile(r"\x1b(?:\[[ -?]*[@-~]|\][^\a\x1b\n]*|\(B|\\)")
# A control character after a word. A leading lookbehind would disable the fast prefix scan.
_WORD_SEPARATOR_PATTERN = re.compile(r"[\f\v\x85](?<=\S.)")
_DATA_URI_PATTERN = re.compile(r"data:[\w/+.;=-]{1,80};base64,[\w+/=]{100,}")
# A code fence or an HTML comment, inside which nothing is Markdown.
_LITERAL_BLOCK = r"""^[\ \t\d.*-]*+ (?P<fence>`{3,}+(?!.*`)|~{3,}+)
    [\s\S]*? (?:\n[\ \t]*+(?P=fence)|\Z) | ^<!-- [\s\S]*? (?:-->|\Z)"""
# An MDX import, or an exported function with a component's name. Exported data does not match.
_COMPONENT_PATTERN = re.compile(
    rf"""(?mx) (?P<literal> {_LITERAL_BLOCK} ) | ^import\ .+\ from\ ["'].* \n*
    | ^export\ (?:default\ )? (?:function\ [A-Z] | const\ [A-Z]\w*\ =\ (?:\(|\w+\ =>)) .*
      (?: \n++[\ \t].* | \n[}})].* )*+ \n*  # Its indented body and its closing lines."""
)
# A first-level heading, or the front matter up to its title.
_TITLE_PATTERN = re.compile(
    rf"""(?mx) {_LITERAL_BLOCK} | ^\#\ +(?P<heading>.+)
    | \A---\n (?: (?!---|title:) .*\n )*+ (?: title:[\ "']* (?P<title>[^>|\s].*?) ["']?$ )?"""
)


def convert_text(document: Document, options: ExtractOptions | None = None) -> ExtractedDocument:
    """Text passes through without terminal escapes. A repository's source file is fenced."""
    text = _TERMINAL_ESCAPE_PATTERN.sub("", document.text)
    text = strip_control_chars(_WORD_SEPARATOR_PATTERN.sub(" ", text))
    title = ""
    notes = []
    if document.kind is DocumentKind.CODE:
        extension = re.findall(r"\.(\w{1,10})$", document.title)
        text = fence_code(text.removesuffix("\n"), *extension)
    elif document.kind is DocumentKind.MARKDOWN:
        text = _DATA_URI_PATTERN.sub("", text)
        # A repository's own .mdx file is source code, which stays whole.
        if options and not options.whole_page and not document.via.startswith("GitHub"):
            prose = _COMPONENT_PATTERN.sub(r"\g<literal>", text)
            if 0 < len(prose) < len(text):
                text = prose
                notes.append(_COMPONENT_NOTE)
        title = _find_title(text)
    return ExtractedDocument(title, None, text, notes=notes, kind=document.kind)


def _find_title(markdown: str) -> str:
    for match in _TITLE_PATTERN.finditer(markdown, 0, _TITLE_SCAN_LENGTH):
        if title := match["title"] or match["heading"]:
            return title if match.start() < _MAX_TITLE_OFFSET else ""
    return ""
