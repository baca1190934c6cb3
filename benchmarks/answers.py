"""Measures how often a question's answer is in the result, beside BM25 over paragraphs."""

import functools
import json
import math
import os
import random
import re
from collections import Counter
from statistics import fmean, median
from typing import NamedTuple

import snowballstemmer

import shared_data
from fake_web import FakeWebServer, Route
from online_search import excerpt, fetch_url_content
from online_search_core.passages.terms import STOP_WORDS

QUESTION_SETS = ("webcode", "tldr", "aws", "dureader")
SMALL_BUDGET = 2000
DEFAULT_BUDGET = 4000
WINDOW_LENGTH = 12
MIN_WINDOW_RATIO = 0.8
BM25_K1 = 1.2
BM25_B = 0.75
# A paragraph, or about 700 characters of a longer one, ending at a sentence or line if possible.
CHUNK_PATTERN = re.compile(r"(?s).{1,700}$|.{400,700}(?:\. |。|\n)|.{1,700}")
# A run of Chinese characters, or a word.
TOKEN_PATTERN = re.compile(r"([\u3400-\u9fff]+)|([^\W_\u3400-\u9fff]+)")
stem_word = functools.cache(snowballstemmer.stemmer("english").stemWord)


class Question(NamedTuple):
    text: str
    markdown: str
    answers: list[str]


def load_questions(set_name):
    questions = []
    for line in shared_data.read_saved(f"natural-questions/{set_name}.jsonl").splitlines():
        page = json.loads(line)
        markdown = page["markdown"]
        for question in page["questions"]:
            answers = [markdown[start:end] for start, end in question["answer_spans"]]
            questions.append(Question(question["question"], markdown, answers))
    return questions


def normalize_text(text):
    return re.sub(r"[\W_]", "", text.lower())


def contains_answer(result, question):
    normalized = normalize_text(result)
    for answer in map(normalize_text, question.answers):
        starts = range(max(1, len(answer) - WINDOW_LENGTH + 1))
        windows = [answer[start : start + WINDOW_LENGTH] for start in starts]
        if fmean(window in normalized for window in windows) >= MIN_WINDOW_RATIO:
            return True
    return False


def tokenize_text(text):
    tokens = []
    for run, word in TOKEN_PATTERN.findall(text.lower()):
        tokens += [run[index : index + 2] for index in range(len(run) - 1)] or [run or word]
    return [stem_word(token) for token in tokens if token not in STOP_WORDS]


@functools.lru_cache(maxsize=1)
def index_chunks(markdown):
    paragraphs = re.split(r"\n\s*\n", markdown)
    chunks = [chunk for paragraph in paragraphs for chunk in CHUNK_PATTERN.findall(paragraph)]
    return chunks, [Counter(tokenize_text(chunk)) for chunk in chunks]


def select_with_bm25(question, budget):
    chunks, token_counts = index_chunks(question.markdown)
    average_length = fmean(counts.total() for counts in token_counts)
    scores = [0.0] * len(chunks)
    for token in sorted(set(tokenize_text(question.text))):
        indexes = [index for index, counts in enumerate(token_counts) if token in counts]
        idf = math.log((len(chunks) + 1) / (len(indexes) + 0.5))
        for index in indexes:
            counts = token_counts[index]
            saturation = BM25_K1 * (1 - BM25_B + BM25_B * counts.total() / average_length)
            scores[index] += idf * counts[token] / (counts[token] + saturation)
    selected = []
    for index in sorted(range(len(chunks)), key=scores.__getitem__, reverse=True):
        cost = len(chunks[index]) + len("\n\n")
        if cost <= budget:
            selected.append(index)
            budget -= cost
    return "\n\n".join(chunks[index] for index in sorted(selected))


def query_page(web, markdown, query, max_chars=None):
    url = f"{web.url}/{hash(markdown)}"
    web[url] = Route(markdown, headers={"Content-Type": "text/markdown; charset=utf-8"})
    return fetch_url_content(url, max_chars, query=query)


def reports_miss(page):
    return any(note.startswith(("weak match", "nothing matched")) for note in page.notes)


def measure_question_set(web, questions):
    """Return one row of the table: four answer rates, two rates of miss notes, and a length."""
    rng = random.Random(0)
    pages = list(dict.fromkeys(question.markdown for question in questions))
    outcomes = []
    false_alarms = []
    lengths = []
    for question in questions:
        small_page = query_page(web, question.markdown, question.text, SMALL_BUDGET)
        page = query_page(web, question.markdown, question.text)
        results = [
            small_page.content,
            select_with_bm25(question, SMALL_BUDGET),
            page.content,
            select_with_bm25(question, DEFAULT_BUDGET),
        ]
        other_markdown = rng.choice([other for other in pages if other != question.markdown])
        is_flagged = reports_miss(query_page(web, other_markdown, question.text))
        outcomes.append([*(contains_answer(result, question) for result in results), is_flagged])
        lengths.append(len(page.content))
        if contains_answer(page.content, question):
            false_alarms.append(reports_miss(page))
    return [*map(fmean, zip(*outcomes, strict=True)), fmean(false_alarms), median(lengths)]


def print_row(title, row):
    *rates, length = row
    print(f"| {title} | {' | '.join(f'{rate:.1%}' for rate in rates)} | {length:.0f} |")


def measure_natural_questions():
    print(
        "| Questions | At 2,000 | BM25 | At the default budget | BM25 "
        "| Miss note, wrong page | Miss note, answer present | Median length |"
    )
    rows = []
    with FakeWebServer() as web:
        os.environ.update(FETCH_ALLOW_HOSTS=web.authority, FETCH_CACHE_MAX="500")
        for set_name in QUESTION_SETS:
            rows.append(measure_question_set(web, load_questions(set_name)))
            print_row(set_name, rows[-1])
    print_row("Mean", list(map(fmean, zip(*rows, strict=True))))
    print("| Target | 83% | | 92% | | 80% or more | 10% or less | |\n")


def measure_xquad(language, target):
    articles = json.loads(shared_data.read_saved(f"questions/xquad.{language}.json"))["data"]
    outcomes = []
    for start in range(0, len(articles), 6):
        paragraphs = [p for article in articles[start : start + 6] for p in article["paragraphs"]]
        page = "\n\n".join(paragraph["context"] for paragraph in paragraphs)
        for question in (qa for paragraph in paragraphs for qa in paragraph["qas"]):
            result = excerpt(page, question["question"], 800)
            outcomes.append(question["answers"][0]["text"] in result)
    rate = f"{fmean(outcomes):.1%} of {len(outcomes)} answers"
    print(f"XQuAD {language}: {rate} in 800 characters (target {target})")


def main():
    if not shared_data.DATA_DIRECTORY.is_dir():
        print(f"Skipped: {shared_data.MISSING_DATA_MESSAGE}")
        return
    measure_natural_questions()
    measure_xquad("en", "96%")
    measure_xquad("zh", "98%")
