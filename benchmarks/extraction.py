"""Main content, code blocks, dates and speed on WCXB's held-out sites, beside trafilatura."""

import re
import textwrap
import time
from collections import Counter, defaultdict
from statistics import fmean

import lxml.html
import trafilatura

import shared_data
from online_search import extract
from online_search_core.document import ExtractOptions, PageClass
from online_search_core.html.extract import convert_html

OURS = "online-search"
PEER = "trafilatura"
EXTRACTORS = {
    OURS: lambda html, url: extract(html, url).markdown,
    PEER: lambda html, url: trafilatura.extract(html, output_format="markdown") or "",
}
UTF8_PARSER = lxml.html.HTMLParser(encoding="utf-8")


def timed(function, *args, **kwargs):
    """Return the result of a call, and its CPU time in seconds."""
    start_time = time.process_time()
    return function(*args, **kwargs), time.process_time() - start_time


def split_lines(text):
    return [line.rstrip() for line in text.replace("\xa0", " ").split("\n") if line.strip()]


def iter_code_blocks(page):
    """Yield the raw and the displayed lines of each labelled <pre> with two or more lines."""
    labelled_words = Counter(shared_data.split_words(page["text"]))
    for pre in lxml.html.document_fromstring(page["html"] or b"<p>", UTF8_PARSER).iter("pre"):
        for line_break in pre.iter("br"):
            line_break.tail = "\n" + (line_break.tail or "")
        raw_lines = split_lines(pre.text_content())
        words = Counter(shared_data.split_words(" ".join(raw_lines)))
        if len(raw_lines) > 1 and words and words <= labelled_words:
            yield raw_lines, get_displayed_lines(pre)


def get_displayed_lines(pre):
    """Return the lines with no line numbers, and with a break after each line element."""
    for element in pre.iterfind(".//*[@class]"):
        if element.get("class").endswith("-line"):
            element.tail = "\n" + (element.tail or "")
    for element in pre.iterfind(".//*[@data-cfemail]"):  # Cloudflare's script decodes these.
        key, *encoded = bytes.fromhex(element.get("data-cfemail"))
        element.text = bytes(byte ^ key for byte in encoded).decode()
    lines = split_lines(pre.text_content())
    if all(line.startswith(str(number)) for number, line in enumerate(lines, 1)):
        unnumbered = [line.removeprefix(str(number)) for number, line in enumerate(lines, 1)]
        if re.match(r"\S", unnumbered[0]):
            return split_lines("\n".join(unnumbered))
    return lines


def is_intact(lines, markdown):
    """Whether `markdown` has `lines` in order with their relative indentation, quoted or not."""
    expected = textwrap.dedent("\n".join(lines))
    for actual in map(split_lines, (markdown, re.sub(r"(?m)^( *> ?)+", "", markdown))):
        starts = (n for n, line in enumerate(actual) if line.strip() == lines[0].strip())
        if any(textwrap.dedent("\n".join(actual[n : n + len(lines)])) == expected for n in starts):
            return True
    return False


def print_scores(scores):
    """Print `scores`, which maps (group, extractor) to each page's (precision, recall, F1)."""
    print("| Pages | Count | F1, ours | F1, trafilatura | Recall, ours | Recall, trafilatura |")
    for group in sorted({group for group, _ in scores}):
        means = [
            fmean(score[column] for score in scores[group, name])
            for column in (2, 1)
            for name in EXTRACTORS
        ]
        cells = [group, len(scores[group, PEER]), *(f"{mean:.4f}" for mean in means)]
        print("|", " | ".join(map(str, cells)), "|")


def measure_extraction(pages):
    scores = defaultdict(list)
    seconds = Counter()
    intact = defaultdict(list)
    for extractor in EXTRACTORS.values():  # The first call's imports are not timed.
        extractor(shared_data.decode_page(pages[0]), pages[0]["url"])
    for page in pages:
        html = shared_data.decode_page(page)
        blocks = list(iter_code_blocks(page))
        for name, extractor in EXTRACTORS.items():
            markdown, elapsed = timed(extractor, html, page["url"])
            seconds[name] += elapsed
            intact[name] += [[is_intact(lines, markdown) for lines in block] for block in blocks]
            score = shared_data.score_markdown(markdown, page["text"])
            scores["all", name].append(score)
            scores[page["type"], name].append(score)
    print_scores(scores)
    print("Targets: F1 0.89, recall 0.965, recall on listings 0.88\n")
    for name in EXTRACTORS:
        raw, displayed = map(fmean, zip(*intact[name], strict=True))
        print(f"{name}: {1000 * seconds[name] / len(pages):.1f} ms a page")
        print(f"  {len(intact[name])} code blocks: {displayed:.1%} intact, {raw:.1%} as raw text")
    print(f"Speed ratio: {seconds[PEER] / seconds[OURS]:.2f} (target 2.2)\n")


def print_date_accuracy(label, pairs):
    """Print the ratios of right and wrong dates in `pairs` of (actual, expected)."""
    right = fmean(actual == expected for actual, expected in pairs)
    wrong = fmean(actual not in (None, expected) for actual, expected in pairs)
    print(f"Dates, {label}: {right:.1%} right and {wrong:.1%} wrong, of {len(pairs)}")


def is_content_omitted(page, document):
    """Whether over 30% of the label's words are in the whole page, and not in `document`."""
    _, recall, _ = shared_data.score_markdown(document.markdown, page["text"])
    if recall >= 0.7:
        return False
    options = ExtractOptions(whole_page=True)
    whole_page = convert_html(shared_data.decode_page(page), page["url"], options)
    return shared_data.score_markdown(whole_page.markdown, page["text"])[1] - recall > 0.3


def measure_all_sites(held_out_pages):
    """Measure dates, omission notes and interstitials. A label without a day is not a date."""
    dates = {}
    omissions = Counter()
    ids_by_class = defaultdict(list)
    for page in shared_data.iter_pages():
        document = extract(shared_data.decode_page(page), page["url"])
        ids_by_class[document.page_class].append(page["id"])
        has_note = any("extract_mode" in note for note in document.notes)
        omissions[is_content_omitted(page, document), has_note] += 1
        if len(page["published"] or "") == len("2025-01-31"):
            dates[page["id"]] = document.published, page["published"]
    dated_pages = [page for page in held_out_pages if page["id"] in dates]
    peer_dates = [
        (trafilatura.extract_metadata(shared_data.decode_page(page)).date, page["published"])
        for page in dated_pages
    ]
    print_date_accuracy("all sites", list(dates.values()))
    print_date_accuracy("held-out sites", [dates[page["id"]] for page in dated_pages])
    print_date_accuracy(f"held-out sites, {PEER}", peer_dates)
    print("Targets: 80% right, at most 8% wrong\n")

    page_count = sum(map(len, ids_by_class.values()))
    print(f"Over 30% of the content omitted: {omissions[True, True]} pages with a note,", end=" ")
    print(f"{omissions[True, False]} without. Other pages with the note: {omissions[False, True]}")
    blocked_ids = ids_by_class[PageClass.CHALLENGE] + ids_by_class[PageClass.LOGIN]
    render_count = len(ids_by_class[PageClass.SHELL] + ids_by_class[PageClass.CHALLENGE])
    print(f"Of {page_count} pages, classified as blocked: {len(blocked_ids)} {blocked_ids or ''}")
    print(f"Sent to the browser: {render_count} ({render_count / page_count:.1%})")


def main():
    if not shared_data.DATA_DIRECTORY.is_dir():
        print(f"Skipped: {shared_data.MISSING_DATA_MESSAGE}")
        return
    print("WCXB (Murrough Foley, CC BY 4.0), held-out sites\n")
    pages = list(shared_data.iter_pages(held_out=True))
    measure_extraction(pages)
    measure_all_sites(pages)
