"""What the error target's status shows on seeded streams of labels, looked at after every label."""

import random
from collections.abc import Callable, Iterator
from statistics import fmean, median

import click

from benchmarks.figures import print_table
from gateway.quality.monitor import Monitor

TARGET = 0.05
LABELS = 2000


def statuses(chance: random.Random, error_at: Callable[[int], float]) -> Iterator[str]:
    monitor = Monitor(TARGET)
    for number in range(LABELS):
        monitor.add(chance.random() < error_at(number))
        yield monitor.status()


def labels_until(status: str, stream: Iterator[str], start: int = 0) -> float:
    return next((number + 1 - start for number, seen in enumerate(stream) if number >= start and seen == status), 1e9)


def ever_broken(streams: int, error: float) -> float:
    chance = random.Random(1)
    return fmean("broken" in statuses(chance, lambda _: error) for _ in range(streams))


def looks_that_hold(streams: int, error: float) -> float:
    chance = random.Random(2)
    return fmean(status == "holds" for _ in range(streams) for status in statuses(chance, lambda _: error))


def median_wait(streams: int, status: str, before: float, after: float, change_at: int) -> float:
    """How many labels after the error changes the median stream first shows `status`."""
    chance = random.Random(3)
    return median(
        labels_until(status, statuses(chance, lambda number: before if number < change_at else after), change_at)
        for _ in range(streams)
    )


@click.command(help=__doc__)
@click.option("--streams", default=1000)
def main(streams: int) -> None:
    rows = [
        ("5% throughout", "streams that ever show broken", f"{ever_broken(streams, 0.05):.1%}"),
        ("7% throughout", "looks that show holds", f"{looks_that_hold(streams, 0.07):.2%}"),
        ("1% throughout", "median labels until holds", median_wait(streams, "holds", 0.01, 0.01, 0)),
    ]
    for at in (200, 1000, 1900):
        wait = median_wait(streams, "broken", 0.02, 0.3, at)
        rows.append((f"2%, then 30% from label {at}", "median labels until broken", wait))
    wait = median_wait(streams, "holds", 0.3, 0.01, 200)
    rows.append(("30%, then 1% from label 200", "median labels until holds", wait))
    print_table(("True error", "Figure", "Result"), rows)


if __name__ == "__main__":
    main()
