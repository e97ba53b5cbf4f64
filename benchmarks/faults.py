"""What callers and providers see when a provider dies, refuses everything, or enforces its limit."""

import asyncio
import itertools
from time import monotonic

import uvloop

from benchmarks.callers import closed_loop, distinct_messages
from benchmarks.figures import percentile, print_table
from benchmarks.gateways import connection, ours, running
from benchmarks.upstream import Upstream

OUTAGE_SECONDS = 10


async def first_connection_dies(death: str) -> tuple[object, ...]:
    first, second = await Upstream(0.1).start(), await Upstream(0.1).start()
    async with running(ours(connection(first), connection(second))) as gateway:
        load = asyncio.create_task(closed_loop(gateway.port, distinct_messages(), 64, OUTAGE_SECONDS + 12))
        await asyncio.sleep(2)
        calls = first.calls
        if death == "refused":
            first.stop()
        else:
            first.fault = death
        await asyncio.sleep(OUTAGE_SECONDS)
        wasted, answered, first.fault = first.calls - calls, first.answered, None
        if death == "refused":
            await first.start()
        recovered = monotonic()
        while first.answered < answered + 64 and not load.done():  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        back = "never" if load.done() else monotonic() - recovered
        tally = await load
    return death, tally.answered, tally.failed, max(tally.latencies), wasted, back


async def only_connection_refuses(fault: str) -> tuple[object, ...]:
    upstream = await Upstream(0.1).start()
    async with running(ours(connection(upstream))) as gateway:
        upstream.fault, upstream.calls = fault, 0
        tally = await closed_loop(gateway.port, distinct_messages(), 100, OUTAGE_SECONDS, pause=0.1)
    requests = tally.statuses.total()
    return fault, requests, ", ".join(map(str, tally.statuses)), upstream.calls, upstream.calls / requests


async def burst_at_an_enforced_limit() -> tuple[object, ...]:
    upstream = await Upstream(0.1).start()
    upstream.most_per_second = 20
    async with running(ours(connection(upstream, requests_per_second=20))) as gateway:
        tally = await closed_loop(gateway.port, itertools.islice(distinct_messages(), 100), 100, 60)
    return tally.answered, tally.failed, upstream.calls - upstream.answered, percentile(tally.latencies, 1)


async def measure() -> None:
    print_table(
        ("The first connection is", "answered", "errors", "slowest s", "calls while dead", "traffic back after s"),
        [await first_connection_dies(death) for death in ("refused", "hung", "529", "html")],
    )
    print_table(
        ("The only connection answers", "requests", "callers got", "upstream calls", "calls per request"),
        [await only_connection_refuses(fault) for fault in ("429", "429 with Retry-After")],
    )
    print_table(("answered of 100", "errors", "429s upstream", "slowest s"), [await burst_at_an_enforced_limit()])


if __name__ == "__main__":
    uvloop.run(measure())
