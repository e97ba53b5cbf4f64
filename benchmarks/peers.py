"""This gateway beside its peers: the same requests, the same fake upstream, in interleaved rounds."""

import itertools
from collections import defaultdict
from contextlib import AsyncExitStack
from statistics import median

import click
import msgspec
import uvloop

from benchmarks import gateways
from benchmarks.callers import Tally, closed_loop, distinct_messages, open_loop
from benchmarks.figures import percentile, print_table, throughput
from benchmarks.gateways import Running, running
from benchmarks.upstream import Upstream

OURS, GO, FUSE, LITELLM = "decide-gateway", "rlcd-gateway", "jev-fuse", "LiteLLM"
LESS_THE_LEDGER = "decide-gateway, less its wait for the ledger"
UPSTREAM_SECONDS = 0.1

Figures = dict[tuple[str, str], list[float]]  # each round's value, by gateway and measure


async def compare(rounds: int, seconds: float) -> None:
    upstream = await Upstream().start()
    recipes = {
        OURS: gateways.ours(gateways.connection(upstream)),
        GO: gateways.rlcd_gateway(upstream),
        FUSE: gateways.jev_fuse(upstream),
        LITELLM: gateways.litellm(upstream),
    }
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
    _report(figures)


async def _measure_capacity(name: str, gateway: Running, upstream: Upstream, seconds: float, figures: Figures) -> None:
    repeated = list(itertools.islice(distinct_messages(), 200))
    await closed_loop(gateway.port, iter(repeated), 64, 60)  # warms it up, and fills its cache if it has one
    missed = await throughput(gateway, upstream, distinct_messages(), seconds)
    measures = {"rate": missed.per_second, "cpu": missed.cpu_us, "start": gateway.start_seconds}
    if name in (OURS, FUSE):
        hit = await throughput(gateway, upstream, itertools.cycle(repeated), seconds, cached=True)
        measures |= {"hit rate": hit.per_second, "hit cpu": hit.cpu_us}
    for measure, value in (measures | {"memory": gateway.memory_mb()}).items():
        figures[name, measure].append(value)


async def _measure_latency(started: dict[str, Running], upstream: Upstream, seconds: float, figures: Figures) -> None:
    """Ours and the Go peer get half the slower one's capacity; the others, half their own."""
    capacity = {name: figures[name, "rate"][-1] for name in started}
    capacity[OURS] = capacity[GO] = min(capacity[OURS], capacity[GO])
    direct = (await open_loop(upstream.port, distinct_messages(), capacity[OURS] / 2, seconds)).latencies
    for name, gateway in started.items():
        await open_loop(gateway.port, distinct_messages(), capacity[name] / 2, 1)  # opens its upstream sockets
        tally = await open_loop(gateway.port, distinct_messages(), capacity[name] / 2, seconds)
        if tally.failed:
            raise SystemExit(f"{name} answered {dict(tally.statuses)}.")
        series = {name: tally.latencies} | (
            {LESS_THE_LEDGER: _less_ledger_wait(gateway, tally)} if name == OURS else {}
        )
        for label, latencies in series.items():
            figures[label, "load"].append(capacity[name] / 2)
            for measure, share in (("p50", 0.5), ("p99", 0.99)):
                figures[label, measure].append((percentile(latencies, share) - percentile(direct, share)) * 1000)


def _less_ledger_wait(gateway: Running, tally: Tally) -> list[float]:
    lines = (gateway.folder / "log").read_bytes().splitlines()
    logged = [msgspec.json.decode(line) for line in lines if b"ledgerWaitMs" in line]
    waits = {it["id"]: it["ledgerWaitMs"] / 1000 for it in logged}
    return [latency - waits[decision] for latency, decision in zip(tally.latencies, tally.ids, strict=True)]


def _report(figures: Figures) -> None:
    def medians(name: str, *measures: str) -> list[object]:
        return [name, *(median(figures[name, it]) if figures[name, it] else "" for it in measures)]

    def ratios(peer: str, measure: str) -> list[float]:
        each = [theirs / own for theirs, own in zip(figures[peer, measure], figures[OURS, measure], strict=True)]
        return [median(each), min(each), max(each)]

    print_table(
        ("", "decisions/s", "CPU µs each", "hits/s", "CPU µs a hit", "memory MB", "start s"),
        [medians(it, "rate", "cpu", "hit rate", "hit cpu", "memory", "start") for it in (OURS, GO, FUSE, LITELLM)],
    )
    print_table(
        ("Work per CPU-second, ours over theirs", "median", "worst round", "best round"),
        [
            (f"decisions, against {GO}", *ratios(GO, "cpu")),
            (f"decisions, against {LITELLM}", *ratios(LITELLM, "cpu")),
            (f"cache hits, against {FUSE}", *ratios(FUSE, "hit cpu")),
        ],
    )
    print_table(
        ("Latency added to a 100 ms upstream", "at requests/s", "p50 ms", "p99 ms"),
        [medians(it, "load", "p50", "p99") for it in (OURS, LESS_THE_LEDGER, GO, FUSE, LITELLM)],
    )


@click.command(help=__doc__)
@click.option("--rounds", default=5)
@click.option("--seconds", default=5.0, help="For each measurement.")
def main(rounds: int, seconds: float) -> None:
    uvloop.run(compare(rounds, seconds))


if __name__ == "__main__":
    main()
