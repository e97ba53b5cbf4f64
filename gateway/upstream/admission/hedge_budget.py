"""When a call counts as slow, and how many slow calls may be sent again."""

import bisect
import math
from collections import deque

_RECENT_CALLS = 1000
_MAX_SAVED = 5.0  # stalls come in clusters, but a long calm must not pay for a flood of hedges
_KEPT_FOR_STALLS = 3.0  # most calls that have only just become slow end before their hedge would


class HedgeBudget:
    """Each call earns a share of a hedge, so hedges stay within that share however slow the provider becomes."""

    def __init__(self) -> None:
        self._by_age: deque[float] = deque()
        self._by_length: list[float] = []
        self._balance = 0.0

    def note_call(self, seconds: float, share: float) -> None:
        self._balance = min(self._balance + share, _MAX_SAVED)
        self._by_age.append(seconds)
        bisect.insort(self._by_length, seconds)
        if len(self._by_age) > _RECENT_CALLS:
            del self._by_length[bisect.bisect_left(self._by_length, self._by_age.popleft())]

    def slow_after(self, share: float) -> float:
        """The seconds within which all but this share of the recent calls ended."""
        if not self._by_length:
            return math.inf
        return self._by_length[max(0, math.ceil(len(self._by_length) * (1 - share)) - 1)]

    def try_spend(self, *, has_stalled: bool) -> bool:
        if self._balance < (1 if has_stalled else 1 + _KEPT_FOR_STALLS):
            return False
        self._balance -= 1
        return True
