"""The automatic threshold of one model on one question, from its drawn answers in the order of their decisions."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from operator import neg

from gateway.domain.standings import Tuning
from gateway.quality.intervals import RISK
from gateway.quality.threshold_test import ThresholdTest

GRID = (
    0.999,
    0.99,
    0.98,
    0.97,
    0.96,
    0.95,
    0.94,
    0.93,
    0.92,
    0.91,
    0.9,
    0.88,
    0.85,
    0.8,
    0.75,
    0.7,
    0.6,
    0.5,
    0.3,
    0.0,
)

# The most answers that are drawn at `max_rate`, for learning or for one recovery.
EXTRA_DRAWS = 3000
_EXTRA_DRAWS_WITHOUT_PROGRESS = 1000
_GAIN_WORTH_DRAWING_FOR = 0.02  # a share of the answers
_SHARE_OF_RISK = RISK / len(GRID)
_NOTHING = -1  # the place on the grid while no threshold is in use


class Tuner:
    """It uses the lowest threshold that is proven and has no alarm.

    The thresholds share the risk equally, and one that is proven hands its share on to the next lower one. This is
    Wiens's fallback procedure, under which the chance of proving any bad threshold stays within the whole risk.
    """

    def __init__(self, target: float) -> None:
        self._tests = [ThresholdTest(target) for _ in GRID]
        self._risks = [_SHARE_OF_RISK] * len(GRID)
        self._labels_from = [0] * len(GRID)  # for each threshold, the labelled answers that it would accept
        self._right_from = [0] * len(GRID)  # and those of them that are right
        self._in_use = _NOTHING
        self._rose_from: int | None = None  # set while it recovers
        self._has_broken = False  # whether that threshold has lost its proof, and most of its coverage with it
        self._draws_since_rise = 0
        self._extra_draws = 0
        self._is_making_progress = True

    def add(self, certainty: float, wrong: bool | None) -> None:
        """None is an answer that was passed over. It may be wrong, so it counts against each threshold not in use."""
        self._extra_draws += self.draws_more()
        self._draws_since_rise += 1
        has_changed = False
        for place in range(bisect_left(GRID, -certainty, key=neg), len(GRID)):
            test = self._tests[place]
            if wrong is not None:
                self._labels_from[place] += 1
                self._right_from[place] += not wrong
                has_changed |= test.add(wrong, self._risks[place])
            elif test.is_alarmed or not test.is_proven:
                has_changed |= test.add(True, self._risks[place])
        if has_changed or certainty < (self.threshold or 0):
            self._choose_threshold()
            self._is_making_progress = any(self._tests[place].is_promising for place in self._worth_proving())

    @property
    def threshold(self) -> float | None:
        return None if self._in_use == _NOTHING else GRID[self._in_use]

    @property
    def tuning(self) -> Tuning:
        if self._rose_from is not None:
            return "recovering"
        may_improve = self._is_making_progress and self._extra_draws < EXTRA_DRAWS
        return "learning" if self._in_use == _NOTHING or may_improve else "steady"

    def draws_more(self, waiting: int = 0) -> bool:
        """Whether to draw at `max_rate`, given the answers that have been drawn since the last one it was given."""
        allowed = EXTRA_DRAWS if self._is_making_progress else _EXTRA_DRAWS_WITHOUT_PROGRESS
        return self._extra_draws + waiting < allowed and self.tuning != "steady"

    def labels_to_lower(self) -> int | None:
        """About how many more would prove a lower threshold, if they go on as they have. None if no number would."""
        needed = []
        for place in self._worth_proving():
            test = self._tests[place]
            if not test.is_proven and (labels := test.labels_to_prove(self._risks[place])):
                needed.append(math.ceil(labels * max(1, self._labels_from[-1]) / max(1, self._labels_from[place])))
        return min(needed, default=None)

    def _worth_proving(self) -> Iterator[int]:
        accepted = 0 if self._in_use == _NOTHING else self._right_from[self._in_use]
        least = accepted + _GAIN_WORTH_DRAWING_FOR * self._labels_from[-1]
        return (place for place in range(self._in_use + 1, len(GRID)) if self._right_from[place] >= least)

    def _choose_threshold(self) -> None:
        chosen, most_right, risk = _NOTHING, 0, _SHARE_OF_RISK
        for place, test in enumerate(self._tests):
            self._risks[place], risk = risk, risk * test.is_proven + _SHARE_OF_RISK
            # A lower threshold must add right answers, or a spell of easy cases would let in ones that never were.
            if test.is_proven and not test.is_alarmed and self._right_from[place] > most_right:
                chosen, most_right = place, self._right_from[place]
        if self._rose_from is None:
            if self._in_use != _NOTHING and most_right < self._right_from[self._in_use]:
                self._rose_from, self._draws_since_rise, self._has_broken = self._in_use, 0, False
        elif chosen >= self._rose_from or (chosen != _NOTHING and self._draws_since_rise >= EXTRA_DRAWS):
            self._rose_from = None
        elif not self._has_broken and most_right < self._right_from[self._rose_from] / 2:
            # An alarm alone, or the loss of a threshold that was near the target, is too common to pay for more draws.
            self._has_broken = not self._tests[self._rose_from].is_proven
            if self._has_broken:
                self._extra_draws = 0
        self._in_use = chosen
