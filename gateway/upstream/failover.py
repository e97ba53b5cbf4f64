"""Which connection a decision tries next, and when it gives up."""

import random
from dataclasses import dataclass
from time import monotonic

from gateway.domain.errors import GatewayError, Reason
from gateway.upstream.connection import Target
from gateway.upstream.faults import Blame, for_caller, meaning
from providers import Fault, ProviderError

_FIRST_BACKOFF = 0.2
_LONGEST_BACKOFF = 2.0
_RESERVE = 0.1  # of the timeout: an attempt with less time would probably be paid for and not heard


@dataclass(slots=True, eq=False)
class Candidate:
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


class FailoverPlan:
    def __init__(self, workspace: str, targets: list[Target], deadline: float) -> None:
        self._workspace = workspace
        self.candidates = [Candidate(target) for target in targets]
        self.deadline = deadline
        self.last_start = deadline - _RESERVE * (deadline - monotonic())

    def next_candidate(self) -> tuple[Candidate, float] | None:
        """The candidate to take, and the share of the time left that it may use."""
        now = monotonic()
        possible = [candidate for candidate in self.candidates if self._is_possible(candidate, now)]
        if len(possible) < 2:
            return (possible[0], 1.0) if possible else None
        best = min(possible, key=lambda candidate: self._rank(candidate, now))
        has_fallback = any(
            candidate is not best and not candidate.tries and not candidate.target.connection.health.is_shunned(now)
            for candidate in possible
        )
        return best, 0.5 if has_fallback else 1.0

    def targets_left(self) -> list[Target]:
        return [candidate.target for candidate in self.candidates if not candidate.finished]

    def keep_only(self, targets: list[Target]) -> None:
        for candidate in self.candidates:
            candidate.finished = candidate.target not in targets

    def why_it_failed(self, last: Candidate) -> GatewayError:
        now = monotonic()
        # That a fallback could not take the request matters less than why it was needed.
        candidate = next((candidate for candidate in (last, *self.candidates) if not _cannot_serve(candidate)), last)
        connection = candidate.target.connection
        wait = self._least_wait(candidate, now)
        if candidate.failure is not None:
            return for_caller(connection.name, candidate.failure, max(wait, candidate.failure.retry_after or 0))
        if connection.health.benched:
            return for_caller(connection.name, ProviderError(Fault.UNAVAILABLE, "It keeps failing."), None)
        if connection.gate.is_recovering(now):
            return for_caller(connection.name, ProviderError(Fault.RATE_LIMITED), wait)
        message = f"Connection {connection.name} has more requests than it can take in time: try again shortly."
        return GatewayError(Reason.OVERLOADED, message, retry_after=wait)

    def _is_possible(self, candidate: Candidate, now: float) -> bool:
        connection = candidate.target.connection
        if candidate.finished or (
            candidate.tries and (connection.health.benched or not connection.retry_budget.allows_retry())
        ):
            return False
        return now + self._least_wait(candidate, now) < self.last_start

    def _least_wait(self, candidate: Candidate, now: float) -> float:
        return max(candidate.not_before - now, candidate.target.connection.gate.least_wait(self._workspace, now))

    def _rank(self, candidate: Candidate, now: float) -> tuple[bool, bool, float, int]:
        """Lowest first; between equals, the workspace's order decides."""
        connection = candidate.target.connection
        must_wait = candidate.not_before > now or connection.gate.is_crowded(self._workspace, now)
        benched = connection.health.is_shunned(now) or (connection.health.benched and must_wait)
        return benched, must_wait, self._least_wait(candidate, now) if must_wait else 0.0, candidate.tries


def _cannot_serve(candidate: Candidate) -> bool:
    return candidate.failure is not None and meaning(candidate.failure.fault).blame is Blame.FIT
