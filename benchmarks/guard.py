"""A guarded canary on seeded streams, with a tenth of the traffic. The guard looks after every 200 decisions.

The baseline fails in 1% of decisions and is unsure in 20%. Of its accepted answers 5% are wrong, and 5% are audited.
"""

import random
from statistics import median
from typing import NamedTuple

import click

from benchmarks.figures import print_table
from gateway.domain.standings import Tally
from gateway.quality.comparison import Counts
from gateway.quality.guard import shown_worse, traffic_spans

SHARE, AUDITED = 0.1, 0.05
DECISIONS, BETWEEN_LOOKS, IN_AN_HOUR, IN_A_DAY = 100_000, 200, 2000, 48_000


class Rates(NamedTuple):
    failed: float = 0.01
    unsure: float = 0.2
    wrong: float = 0.05


CANDIDATES = {
    "Equal": Rates(),
    "Three times the failures": Rates(failed=0.03),
    "Three times the errors": Rates(wrong=0.15),
    "Twice the unsure answers": Rates(unsure=0.4),
}


def until_stopped(seed: int, candidate: Rates) -> tuple[int, int] | None:
    """The canary's decisions and labels until the guard stops it."""
    chance, rates = random.Random(seed).random, (candidate, Rates())
    hours: list[tuple[Tally, Tally]] = []
    days: list[Counts] = []
    for start in range(0, DECISIONS, BETWEEN_LOOKS):
        if start % IN_AN_HOUR == 0:
            hours.append((Tally(), Tally()))
            hour = [[0, 0, 0], [0, 0, 0]]
        if start % IN_A_DAY == 0:
            days.append(Counts(0, 0, 0, 0))
            day = [[0, 0], [0, 0]]
        for _ in range(BETWEEN_LOOKS):
            side = chance() >= SHARE
            hour[side][0] += 1
            if chance() < rates[side].failed:
                hour[side][1] += 1
            elif chance() < rates[side].unsure:
                hour[side][2] += 1
            elif chance() < AUDITED:
                day[side][0] += chance() < rates[side].wrong
                day[side][1] += 1
        hours[-1], days[-1] = (Tally(*hour[0]), Tally(*hour[1])), Counts(*day[0], *day[1])
        if shown_worse(traffic_spans(hours) | {"error": days}):
            return sum(ours.decisions for ours, _ in hours), sum(counts.of_ours for counts in days)
    return None


@click.command(help=__doc__)
@click.option("--streams", default=200)
def main(streams: int) -> None:
    rows = []
    for name, candidate in CANDIDATES.items():
        stops = [stop for seed in range(streams) if (stop := until_stopped(seed, candidate))]
        medians = [f"{median(column):,.0f}" for column in zip(*stops, strict=True)] or ["", ""]
        rows.append((name, f"{len(stops) / streams:.1%}", *medians))
    print_table(("Candidate", "Stopped", "Its median decisions until then", "Its median labels"), rows)


if __name__ == "__main__":
    main()
