"""A lane is one workspace's calls to one connection, at one priority, with a queue of their own."""

import asyncio
from dataclasses import dataclass, field
from enum import Enum, auto

from gateway.upstream.admission.cooldown import Cooldown
from gateway.upstream.admission.health import Breaker
from gateway.upstream.admission.hedge_budget import HedgeBudget
from gateway.upstream.admission.retry_budget import RetryBudget


class Turn(Enum):
    """How a wait in a connection's queue ended."""

    GRANTED = auto()
    DENIED = auto()  # the turn cannot come in time, or the circuit has opened
    DISMISSED = auto()  # a cooldown has begun, so another connection may now be the better choice


@dataclass(slots=True, eq=False)
class Lane:
    """Failures and rate limits count only against the lane that met them, as its own requests may be the cause."""

    workspace: str
    live_lane: "Lane | None" = None  # for a low-priority lane, the same workspace's other one
    breaker: Breaker = field(default_factory=Breaker)
    cooldown: Cooldown = field(default_factory=Cooldown)
    retry_budget: RetryBudget = field(default_factory=RetryBudget)
    hedge_budget: HedgeBudget = field(default_factory=HedgeBudget)
    usual_latency: float = 0.0  # a moving average over its answers
    in_flight: int = 0
    overtaken: int = 0  # those in flight whose callers have been answered by another call
    queue: dict[asyncio.Future[Turn], float] = field(default_factory=dict)  # in order, with when each wait expires

    @property
    def low_priority(self) -> bool:
        return self.live_lane is not None

    def room(self, now: float) -> float:
        """How many more calls its cooldown and its breaker allow. An open circuit takes one probe at a time."""
        room = self.cooldown.max_in_flight(now) - self.in_flight
        if self.breaker.is_open:
            room = min(room, 1 + self.overtaken - self.in_flight)
        if self.live_lane is not None and self.live_lane.cooldown.is_recovering(now):
            return 0
        return room

    def cooldown_left(self, now: float) -> float:
        return max(self.cooldown.left(now), self.live_lane.cooldown.left(now) if self.live_lane else 0.0)

    def room_may_grow_in(self, now: float) -> float:
        """The seconds until time alone may make room."""
        own = self.cooldown.eases_in(now)
        return min(own, self.live_lane.cooldown.eases_in(now)) if self.live_lane else own
