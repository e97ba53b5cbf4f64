"""Whether an error target holds, from labels in the order of their decisions. docs/quality.md has the method."""

import math
from array import array
from bisect import bisect_left

from gateway.domain.standings import Status
from gateway.quality.intervals import RISK, Interval, is_shown_below, lower_bound, upper_bound

# What the odds of an error may have become, as multiples of the target's, each with its share of the test.
_RISES = ((1.5, 0.25), (3.0, 0.25), (8.0, 0.5))
_FALLS = ((0.5, 0.5), (0.1, 0.5))
# A test is most alert within about this many labels of its start.
_RISE_HORIZON, _FALL_HORIZON = 2000, 200
_WEIGHT_OF_FIRST_LABEL = 0.2  # the target may have been wrong from the very start
_RECENT_LABELS = 1000
_RECENT_ERRORS = 50  # a small target needs a longer window: one that holds this many errors at the target's rate


class ChangeTest:
    """A weighted Shiryaev-Roberts test that the error has crossed the target, at some label that is not known.

    `evidence` adds up the likelihood ratios of every label at which the change may have begun, with weights that
    sum to 1. If there is no change, Ville's inequality says that it ever reaches 1 / RISK with a chance of at
    most RISK, however often it is looked at.
    """

    def __init__(self, target: float, changes: tuple[tuple[float, float], ...], horizon: int) -> None:
        self._horizon = horizon
        self._labels = 0
        self._shares = [share for _, share in changes]
        self._ratios = [share * _WEIGHT_OF_FIRST_LABEL for share in self._shares]
        if_right = [1 / (1 - target + odds * target) for odds, _ in changes]
        self._factors = (if_right, [odds * factor for (odds, _), factor in zip(changes, if_right, strict=True)])

    def add(self, wrong: bool) -> bool:
        """Says whether the change is now shown."""
        position = self._horizon + self._labels
        weight = (1 - _WEIGHT_OF_FIRST_LABEL) * self._horizon / (position * (position + 1))
        self._labels += 1
        ratios = self._ratios
        for index, factor in enumerate(self._factors[wrong]):
            ratios[index] = (ratios[index] + weight * self._shares[index]) * factor
        return sum(ratios) >= 1 / RISK

    def labels_needed(self, error: float) -> int | None:
        """About how many more labels would show the change, at this rate of error. None if no number would."""
        needed = []
        for ratio, if_right, if_wrong in zip(self._ratios, *self._factors, strict=True):
            growth = error * math.log(if_wrong) + (1 - error) * math.log(if_right)
            if growth > 0:
                needed.append(max(1, math.ceil(-math.log(RISK * ratio) / growth)))
        return min(needed, default=None)


class Monitor:
    """One model's error on one question. Recent labels are the latest ones, since the status last turned."""

    def __init__(self, target: float | None) -> None:
        self._target = target
        self._window = max(_RECENT_LABELS, math.ceil(_RECENT_ERRORS / target) if target else 0)
        self._wrong_before = array("q", [0])  # for each label, how many before it were wrong
        self._broken = False
        self._turned_at = 0
        self._run_start = 0  # the labels since this one have been on the other side of the target from the status
        self._test = ChangeTest(target, _RISES, _RISE_HORIZON) if target else None

    @property
    def labelled(self) -> int:
        return len(self._wrong_before) - 1

    @property
    def wrong(self) -> int:
        return self._wrong_before[-1]

    def add(self, wrong: bool) -> None:
        self._wrong_before.append(self._wrong_before[-1] + wrong)
        if self._test is None or self._target is None:
            return
        is_shown = self._test.add(wrong)
        errors, labels = self._since(self._run_start)
        if (errors > self._target * labels) == self._broken:
            self._run_start = self.labelled
        elif is_shown and (not self._broken or is_shown_below(self._target, *self._latest(self._run_start))):
            self._broken = not self._broken
            self._turned_at, self._run_start = self._run_start, self.labelled
            changes, horizon = (_FALLS, _FALL_HORIZON) if self._broken else (_RISES, _RISE_HORIZON)
            self._test = ChangeTest(self._target, changes, horizon)

    def recent(self) -> tuple[int, int]:
        """How many of the recent labels are wrong, and how many there are."""
        return self._latest(self._turned_at)

    def interval(self) -> Interval:
        """Each end is an exact one-sided 95% bound on the recent error."""
        return lower_bound(*self.recent()), upper_bound(*self.recent())

    def status(self) -> Status:
        if self._broken:
            return "broken"
        return "holds" if self._target and is_shown_below(self._target, *self.recent()) else "unknown"

    def labels_to_settle(self) -> int | None:
        """About how many more, if they go on as they have. None also where the error is too near the target."""
        target, (errors, labels) = self._target, self.recent()
        if target is None or self._test is None or self.status() != "unknown":
            return None
        error = errors / labels if labels else 0.0
        if error > target:
            return self._test.labels_needed(error)
        totals = range(labels + 1, self._window + 1)
        enough = bisect_left(totals, True, key=lambda total: is_shown_below(target, round(error * total), total))
        return totals[enough] - labels if enough < len(totals) else None

    def _latest(self, earliest: int) -> tuple[int, int]:
        return self._since(max(earliest, self.labelled - self._window))

    def _since(self, start: int) -> tuple[int, int]:
        return self._wrong_before[-1] - self._wrong_before[start], len(self._wrong_before) - 1 - start
