"""Whether a call tries a connection again, and when. Every retry is decided here."""

import random
from dataclasses import dataclass

from gateway.upstream.admission.lane import Lane
from gateway.upstream.connection import Target
from gateway.upstream.faults import Blame, meaning
from providers import ProviderError

_FIRST_BACKOFF = 0.2
_MAX_BACKOFF = 2.0


@dataclass(slots=True, eq=False)
class Destination:
    """One of a call's targets, and how the call has fared there."""

    target: Target
    lane: Lane
    is_hedge: bool = False  # a second copy of a slow call, which never waits and is never retried
    tries: int = 0
    failure: ProviderError | None = None  # of the last try
    not_before: float = 0.0  # the end of the backoff
    finished: bool = False  # it is not to be tried again
    calling_since: float | None = None
    overtaken: bool = False  # another call answered the caller while this one was in flight
    _met_stale_socket: bool = False

    def may_try(self, now: float) -> bool:
        """A first try is always allowed. A retry needs a closed circuit, and the retry budget."""
        if self.finished:
            return False
        return not self.tries or (not self.lane.breaker.is_open and self.lane.retry_budget.allows_retry(now))

    def begin_try(self, now: float) -> None:
        if not self.tries:
            self.lane.retry_budget.earn()
        elif not self._was_rate_limited():
            self.lane.retry_budget.spend()
        self.tries += 1
        self.calling_since = now

    def uncount_stale_socket(self, error: ProviderError) -> bool:
        """The first try to meet a dead kept-alive socket does not count, as it says nothing about the provider."""
        if not error.stale_socket or self._met_stale_socket:
            return False
        self._met_stale_socket, self.failure = True, error
        self.tries -= 1
        return True

    def fail(self, error: ProviderError, now: float) -> None:
        """Only a fault that may pass is retried, at most `retries` times, and after a wait."""
        if self._was_rate_limited():
            self.lane.retry_budget.spend()
        self.failure = error
        self.finished |= not error.retryable or self.tries > self.target.connection.retries
        if not self._was_rate_limited():
            backoff = min(_FIRST_BACKOFF * 2 ** (self.tries - 1), _MAX_BACKOFF) * random.uniform(0.5, 1)
            self.not_before = now + (backoff if error.retry_after is None else error.retry_after)

    def least_wait(self, now: float) -> float:
        return max(self.not_before - now, self.target.connection.gate.least_wait(self.lane, now))

    def _was_rate_limited(self) -> bool:
        """The cooldown lets such a retry out gradually, so it needs no backoff, and is charged only if it fails."""
        return self.failure is not None and meaning(self.failure).blame is Blame.RATE_LIMIT
