"""The memory of `batch` on a small and a large file, and its output and its bill when it is killed three times."""

import asyncio
import csv
import os
import sys
import tempfile
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import click
import uvloop

from benchmarks import workload
from benchmarks.callers import KEY, key_of
from benchmarks.figures import print_table
from benchmarks.gateways import ROOT, Running, connection, ours, running
from benchmarks.upstream import Upstream
from gateway.batch.files.formats import write_table

IN_FLIGHT = 16
SCHEMAS = {"step.v1.yaml": workload.SCHEMA}


class Result(NamedTuple):
    peak_mb: float
    calls: int
    rows: list[list[str]]  # without their decisions' ids


async def run_batch(through: str, suffix: str, rows: int, kills: int) -> Result:
    upstream = await Upstream().start()
    recipe = ours(connection(upstream), settings={"schemas": ["step@1"], "cache": {"ttl": 0}}, schemas=SCHEMAS)
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if through == "--url":
            target = f"http://127.0.0.1:{(await stack.enter_async_context(running(recipe))).port}"
        else:
            ours(connection(upstream), settings={"schemas": ["step@1"]}, schemas=SCHEMAS)(folder, 0)
            target = "gateway.yaml"
        tickets = ([f"{number:07}", workload.message(number)] for number in range(rows))
        write_table(folder / f"in{suffix}", ["id", "state"], tickets, None)
        arguments = ["step", f"in{suffix}", "--output", "out.csv", through, target, "--concurrency", str(IN_FLIGHT)]
        before = upstream.calls
        stops = [before + rows * (kill + 1) // (kills + 1) for kill in range(kills)]
        peaks = [await _peak_mb(arguments, folder, upstream, stop) for stop in (*stops, None)]
        upstream.stop()
        return Result(max(peaks), upstream.calls - before, _checked_output(folder / "out.csv", rows))


async def _peak_mb(arguments: list[str], folder: Path, upstream: Upstream, kill_at_call: int | None) -> float:
    variables = {"PROVIDER_KEY": KEY, "DECIDE_API_KEY": key_of(0), "DECIDE_DATA_DIR": str(folder)}
    variables |= {"PATH": os.environ["PATH"], "PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-m", "gateway", "batch", *arguments]
    process = await asyncio.create_subprocess_exec(*command, cwd=folder, env=variables, stdout=sys.stderr)
    peak = 0.0
    while process.returncode is None:
        with suppress(OSError, IndexError):  # it has just ended
            peak = Running(process.pid, 0, folder, 0).peak_memory_mb()
        if kill_at_call and upstream.calls >= kill_at_call:
            process.kill()
            await process.wait()
            return peak
        await asyncio.sleep(0.02)
    if process.returncode or kill_at_call:
        raise SystemExit(f"The batch ended with {process.returncode}.")
    return peak


def _checked_output(path: Path, count: int) -> list[list[str]]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        _, *rows = csv.reader(file)
    states = map(workload.message, range(count))
    right = [[f"{number:07}", state, workload.right_choice(state)] for number, state in enumerate(states)]
    if [row[:3] for row in rows] != right:
        raise SystemExit("The output is not right.")
    return [row[:-1] for row in rows]


async def measure(through: str, suffix: str, rows: int) -> tuple[object, ...]:
    small = await run_batch(through, suffix, rows // 10, kills=0)
    large = await run_batch(through, suffix, rows, kills=0)
    killed = await run_batch(through, suffix, rows, kills=3)
    memory = small.peak_mb, large.peak_mb, large.peak_mb / small.peak_mb
    return through, suffix, *memory, killed.peak_mb, "yes" if killed.rows == large.rows else "NO", killed.calls - rows


@click.command(help=__doc__)
@click.option("--rows", default=100_000)
@click.option("--through", type=click.Choice(["--config", "--url"]), multiple=True, default=["--config", "--url"])
@click.option("--suffix", default=".csv", help="The input's format.")
def main(rows: int, through: tuple[str, ...], suffix: str) -> None:
    headings = ("Through", "Input", f"MB for {rows // 10:,} rows", f"MB for {rows:,}", "Ratio", "MB when killed")
    results = [uvloop.run(measure(way, suffix, rows)) for way in through]
    print_table((*headings, "Same output", "Calls made twice"), results)


if __name__ == "__main__":
    main()
