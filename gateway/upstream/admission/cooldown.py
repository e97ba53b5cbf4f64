"""The pause after a provider's rate limit, and the gradual start after it."""

import math

_FIRST_SECONDS = 0.25
_MAX_SECONDS = 2.0  # unless the provider states a wait
_DOUBLING_SECONDS = 0.2
_RAMP_SECONDS = 2.0


class Cooldown:
    def __init__(self) -> None:
        self._began_at = self._ends_at = -math.inf
        self._next_length = _FIRST_SECONDS

    def begin(self, stated_wait: float | None, attempt_started: float, now: float) -> bool:
        """Whether the pause now ends later. Calls that were in flight together share one pause."""
        wait = stated_wait or 0.0
        if attempt_started >= self._began_at:
            if not self.is_recovering(attempt_started - _MAX_SECONDS):
                self._next_length = _FIRST_SECONDS
            if stated_wait is None:
                wait = self._next_length
                self._next_length = min(2 * wait, _MAX_SECONDS)
            self._began_at = now
        ends_later = now + wait > self._ends_at
        self._ends_at = max(self._ends_at, now + wait)
        return ends_later

    def left(self, now: float) -> float:
        return max(0.0, self._ends_at - now)

    def is_recovering(self, now: float) -> bool:
        return now < self._ends_at + _RAMP_SECONDS

    def max_in_flight(self, now: float) -> float:
        """None during the pause, then one, doubling until there is no limit."""
        if not self.is_recovering(now):
            return math.inf
        return 0 if now < self._ends_at else int(2 ** ((now - self._ends_at) / _DOUBLING_SECONDS))

    def eases_in(self, now: float) -> float:
        """The seconds until `max_in_flight` is worth another look."""
        return (self.left(now) or _DOUBLING_SECONDS / 4) if self.is_recovering(now) else math.inf
