"""How a decision's CPU grows with its state, its questions and the number of workspaces."""

import itertools
from collections.abc import Iterator
from statistics import median

import click
import uvloop

from benchmarks import workload
from benchmarks.callers import Job, closed_loop, distinct_messages, key_of
from benchmarks.figures import print_table, throughputs
from benchmarks.gateways import connection, ours, running
from benchmarks.upstream import Upstream


def _states(kilobytes: int) -> Iterator[Job]:
    turns = [{"role": "user", "content": workload.message(number)[:70]} for number in range(kilobytes * 10)]
    return (Job({"ticket": job.state, "messages": turns}) for job in distinct_messages())


def _questions(count: int) -> Iterator[Job]:
    questions = {"step": workload.STEP} | {f"question-{number}": workload.STEP for number in range(count - 1)}
    return (Job(job.state, questions) for job in distinct_messages())


def _keys(count: int) -> Iterator[Job]:
    keys = itertools.cycle(map(key_of, range(count)))
    return (Job(job.state, key=next(keys)) for job in distinct_messages())


async def measure(rounds: int, seconds: float) -> None:
    upstream, rows = await Upstream().start(), []
    async with running(ours(connection(upstream))) as one, running(ours(connection(upstream), workspaces=1000)) as many:
        await closed_loop(many.port, itertools.islice(_keys(1000), 2000), 64, 60)  # each one's first is dearer
        for label, large, small in (
            ("a 100 kB state, against 10 kB", (one, _states(100)), (one, _states(10))),
            ("100 questions, against 10", (one, _questions(100)), (one, _questions(10))),
            ("1,000 workspaces, against 1", (many, _keys(1000)), (one, _keys(1))),
        ):
            results = [await throughputs({"large": large, "small": small}, upstream, seconds) for _ in range(rounds)]
            ratios = [result["large"].cpu_us / result["small"].cpu_us for result in results]
            rows.append((label, median(ratios), max(ratios)))
    print_table(("CPU for each decision", "median", "worst round"), rows)


@click.command(help=__doc__)
@click.option("--rounds", default=5)
@click.option("--seconds", default=5.0, help="For each measurement.")
def main(rounds: int, seconds: float) -> None:
    uvloop.run(measure(rounds, seconds))


if __name__ == "__main__":
    main()
