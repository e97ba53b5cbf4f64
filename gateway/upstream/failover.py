"""Which connection a call tries next, whether it retries one, and when it gives up."""

import random
from dataclasses import dataclass

from gateway.domain.errors import GatewayError, Reason
from gateway.upstream.call import Call
from gateway.upstream.connection import Target
from gateway.upstream.faults import Blame, for_caller, meaning
from gateway.upstream.flow import Flow
from providers import Fault, ProviderError

_FIRST_BACKOFF = 0.2
_MAX_BACKOFF = 2.0
_RESERVE = 0.1  # of the timeout: an attempt with less time would probably be paid for and not heard


@dataclass(slots=True, eq=False)
class Candidate:
    """One of a call's targets, and how the call has fared there."""

    target: Target
    flow: Flow
    tries: int = 0
    not_before: float = 0.0
    failure: ProviderError | None = None
    finished: bool = False
    calling_since: float | None = None
    unawaited: bool = False  # the caller was answered by another connection while this one was being called
    _met_stale_socket: bool = False

    def begin_try(self, now: float) -> bool:
        """False if this would be a retry that the budget does not allow."""
        budget = self.flow.retry_budget
        if not self.tries:
            budget.earn()
        elif not budget.allows_retry(now):
            self.finished = True
            return False
        elif not self._follows_cooldown():
            budget.spend()
        self.tries += 1
        return True

    def excuse(self, error: ProviderError) -> bool:
        """Take back the first try that met a dead kept-alive socket, which says nothing about the provider."""
        if not error.stale_socket or self._met_stale_socket:
            return False
        self._met_stale_socket, self.failure = True, error
        self.tries -= 1
        return True

    def fail(self, error: ProviderError, now: float) -> None:
        if self._follows_cooldown():
            self.flow.retry_budget.spend()
        self.failure = error
        self.finished |= not error.retryable or self.tries > self.target.connection.retries
        if meaning(error).blame is not Blame.PRESSURE:  # otherwise the cooldown is the wait
            backoff = min(_FIRST_BACKOFF * 2 ** (self.tries - 1), _MAX_BACKOFF) * random.uniform(0.5, 1)
            self.not_before = now + (backoff if error.retry_after is None else error.retry_after)

    def least_wait(self, now: float) -> float:
        return max(self.not_before - now, self.target.connection.gate.least_wait(self.flow, now))

    def _follows_cooldown(self) -> bool:
        """The gate lets such retries out gradually, so only those that fail again are charged to the budget."""
        return self.failure is not None and meaning(self.failure).blame is Blame.PRESSURE


class FailoverPlan:
    def __init__(self, call: Call, now: float) -> None:
        low_priority = call.purpose == "batch"
        self.candidates = [
            Candidate(target, target.connection.gate.flow(call.workspace, low_priority=low_priority))
            for target in call.targets
        ]
        self.latest = self.candidates[0]
        self.has_tried = False
        self.last_start = call.deadline - _RESERVE * (call.deadline - now)
        self._stopped_by: GatewayError | None = None

    def options(self, now: float) -> list[Candidate]:
        """The candidates that could still be tried in time, best first."""
        possible = [candidate for candidate in self.candidates if self._is_possible(candidate, now)]
        if len(possible) > 1:
            possible.sort(key=lambda candidate: _rank(candidate, now))
        return possible

    def keep_only_free(self, refusal: GatewayError) -> None:
        """The budget is used up."""
        for candidate in self.candidates:
            candidate.finished |= not candidate.target.connection.prices.free
        if all(candidate.finished for candidate in self.candidates):
            self.stop(refusal)

    def stop(self, error: GatewayError) -> None:
        """Start nothing more. The caller gets this error, unless a call in flight is answered."""
        self._stopped_by = self._stopped_by or error.with_traceback(None)
        for candidate in self.candidates:
            candidate.finished = True

    def why_it_failed(self, now: float) -> GatewayError:
        if self._stopped_by is not None:
            return self._stopped_by
        candidate = min((self.latest, *self.candidates), key=_relevance)
        name, wait = candidate.target.connection.name, candidate.least_wait(now)
        if candidate.failure is not None:
            return for_caller(name, candidate.failure, max(wait, candidate.failure.retry_after or 0))
        if candidate.flow.breaker.benched:
            return for_caller(name, ProviderError(Fault.UNAVAILABLE, "It keeps failing."), None)
        if candidate.flow.cooldown.is_recovering(now):
            return for_caller(name, ProviderError(Fault.RATE_LIMITED), wait)
        message = f"Connection {name} has more requests than it can take in time: try again shortly."
        return GatewayError(Reason.OVERLOADED, message, retry_after=wait)

    def _is_possible(self, candidate: Candidate, now: float) -> bool:
        flow = candidate.flow
        if candidate.finished or (
            candidate.tries and (flow.breaker.benched or not flow.retry_budget.allows_retry(now))
        ):
            return False
        return now + candidate.least_wait(now) < self.last_start


def _rank(candidate: Candidate, now: float) -> tuple[bool, bool, float, int]:
    """Lowest first; between equals, the workspace's order decides."""
    breaker = candidate.flow.breaker
    must_wait = candidate.not_before > now or candidate.target.connection.gate.is_crowded(candidate.flow, now)
    passed_over = breaker.awaits_probe(now) or (breaker.benched and must_wait)
    return passed_over, must_wait, candidate.least_wait(now) if must_wait else 0.0, candidate.tries


def _relevance(candidate: Candidate) -> int:
    """Lowest first: a failure that may pass, then what the caller could change, then what a connection lacks."""
    failure = candidate.failure
    if failure is None or meaning(failure).blame is not Blame.FIT:
        return 0
    return 2 if failure.fault in (Fault.UNKNOWN_MODEL, Fault.UNSUPPORTED) else 1
