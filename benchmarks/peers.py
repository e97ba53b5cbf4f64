"""This gateway beside its peers: the same requests, the same fake upstream, in interleaved rounds."""

import asyncio
import itertools
from collections import defaultdict
from contextlib import AsyncExitStack
from statistics import median

import click
import uvloop

from benchmarks import gateways
from benchmarks.callers import closed_loop, distinct_messages, open_loop
from benchmarks.figures import TURNS, percentile, print_table, throughputs
from benchmarks.gateways import Running, running
from benchmarks.upstream import Upstream

OURS, RELEASE, GO, FUSE, LITELLM = "decide-gateway", "release 1.1", "rlcd-gateway", "jev-fuse", "LiteLLM"
DIRECT = "no gateway"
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
            await _measure_capacity(started, upstream, seconds, figures)
            upstream.delay = UPSTREAM_SECONDS
            await _measure_latency(started, upstream, seconds, figures)
    _report(figures, [*recipes])


async def _measure_capacity(started: dict[str, Running], upstream: Upstream, seconds: float, figures: Figures) -> None:
    repeated = list(itertools.islice(distinct_messages(), 200))
    for gateway in started.values():
        await closed_loop(gateway.port, iter(repeated), 64, 60)  # warms it up, and fills its cache if it has one
    misses = {name: (gateway, distinct_messages()) for name, gateway in started.items()}
    for name, missed in (await throughputs(misses, upstream, seconds)).items():
        figures[name, "rate"].append(missed.per_second)
        figures[name, "cpu"].append(missed.cpu_us)
    hits = {name: (started[name], itertools.cycle(repeated)) for name in started if name in (OURS, RELEASE, FUSE)}
    for name, hit in (await throughputs(hits, upstream, seconds, cached=True)).items():
        figures[name, "hit rate"].append(hit.per_second)
        figures[name, "hit cpu"].append(hit.cpu_us)
    for name, gateway in started.items():
        figures[name, "start"].append(gateway.start_seconds)
        figures[name, "memory"].append(gateway.memory_mb())


async def _measure_latency(started: dict[str, Running], upstream: Upstream, seconds: float, figures: Figures) -> None:
    """Ours, its release and the Go peer get half the slowest one's capacity; the others, half their own."""
    rates = {name: figures[name, "rate"][-1] / 2 for name in started}
    rates |= dict.fromkeys((DIRECT, OURS, RELEASE, GO), min(rates[OURS], rates[RELEASE], rates[GO]))
    ports = {DIRECT: upstream.port} | {name: gateway.port for name, gateway in started.items()}
    latencies: dict[str, list[float]] = {name: [] for name in ports}
    for name, gateway in started.items():
        await open_loop(gateway.port, distinct_messages(), rates[name], 1)  # opens its upstream sockets
    for turn in range(TURNS):
        for name, port in ports.items():
            tally = await open_loop(port, distinct_messages(), rates[name], seconds / TURNS, seed=turn)
            if tally.failed:
                raise SystemExit(f"{name} answered {dict(tally.statuses)}.")
            latencies[name] += tally.latencies
            await asyncio.sleep(0.3)  # so that its last writes do not slow the next one's turn
    for name in started:
        figures[name, "load"].append(rates[name])
        for measure, share in (("p50", 0.5), ("p99", 0.99)):
            added = percentile(latencies[name], share) - percentile(latencies[DIRECT], share)
            figures[name, measure].append(added * 1000)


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
