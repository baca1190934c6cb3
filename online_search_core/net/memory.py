"""Limits the memory that response bodies use, each and in total."""

import math
import time
from dataclasses import dataclass

from online_search_core.context import CallContext
from online_search_core.errors import ErrorCode, ToolError

MAX_BODY_BYTES = 20_000_000
_MAX_TOTAL_BYTES = 96_000_000  # For all calls together. The oldest reservation may exceed it.
# A body may grow only while this many times its size stays free, so smaller ones have priority.
_HEADROOM_FACTOR = 2
_RESERVATION_STEP = 1_000_000  # Memory is counted in these steps, so a smaller body never waits.
_STALL_TIMEOUT = 3  # A download is stalled when one step takes longer than this.
_POLL_INTERVAL = 0.05


@dataclass
class _Reservation:
    """The memory that the largest body of one call occupies."""

    request: CallContext  # Cancelling it aborts the download, if that is still running.
    size: int
    stall_time: float = math.inf


_reservations: dict[CallContext, _Reservation] = {}  # By call, oldest first.


def enforce_size_limit(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise ToolError(ErrorCode.TOO_LARGE, "the content is over the limit of 20 MB")


def reserve_memory(call: CallContext, request: CallContext, size: int) -> None:
    """Account for a body of which `request` has `size` bytes so far, until `call` ends.

    Only received bytes count, so a slow server delays no other download. When memory is
    short, this waits, and aborts stalled downloads to free theirs. The oldest
    reservation never waits, so partial downloads cannot deadlock.
    """
    enforce_size_limit(size)
    if not request.remaining_seconds:
        raise TimeoutError
    previous = _reservations.get(call)
    if size < (previous.size if previous else 0) + _RESERVATION_STEP:
        return
    reservation = _reservations[call] = _Reservation(request, size)
    call.cancelled.add_done_callback(lambda _: _reservations.pop(call, None))
    while request.raise_if_expired():
        holders = list(_reservations.values())
        free_bytes = _MAX_TOTAL_BYTES - sum(holder.size for holder in holders)
        if free_bytes >= _HEADROOM_FACTOR * size or holders[0] is reservation:
            break
        for holder in holders:
            if holder.stall_time < time.monotonic():
                holder.request.cancel()
        request.wait(seconds=_POLL_INTERVAL)
    reservation.stall_time = time.monotonic() + _STALL_TIMEOUT
