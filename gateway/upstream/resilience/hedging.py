"""A workspace's `hedge`: whether an unusually slow call is sent again, when, and where."""

import math

from gateway.upstream.resilience.failover import FailoverPlan
from gateway.upstream.resilience.retries import Destination


class Hedging:
    """Watches one try, and gives it at most one hedge."""

    def __init__(self, watched: Destination, plan: FailoverPlan, share: float, now: float) -> None:
        self._watched = watched
        self._plan = plan
        self._began = now
        self._slow_after = watched.lane.hedge_budget.slow_after(share) if share else math.inf
        self.next_look = now + self._slow_after

    def hedge_if_due(self, now: float) -> Destination | None:
        if now < self.next_look:
            return None
        watched = self._watched
        if watched.calling_since is not None:
            if now < (slow_at := watched.calling_since + self._slow_after):  # it first had to wait for its turn
                self.next_look = slow_at
                return None
            has_stalled = now >= slow_at + self._slow_after / 2
            if (place := self._place(now)) and watched.lane.hedge_budget.try_spend(has_stalled=has_stalled):
                self.next_look = math.inf
                return Destination(place.target, place.lane, is_hedge=True)
        self.next_look = now + (now - self._began) / 2  # there may be room for a hedge later
        return None

    def _place(self, now: float) -> Destination | None:
        """The next healthy connection with room to spare, or else the same one."""
        if self._plan.is_too_late(now) or self._watched.target.connection.gate.is_rate_limited(now):
            return None
        for place in (*self._plan.untried(), self._watched):
            if not place.finished and place.target.connection.gate.has_room_for_hedge(place.lane, now):
                return place
        return None
