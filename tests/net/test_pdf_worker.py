"""The PDF worker process: its limits, its failures and its imports."""

import os
import subprocess
import sys
import zipfile
from contextlib import closing

import psutil
import pytest

from online_search_core.context import CallContext
from online_search_core.errors import ToolError
from online_search_core.net import pdf_worker
from online_search_core.net.pdf_worker import run_pdf_requests
from pdf_builder import build_pdf, draw_text
from shared_data import ROOT

HEAVY_CONTENT = "1 1 m 2 2 l S\n" * 1_500_000  # PDFium needs over 400 MB for it.


@pytest.fixture
def workers(monkeypatch):
    """Lists each process that is started."""
    processes = []

    class RecordedPopen(subprocess.Popen):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            processes.append(self)

    monkeypatch.setattr(subprocess, "Popen", RecordedPopen)
    return processes


def get_body(result):
    return result and result["parts"][1]


@pytest.mark.parametrize("worker_count", [1, 2])
def test_a_page_over_the_memory_limit_fails_alone(monkeypatch, workers, worker_count):
    monkeypatch.setattr(pdf_worker, "_MAX_MEMORY_BYTES", 150_000_000)
    monkeypatch.setattr(pdf_worker, "_REQUEST_TIMEOUT", 600)
    data = build_pdf(draw_text("One", 60, 600), HEAVY_CONTENT, draw_text("Three", 60, 600))
    results = run_pdf_requests(CallContext(600), data, list("1231"), worker_count)
    assert list(map(get_body, results)) == ["One", None, "Three", "One"]
    assert len(workers) == worker_count + 1


def test_several_workers_keep_the_order_of_the_requests(workers):
    data = build_pdf(*(draw_text(str(number), 60, 600) for number in range(1, 8)))
    results = run_pdf_requests(CallContext(600), data, list("1234567"), worker_count=3)
    assert list(map(get_body, results)) == list("1234567")
    assert len(workers) == 3


def test_a_page_over_the_timeout_fails(monkeypatch):
    monkeypatch.setattr(pdf_worker, "_REQUEST_TIMEOUT", 0.001)
    assert list(run_pdf_requests(CallContext(600), build_pdf(HEAVY_CONTENT), ["1"])) == [None]


def start_long_job(context):
    """Return results that overflow the pipe, so that the worker is still alive after the first."""
    results = run_pdf_requests(context, build_pdf(draw_text("word " * 2000, 0, 600)), ["1"] * 40)
    assert next(results)
    return results


def test_a_crash_fails_one_request(workers):
    results = start_long_job(CallContext(600))
    psutil.Process(workers[0].pid).kill()
    remaining = list(results)
    assert len(remaining) == 39
    assert remaining.count(None) == 1


def test_the_end_of_the_call_kills_the_worker_and_starts_no_other(workers):
    with CallContext(600) as context:
        results = start_long_job(context)
    [worker] = workers
    assert worker.wait(60) != 0
    with pytest.raises(ToolError, match="TIMEOUT"):
        list(results)
    assert workers == [worker]


def test_closing_the_results_kills_the_worker(workers):
    start_long_job(CallContext(600)).close()
    assert workers[0].returncode not in (None, 0)


def test_the_worker_gets_no_credentials(monkeypatch, workers):
    for name in "GITHUB_TOKEN", "BRAVE_API_KEY", "HTTPS_PROXY", "ANY_OTHER_NAME":
        monkeypatch.setenv(name, "test-credential")
    with closing(start_long_job(CallContext(600))):
        environment = psutil.Process(workers[0].pid).environ()
    assert environment["PATH"] == os.environ["PATH"]
    assert "test-credential" not in environment.values()


PARENT_SCRIPT = """
import os, sys
sys.path.insert(0, sys.argv[1])
from online_search_core.context import CallContext
from online_search_core.net.pdf_worker import run_pdf_requests
os.environ["PYTHONPATH"] = os.getcwd()
print(*run_pdf_requests(CallContext(600), sys.stdin.buffer.read(), ["info"]))
"""


def test_the_worker_runs_from_an_archive_and_ignores_the_working_directory(tmp_path):
    archive_path = tmp_path / "program.pyz"
    with zipfile.ZipFile(archive_path, "w") as archive:
        for path in (ROOT / "online_search_core").rglob("*.py"):
            archive.write(path, path.relative_to(ROOT))
    for name in "json", "ctypes", "pypdfium2_raw", "online_search_core", "sitecustomize":
        (tmp_path / f"{name}.py").write_text("open('imported', 'w').close()")
    result = subprocess.run(
        [sys.executable, "-P", "-c", PARENT_SCRIPT, str(archive_path)],
        input=build_pdf("", info="/Title (Tides)"),
        capture_output=True,
        cwd=tmp_path,
    )
    assert b"'title': 'Tides'" in result.stdout, result.stderr
    assert "imported" not in os.listdir(tmp_path)
