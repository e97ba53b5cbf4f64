"""What `hedge` does to the slowest calls, and what it costs, against calling the provider directly."""

import asyncio
import random
from collections.abc import Callable

import click
import uvloop

from benchmarks.callers import distinct_messages, open_loop
from benchmarks.figures import percentile, print_table
from benchmarks.gateways import connection, ours, running
from benchmarks.upstream import Upstream

SHARE = 0.05
STALL_SECONDS = 2.0


def usual() -> float:
    return random.gauss(0.1, 0.005)


PROVIDERS: dict[str, Callable[[], float]] = {
    "3% stall for 2 s": lambda: STALL_SECONDS if random.random() < 0.03 else usual(),
    "then all take 1 s": lambda: 10 * usual(),
}


async def measure(rate: float, seconds: float) -> None:
    upstream, rows = await Upstream().start(), []
    async with running(ours(connection(upstream), settings={"hedge": {"share": SHARE}})) as gateway:
        for provider, upstream.varying_delay in PROVIDERS.items():
            for way, port in (("directly", upstream.port), ("through the gateway", gateway.port)):
                calls = upstream.calls
                tally = await open_loop(port, distinct_messages(), rate, seconds)
                if tally.failed:
                    raise SystemExit(f"Statuses {dict(tally.statuses)}.")
                await asyncio.sleep(STALL_SECONDS)  # so that the calls that lost are billed
                more_calls = (upstream.calls - calls) / tally.answered - 1
                p50, p99 = (1000 * percentile(tally.latencies, share) for share in (0.5, 0.99))
                rows.append((provider, way, tally.answered, p50, p99, f"{more_calls:.2%}"))
    print_table(("The provider", "called", "requests", "p50 ms", "p99 ms", "more calls"), rows)


@click.command(help=__doc__)
@click.option("--rate", default=100.0, help="Requests a second.")
@click.option("--seconds", default=30.0, help="For each of the four measurements.")
def main(rate: float, seconds: float) -> None:
    uvloop.run(measure(rate, seconds))


if __name__ == "__main__":
    main()
