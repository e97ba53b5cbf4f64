"""How far a figure from a sample may be from the truth. Every interval is (low, high), at 95% confidence."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean, stdev

Interval = tuple[float, float]

RISK = 0.05  # the chance that an interval or a bound misses the truth

_Z = NormalDist().inv_cdf(1 - RISK / 2)
_BISECTIONS = 40


def share_interval(count: int, total: int) -> Interval:
    """Wilson's interval. With no sample it is (0, 1)."""
    if total == 0:
        return 0.0, 1.0
    centre = (count + _Z**2 / 2) / (total + _Z**2)
    margin = _Z * math.sqrt(count * (total - count) / total + _Z**2 / 4) / (total + _Z**2)
    return 0.0 if count == 0 else centre - margin, 1.0 if count == total else centre + margin


def mean_interval(values: Sequence[float]) -> Interval:
    """For amounts that cannot be negative, such as costs."""
    margin = _Z * stdev(values) / math.sqrt(len(values)) if len(values) > 1 else 0.0
    return max(0.0, fmean(values) - margin), fmean(values) + margin


def median_interval(ordered: Sequence[float]) -> Interval:
    low = max(0, math.floor((len(ordered) - _Z * math.sqrt(len(ordered))) / 2))
    return ordered[low], ordered[-1 - low]


def upper_bound(count: int, total: int, risk: float = RISK) -> float:
    """Clopper and Pearson's exact bound: the true share is above it with a chance of at most `risk`."""
    if count == total:
        return 1.0
    low, high = count / total, 1.0
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (low, middle) if is_shown_below(middle, count, total, risk) else (middle, high)
    return high


def lower_bound(count: int, total: int) -> float:
    return 1 - upper_bound(total - count, total)


def is_shown_below(share: float, count: int, total: int, risk: float = RISK) -> bool:
    """The exact binomial test: were `share` true, would a count this low have a chance of at most `risk`?"""
    if share >= 1:
        return True
    if count >= share * total:
        return False
    ways = math.lgamma(total + 1) - math.lgamma(count + 1) - math.lgamma(total - count + 1)
    chance = term = math.exp(ways + count * math.log(share) + (total - count) * math.log1p(-share))
    for fewer in range(count, 0, -1):
        if chance > risk or term <= chance * 1e-12:  # each term is smaller than the one before
            break
        term *= fewer / (total - fewer + 1) * (1 - share) / share
        chance += term
    return chance <= risk


def fewest_cases(max_error: float, risk: float = RISK) -> int:
    """How many answers, all right, it takes to show an error this low."""
    return math.ceil(math.log(risk) / math.log1p(-max_error))
