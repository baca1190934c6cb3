"""The saved pages and replies, read in place from the directory that ONLINE_SEARCH_DATA names."""

import gzip
import json
import os
import re
import zlib
from collections import Counter
from pathlib import Path
from urllib.parse import urlsplit

ROOT = Path(__file__).resolve().parent.parent
DATA_DIRECTORY = Path(os.environ.get("ONLINE_SEARCH_DATA") or ROOT.parent / "shared" / "data")
CJK_RANGES = "\u3040-\u30ff\u3400-\u9fff"
MISSING_DATA_MESSAGE = f"no saved data in {DATA_DIRECTORY}; set ONLINE_SEARCH_DATA"


def read_saved(name):
    return gzip.decompress((DATA_DIRECTORY / f"{name}.gz").read_bytes())


def read_index(directory):
    lists = json.loads(
        (DATA_DIRECTORY / directory / "index.json").read_text(encoding="utf-8")
    ).values()
    return next(v for v in lists if isinstance(v, list) and isinstance(v[0], dict))


def get_site(url):
    labels = (urlsplit(url or "").hostname or "").split(".")
    return ".".join(labels[-3:] if labels[-2:-1] in (["co"], ["com"], ["ac"]) else labels[-2:])


def iter_labelled_pages(directory):
    for line in read_saved(f"{directory}/truth.jsonl").decode().split("\n"):
        if line:
            page = json.loads(line)
            yield page | {
                "site": zlib.crc32((get_site(page["url"]) or page["id"]).encode()),
                "html": read_saved(f"{directory}/html/{page['id']}.html"),
                "url": page["url"] or "",
                "is_mixed": directory == "pages-mixed",
            }


def iter_pages(held_out=None):
    """WCXB's pages. Three sites in ten are held out, and nothing is tuned on those."""
    return (
        page for page in iter_labelled_pages("pages") if held_out in (None, page["site"] % 10 < 3)
    )


def iter_mixed_pages():
    """magic-html's articles and threads, many of them Chinese."""
    return iter_labelled_pages("pages-mixed")


def decode_page(page):
    """The pages were saved as UTF-8, whatever encoding their markup still declares."""
    return page["html"].decode(errors="replace")


def split_words(text, in_pairs=False):
    """A text's words. `in_pairs` counts a run of Chinese or Japanese as its overlapping pairs."""
    if not in_pairs:
        return re.findall(r"\w+", text.lower())
    tokens = []
    for run, word in re.findall(rf"([{CJK_RANGES}]+)|([^\W{CJK_RANGES}]+)", text.lower()):
        tokens += [run[n : n + 2] for n in range(len(run) - 1)] or [run or word]
    return tokens


def score_markdown(markdown, truth, is_mixed=False):
    """Precision, recall and F1 over bags of words, with link targets removed.

    For the mixed pages, images do not count and Chinese counts in pairs.
    """
    if is_mixed:
        markdown = re.sub(r"!\[[^\]]*\]", "]", markdown)
    actual = Counter(split_words(re.sub(r"\]\([^)\s]*\)", "]", markdown), is_mixed))
    expected = Counter(split_words(truth, is_mixed))
    common_count = (actual & expected).total()
    if not common_count:
        return (1.0, 1.0, 1.0) if not actual and not expected else (0.0, 0.0, 0.0)
    return (
        common_count / actual.total(),
        common_count / expected.total(),
        2 * common_count / (actual.total() + expected.total()),
    )
