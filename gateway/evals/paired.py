"""Whether one version beats another on the same cases, by McNemar's exact test."""

import math
from collections.abc import Collection
from statistics import NormalDist

from msgspec import Struct

from gateway.quality.intervals import RISK, Interval

FEWEST_TO_WIN = math.ceil(math.log2(2 / RISK))  # states fixed, with none broken


class Paired(Struct, frozen=True, rename="camel"):
    """Counts of states. `pValue` is two-sided, and null unless the cases are a random sample."""

    fixed: int
    broken: int
    p_value: float | None

    @property
    def is_win(self) -> bool:
        return self.fixed > self.broken and self.p_value is not None and self.p_value <= RISK

    def __str__(self) -> str:
        counts = f"{self.fixed} fixed and {self.broken} broken"
        if self.p_value is None:
            return f"{counts}."
        verdict = "better" if self.fixed > self.broken else "worse"
        finding = f"{verdict}, by more than chance" if self.p_value <= RISK else "a difference that may be chance"
        return f"{counts}: {finding} (p = {self.p_value:.2g})."


def paired_test(gains: Collection[int]) -> Paired:
    """Each state has one gain, above 0 if it was fixed and below if it was broken, as a repeat is no new evidence."""
    fixed, broken = sum(gain > 0 for gain in gains), sum(gain < 0 for gain in gains)
    as_uneven = sum(math.comb(fixed + broken, count) for count in range(min(fixed, broken) + 1))
    return Paired(fixed, broken, min(1.0, 2 * as_uneven / (1 << fixed + broken)))


def gain_interval(paired: Paired, states: int) -> Interval:
    """Bonett and Price's 95% interval for the change in the share that is right."""
    fixed, broken = (paired.fixed + 1) / (states + 2), (paired.broken + 1) / (states + 2)
    margin = NormalDist().inv_cdf(1 - RISK / 2) * math.sqrt((fixed + broken - (fixed - broken) ** 2) / (states + 2))
    return max(-1.0, fixed - broken - margin), min(1.0, fixed - broken + margin)
