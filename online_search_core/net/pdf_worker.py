"""Runs PDFium in a child process, because it can crash and cannot be interrupted.

The parent writes a JSON line of requests and then the PDF to the worker's standard input. The
worker writes one JSON line for each request, and exits.
"""

import ctypes
import faulthandler
import json
import mmap
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any
lazy import importlib.util
lazy import subprocess

import online_search_core
lazy from online_search_core.context import CallContext
lazy from online_search_core.errors import ErrorCode, ToolError
lazy from online_search_core.formats.pdf_reader import handle_request
lazy from online_search_core.install import format_install_hint

if sys.platform != "win32":
    import resource

MAX_WORKER_COUNT = min(4, os.process_cpu_count() or 1)  # For one PDF.
_MAX_MEMORY_BYTES = 1_000_000_000
_REQUEST_TIMEOUT = 8  # For one page. It also ends a worker whose parent was killed.

# No working directory or PYTHONPATH on the import path, and no import before its use.
_INTERPRETER_OPTIONS = ("-I", "-X", "lazy_imports=all")
# What the interpreter, its launchers and the dynamic linker need. No credential is among them.
_INHERITED_VARIABLES = ("DYLD_LIBRARY_PATH", "LD_LIBRARY_PATH", "PATH", "SYSTEMROOT", "WINDIR")
# The directory or archive that has this package is on the path only to import it, as it may be
# the working directory.
_BOOTSTRAP = """
import sys
_, package_parent, pdfium_parent, *limits = sys.argv
sys.path.insert(0, package_parent)
__import__("online_search_core")
del sys.path[0]
sys.path.append(pdfium_parent)
from online_search_core.net.pdf_worker import serve_requests
serve_requests(*map(float, limits))
"""


def _build_command() -> list[str]:
    pdfium_spec = importlib.util.find_spec("pypdfium2")
    if not (pdfium_spec and pdfium_spec.submodule_search_locations):
        hint = format_install_hint("pypdfium2")
        raise ToolError(ErrorCode.UNSUPPORTED_CONTENT, "reading a PDF needs pypdfium2", hint)
    packages = [*online_search_core.__path__, *pdfium_spec.submodule_search_locations]
    arguments = [*map(os.path.dirname, packages), _MAX_MEMORY_BYTES, _REQUEST_TIMEOUT]
    return [sys.executable, *_INTERPRETER_OPTIONS, "-c", _BOOTSTRAP, *map(str, arguments)]


@contextmanager
def _start_worker(context: CallContext, data: bytes, requests: list[str]) -> Iterator[IO[bytes]]:
    """Yield a new worker's output. Leaving the block or cancelling `context` kills the worker."""
    environment = {name: os.environ[name] for name in _INHERITED_VARIABLES if name in os.environ}
    process = subprocess.Popen(
        _build_command(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=environment,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    assert process.stdin and process.stdout
    with process, context.create_child() as child:
        child.cancelled.add_done_callback(lambda _: process.kill())
        with suppress(OSError), process.stdin as stdin:  # An early exit shows as missing results.
            stdin.writelines([json.dumps(requests).encode(), b"\n", data])
        yield process.stdout


def run_pdf_requests(
    context: CallContext, data: bytes, requests: list[str], worker_count: int = 1
) -> Generator[Any]:
    """Yield the result of each of `requests` on the PDF `data`, or None where it failed.

    The workers take the requests in turn. A request that kills its worker fails alone, and a new
    worker takes the rest. Closing the generator kills the workers.
    """
    with ExitStack() as stack:

        def start_worker(first_index: int) -> IO[bytes]:
            worker = _start_worker(context, data, requests[first_index::worker_count])
            return stack.enter_context(worker)

        outputs = deque(map(start_worker, range(worker_count)))
        for index in range(len(requests)):
            output = outputs.popleft()
            line = output.readline()
            if not line.endswith(b"\n"):
                context.raise_if_expired()
                output = start_worker(index + worker_count)
                line = b"null"
            outputs.append(output)
            yield json.loads(line)


# ---- In the worker process -----------------------------------------------------------------------

_MEMORY_POLL_INTERVAL = 0.02


def _get_memory_bytes() -> int:
    """Return the resident size of this process. No resource limit on it is portable."""
    if sys.platform == "win32":
        counters = (ctypes.c_size_t * 10)()  # PROCESS_MEMORY_COUNTERS, after two 32-bit fields.
        this_process = ctypes.c_void_p(-1)
        ctypes.windll.psapi.GetProcessMemoryInfo(this_process, counters, ctypes.sizeof(counters))
        return counters[2]
    if sys.platform == "linux":  # Its `ru_maxrss` starts at the size of the parent.
        with open("/proc/self/statm", "rb") as statm:
            return int(statm.read().split()[1]) * mmap.PAGESIZE
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # In bytes on macOS.


def _enforce_memory_limit(max_bytes: float) -> None:
    while _get_memory_bytes() < max_bytes:
        time.sleep(_MEMORY_POLL_INTERVAL)
    os._exit(1)


def serve_requests(max_memory_bytes: float, request_timeout: float) -> None:
    threading.Thread(target=_enforce_memory_limit, args=[max_memory_bytes], daemon=True).start()
    requests = json.loads(sys.stdin.buffer.readline())
    data = sys.stdin.buffer.read()
    for request in requests:
        faulthandler.dump_traceback_later(request_timeout, exit=True)
        result = None
        with suppress(Exception):  # A damaged page must not cost a restart.
            result = handle_request(data, request)
        faulthandler.cancel_dump_traceback_later()  # The parent may be slow to read.
        print(json.dumps(result), flush=True)
    os._exit(0)  # Closing the document would only delay the parent.
