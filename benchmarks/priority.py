"""How much longer a workspace's live calls take while its own backlog fills a connection's limit."""

import asyncio
from statistics import median
from typing import Any

import click
import uvloop

from benchmarks.callers import closed_loop, distinct_messages, open_loop
from benchmarks.figures import percentile, print_table
from benchmarks.gateways import connection, ours, running
from benchmarks.upstream import Upstream

LIMITS: list[tuple[dict[str, Any], float]] = [  # each with its live calls a second
    ({"requests_per_second": 20}, 8),
    ({"requests_per_second": 100}, 40),
    ({"max_concurrency": 16}, 40),
]
BACKLOG_CALLERS = 32


async def beside_a_backlog(limit: dict[str, Any], rate: float, rounds: int, seconds: float) -> tuple[object, ...]:
    upstream = await Upstream(0.1).start()
    upstream.most_per_second = limit.get("requests_per_second")
    rows = (job._replace(headers=b"decide-priority: low\r\n") for job in distinct_messages())
    usual_ms, added_ms, backlog_rates, errors = [], [], [], 0
    async with running(ours(connection(upstream, **limit))) as gateway:
        for _ in range(rounds):
            alone = await open_loop(gateway.port, distinct_messages(), rate, seconds)
            backlog, beside = await asyncio.gather(
                closed_loop(gateway.port, rows, BACKLOG_CALLERS, seconds, pause=0.01),
                open_loop(gateway.port, distinct_messages(), rate, seconds),
            )
            usual_ms.append(1000 * percentile(alone.latencies, 0.99))
            added_ms.append(1000 * percentile(beside.latencies, 0.99) - usual_ms[-1])
            backlog_rates.append(backlog.answered / backlog.seconds)
            errors += beside.failed
    ((name, value),) = limit.items()
    traffic = rate, median(backlog_rates), errors, upstream.calls - upstream.answered
    return f"`{name}: {value}`", *traffic, median(usual_ms), median(added_ms), max(added_ms)


async def measure(rounds: int, seconds: float) -> None:
    print_table(
        ("Limit", "live/s", "backlog/s", "live errors", "429s upstream", "p99 alone, ms", "added, ms", "worst round"),
        [await beside_a_backlog(limit, rate, rounds, seconds) for limit, rate in LIMITS],
    )


@click.command(help=__doc__)
@click.option("--rounds", default=3)
@click.option("--seconds", default=8.0, help="For each measurement.")
def main(rounds: int, seconds: float) -> None:
    uvloop.run(measure(rounds, seconds))


if __name__ == "__main__":
    main()
