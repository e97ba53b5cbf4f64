"""A connection's `max_concurrency`, divided so that no workspace, backlog or shadow can take all of it."""

import asyncio
import math
from collections import Counter

from gateway.upstream.admission.lane import Lane

_PEAK_SECONDS = 10.0  # how long the highest number of live calls in flight is remembered


class Slots:
    def __init__(self, count: int) -> None:
        self.resize(count, shared=False)
        self._live = self._low_priority = 0
        self._by_workspace: Counter[str] = Counter()
        self._live_peak, self._live_peak_at = 0, -math.inf
        # Shadow calls only borrow idle slots. Each is known by its timeout, through which it can be ended early.
        self._shadows: dict[asyncio.Timeout, str] = {}

    def resize(self, count: int, *, shared: bool) -> None:
        self.count = count
        self._per_workspace = max(1, count * 3 // 4) if shared else count

    def free_for(self, lane: Lane, now: float) -> int:
        free = min(
            self.count - self._live - self._low_priority, self._per_workspace - self._by_workspace[lane.workspace]
        )
        if not lane.low_priority:
            return free
        recent_peak = self._live_peak if now - self._live_peak_at < _PEAK_SECONDS else self._live
        kept_for_live = max(self._per_workspace // 4, recent_peak + 1)
        return min(free, max(1, self._per_workspace - kept_for_live) - self._low_priority)

    def take(self, lane: Lane, now: float) -> None:
        lane.in_flight += 1
        self._by_workspace[lane.workspace] += 1
        if lane.low_priority:
            self._low_priority += 1
        else:
            self._live += 1
            if self._live >= self._live_peak or now - self._live_peak_at >= _PEAK_SECONDS:
                self._live_peak, self._live_peak_at = self._live, now
        if self._shadows and self._idle() < 0:
            newest, _ = self._shadows.popitem()
            if not newest.expired():
                newest.reschedule(0)

    def release(self, lane: Lane) -> None:
        lane.in_flight -= 1
        self._by_workspace[lane.workspace] -= 1
        if lane.low_priority:
            self._low_priority -= 1
        else:
            self._live -= 1

    def can_lend(self, workspace: str) -> bool:
        borrowed = sum(borrower == workspace for borrower in self._shadows.values())
        return self._idle() > 0 and borrowed < max(1, self.count // 4)

    def lend(self, workspace: str, timeout: asyncio.Timeout) -> None:
        self._shadows[timeout] = workspace

    def take_back(self, timeout: asyncio.Timeout) -> bool:
        """False if another call has taken the slot already."""
        return self._shadows.pop(timeout, None) is not None

    def _idle(self) -> int:
        return self.count - self._live - self._low_priority - len(self._shadows)
