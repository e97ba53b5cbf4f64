"""A burst through the Python client: how many calls fail, and how many never reach the gateway's provider."""

import asyncio
import time
from collections import Counter
from dataclasses import dataclass

import click
import uvloop

from benchmarks.callers import KEY
from benchmarks.figures import print_table
from benchmarks.gateways import connection, ours, running
from benchmarks.upstream import Upstream
from decide_client import AsyncClient, DecideError


@dataclass
class Review:
    spam: bool


async def outcome(client: AsyncClient, number: int) -> str:
    try:
        await client.decide(Review, f"review {number}")
    except DecideError as error:
        return error.message
    return "answered"


async def measure(calls: int) -> None:
    upstream = await Upstream(0.2).start()
    async with (
        running(ours(connection(upstream))) as gateway,
        AsyncClient(f"http://127.0.0.1:{gateway.port}", KEY) as client,
    ):
        started, upstream.calls = time.monotonic(), 0
        outcomes = Counter(await asyncio.gather(*(outcome(client, number) for number in range(calls))))
        seconds = time.monotonic() - started
    print_table(("calls", "reached the provider", "seconds"), [(calls, upstream.calls, seconds)])
    print_table(("Outcome", "calls"), outcomes.most_common())


@click.command(help=__doc__)
@click.option("--calls", default=5000)
def main(calls: int) -> None:
    uvloop.run(measure(calls))


if __name__ == "__main__":
    main()
