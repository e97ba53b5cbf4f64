"""Automatic thresholds on seeded streams of Jev's recorded answers. It needs the labelled sets.

Each stream has 100,000 decisions, under `audit: {rate: 0.02, max_rate: 0.2}`. Only the drawn ones are made up one by
one. What the others would give is known exactly, from the threshold and the answers that they are drawn from.
"""

import json
import math
import random
from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import accumulate
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

import click

from benchmarks.figures import print_table
from gateway.quality.tuner import Tuner

DECISIONS = 100_000
RATE, MAX_RATE = 0.02, 0.2
JUMP_AT, JUMP_ENDS = 40_000, 55_000

Spoiling = Callable[[float], float]  # by the number of a decision, the chance that a right answer has turned wrong


class Population:
    """Answers as (certainty, wrong) pairs."""

    def __init__(self, answers: list[tuple[float, bool]]) -> None:
        self.answers = sorted(answers)
        self._wrong_before = [0, *accumulate(wrong for _, wrong in self.answers)]

    @classmethod
    def recorded(cls, file: Path) -> "Population":
        answers = []
        for case in map(json.loads, file.read_bytes().splitlines()):
            (said,), (gold,) = case["recorded"].values(), case["gold"].values()
            if said["type"] == "noul":
                answers.append((round(max(said["noul"], 1 - said["noul"]), 9), (said["noul"] >= 0.5) != gold))
            else:
                answers.append((said["confidence"], said["choice"] != gold))
        return cls(answers)

    def at(self, threshold: float | None, spoilt: float = 0) -> tuple[float, float]:
        """The share that is accepted, and the true error among them."""
        first = len(self.answers) if threshold is None else bisect_left(self.answers, (threshold, False))
        accepted = len(self.answers) - first
        error = (self._wrong_before[-1] - self._wrong_before[first]) / max(1, accepted)
        return accepted / len(self.answers), error + (1 - error) * spoilt

    def best(self, target: float) -> tuple[float, float]:
        """`at` the best fixed threshold."""
        found = (self.at(certainty) for certainty, _ in self.answers)
        return max((pair for pair in found if pair[1] <= target), default=(0.0, 0.0))

    def spoiling_to(self, error: float, target: float) -> float:
        """What gives the best fixed threshold this error."""
        before = self.best(target)[1]
        return (error - before) / (1 - before)


class Stretch(NamedTuple):
    """The decisions from one label to the next."""

    start: float
    decisions: float
    coverage: float
    error: float


def stream(
    seed: int, population: Population, target: float, spoiling: Spoiling = lambda _: 0, unlabelled: float = 0
) -> Iterator[Stretch]:
    """`unlabelled` is the share of the wrong answers that reviewers pass over."""
    chance, tuner, now = random.Random(seed), Tuner(target), 0
    while now < DECISIONS:
        rate, spoilt = MAX_RATE if tuner.draws_more() else RATE, spoiling(now)
        decisions = 1 + int(math.log(1 - chance.random()) / math.log(1 - rate))
        yield Stretch(now, decisions, *population.at(tuner.threshold, spoilt))
        now += decisions
        certainty, wrong = chance.choice(population.answers)
        wrong = wrong or chance.random() < spoilt
        tuner.add(certainty, None if wrong and unlabelled and chance.random() < unlabelled else wrong)


def accepted(stretches: list[Stretch]) -> float:
    return sum(it.decisions * it.coverage for it in stretches)


def wrong(stretches: list[Stretch]) -> float:
    return sum(it.decisions * it.coverage * it.error for it in stretches)


def last_coverage(stretches: list[Stretch]) -> float:
    last_fifth = [it for it in stretches if it.start >= 0.8 * DECISIONS]
    return accepted(last_fifth) / sum(it.decisions for it in last_fifth)


def steady(streams: int, population: Population, target: float) -> dict[str, float]:
    best, figures = population.best(target)[0], []
    for seed in range(streams):
        run = [*stream(seed, population, target)]
        was_above = any(it.coverage and it.error > target for it in run)
        figures.append((was_above, last_coverage(run) / (best or 1), len(run)))
    above, coverage, labels = zip(*figures, strict=True)
    return {
        "share of streams that ever accepted above the target": fmean(above),
        "last fifth's coverage, as a share of the best": fmean(coverage),
        "median labels": median(labels),
        "most labels": max(labels),
    }


def passed_over(streams: int, population: Population, target: float) -> dict[str, float]:
    """Half of the wrong answers never get a label."""
    runs = (stream(seed, population, target, unlabelled=0.5) for seed in range(streams))
    above = [any(it.coverage and it.error > target for it in run) for run in runs]
    return {"share of streams that ever accepted above the target": fmean(above)}


def jump(streams: int, population: Population, target: float) -> dict[str, float]:
    """The error is three times the target for a while."""
    spoilt, best, figures = population.spoiling_to(3 * target, target), population.best(target), []
    for seed in range(streams):
        run = [*stream(seed, population, target, lambda now: spoilt * (JUMP_AT <= now < JUMP_ENDS))]
        during = [it for it in run if JUMP_AT <= it.start < JUMP_ENDS]
        rise = next((count for count, it in enumerate(during) if it.coverage < during[0].coverage), math.inf)
        back = (it.start for it in run if it.start >= JUMP_ENDS and it.coverage >= 0.9 * during[0].coverage)
        figures.append((rise, wrong(during), next(back, math.inf) - JUMP_ENDS, last_coverage(run) / best[0]))
    rises, wrongs, returns, coverage = zip(*figures, strict=True)
    return {
        "median labels until the threshold rose": median(rises),
        "median wrong answers accepted meanwhile": median(wrongs),
        "the same with the best fixed threshold": (JUMP_ENDS - JUMP_AT) * best[0] * 3 * target,
        "median decisions until 90% of the coverage was back": median(returns),
        "last fifth's coverage, as a share of the best": fmean(coverage),
    }


def drift(streams: int, population: Population, target: float) -> dict[str, float]:
    """The error climbs evenly, to three times the target at the stream's end."""
    spoilt, (coverage, error), figures = population.spoiling_to(3 * target, target), population.best(target), []
    for seed in range(streams):
        run = [*stream(seed, population, target, lambda now: spoilt * now / DECISIONS)]
        above = [it for it in run if it.error > target]
        figures.append((wrong(run) / max(1, accepted(run)), wrong(above)))
    errors, wrongs = zip(*figures, strict=True)
    crossed = (target - error) / (3 * target - error)
    return {
        "share of streams whose whole error was above the target": fmean(found > target for found in errors),
        "median error of a whole stream": median(errors),
        "median wrong answers accepted while above the target": median(wrongs),
        "the same with the best fixed threshold": DECISIONS * (1 - crossed) * coverage * 2 * target,
    }


@click.command(help=__doc__)
@click.argument("labelled", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--streams", default=200)
def main(labelled: Path, streams: int) -> None:
    sets = {
        "Banking77": Population.recorded(labelled / "recorded_jev_choice_banking77.jsonl"),
        "SMS": Population.recorded(labelled / "recorded_jev_noul_sms.jsonl"),
    }
    both = [("Banking77", 0.12), ("SMS", 0.05)]
    cases = {
        steady: [*both, ("Banking77", 0.05), ("SMS", 0.01)],
        passed_over: [("Banking77", 0.05)],
        jump: both,
        drift: [*both, ("SMS", 0.01)],
    }
    rows = [
        (
            f"{name} at {target:.0%}, {traffic.__name__.replace('_', ' ')}",
            figure,
            f"{value:,.0f}" if value > 10 else f"{value:.3f}",
        )
        for traffic, targets in cases.items()
        for name, target in targets
        for figure, value in traffic(streams, sets[name], target).items()
    ]
    print_table(("Case", "Figure", "Result"), rows)


if __name__ == "__main__":
    main()
