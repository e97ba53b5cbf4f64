"""How far to trust a connection: whether it is benched, and whether it may be retried."""

import math
from time import monotonic

_FAILURES_TO_BENCH = 5
_FIRST_PROBE_SECONDS = 1.0
_LONGEST_PROBE_SECONDS = 5.0
_RECENT_SECONDS = 10.0

_RETRIES_PER_REQUEST = 0.1
_RETRIES_PER_SECOND = 0.5
_RETRY_FLOOR = 10.0
_RETRY_CEILING = 50.0


class Health:
    def __init__(self) -> None:
        self.benched = False
        self._probe_at = 0.0
        self._probe_interval = _FIRST_PROBE_SECONDS
        self._failures = 0
        self._failed_at: dict[str, float] = {}  # by workspace, since the last success
        self._answered_at: dict[str, float] = {}

    def is_shunned(self, now: float) -> bool:
        """Benched, with no probe due: asked only by a caller who has no other connection."""
        return self.benched and now < self._probe_at

    def has_failed(self, workspace: str, since: float) -> bool:
        return self._failed_at.get(workspace, -math.inf) >= since

    def succeeded(self, workspace: str) -> None:
        self._answered_at[workspace] = monotonic()
        if self._failures:
            self.benched, self._failures, self._probe_interval = False, 0, _FIRST_PROBE_SECONDS
            self._failed_at.clear()

    def failed(self, workspace: str, started: float) -> None:
        now = monotonic()
        self._failures += 1
        self._failed_at[workspace] = now
        if self.benched and started >= self._probe_at:
            self._probe_interval = min(2 * self._probe_interval, _LONGEST_PROBE_SECONDS)
        elif self.benched or self._failures < _FAILURES_TO_BENCH or self._fails_only_for(workspace, now):
            return
        self.benched, self._probe_at = True, now + self._probe_interval

    def _fails_only_for(self, workspace: str, now: float) -> bool:
        """One workspace's requests may be what breaks the provider, which is no reason to bench it for all."""
        return len(self._failed_at) == 1 and any(
            now - answered < _RECENT_SECONDS for name, answered in self._answered_at.items() if name != workspace
        )


class RetryBudget:
    """Ordinary traffic earns retries, so that an outage cannot multiply the load."""

    def __init__(self) -> None:
        self._balance = _RETRY_FLOOR
        self._refilled_at = monotonic()

    def earn(self) -> None:
        self._balance = min(self._balance + _RETRIES_PER_REQUEST, _RETRY_CEILING)

    def spend(self) -> None:
        self._balance -= 1

    def allows_retry(self) -> bool:
        now = monotonic()
        refilled = min(self._balance + (now - self._refilled_at) * _RETRIES_PER_SECOND, _RETRY_FLOOR)
        self._balance, self._refilled_at = max(self._balance, refilled), now
        return self._balance >= 1
