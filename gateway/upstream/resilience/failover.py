"""Which connection a call tries next, and what its caller is told when none is left."""

from gateway.domain.errors import GatewayError, Reason
from gateway.upstream.call import Call
from gateway.upstream.faults import Blame, for_caller, meaning
from gateway.upstream.resilience.retries import Candidate
from providers import Fault, ProviderError

_RESERVE = 0.1  # of the timeout: an attempt with less time would probably be paid for, and its answer never heard


class FailoverPlan:
    def __init__(self, call: Call, now: float) -> None:
        low_priority = call.purpose == "batch"
        self._candidates = [
            Candidate(target, target.connection.gate.flow(call.workspace, low_priority=low_priority))
            for target in call.targets
        ]
        self.latest = self._candidates[0]  # the one that was chosen last
        self.has_tried = False
        reserve = _RESERVE * (call.deadline - now)
        self._last_start, self._shortest_wait_ends = call.deadline - reserve, now + reserve
        self._stopped_by: GatewayError | None = None

    def options(self, now: float) -> list[Candidate]:
        """The candidates that could still be tried in time, best first."""
        time_left = self._last_start - now
        possible = [each for each in self._candidates if each.may_try(now) and each.least_wait(now) < time_left]
        if len(possible) > 1:
            possible.sort(key=lambda candidate: _rank(candidate, now))
        return possible

    def queue_deadline(self, candidate: Candidate) -> float:
        """When to give up waiting for a turn. It leaves the time that the connection usually takes."""
        return max(self._last_start - candidate.flow.usual_latency, self._shortest_wait_ends)

    def keep_only_free(self, refusal: GatewayError) -> None:
        """The workspace's budget is used up."""
        for candidate in self._candidates:
            candidate.finished |= not candidate.target.connection.prices.free
        if all(candidate.finished for candidate in self._candidates):
            self.stop(refusal)

    def stop(self, error: GatewayError) -> None:
        """Start nothing more. The caller gets this error, unless a call in flight is answered."""
        self._stopped_by = self._stopped_by or error.with_traceback(None)
        for candidate in self._candidates:
            candidate.finished = True

    def why_it_failed(self, now: float) -> GatewayError:
        if self._stopped_by is not None:
            return self._stopped_by
        candidate = min((self.latest, *self._candidates), key=_relevance)
        name, wait = candidate.target.connection.name, candidate.least_wait(now)
        if candidate.failure is not None:
            return for_caller(name, candidate.failure, max(wait, candidate.failure.retry_after or 0))
        if candidate.flow.breaker.benched:
            return for_caller(name, ProviderError(Fault.UNAVAILABLE, "It keeps failing."), None)
        if candidate.flow.cooldown.is_recovering(now):
            return for_caller(name, ProviderError(Fault.RATE_LIMITED), wait)
        message = f"Connection {name} has more requests than it can take in time: try again shortly."
        return GatewayError(Reason.OVERLOADED, message, retry_after=wait)


def _rank(candidate: Candidate, now: float) -> tuple[bool, bool, float, int]:
    """Lowest first; between equals, the workspace's order decides."""
    breaker = candidate.flow.breaker
    must_wait = candidate.not_before > now or candidate.target.connection.gate.is_crowded(candidate.flow, now)
    passed_over = breaker.awaits_probe(now) or (breaker.benched and must_wait)
    return passed_over, must_wait, candidate.least_wait(now) if must_wait else 0.0, candidate.tries


def _relevance(candidate: Candidate) -> int:
    """Lowest first: a failure that may pass, then what the caller could change, then what a connection lacks."""
    failure = candidate.failure
    if failure is None or meaning(failure).blame is not Blame.UNSUITED:
        return 0
    return 2 if failure.fault in (Fault.UNKNOWN_MODEL, Fault.UNSUPPORTED) else 1
