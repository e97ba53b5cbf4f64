"""This gateway beside its peers: the same requests, the same fake upstream, in interleaved rounds."""

import itertools
from collections import defaultdict
from contextlib import AsyncExitStack
from statistics import median

import click
import uvloop

from benchmarks import gateways
from benchmarks.callers import closed_loop, distinct_messages, open_loop
from benchmarks.figures import percentile, print_table, throughput
from benchmarks.gateways import Running, running
from benchmarks.upstream import Upstream

OURS, RELEASE, GO, FUSE, LITELLM = "decide-gateway", "release 1.0", "rlcd-gateway", "jev-fuse", "LiteLLM"
UPSTREAM_SECONDS = 0.1

Figures = dict[tuple[str, str], list[float]]  # each round's value, by gateway and measure


async def compare(rounds: int, seconds: float, without: tuple[str, ...]) -> None:
    upstream = await Upstream().start()
    recipes = {
        OURS: gateways.ours(gateways.connection(upstream)),
        RELEASE: gateways.ours(gateways.connection(upstream), released=True),
        GO: gateways.rlcd_gateway(upstream),
        FUSE: gateways.jev_fuse(upstream),
        LITELLM: gateways.litellm(upstream),
    }
    recipes = {name: recipe for name, recipe in recipes.items() if name not in without}
    figures: Figures = defaultdict(list)
    for number in range(rounds):
        click.echo(f"Round {number + 1} of {rounds}", err=True)
        order = [*recipes][number % len(recipes) :] + [*recipes][: number % len(recipes)]
        async with AsyncExitStack() as stack:
            started = {name: await stack.enter_async_context(running(recipes[name])) for name in order}
            upstream.delay = 0
            for name, gateway in started.items():
                await _measure_capacity(name, gateway, upstream, seconds, figures)
            upstream.delay = UPSTREAM_SECONDS
            await _measure_latency(started, upstream, seconds, figures)
    _report(figures, [*recipes])


async def _measure_capacity(name: str, gateway: Running, upstream: Upstream, seconds: float, figures: Figures) -> None:
    repeated = list(itertools.islice(distinct_messages(), 200))
    await closed_loop(gateway.port, iter(repeated), 64, 60)  # warms it up, and fills its cache if it has one
    missed = await throughput(gateway, upstream, distinct_messages(), seconds)
    measures = {"rate": missed.per_second, "cpu": missed.cpu_us, "start": gateway.start_seconds}
    if name in (OURS, RELEASE, FUSE):
        hit = await throughput(gateway, upstream, itertools.cycle(repeated), seconds, cached=True)
        measures |= {"hit rate": hit.per_second, "hit cpu": hit.cpu_us}
    for measure, value in (measures | {"memory": gateway.memory_mb()}).items():
        figures[name, measure].append(value)


async def _measure_latency(started: dict[str, Running], upstream: Upstream, seconds: float, figures: Figures) -> None:
    """Ours, its release and the Go peer get half the slowest one's capacity; the others, half their own."""
    capacity = {name: figures[name, "rate"][-1] for name in started}
    capacity |= dict.fromkeys((OURS, RELEASE, GO), min(capacity[OURS], capacity[RELEASE], capacity[GO]))
    direct = (await open_loop(upstream.port, distinct_messages(), capacity[OURS] / 2, seconds)).latencies
    for name, gateway in started.items():
        await open_loop(gateway.port, distinct_messages(), capacity[name] / 2, 1)  # opens its upstream sockets
        tally = await open_loop(gateway.port, distinct_messages(), capacity[name] / 2, seconds)
        if tally.failed:
            raise SystemExit(f"{name} answered {dict(tally.statuses)}.")
        figures[name, "load"].append(capacity[name] / 2)
        for measure, share in (("p50", 0.5), ("p99", 0.99)):
            figures[name, measure].append((percentile(tally.latencies, share) - percentile(direct, share)) * 1000)


def _report(figures: Figures, names: list[str]) -> None:
    def medians(*measures: str) -> list[list[object]]:
        return [
            [name, *(median(figures[name, measure]) if figures[name, measure] else "" for measure in measures)]
            for name in names
        ]

    def ratios(peer: str, measure: str) -> list[float]:
        each = [theirs / own for theirs, own in zip(figures[peer, measure], figures[OURS, measure], strict=True)]
        return [median(each), min(each), max(each)]

    print_table(
        ("", "decisions/s", "CPU µs each", "hits/s", "CPU µs a hit", "memory MB", "start s"),
        medians("rate", "cpu", "hit rate", "hit cpu", "memory", "start"),
    )
    print_table(
        ("Theirs over ours", "median", "worst round", "best round"),
        [
            (f"{label}, against {peer}", *ratios(peer, measure))
            for label, measure in (("CPU a decision", "cpu"), ("CPU a cache hit", "hit cpu"), ("start", "start"))
            for peer in names[1:]
            if figures[peer, measure]
        ],
    )
    print_table(
        ("Latency added to a 100 ms upstream", "at requests/s", "p50 ms", "p99 ms", "worst p50", "worst p99"),
        [[*row, max(figures[row[0], "p50"]), max(figures[row[0], "p99"])] for row in medians("load", "p50", "p99")],
    )


@click.command(help=__doc__)
@click.option("--rounds", default=5)
@click.option("--seconds", default=5.0, help="For each measurement.")
@click.option("--without", multiple=True, type=click.Choice([FUSE, LITELLM]), help="A slow peer to leave out.")
def main(rounds: int, seconds: float, without: tuple[str, ...]) -> None:
    uvloop.run(compare(rounds, seconds, without))


if __name__ == "__main__":
    main()
