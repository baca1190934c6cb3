"""Deadlines, cancellation and worker threads for one call."""

import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from contextlib import ExitStack, suppress
from contextvars import ContextVar, copy_context
from dataclasses import replace
from typing import Any, ClassVar

from online_search_core.errors import ErrorCode, ToolError, logger
from online_search_core.settings import get_settings

_WORKER_SLOTS = threading.BoundedSemaphore(256)
DEADLINE_MARGIN = 0.1  # Inner work stops this many seconds early, to return a partial result.
_POLL_INTERVAL = 0.25  # Cancellation cannot interrupt a wait for a semaphore, so that wait polls.
_ITEMS_PER_CHECK = 256


def convert_to_tool_error(error: Exception) -> ToolError:
    """Return a new ToolError, because a traceback would keep a failed read's buffers alive."""
    if isinstance(error, ToolError):
        return replace(error)
    # The message of an unknown exception may contain a query or a URL.
    name = type(error).__name__
    logger.error("internal fault: %s", name, exc_info=get_settings().search_log_query)
    hint = "Use another source, and report it with the log that SEARCH_LOG_QUERY=1 gives"
    return ToolError(ErrorCode.FETCH_ERROR, f"internal fault ({name})", hint)


class CallContext:
    """The deadline, cancellation signal and progress callback of one piece of work.

    A blocked read cannot check the deadline. So work runs on a worker thread while its caller
    waits, and cancelling the context shuts down every socket that was opened for it.
    """

    current: ClassVar[ContextVar[CallContext]] = ContextVar("call")

    def __init__(
        self, timeout: float, report_progress: Callable[[str], None] = lambda _: None
    ) -> None:
        self.deadline = time.monotonic() + timeout
        self.report_progress = report_progress
        self.cancelled: futures.Future[None] = futures.Future()
        self.on_connect: Callable[[], None] = lambda: None  # Called before each request is sent.
        self.on_checkpoint: Callable[[], None] | None = None  # Called by `iter_cancellable`.

    def __enter__(self) -> CallContext:
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()

    def cancel(self) -> None:
        """Cancel the context, and with it all work that is still running under it."""
        with suppress(futures.InvalidStateError):
            self.cancelled.set_result(None)

    @property
    def remaining_seconds(self) -> float:
        """0 once the context is cancelled or its deadline has passed."""
        return 0.0 if self.cancelled.done() else max(0.0, self.deadline - time.monotonic())

    def raise_if_expired(self) -> float:
        """Return `remaining_seconds`, or raise TIMEOUT if that is 0."""
        if remaining_seconds := self.remaining_seconds:
            return remaining_seconds
        raise ToolError(ErrorCode.TIMEOUT, "the time ran out")

    def wait(self, jobs: Iterable[futures.Future[Any]] = (), seconds: float = math.inf) -> None:
        """Block until one of `jobs` is done, `seconds` have passed, or the context expires."""
        timeout = min(seconds, self.remaining_seconds)
        futures.wait([*jobs, self.cancelled], timeout, futures.FIRST_COMPLETED)

    def acquire_slot(self, slots: threading.Semaphore) -> ExitStack:
        """Wait for a permit of `slots`. Closing the returned stack releases it."""
        while not slots.acquire(timeout=min(self.raise_if_expired(), _POLL_INTERVAL)):
            pass
        slot = ExitStack()
        slot.callback(slots.release)
        return slot

    def create_child(self, timeout: float = math.inf) -> CallContext:
        """Return a context for one step, which expires with this one at the latest."""
        child = CallContext(min(timeout, self.remaining_seconds), self.report_progress)
        child.on_connect = self.on_connect
        self.cancelled.add_done_callback(child.__exit__)
        return child

    def run_inline[T](self, work: Callable[[CallContext], T]) -> T:
        """Run `work` on this thread under a child context. Raises only ToolError."""
        try:
            with self.create_child(self.remaining_seconds - DEADLINE_MARGIN) as child:
                variables = copy_context()
                variables.run(CallContext.current.set, child)
                return variables.run(work, child)
        except Exception as error:
            tool_error = convert_to_tool_error(error)
        raise tool_error

    def submit[T](self, work: Callable[[CallContext], T]) -> futures.Future[T]:
        """Start `work` on a worker thread."""
        job: futures.Future[T] = futures.Future()
        slot = self.acquire_slot(_WORKER_SLOTS)

        def run_job() -> None:
            try:
                with slot:
                    job.set_result(self.run_inline(work))
            except ToolError as error:
                job.set_exception(error)

        # Daemon threads, because an executor's would keep the process alive behind a stuck lookup.
        threading.Thread(target=run_job, daemon=True).start()
        return job

    def run_with_timeout[T](
        self, work: Callable[[CallContext], T], subject: str, timeout: float = math.inf
    ) -> T:
        """Run `work` on a worker thread and wait for it. A TIMEOUT error names `subject`."""
        with self.create_child(timeout) as child:
            timeout = child.remaining_seconds
            job = child.submit(work)
            child.wait([job])
            if not job.done():
                raise ToolError(
                    ErrorCode.TIMEOUT, f"{subject} did not finish within {timeout:.0f} s"
                )
            return job.result()


class HedgedRunner[T]:
    """Runs a job for each item in order, and starts the next when one fails or is slow.

    A job is slow after `get_hedge_delay(item)` seconds. It keeps running, and may finish first.
    """

    def __init__(
        self,
        items: Iterable[T],
        start_job: Callable[[T], futures.Future[Any]],
        get_hedge_delay: Callable[[T], float],
    ) -> None:
        self.pending = iter(items)
        self.has_more = True
        self.start_job = start_job
        self.get_hedge_delay = get_hedge_delay
        self.running: dict[futures.Future[Any], T] = {}
        self.start_times: dict[futures.Future[Any], float] = {}

    def get_remaining_hedge_delays(self) -> list[float]:
        """For each running job that is not slow yet, the seconds until it will be."""
        delays = []
        for job, item in self.running.items():
            elapsed = time.monotonic() - self.start_times[job]
            delays.append(self.get_hedge_delay(item) - elapsed)
        return [delay for delay in delays if delay > 0]

    def fill(self, job_count: int) -> None:
        """Start jobs until `job_count` are running and not slow, or no item is left."""
        for _ in range(job_count - len(self.get_remaining_hedge_delays())):
            item = next(self.pending, None)
            if item is None:
                self.has_more = False
                return
            job = self.start_job(item)
            self.running[job] = item
            self.start_times[job] = time.monotonic()

    def wait(self, call: CallContext) -> dict[T, futures.Future[Any]]:
        """Wait until a job finishes or becomes slow. Return the finished jobs by item."""
        timeout_if_all_slow = 0 if self.has_more else math.inf
        call.wait(self.running, min(self.get_remaining_hedge_delays(), default=timeout_if_all_slow))
        finished = [job for job in self.running if job.done()]
        return {self.running.pop(job): job for job in finished}


def iter_cancellable[T](items: Iterable[T], every: int = _ITEMS_PER_CHECK) -> Iterator[T]:
    """Yield `items`, and raise TIMEOUT if the current call has expired, checked `every` items."""
    call = CallContext.current.get(None)
    for index, item in enumerate(items):
        if call and not index % every:
            call.raise_if_expired()
            if call.on_checkpoint:
                call.on_checkpoint()
        yield item
