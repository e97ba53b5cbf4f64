"""One process under many callers, against an upstream as slow as a real one."""

import click
import uvloop

from benchmarks.callers import distinct_messages
from benchmarks.figures import print_table, throughput
from benchmarks.gateways import connection, ours, running
from benchmarks.upstream import Upstream


async def measure(callers: int, upstream_ms: int, seconds: float) -> None:
    upstream = await Upstream(upstream_ms / 1000).start()
    async with running(ours(connection(upstream))) as gateway:
        result = await throughput(gateway, upstream, distinct_messages(), seconds, callers=callers)
        print_table(
            ("callers", "decisions/s", "CPU µs each", "peak MB"), [(callers, *result, gateway.peak_memory_mb())]
        )


@click.command(help=__doc__)
@click.option("--callers", default=256)
@click.option("--upstream-ms", default=100)
@click.option("--seconds", default=10.0)
def main(callers: int, upstream_ms: int, seconds: float) -> None:
    uvloop.run(measure(callers, upstream_ms, seconds))


if __name__ == "__main__":
    main()
