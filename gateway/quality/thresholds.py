"""The lowest threshold whose error among accepted answers is at most a target, with 95% confidence.

Each threshold on a fixed grid gets an exact binomial test. They are tried in order, from strict to
lenient, stopping at the first that fails; such a fixed sequence needs no correction for the search.
A sequence stalls if it starts where few cases are accepted, and fails at once if it starts past the
answer, so there are up to three, which share the 5% equally. Where they start depends on how many cases
are accepted, never on the labels.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

CONFIDENCE = 0.95

_GRID = (1.0, 0.999, 0.995, *(step / 100 for step in range(99, -1, -1)))
# Each start is a multiple of the fewest cases that could qualify (118, 295 and 1,475 for 5%),
# or in a small sample a share of it.
_STARTS = ((2, 0.5), (5, 0.75), (25, 1.0))


class Cut(NamedTuple):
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
        Cut(it, len(everything) - bisect_left(everything, it), len(wrong) - bisect_left(wrong, it))
        for it in _GRID
        if it >= lowest
    )
    return [cut for cut in found if cut.accepted]


def guaranteed(grid: list[Cut], max_error: float) -> Calibration:
    from scipy.special import betaincinv

    starts = _starts(grid, max_error)
    risk = (1 - CONFIDENCE) / len(starts)
    # Clopper and Pearson's upper bound on each threshold's true error.
    bounds = [
        1.0 if cut.errors == cut.accepted else float(betaincinv(cut.errors + 1, cut.accepted - cut.errors, 1 - risk))
        for cut in grid
    ]
    passed = []
    for index in starts:
        while index < len(grid) and bounds[index] <= max_error:
            passed.append(index)
            index += 1
    if passed:
        return _calibration(grid, max(passed), bounds[max(passed)])
    return _none_qualifies(grid, max_error, closest := bounds.index(min(bounds)), bounds[closest])


def estimated(grid: list[Cut], max_error: float) -> Calibration:
    """By the observed error alone, for cases that are not a random sample, where a bound would mislead."""
    passed = [index for index, cut in enumerate(grid) if cut.error <= max_error]
    if passed:
        return _calibration(grid, max(passed), None)
    return _none_qualifies(grid, max_error, min(range(len(grid)), key=lambda index: grid[index].error), None)


def fewest_cases(max_error: float, risk: float = 1 - CONFIDENCE) -> int:
    """How many accepted answers, all right, it takes to show an error this low."""
    return math.ceil(math.log(risk) / math.log(1 - max_error))


def _starts(grid: list[Cut], max_error: float) -> set[int]:
    total = grid[-1].accepted
    least = min(fewest_cases(max_error, (1 - CONFIDENCE) / len(_STARTS)), total)
    sizes = [max(least, min(multiple * fewest_cases(max_error), share * total)) for multiple, share in _STARTS]
    return {next(index for index, cut in enumerate(grid) if cut.accepted >= size) for size in sizes}


def _calibration(grid: list[Cut], index: int, bound: float | None) -> Calibration:
    cut = grid[index]
    return Calibration(
        threshold=cut.threshold,
        coverage=cut.accepted / grid[-1].accepted,
        accepted=cut.accepted,
        errors=cut.errors,
        error_bound=bound,
        more_labels_could_help=None,
    )


def _none_qualifies(grid: list[Cut], max_error: float, closest: int, bound: float | None) -> Calibration:
    calibration = _calibration(grid, closest, bound)
    calibration.threshold = None
    # More labels narrow a bound down to the observed error, and no further.
    too_few = grid[-1].accepted < fewest_cases(max_error)
    calibration.more_labels_could_help = too_few or any(cut.error < max_error for cut in grid)
    return calibration
