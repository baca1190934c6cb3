"""Queries the chain's backends in order, with hedged requests, until one answers."""

import math
import threading
import time
from collections.abc import Iterable, Iterator
from concurrent import futures
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import partial

from online_search_core.context import DEADLINE_MARGIN, CallContext, HedgedRunner
from online_search_core.errors import BrowserUnavailableError, ErrorCode, ToolError
from online_search_core.net.health import (
    Health,
    enforce_cooldown,
    get_health,
    start_cooldown,
    update_health,
)
from online_search_core.results import SearchResult
from online_search_core.search.backends.base import Backend
from online_search_core.search.chain import iter_variants
from online_search_core.search.failures import EngineFailure, SkipReason, filter_by_kind
from online_search_core.search.merge import HitMerger
from online_search_core.search.query import Query
from online_search_core.search.relevance import UNRELATED_MESSAGE, are_hits_related
from online_search_core.settings import get_settings

_MIN_HEDGE_DELAY = 0.7
_MAX_HEDGE_DELAY = 3
_HEDGE_LATENCY_FACTOR = 1.5  # Between those limits, the delay is this times the last latency.
_UNREACHABLE_RETRY_DELAY = 0.02  # For a backend that was unreachable on its last attempt.
_QUOTA_HEDGE_DELAY = 5  # For a connected backend with a quota, which the request has already used.
_ATTEMPT_TIMEOUT = 10
_MAX_RATE_LIMIT_DELAY = 10  # For a deferred backend, when no other has answered.
_BACKFILL_SOFT_TIMEOUT = 1.5
_EMPTY_BACKFILL_SOFT_TIMEOUT = 5  # When the first answer had no hits.
_SUFFICIENT_HIT_RATIO = 0.6  # Of `requested_count`. With fewer hits, a second answer is merged.
# Stored as the reason in a health record and compared later, so its wording is fixed.
_UNREACHABLE_MESSAGE = "it could not be reached as soon as another"
_NO_ANSWER = EngineFailure(ErrorCode.TIMEOUT, "no answer")


@dataclass(frozen=True, eq=False)
class _Attempt:
    """One request to one backend, which the rate limiter may delay by `delay` seconds."""

    backend: Backend
    health: Health
    reservation: float = 0  # Its entry in the rate limiter, or 0 for none.
    delay: float = 0
    created_at: float = field(default_factory=time.monotonic)
    connected: threading.Event = field(default_factory=threading.Event)

    @property
    def starts_at(self) -> float:
        return self.created_at + self.delay

    def is_unreachable(self) -> bool:
        is_overdue = time.monotonic() > self.starts_at + _MIN_HEDGE_DELAY
        return is_overdue and not self.connected.is_set()

    def get_hedge_delay(self) -> float:
        """Return the seconds after which the next backend starts concurrently."""
        if self.backend.uses_browser:  # There is one browser, so a hedged request would queue.
            return math.inf
        if self.backend.has_quota and self.connected.is_set():
            return _QUOTA_HEDGE_DELAY
        if self.health.is_due_for_retry(_UNREACHABLE_MESSAGE):
            return _UNREACHABLE_RETRY_DELAY
        if self.backend.has_quota:
            return _MIN_HEDGE_DELAY
        latency_delay = min(_HEDGE_LATENCY_FACTOR * self.health.last_latency, _MAX_HEDGE_DELAY)
        return self.delay + max(_MIN_HEDGE_DELAY, latency_delay)


@dataclass
class FailoverSearch:
    """Backends start in order, and overlap when one is slow.

    The first valid answer wins, even "no results". If it has few hits, one more is merged in.
    A backend that blocks us gets a cooldown, and the next starts at once. One that fails in
    another way, or loses to a hedged request, is degraded. `Health` determines for how long.
    """

    context: CallContext
    query: Query
    requested_count: int
    first_engine: str | None  # The caller's `engine`, which is never deferred.

    def __post_init__(self) -> None:
        self.accepted = HitMerger(self.query)
        self.unrelated = HitMerger(self.query)  # The first hits that failed the relevance check.
        self.failures: dict[Backend, EngineFailure] = {}
        self._quota_lock = threading.Semaphore()  # Held by the backend that was sent the query.

    def run_chain(self, engines: list[Backend], chain: list[str]) -> None:
        """Query `engines`, named in `chain`. The browser is the last resort, unless it is first."""
        http_engines = [engine for engine in engines if not engine.uses_browser]
        browser_engines = [engine for engine in engines if engine.uses_browser]
        if engines and engines[0].uses_browser:
            self._run_backends([browser_engines.pop(0)])
        self._run_backends(iter_variants(http_engines, chain))  # No-op after a browser's answer.
        retries = [
            replace(engine, uses_browser=True)
            for engine in http_engines
            if engine.retries_in_browser
        ]
        if not (
            self.accepted.backends or filter_by_kind(self.failures, SkipReason.LOCAL_RATE_LIMIT)
        ):
            self._run_backends(retries + browser_engines)

    def _run_backends(self, backends: Iterable[Backend]) -> None:
        runner = HedgedRunner(self._iter_attempts(backends), self._submit, _Attempt.get_hedge_delay)
        while self.context.remaining_seconds and not self._has_enough_hits():
            runner.fill(1)
            if not runner.running:
                return
            for attempt, job in runner.wait(self.context).items():
                self._record_outcome(attempt, job, runner.running.values())
        for attempt in runner.running.values():
            if not self.accepted.backends:
                self.failures[attempt.backend] = _NO_ANSWER
            elif attempt.is_unreachable():  # Otherwise every backfill would wait for it again.
                update_health(attempt.backend.name, Health.record_failure, _UNREACHABLE_MESSAGE)

    def _has_enough_hits(self) -> bool:
        """Too few hits are backfilled once, and never after an answer from the browser."""
        backends = self.accepted.backends
        if len(backends) > 1 or (backends and backends[0].uses_browser):
            return True
        return len(self.accepted.hits) >= _SUFFICIENT_HIT_RATIO * self.requested_count

    def _iter_attempts(self, backends: Iterable[Backend]) -> Iterator[_Attempt]:
        """Yield an attempt for each backend that may be queried, and then for those deferred."""
        deferred = []
        for backend in filter(self._is_eligible, backends):
            if attempt := self._create_attempt(backend, is_deferred=False):
                yield attempt
            elif self.failures[backend].kind is not ErrorCode.RATE_LIMITED:
                deferred.append(backend)
        for backend in filter(self._is_eligible, deferred):
            if not self.accepted.hits and (
                attempt := self._create_attempt(backend, is_deferred=True)
            ):
                yield attempt

    def _is_eligible(self, backend: Backend) -> bool:
        """No quota is used to backfill hits, or to confirm another quota's "no results"."""
        is_quota_used = any(answered.has_quota for answered in self.accepted.backends)
        return not (backend.has_quota and (self.accepted.hits or is_quota_used))

    def _get_deferral_reason(self, backend: Backend, health: Health) -> str:
        if not backend.supports_timelimit(self.query):
            return "no date filter"
        if len(self.query.domains) > backend.max_domain_count:
            return "no such domain filter"
        return str(health) if health.is_degraded else ""

    def _create_attempt(self, backend: Backend, is_deferred: bool) -> _Attempt | None:
        """Return an attempt, or else record in `failures` why there is none."""
        health = get_health(backend.name)
        may_defer = not is_deferred and backend.engine != self.first_engine
        if health.remaining_cooldown:
            failure = EngineFailure(
                ErrorCode.RATE_LIMITED, str(health), retry_after=health.remaining_cooldown
            )
        elif may_defer and (reason := self._get_deferral_reason(backend, health)):
            failure = EngineFailure(SkipReason.DEFERRED, reason)
        elif backend.has_quota:
            return _Attempt(backend, health)
        else:
            max_delay = get_settings().search_max_delay_ms / 1000
            if is_deferred:
                max_delay = min(_MAX_RATE_LIMIT_DELAY, self.context.remaining_seconds / 2)
            reservation, delay = update_health(backend.name, Health.reserve, max_delay)
            if delay <= max_delay:
                return _Attempt(backend, health, reservation, delay)
            message = "SEARCH_RPM is reached"
            failure = EngineFailure(SkipReason.LOCAL_RATE_LIMIT, message, retry_after=delay)
        self.failures[backend] = failure
        return None

    def _submit(self, attempt: _Attempt) -> futures.Future[list[SearchResult]]:
        timeout = math.inf if attempt.backend.uses_browser else attempt.delay + _ATTEMPT_TIMEOUT
        work = partial(self._run_attempt, attempt)
        return self.context.submit(lambda context: context.run_with_timeout(work, "it", timeout))

    def _run_attempt(self, attempt: _Attempt, context: CallContext) -> list[SearchResult]:
        """Runs on a worker, which completes the request even if the search has moved on."""
        backend = attempt.backend
        with ExitStack() as on_failure:
            context.on_connect = partial(self._handle_connect, attempt, context, on_failure)
            try:
                context.wait(seconds=attempt.delay)
                context.raise_if_expired()
                with enforce_cooldown(backend.name):  # Another call may have started one.
                    context.report_progress(f"Querying {backend.name}")
                    hits = backend.search(context, backend.truncate_query(self.query))
            finally:
                if attempt.reservation and not attempt.connected.is_set():
                    update_health(backend.name, Health.cancel_reservation, attempt.reservation)
            on_failure.pop_all()
        return hits

    def _handle_connect(
        self, attempt: _Attempt, context: CallContext, on_failure: ExitStack
    ) -> None:
        """A backend with a quota withholds the query while another may still answer."""
        is_first_request = not attempt.connected.is_set()
        attempt.connected.set()
        if is_first_request and attempt.backend.has_quota:
            with suppress(ToolError), context.create_child(_QUOTA_HEDGE_DELAY) as child:
                on_failure.enter_context(child.acquire_slot(self._quota_lock))
            context.raise_if_expired()

    def _record_outcome(
        self,
        attempt: _Attempt,
        job: futures.Future[list[SearchResult]],
        running: Iterable[_Attempt],
    ) -> None:
        backend = attempt.backend
        try:
            hits = job.result()
        except ToolError as error:
            has_time_left = self.context.remaining_seconds > DEADLINE_MARGIN
            if has_time_left or (self.accepted.backends and attempt.is_unreachable()):
                self.failures[backend] = _record_error(backend, error)
            else:  # The call's own deadline does not count as an engine failure.
                self.failures[backend] = _NO_ANSWER
            return
        if hits and not (backend.has_quota or are_hits_related(self.query.text, hits)):
            self.failures[backend] = EngineFailure(SkipReason.UNRELATED, UNRELATED_MESSAGE)
            if not self.unrelated.backends:
                self.unrelated.add_hits(backend, hits)
            return
        update_health(backend.name, Health.record_success, time.monotonic() - attempt.starts_at)
        self.accepted.add_hits(backend, hits)
        self._degrade_losers(attempt, running)
        backfill_timeout = (
            _BACKFILL_SOFT_TIMEOUT if self.accepted.hits else _EMPTY_BACKFILL_SOFT_TIMEOUT
        )
        self.context.deadline = min(self.context.deadline, time.monotonic() + backfill_timeout)

    def _degrade_losers(self, winner: _Attempt, running: Iterable[_Attempt]) -> None:
        """Latency and unrelated hits count against a backend only when another has done better."""
        losers = filter_by_kind(self.failures, SkipReason.UNRELATED)
        for attempt in running:
            if attempt.starts_at < winner.starts_at:
                message = _UNREACHABLE_MESSAGE
                if attempt.connected.is_set():
                    message = f"it was slower than {winner.backend.name}"
                self.failures[attempt.backend] = EngineFailure(ErrorCode.TIMEOUT, message)
                losers.append(attempt.backend)
        for backend in losers:
            update_health(backend.name, Health.record_failure, self.failures[backend].message)


def _record_error(backend: Backend, error: ToolError) -> EngineFailure:
    """Degrade `backend`, and start a cooldown if it blocked us or gave a Retry-After."""
    if isinstance(error, BrowserUnavailableError):
        return EngineFailure(SkipReason.NO_BROWSER, error.message, error.hint)
    if backend.retries_in_browser:  # A Retry-After applies to the browser too.
        start_cooldown(replace(backend, uses_browser=True).name, error.retry_after)
    is_blocked = error.code is ErrorCode.BLOCKED or error.retry_after > 0
    cooldown = update_health(
        backend.name, Health.record_failure, error.message, is_blocked, error.retry_after
    )
    return EngineFailure(error.code, error.message, error.hint, cooldown)
