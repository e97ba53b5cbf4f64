"""Whether something happens more often on one side of a rollout, by a test that may be looked at at any time."""

import math
from collections.abc import Iterable
from typing import NamedTuple

# How many times as often it may be happening. The test bets on each equally.
_RATIOS = (1.3, 2.0, 3.5, 10.0)


class Counts(NamedTuple):
    """For a span of time, how often something happened on each side, and out of how many."""

    ours: int
    of_ours: int
    theirs: int
    of_theirs: int

    def swapped(self) -> "Counts":
        return Counts(self.theirs, self.of_theirs, self.ours, self.of_ours)


def is_shown_commoner(spans: Iterable[Counts], risk: float) -> bool:
    """If the sides are equal, each occurrence falls on ours with the chance that any decision of its span does.

    This is the likelihood ratio against that. Each span is judged by itself, so that an outage of both sides is not
    blamed on the one whose share had just been raised.
    """
    logs = [0.0] * len(_RATIOS)
    for ours, of_ours, theirs, of_theirs in spans:
        if ours or theirs:
            share = of_ours / (of_ours + of_theirs)
            for place, ratio in enumerate(_RATIOS):
                logs[place] += ours * math.log(ratio) - (ours + theirs) * math.log1p(share * (ratio - 1))
    needed = len(logs) / risk
    return max(logs) >= math.log(needed) or sum(map(math.exp, logs)) >= needed
