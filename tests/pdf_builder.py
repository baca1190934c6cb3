"""Builds small PDFs from content streams."""

import zlib

HELVETICA = "/Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding"
COURIER = "/Subtype /Type1 /BaseFont /Courier /Encoding /WinAnsiEncoding"


def draw_text(text, x, y, size=10, font="Sans"):
    """Return the operators that draw `text` at (`x`, `y`) in the font Sans, Mono or Other."""
    escaped = text.replace("\\", "\\\\").replace("(", r"\(").replace(")", r"\)")
    return f"BT /{font} {size} Tf {x} {y} Td ({escaped}) Tj ET\n"


def draw_lines(lines, x, y, spacing=12, font="Sans"):
    return "".join(draw_text(line, x, y - spacing * i, font=font) for i, line in enumerate(lines))


def draw_border(x, bottom, top):
    return f"{x} {bottom} 0.5 {top - bottom} re f\n"


def build_pdf(*contents, other_font=HELVETICA, page="", catalog="", info="", objects=()):
    """Return a PDF with one page for each of `contents`, where None gives a damaged page.

    `page`, `catalog` and `info` are more dictionary entries. `objects` are numbered from 4.
    """
    fonts = {"Sans": HELVETICA, "Mono": COURIER, "Other": other_font}
    resources = " ".join(f"/{name} << /Type /Font {font} >>" for name, font in fonts.items())
    bodies = [f"<< /Type /Catalog /Pages 2 0 R {catalog} >>", "", f"<< {info} >>", *objects]
    references = []
    for content in contents:
        stream = zlib.compress((content or "").encode("cp1252")).decode("latin-1")
        bodies.append(
            f"<< /Length {len(stream)} /Filter /FlateDecode >>\nstream\n{stream}\nendstream"
        )
        dictionary = (
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents {len(bodies)} 0 R"
            f" /Resources << /Font << {resources} >> >> {page} >>"
        )
        bodies.append("null" if content is None else dictionary)
        references.append(f"{len(bodies)} 0 R")
    bodies[1] = f"<< /Type /Pages /Count {len(contents)} /Kids [{' '.join(references)}] >>"
    output = "%PDF-1.7\n"
    xref = f"xref\n0 {len(bodies) + 1}\n0000000000 65535 f \n"
    for number, body in enumerate(bodies, 1):
        xref += f"{len(output):010} 00000 n \n"
        output += f"{number} 0 obj\n{body}\nendobj\n"
    trailer = f"trailer\n<< /Size {len(bodies) + 1} /Root 1 0 R /Info 3 0 R >>\n"
    return f"{output}{xref}{trailer}startxref\n{len(output)}\n%%EOF\n".encode("latin-1")
