"""Which connection a call tries next, and what its caller is told when none is left."""

from gateway.domain.errors import GatewayError, Reason
from gateway.upstream.call import Call
from gateway.upstream.faults import Blame, for_caller, meaning
from gateway.upstream.resilience.retries import Destination
from providers import Fault, ProviderError

_RESERVE = 0.1  # of the timeout: an attempt with less time would probably be paid for, and its answer never heard


class FailoverPlan:
    def __init__(self, call: Call, now: float) -> None:
        low_priority = call.purpose == "batch"
        self._destinations = [
            Destination(target, target.connection.gate.lane(call.workspace, low_priority=low_priority))
            for target in call.targets
        ]
        self.latest = self._destinations[0]  # the one that was chosen last
        self.has_tried = False
        reserve = _RESERVE * (call.deadline - now)
        self._last_start, self._shortest_wait_ends = call.deadline - reserve, now + reserve
        self._stopped_by: GatewayError | None = None

    def options(self, now: float) -> list[Destination]:
        """The destinations that could still be tried in time, best first."""
        time_left = self._last_start - now
        possible = [each for each in self._destinations if each.may_try(now) and each.least_wait(now) < time_left]
        if len(possible) > 1:
            possible.sort(key=lambda destination: _rank(destination, now))
        return possible

    def untried(self) -> list[Destination]:
        return [destination for destination in self._destinations if not destination.tries]

    def is_too_late(self, now: float) -> bool:
        return now >= self._last_start

    def queue_deadline(self, destination: Destination) -> float:
        """When to give up waiting for a turn. It leaves the time that the connection usually takes."""
        return max(self._last_start - destination.lane.usual_latency, self._shortest_wait_ends)

    def keep_only_free(self, refusal: GatewayError) -> None:
        """The workspace's budget is used up."""
        for destination in self._destinations:
            destination.finished |= not destination.target.connection.prices.free
        if all(destination.finished for destination in self._destinations):
            self.stop(refusal)

    def stop(self, error: GatewayError) -> None:
        """Start nothing more. The caller gets this error, unless a call in flight is answered."""
        self._stopped_by = self._stopped_by or error.with_traceback(None)
        for destination in self._destinations:
            destination.finished = True

    def why_it_failed(self, now: float) -> GatewayError:
        if self._stopped_by is not None:
            return self._stopped_by
        destination = min((self.latest, *self._destinations), key=_relevance)
        name, wait = destination.target.connection.name, destination.least_wait(now)
        if destination.failure is not None:
            return for_caller(name, destination.failure, max(wait, destination.failure.retry_after or 0))
        if destination.lane.breaker.is_open:
            return for_caller(name, ProviderError(Fault.UNAVAILABLE, "It keeps failing."), None)
        if destination.lane.cooldown.is_recovering(now):
            return for_caller(name, ProviderError(Fault.RATE_LIMITED), wait)
        message = f"Connection {name} has more requests than it can take in time: try again shortly."
        return GatewayError(Reason.OVERLOADED, message, retry_after=wait)


def _rank(destination: Destination, now: float) -> tuple[bool, bool, float, int]:
    """Lowest first; between equals, the workspace's order decides."""
    breaker = destination.lane.breaker
    must_wait = destination.not_before > now or destination.target.connection.gate.is_crowded(destination.lane, now)
    passed_over = breaker.awaits_probe(now) or (breaker.is_open and must_wait)
    return passed_over, must_wait, destination.least_wait(now) if must_wait else 0.0, destination.tries


def _relevance(destination: Destination) -> int:
    """Lowest first: a failure that may pass, then what the caller could change, then what a connection lacks."""
    failure = destination.failure
    if failure is None or meaning(failure).blame is not Blame.UNSUITED:
        return 0
    return 2 if failure.fault in (Fault.UNKNOWN_MODEL, Fault.UNSUPPORTED) else 1
