"""Long conversions take turns."""

import threading

import pytest

from online_search_core import conversion_slots
from online_search_core.context import CallContext, iter_cancellable


@pytest.mark.parametrize(("min_seconds", "is_long"), [(-1, True), (1000, False)])
def test_only_a_long_conversion_holds_the_lock_and_only_inside_its_slot(
    monkeypatch, min_seconds, is_long
):
    monkeypatch.setattr(conversion_slots, "_MIN_LONG_CPU_SECONDS", min_seconds)
    monkeypatch.setattr(conversion_slots, "_LONG_CONVERSION_LOCK", lock := threading.Lock())

    def sample_lock():
        return [lock.locked() for _ in iter_cancellable(range(3), every=1)]

    def convert(_):
        with conversion_slots.acquire_conversion_slot(0):
            inside = sample_lock()
        return inside, sample_lock()

    assert CallContext(120).run_inline(convert) == ([is_long] * 3, [False] * 3)
