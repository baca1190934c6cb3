"""Limits the memory and the CPU share of the documents that are being parsed at once."""

import bisect
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from online_search_core.context import CallContext

# Each conversion holds a tree in memory. Each size class has its own slots, so a document never
# waits behind a much larger one.
_SIZE_CLASS_LIMITS = (64_000, 256_000, 1_000_000, 4_000_000)
_SLOTS = [threading.BoundedSemaphore(2) for _ in range(len(_SIZE_CLASS_LIMITS) + 1)]
# Threads share the interpreter equally, and each I/O call waits for every busy thread. So long
# conversions take turns through one lock, and together count as one busy thread.
_LONG_CONVERSION_LOCK = threading.Lock()
_MIN_LONG_CPU_SECONDS = 0.05
_LOCK_TIMEOUT = 0.2  # The holder may be in a step that has no checkpoint.


@contextmanager
def acquire_conversion_slot(length: int) -> Iterator[None]:
    """Wait until the current call may parse `length` characters."""
    call = CallContext.current.get()
    slots = _SLOTS[bisect.bisect(_SIZE_CLASS_LIMITS, length)]
    start_time = time.thread_time()

    def pass_lock() -> None:
        held_lock.close()
        is_long = time.thread_time() - start_time > _MIN_LONG_CPU_SECONDS
        if is_long and _LONG_CONVERSION_LOCK.acquire(timeout=_LOCK_TIMEOUT):
            held_lock.callback(_LONG_CONVERSION_LOCK.release)

    with call.acquire_slot(slots), ExitStack() as held_lock:
        call.on_checkpoint = pass_lock
        try:
            yield
        finally:
            call.on_checkpoint = None
