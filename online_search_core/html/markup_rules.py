"""The table of markup rules, which rewrite a page as plain HTML."""

from collections.abc import Callable, Iterable
from functools import partial

from lxml import etree

from online_search_core.html import (
    code,
    dynamic_content,
    formulas,
    labels,
    notes,
    structure,
    tables,
    visibility,
)
from online_search_core.html.dom import REMOVED_TAG, Element, ElementIndex, replace_content

type _Rule = tuple[str, Callable[[Element], None]]  # Selectors, and the function for each match.

# These run before hidden elements are removed, because formulas and icons hide their text.
_EARLY_RULES: tuple[_Rule, ...] = (
    (".katex-display .mwe-math-element [data-formula] [data-tex]", formulas.normalize_formula),
    (".katex mjx-container", formulas.normalize_formula),
    ("math", formulas.normalize_formula),
    # MathJax 2 renders a formula next to the script that contains its TeX.
    (".MathJax .MathJax_Preview .MathJax_Display .MathJax_SVG .MathJax_CHTML", replace_content),
    (
        ".sr-only .visually-hidden .visuallyhidden .screen-reader-text .material-icons",
        labels.normalize_icon,
    ),
    ("audio canvas datalist rp rt select template title video", replace_content),
    (".headerlink .mw-editsection .hash-link .hideme .test-arrow", replace_content),
    ("~footnote ~footnotes ~sidenote ~marginnote [role=doc-noteref]", notes.normalize_inline_note),
    (
        ".classifier-delimiter .pre-numbering .src-line-numbers .copy-button .copybtn",
        replace_content,
    ),
    (".tooltiptext .tooltip-text .tooltip-content .ttc .twoslash-popup-container", replace_content),
    ("[data-cfemail]", dynamic_content.decode_obfuscated_email),
)
_LATE_RULES: tuple[_Rule, ...] = (
    ("[role=tooltip]", replace_content),
    ("[role=banner] [role=complementary]", partial(structure.copy_to_class, attribute="role")),
    ("[data-diff]", partial(structure.copy_to_class, attribute="data-diff")),
    (".classifier", labels.normalize_classifier),
    (".note .tip .warning .caution .important", notes.normalize_callout),
    ("img", formulas.normalize_formula_image),
    (
        ".latex .tex .ql-img-inline-formula .ql-img-displayed-equation [eeimg]",
        formulas.normalize_formula_alt,
    ),
    ("iframe frame embed object", dynamic_content.normalize_embed),
    (".fragment .CodeMirror-code .cm-content .w3-code", code.normalize_code_lines),
    ("~code ~language ~mermaid .codeblock .sourcecode", code.normalize_code_container),
    (".programlisting [data-lang] [data-language]", code.normalize_code_container),
    ("textarea", code.normalize_textarea),
    (".linenos .line-numbers-wrapper", code.remove_gutter),
    (".lang", code.remove_language_label),
    (" ".join(f"[role={role}]" for role in tables.TAGS_BY_ROLE), tables.apply_table_role),
    ("[title] [aria-label] [alt] .icon-deprecated .icon-experimental", labels.show_status),
    ("table", tables.normalize_table),
    ("[style]", structure.normalize_style),
    (".whitespace-pre", partial(structure.preserve_whitespace, is_pre=True)),
    ("~pre-wrap ~prewrap ~pre-line ~break-spaces", structure.preserve_whitespace),
    ("code", code.normalize_code_element),
    ("pre", code.normalize_code_block),
    (
        ".code-header .sig-object .member-signature .type-signature .memproto .memberdecls",
        structure.normalize_signature,
    ),
    (".rightside", structure.remove_version_tag),
    (".line-through .strikethrough .a-text-strike", structure.apply_strikethrough),
    ("ol", structure.normalize_ordered_list),
    ("ul ol", structure.normalize_nested_list),
    ("input", structure.normalize_checkbox),
    ("sup sub", structure.normalize_sup_or_sub),
    ("button label", labels.normalize_control),
    ("h1 h2 h3 h4 h5 h6 dt", structure.normalize_heading),
)
_EMPTY_TAGS = (REMOVED_TAG, "meta", "link")
_MAX_STRIPPED_COUNT = 280
_VARIANT_SELECTORS = " ".join(f"[{name}]" for name in labels.VARIANT_ATTRIBUTES)


def normalize_tree(root: Element, excluded_classes: Iterable[str]) -> ElementIndex:
    """Rewrite `root` as plain HTML, without the elements that have one of `excluded_classes`."""
    # These are a third of a page's elements, so they are removed before the index is built.
    for svg in list(root.iter("svg")):
        labels.normalize_icon(svg)
    for script in list(root.iter("script")):
        formulas.normalize_script(script)
    _strip_empty_elements(root)
    index = ElementIndex(root)
    dynamic_content.expand_templates(index)
    excluded_selectors = " ".join(f".{name}" for name in excluded_classes)
    _apply_rules(index, [*_EARLY_RULES, (excluded_selectors, replace_content)])
    dynamic_content.label_tabs(index)
    _apply_rules(index, [(_VARIANT_SELECTORS, labels.label_variant)])
    visibility.remove_hidden(index)
    notes.normalize_asides(index)
    dynamic_content.remove_noscripts(index)
    _apply_rules(index, _LATE_RULES)
    _strip_empty_elements(root)
    return index


def _strip_empty_elements(root: Element) -> None:
    """This saves time later, but lxml joins the text between the elements in quadratic time."""
    if len(list(root.iter(*_EMPTY_TAGS))) < _MAX_STRIPPED_COUNT:
        etree.strip_tags(root, *_EMPTY_TAGS)


def _apply_rules(index: ElementIndex, rules: Iterable[_Rule]) -> None:
    for selectors, normalize_element in rules:
        for element in index.find(selectors):
            normalize_element(element)
