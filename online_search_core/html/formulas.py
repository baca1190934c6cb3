"""Rewrites formulas as TeX."""

import re
from urllib.parse import unquote, unquote_plus

from online_search_core.html.dom import Element, get_text, replace_content

_MAX_MATHML_DEPTH = 50
# The TeX for each MathML element. A number is the index of a child, and `all` is every child.
_TEX_TEMPLATES = {
    "mfrac": r"\frac{{{0}}}{{{1}}}",
    "msqrt": r"\sqrt{{{all}}}",
    "mroot": r"\sqrt[{1}]{{{0}}}",
    "msup": "{0}^{{{1}}}",
    "mover": "{0}^{{{1}}}",
    "msub": "{0}_{{{1}}}",
    "munder": "{0}_{{{1}}}",
    "msubsup": "{0}_{{{1}}}^{{{2}}}",
    "munderover": "{0}_{{{1}}}^{{{2}}}",
    "mtr": r"{all}\\ ",
    "mtd": "{all} & ",
    "mfenced": "({all})",
    "annotation": "",
}
_TEX_SOURCE_XPATH = (
    "string(@data-formula | @data-tex | self::script | mjx-math[1]/@data-latex"
    " | descendant::annotation[contains(concat(@encoding, ' '), 'tex ')][1]"
    " | descendant-or-self::math[@alttext][1]/@alttext)"
)
# A service that renders formulas takes the TeX in a named parameter, or as the whole query.
_TEX_PARAMETER_PATTERN = re.compile(
    r"""(?ix) (?: [?&] (?:latex|tex|formula|math)
              | \bcht=tx& .{0,99}? \bchl  # Google Charts.
              | //math\.[\w./]{1,40}\?from
              ) = ([^&]+)"""
)
# The query of a static image file is not TeX.
_TEX_QUERY_PATTERN = re.compile(
    r"(?i)\b(?:latex|mimetex|mathtex)\b[^?]{0,40}(?<!\.png|\.jpg|\.gif|\.svg|jpeg|webp|avif)\?(.+)"
)


def _convert_mathml(node: Element, depth: int = 0) -> str:
    """Return the TeX for a MathML element."""
    children = []
    if depth < _MAX_MATHML_DEPTH:
        children = [_convert_mathml(child, depth + 1) for child in node]
    template = _TEX_TEMPLATES.get(str(node.tag), "{all}")
    return template.format(*children, "", "", "", all="".join(children) or get_text(node))


def _replace_with_tex(element: Element, tex: str, is_display: bool = False) -> None:
    tex = re.sub(r"^\{\\(?:display|text)style (.*)\}$", r"\1", " ".join(tex.split()))
    delimiter = "$$" if is_display else "$"
    if tex:
        replace_content(element, f"{delimiter}{tex}{delimiter}")


def normalize_formula(element: Element) -> None:
    """Replace a formula with its TeX source or, if it has none, with its converted MathML."""
    math = next(element.iter("math"), element)
    tex = element.xpath(_TEX_SOURCE_XPATH)
    if not tex and math.tag == "math":
        tex = _convert_mathml(math)
    elif not tex:
        # CSDN strips KaTeX's MathML to its text. The TeX is last, after the widest whitespace.
        stripped = element.xpath("string(.//*[@class='katex-mathml'])")
        tex = re.split(r"\n\s*\n|\s{4}", stripped.strip())[-1]
    is_display = math.get("display") == "block" or element.get("display") == "true"
    class_and_type = f"{element.get('class')} {element.get('type')}"
    _replace_with_tex(element, tex, is_display or bool(re.search(r"\bdisplay\b", class_and_type)))


def normalize_script(element: Element) -> None:
    if "math/tex" in element.get("type", ""):
        normalize_formula(element)
    else:
        replace_content(element)


def normalize_formula_image(image: Element) -> None:
    """Replace the image of a formula with the TeX in its URL."""
    url = image.get("src", "")
    if "?" not in url:
        return
    if parameter := _TEX_PARAMETER_PATTERN.search(url):
        _replace_with_tex(image, unquote_plus(parameter[1]))
    elif query := _TEX_QUERY_PATTERN.search(url):
        _replace_with_tex(image, unquote(query[1]).replace("&space;", " ").replace("&plus;", "+"))


def normalize_formula_alt(image: Element) -> None:
    _replace_with_tex(image, image.get("alt", ""))
