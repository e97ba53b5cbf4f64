"""The lowest threshold whose error among accepted answers is at most a target, with 95% confidence.

Each threshold on a fixed grid gets an exact binomial test. They are tried in order, from strict to
lenient, stopping at the first that fails; such a fixed sequence needs no correction for the search.
A sequence stalls if it starts where few cases are accepted, and fails at once if it starts past the
answer, so there are up to three, which share the 5% equally. Where they start depends on how many cases
are accepted, never on the labels.
"""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from gateway.quality.intervals import RISK, fewest_cases, is_shown_below, share_interval, upper_bound

_GRID = (1.0, 0.999, 0.995, *(step / 100 for step in range(99, -1, -1)))
# Each start is a multiple of the fewest cases that could qualify (118, 295 and 1,475 for 5%),
# or in a small sample a share of it.
_STARTS = ((2, 0.5), (5, 0.75), (25, 1.0))


class Cut(NamedTuple):
    """What one threshold accepts, and how much of that is wrong."""

    threshold: float
    accepted: int
    errors: int

    @property
    def error(self) -> float:
        return self.errors / self.accepted


class Calibration(Struct, kw_only=True, rename="camel"):
    """With no `threshold`, the other figures describe the threshold that came closest."""

    threshold: float | None
    coverage: float
    accepted: int
    errors: int
    error_bound: float | None  # None for an estimate
    more_labels_could_help: bool | None


def cuts(answers: Sequence[tuple[float, bool]], lowest: float = 0.0) -> list[Cut]:
    """From (certainty, right) pairs: each threshold that accepts any, strictest first. Ties stay together."""
    everything = sorted(certainty for certainty, _ in answers)
    wrong = sorted(certainty for certainty, right in answers if not right)
    found = (
        Cut(threshold, len(everything) - bisect_left(everything, threshold), len(wrong) - bisect_left(wrong, threshold))
        for threshold in _GRID
        if threshold >= lowest
    )
    return [cut for cut in found if cut.accepted]


def guaranteed(grid: list[Cut], max_error: float) -> Calibration:
    starts = _starts(grid, max_error)
    risk = RISK / len(starts)
    passed = []
    for index in starts:
        while index < len(grid) and is_shown_below(max_error, grid[index].errors, grid[index].accepted, risk):
            passed.append(index)
            index += 1
    if passed:
        chosen = grid[max(passed)]
        return _qualifies(grid, chosen, min(max_error, upper_bound(chosen.errors, chosen.accepted, risk)))
    closest = min(grid, key=lambda cut: share_interval(cut.errors, cut.accepted)[1])
    return _none_qualifies(grid, max_error, closest, upper_bound(closest.errors, closest.accepted, risk))


def estimated(grid: list[Cut], max_error: float) -> Calibration:
    """By the observed error alone, for cases that are not a random sample, where a bound would mislead."""
    if passed := [cut for cut in grid if cut.error <= max_error]:
        return _qualifies(grid, passed[-1], None)
    return _none_qualifies(grid, max_error, min(grid, key=lambda cut: cut.error), None)


def _starts(grid: list[Cut], max_error: float) -> set[int]:
    total = grid[-1].accepted
    least = min(fewest_cases(max_error, RISK / len(_STARTS)), total)
    sizes = [max(least, min(multiple * fewest_cases(max_error), share * total)) for multiple, share in _STARTS]
    return {next(index for index, cut in enumerate(grid) if cut.accepted >= size) for size in sizes}


def _qualifies(grid: list[Cut], cut: Cut, bound: float | None) -> Calibration:
    return Calibration(
        threshold=cut.threshold,
        coverage=cut.accepted / grid[-1].accepted,
        accepted=cut.accepted,
        errors=cut.errors,
        error_bound=bound,
        more_labels_could_help=None,
    )


def _none_qualifies(grid: list[Cut], max_error: float, closest: Cut, bound: float | None) -> Calibration:
    calibration = _qualifies(grid, closest, bound)
    calibration.threshold = None
    # More labels narrow a bound down to the observed error, and no further.
    too_few = grid[-1].accepted < fewest_cases(max_error)
    calibration.more_labels_could_help = too_few or any(cut.error < max_error for cut in grid)
    return calibration
