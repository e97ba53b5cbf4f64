"""Circuit breakers: a connection that keeps failing is passed over."""

import math

_FAILURES_TO_OPEN = 5
_FIRST_PROBE_SECONDS = 1.0
_MAX_PROBE_SECONDS = 5.0
_RECENT_SECONDS = 10.0


class Breaker:
    """The circuit opens after failures in a row, and closes when a probe is answered."""

    def __init__(self) -> None:
        self.is_open = False
        self._failures = 0
        self._probe_at = 0.0
        self._probe_interval = _FIRST_PROBE_SECONDS

    def awaits_probe(self, now: float) -> bool:
        """The circuit is open, and the next probe is not due yet."""
        return self.is_open and now < self._probe_at

    def succeeded(self) -> None:
        self.is_open, self._failures, self._probe_interval = False, 0, _FIRST_PROBE_SECONDS

    def failed(self, attempt_started: float, now: float, *, open_at_once: bool = False) -> None:
        self._failures += 1
        if self.is_open and attempt_started >= self._probe_at:
            self._probe_interval = min(2 * self._probe_interval, _MAX_PROBE_SECONDS)
        elif self.is_open or not (open_at_once or self._failures >= _FAILURES_TO_OPEN):
            return
        self.is_open, self._probe_at = True, now + self._probe_interval


class Health:
    """What ops are told about a connection, from all workspaces' calls. Each workspace's own `Breaker` routes them."""

    def __init__(self) -> None:
        self.benched = False  # the status's word: some workspace's circuit is open, and no other is being answered
        self._answered_at: dict[str, float] = {}  # for each workspace whose last call was answered
        self._blocked_states: set[int] = set()  # since the last answer

    def succeeded(self, workspace: str, now: float) -> None:
        self.benched = False
        self._answered_at[workspace] = now
        self._blocked_states.clear()

    def failed(self, workspace: str, now: float, *, circuit_open: bool) -> None:
        self._answered_at.pop(workspace, None)
        self.benched |= circuit_open and not self._answers_anyone(now)

    def blocked(self, workspace: str, state: bytes, now: float) -> bool:
        """Note a blocked call, and say whether the provider seems to block every call, whatever its state."""
        self._answered_at.pop(workspace, None)
        if len(self._blocked_states) < _FAILURES_TO_OPEN:
            self._blocked_states.add(hash(state))
        return len(self._blocked_states) == _FAILURES_TO_OPEN and not self._answers_anyone(now)

    def _answers_anyone(self, now: float) -> bool:
        return now - max(self._answered_at.values(), default=-math.inf) < _RECENT_SECONDS
