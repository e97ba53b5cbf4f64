"""Memory under a long load with every feature on, with callers who leave and a provider that fails."""

import asyncio
import itertools

import click
import uvloop

from benchmarks import workload
from benchmarks.callers import Caller, closed_loop, distinct_messages
from benchmarks.features import AUDIT, REDACT, pinned, tickets
from benchmarks.figures import print_table
from benchmarks.gateways import connection, running
from benchmarks.upstream import FAULTS, Collector, Upstream


async def _keep_leaving(port: int) -> None:
    for job in distinct_messages():
        caller = await Caller.connect(port)
        caller.send(workload.request_body(job.state))
        await asyncio.sleep(0.01)
        caller.transport.abort()


async def _keep_failing(upstream: Upstream) -> None:
    """Each fault in turn: first for one call in fifty, and then briefly for all."""
    for upstream.fault in itertools.cycle([*FAULTS, "hung"]):
        for upstream.fault_share, seconds in ((0.02, 9), (1.0, 1)):
            await asyncio.sleep(seconds)


async def measure(minutes: int, pause: float) -> None:
    first, second, rows = await Upstream(0.02).start(), await Upstream(0.02).start(), []
    stronger, collector = await Upstream(0.02).start(), Collector()
    await collector.start()
    recipe = pinned(
        *map(connection, (first, second, stronger)),
        collector=collector,
        escalate={"connection": "connection-2", "min_confidence": 0.5},
        rollouts={"next-step": {"mode": "shadow", "share": 0.2, "connection": "connection-2"}},
        budget={"usd": 1000, "per": "month"},
        record_state=True,
        state_retention_days=1,
        **AUDIT,
        **REDACT,
    )
    async with running(recipe) as gateway:
        troubles = [asyncio.create_task(work) for work in (_keep_leaving(gateway.port), _keep_failing(first))]
        for minute in range(1, minutes + 1):
            tally = await closed_loop(gateway.port, tickets(tagged=True), 64, 60, pause)
            rows.append((minute, tally.answered, tally.failed, gateway.memory_mb(), gateway.peak_memory_mb()))
        for trouble in troubles:
            trouble.cancel()
    print_table(("minute", "answered", "errors", "memory MB", "peak MB"), rows)


@click.command(help=__doc__)
@click.option("--minutes", default=10)
@click.option("--pause", default=0.0, help="Seconds that each of the 64 callers waits between requests.")
def main(minutes: int, pause: float) -> None:
    uvloop.run(measure(minutes, pause))


if __name__ == "__main__":
    main()
