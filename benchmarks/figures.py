"""Taking a measurement that checks itself, and printing figures as Markdown."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from benchmarks.callers import Job, closed_loop
from benchmarks.gateways import Running
from benchmarks.upstream import Upstream

TURNS = 5  # a shared machine's speed drifts within seconds, so those that are compared take short turns


class Throughput(NamedTuple):
    per_second: float
    cpu_us: float  # for each request


async def throughput(
    gateway: Running,
    upstream: Upstream,
    jobs: Iterator[Job],
    seconds: float,
    *,
    callers: int = 64,
    cached: bool = False,
) -> Throughput:
    cpu, calls = gateway.cpu_seconds(), upstream.calls
    tally = await closed_loop(gateway.port, jobs, callers, seconds)
    await _until_idle(gateway)
    expected = 0 if cached else tally.answered
    if tally.failed or upstream.calls - calls != expected:
        raise SystemExit(
            f"Statuses {dict(tally.statuses)}, and {upstream.calls - calls} upstream calls for {expected}."
        )
    return Throughput(tally.answered / tally.seconds, (gateway.cpu_seconds() - cpu) / tally.answered * 1e6)


async def throughputs(
    loads: dict[str, tuple[Running, Iterator[Job]]], upstream: Upstream, seconds: float, *, cached: bool = False
) -> dict[str, Throughput]:
    """One round of a comparison, in which each gateway gets its jobs for `seconds` in all."""
    turns: dict[str, list[Throughput]] = {name: [] for name in loads}
    for _ in range(TURNS):
        for name, (gateway, jobs) in loads.items():
            turns[name].append(await throughput(gateway, upstream, jobs, seconds / TURNS, cached=cached))
    return {name: Throughput(*map(fmean, zip(*turns[name], strict=True))) for name in loads}


async def _until_idle(gateway: Running) -> None:
    """What a gateway writes or counts after it has answered is its work too."""
    for _ in range(20):
        before = gateway.cpu_seconds()
        await asyncio.sleep(0.3)
        if gateway.cpu_seconds() - before < 0.03:
            return


def percentile(values: Iterable[float], share: float) -> float:
    ordered = sorted(values)
    return ordered[int(share * (len(ordered) - 1))]


def print_table(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    print_heading(list(headings))
    for row in rows:
        print_row(row)
    print()


def print_heading(names: Sequence[str]) -> None:
    print_row(names)
    print_row(["---"] * len(names))


def print_row(row: Iterable[object]) -> None:
    print("|", " | ".join(map(_cell, row)), "|", flush=True)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.1f}" if abs(value) >= 10 else f"{value:.2f}"
    return f"{value:,}" if isinstance(value, int) else str(value)
