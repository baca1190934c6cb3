"""Cooldowns and rate limits of engines, APIs and hosts."""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from functools import partial
from typing import Any

from online_search_core.durations import DAY, HOUR, MINUTE
from online_search_core.errors import ToolError, build_rate_limit_error
from online_search_core.net.store import (
    CLOCK_TOLERANCE,
    Namespace,
    Store,
    StoreEntry,
    run_transaction,
)
from online_search_core.settings import get_settings

_RECORD_TTL = 2 * DAY
_MAX_RECORD_COUNT = 500
# The JSON keys of a record in SEARCH_CACHE_FILE, in the order of `Health`'s fields, with defaults.
_STORED_FIELDS: frozendict[str, Any] = frozendict(
    strikes=0, behind_until=0, resting_until=0, reason="it asked for a pause", seconds=0, asked=()
)


@dataclass
class Health:
    """The state of one engine, API or host. Times are Unix times, so processes can share them."""

    consecutive_failures: int
    degraded_until: float  # Until then it is queried after the others.
    cooldown_until: float  # Until then it is not queried.
    reason: str
    last_latency: float  # The duration of the last successful request, in seconds.
    reservations: Sequence[float]  # The start times of the latest requests, oldest first.

    @property
    def remaining_cooldown(self) -> float:
        return max(0.0, self.cooldown_until - time.time())

    @property
    def is_degraded(self) -> bool:
        return self.degraded_until > time.time()

    def is_due_for_retry(self, reason: str) -> bool:
        """Whether the last request failed for `reason`, and the backoff has passed."""
        return self.consecutive_failures > 0 and self.reason == reason and not self.is_degraded

    def __str__(self) -> str:
        end_time = max(self.cooldown_until, self.degraded_until)
        remaining_seconds = end_time - time.time()
        if remaining_seconds <= 0:
            return "ready"
        state = "cooling" if self.remaining_cooldown else "degraded"
        local_time = time.strftime("%X", time.localtime(end_time))
        return f"{state} until {local_time}, in {remaining_seconds:.0f} s ({self.reason})"

    def extend_cooldown(self, seconds: float) -> None:
        self.cooldown_until = time.time() + min(max(self.remaining_cooldown, seconds), DAY)

    def record_success(self, latency: float) -> None:
        self.consecutive_failures = 0
        self.degraded_until = 0
        self.last_latency = latency

    def record_failure(
        self, reason: str, is_blocked: bool = False, retry_after: float = 0
    ) -> float:
        """Degrade it, and if `is_blocked` also start a cooldown. Returns the remaining cooldown.

        Both last `retry_after` seconds, or else back off exponentially from a minute to an hour.
        """
        if not self.is_degraded:  # Concurrent failures count once.
            self.consecutive_failures += 1
        backoff = MINUTE * 2 ** (self.consecutive_failures - 1)
        seconds = retry_after or min(backoff, HOUR)
        self.reason = reason
        self.degraded_until = time.time() + seconds
        if is_blocked:
            self.extend_cooldown(seconds)
        return self.remaining_cooldown

    def reserve(self, max_delay: float) -> tuple[float, float]:
        """Return the earliest start time for a request to a scraped engine, and the delay until it.

        That time is reserved if the delay is at most `max_delay`. Reservations are a random
        interval apart, and at most SEARCH_RPM of them fall in any minute.
        """
        settings = get_settings()
        max_interval_ms = settings.search_max_delay_ms
        min_interval_ms = min(settings.search_min_delay_ms, max_interval_ms)
        interval = random.uniform(min_interval_ms, max_interval_ms) / 1000
        recent = self.reservations[-(settings.search_rpm or 1) :]
        now = start_time = time.time()
        if recent:
            start_time = max(start_time, recent[-1] + interval)
            if len(recent) == settings.search_rpm:
                start_time = max(start_time, recent[0] + MINUTE)
        delay = start_time - now
        if delay <= max_delay:
            self.reservations = [*recent, start_time]
        return start_time, delay

    def cancel_reservation(self, start_time: float) -> None:
        self.reservations = [other for other in self.reservations if other != start_time]


def _build_entry(name: str) -> StoreEntry:
    return StoreEntry(Namespace.HEALTH, name, _RECORD_TTL, _MAX_RECORD_COUNT)


def _load_health(entry: StoreEntry, store: Store) -> tuple[Health, bool]:
    """Return the record, and whether the clock was set back since it was saved.

    If so, its times are moved back by as much. A record of 0.1.0 with a cooldown of more than a day
    looks the same, and is thus limited to a day.
    """
    stored, expiry_time = entry.load(store)
    values = _STORED_FIELDS | (stored or {})
    health = Health(*values.values())
    clock_shift = expiry_time - _RECORD_TTL - time.time()
    is_shifted = clock_shift > CLOCK_TOLERANCE
    if is_shifted:
        health.degraded_until -= clock_shift
        health.cooldown_until -= clock_shift
        health.reservations = [start_time - clock_shift for start_time in health.reservations]
    return health, is_shifted


def get_health(name: str) -> Health:
    entry = _build_entry(name)
    if not entry.may_exist:
        return Health(*_STORED_FIELDS.values())
    health, is_shifted = run_transaction(partial(_load_health, entry))
    if is_shifted:
        update_health(name, Health.extend_cooldown, 0)  # Saves the corrected times.
    return health


def update_health[T](name: str, method: Callable[..., T], *arguments: object) -> T:
    """Call a `method` of `Health` on the record of `name`, atomically across processes."""
    entry = _build_entry(name)

    def update_record(store: Store) -> T:
        health, _ = _load_health(entry, store)
        result = method(health, *arguments)
        entry.save(dict(zip(_STORED_FIELDS, astuple(health), strict=True)), store)
        return result

    return run_transaction(update_record, writes=True)


def start_cooldown(name: str, seconds: float) -> None:
    """Block requests to the engine, API or host `name` for `seconds`. 0 has no effect."""
    if seconds:
        update_health(name, Health.extend_cooldown, seconds)


def raise_if_cooling(name: str) -> None:
    if remaining_seconds := get_health(name).remaining_cooldown:
        raise build_rate_limit_error(name, remaining_seconds)


@contextmanager
def enforce_cooldown(name: str) -> Iterator[None]:
    """Raise if `name` is in a cooldown, and start one if the body fails with a `retry_after`."""
    raise_if_cooling(name)
    try:
        yield
    except ToolError as error:
        start_cooldown(name, error.retry_after)
        raise


def list_cooldowns() -> dict[str, str]:
    """Return the state of each engine, API and host that is in a cooldown."""
    query = "SELECT key FROM entries WHERE space = 'health'"
    cooldowns = {}
    for (name,) in run_transaction(lambda store: store.execute(query).fetchall()):
        health = get_health(name)
        if health.remaining_cooldown:
            cooldowns[name] = str(health)
    return cooldowns
