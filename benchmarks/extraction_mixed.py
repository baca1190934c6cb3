"""Main content of Chinese pages and forums, cross-validated by site, beside trafilatura."""

from collections import defaultdict

import shared_data
from benchmarks import fit
from benchmarks.extraction import EXTRACTORS, print_scores
from online_search import extract

FOLD_COUNT = 5


def get_group(page):
    if page["type"] == "forum":
        return "forums"
    return "Chinese articles" if page["language"] == "zh" else "other articles"


def main():
    """The set is small, so each fold of its sites is read with weights fitted without that fold."""
    if not shared_data.DATA_DIRECTORY.is_dir():
        print(f"Skipped: {shared_data.MISSING_DATA_MESSAGE}")
        return
    pages = list(shared_data.iter_mixed_pages())
    examples = fit.build_examples([*shared_data.iter_pages(held_out=False), *pages])
    scores = defaultdict(list)
    for fold in range(FOLD_COUNT):
        test_pages = [page for page in pages if page["site"] % FOLD_COUNT == fold]
        test_sites = {page["site"] for page in test_pages}
        training = [example for example in examples if example.page["site"] not in test_sites]
        fit.install_weights(fit.fit_tables(training))
        for page in test_pages:
            for name, extractor in EXTRACTORS.items():
                markdown = extractor(shared_data.decode_page(page), page["url"])
                score = shared_data.score_markdown(markdown, page["text"], is_mixed=True)
                scores[get_group(page), name].append(score)
    print("magic-html's benchmark (OpenDataLab, Apache-2.0), cross-validated by site\n")
    print_scores(scores)
    chinese_pages = [page for page in pages if page["language"] == "zh"]
    documents = (extract(shared_data.decode_page(page), page["url"]) for page in chinese_pages)
    dated_count = sum(bool(document.published) for document in documents)
    print(f"A date was found on {dated_count} of the {len(chinese_pages)} Chinese pages")
