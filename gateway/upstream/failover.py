"""Which connection a decision tries next, and when it gives up."""

import random
from dataclasses import dataclass
from time import monotonic

from gateway.domain.errors import GatewayError, Reason
from gateway.upstream.connection import Target
from gateway.upstream.faults import Blame, for_caller, meaning
from gateway.workspaces.workspace import Workspace
from providers import Fault, ProviderError

_FIRST_BACKOFF = 0.2
_LONGEST_BACKOFF = 2.0
_RESERVE = 0.1  # of the timeout: an attempt with less time would probably be paid for and not heard


@dataclass(slots=True, eq=False)
class Leg:
    target: Target
    tries: int = 0
    not_before: float = 0.0
    failure: ProviderError | None = None
    finished: bool = False

    def fail(self, error: ProviderError) -> None:
        self.failure = error
        self.finished = not error.retryable or self.tries > self.target.connection.retries
        if meaning(error.fault).blame is not Blame.PRESSURE:  # then the gate's cooldown is the wait
            backoff = min(_FIRST_BACKOFF * 2 ** (self.tries - 1), _LONGEST_BACKOFF) * random.uniform(0.5, 1)
            self.not_before = monotonic() + (backoff if error.retry_after is None else error.retry_after)


class Itinerary:
    def __init__(self, workspace: Workspace, targets: list[Target]) -> None:
        self._workspace = workspace.name
        self.legs = [Leg(target) for target in targets]
        self.deadline = monotonic() + workspace.timeout
        self.last_start = self.deadline - _RESERVE * workspace.timeout

    def next_leg(self) -> tuple[Leg, float] | None:
        """The leg to take, and the share of the time left that it may use."""
        now = monotonic()
        possible = [leg for leg in self.legs if self._is_possible(leg, now)]
        if len(possible) < 2:
            return (possible[0], 1.0) if possible else None
        best = min(possible, key=lambda leg: self._reluctance(leg, now))
        has_fallback = any(
            leg is not best and not leg.tries and not leg.target.connection.health.is_shunned(now) for leg in possible
        )
        return best, 0.5 if has_fallback else 1.0

    def targets_left(self) -> list[Target]:
        return [leg.target for leg in self.legs if not leg.finished]

    def keep_only(self, targets: list[Target]) -> None:
        for leg in self.legs:
            leg.finished = leg.target not in targets

    def why_it_failed(self, last: Leg) -> GatewayError:
        now = monotonic()
        # That a fallback could not take the request matters less than why it was needed.
        leg = next((leg for leg in (last, *self.legs) if not _is_misfit(leg)), last)
        connection = leg.target.connection
        wait = self._least_wait(leg, now)
        if leg.failure is not None:
            return for_caller(connection.name, leg.failure, max(wait, leg.failure.retry_after or 0))
        if connection.health.benched:
            return for_caller(connection.name, ProviderError(Fault.UNAVAILABLE, "It keeps failing."), None)
        if connection.gate.is_recovering(now):
            return for_caller(connection.name, ProviderError(Fault.RATE_LIMITED), wait)
        message = f"Connection {connection.name} has more requests than it can take in time: try again shortly."
        return GatewayError(Reason.OVERLOADED, message, retry_after=wait)

    def _is_possible(self, leg: Leg, now: float) -> bool:
        connection = leg.target.connection
        if leg.finished or (leg.tries and (connection.health.benched or not connection.retry_budget.allows_retry())):
            return False
        return now + self._least_wait(leg, now) < self.last_start

    def _least_wait(self, leg: Leg, now: float) -> float:
        return max(leg.not_before - now, leg.target.connection.gate.least_wait(self._workspace, now))

    def _reluctance(self, leg: Leg, now: float) -> tuple[bool, bool, float, int]:
        """Lowest first; between equals, the workspace's order decides."""
        connection = leg.target.connection
        must_wait = leg.not_before > now or connection.gate.is_crowded(self._workspace, now)
        benched = connection.health.is_shunned(now) or (connection.health.benched and must_wait)
        return benched, must_wait, self._least_wait(leg, now) if must_wait else 0.0, leg.tries


def _is_misfit(leg: Leg) -> bool:
    return leg.failure is not None and meaning(leg.failure.fault).blame is Blame.FIT
