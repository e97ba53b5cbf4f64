"""A connection's `requests_per_second`: calls leave evenly spaced, on all replicas together."""

import math

from gateway.domain.shared_state import SharedState

_MARGIN = 1.05  # calls that leave evenly do not arrive evenly
_TIMER_SLACK = 0.02  # seconds of pace that may be caught up after a late timer
_MAX_DELAY_BY_LOW_PRIORITY = 0.08
_RECENT_SECONDS = 2.0


class Pace:
    def __init__(self, connection: str, requests_per_second: float) -> None:
        self._limit = f"pace:{connection}"
        self.interval = self.low_priority_interval = _MARGIN / requests_per_second
        if self.interval > _MAX_DELAY_BY_LOW_PRIORITY:
            # A live call may start early rather than wait behind a low-priority one. To keep the two together
            # within the limit, low-priority calls are paced at one call a second fewer.
            self.low_priority_interval = _MARGIN / max(requests_per_second - 1, requests_per_second / 2)
        self._head_start = max(0.0, self.low_priority_interval - _MAX_DELAY_BY_LOW_PRIORITY)
        self._head_start_until = -math.inf

    async def take(self, shared: SharedState, now: float, *, low_priority: bool) -> float:
        """Take the next call's place and return 0, or return the wait for it."""
        if not low_priority:
            early = _TIMER_SLACK + (self._head_start if now < self._head_start_until else 0.0)
            return await shared.take(self._limit, self.interval, 1 + early / self.interval)
        # Half the slack, so that a live call that waits on another replica gets the next place first.
        interval = self.low_priority_interval
        wait = await shared.take(self._limit, interval, 1 + _TIMER_SLACK / 2 / interval)
        if not wait:
            self._head_start_until = now + interval + _RECENT_SECONDS
        return wait
