"""What 10,000 issued keys add to a decision and to another run-time change, and the queries that wrong keys cause."""

import asyncio
import logging
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AsyncExitStack, redirect_stderr
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from time import monotonic, process_time

import click
import httpx
import uvloop
from sqlalchemy import Engine, event, insert, make_url

from benchmarks import workload
from benchmarks.callers import Job, closed_loop, distinct_numbers
from benchmarks.figures import print_table, throughputs
from benchmarks.gateways import Launch, Recipe, connection, ours, running
from benchmarks.upstream import Upstream
from gateway.api.app import create_app
from gateway.config import ConfigSource, load
from gateway.domain.changes import ChangeKind
from gateway.service import Service
from gateway.store.changes import announce_changes, record_change
from gateway.store.counters import next_numbers
from gateway.store.database import writing
from gateway.store.rows.row import json_text
from gateway.store.tables import changes
from gateway.telemetry.log import make_log
from gateway.workspaces.issued_keys import ISSUED_KEY, MAX_ISSUED_KEYS, IssuedKey
from gateway.workspaces.keys import key_digest

COUNTS = (1, MAX_ISSUED_KEYS)
WRONG_KEYS = 5000
ANOTHER_KIND = ChangeKind("threshold", float)


def with_keys(upstream: Upstream, count: int) -> Recipe:
    def launch(folder: Path, port: int) -> Launch:
        url = f"sqlite:///{folder}/ledger.sqlite"
        with writing(make_url(url)) as engine, engine.begin() as ledger:
            rows = [_issued(number, n) for n, number in enumerate(next_numbers(ledger, count))]
            ledger.execute(insert(changes), rows)
            announce_changes(ledger)
        return ours(connection(upstream), ledger=url, settings={"issue_keys": True})(folder, port)

    return launch


def _issued(number: int, n: int) -> dict[str, object]:
    digest, scopes = key_digest(b"issued-%d" % n), frozenset(("decide",))
    key = IssuedKey(id=f"key_{n:020x}", digest=digest, scopes=scopes, issued_at=datetime.now(UTC), issued_by="app")
    return {"number": number, "kind": ISSUED_KEY.name, "workspace": "team-0", "name": f"k{n}", "value": json_text(key)}


async def decisions(upstream: Upstream, rounds: int, seconds: float) -> None:
    variants = {
        "one key": (1, 1),
        "10,000 keys, one calling": (COUNTS[1], 1),
        "10,000 keys, all calling": (COUNTS[1],) * 2,
    }
    cpu: dict[str, list[float]] = defaultdict(list)
    async with AsyncExitStack() as stack:
        loads = {}
        for name, (count, calling) in variants.items():
            gateway = await stack.enter_async_context(running(with_keys(upstream, count)))
            loads[name] = gateway, _jobs(calling)
            await closed_loop(gateway.port, loads[name][1], 64, 1)
        for _ in range(rounds):
            for name, result in (await throughputs(loads, upstream, seconds)).items():
                cpu[name].append(result.cpu_us)
    ratios = {name: [many / one for many, one in zip(cpu[name], cpu["one key"], strict=True)] for name in cpu}
    rows = [(name, median(cpu[name]), median(ratios[name]), max(ratios[name])) for name in cpu]
    print_table(("A decision with", "CPU µs each", "against one key", "worst round"), rows)


def _jobs(calling: int) -> Iterator[Job]:
    return (Job(workload.message(n), key=f"issued-{n % calling}") for n in distinct_numbers())


async def in_process(upstream: Upstream, count: int) -> tuple[int, float, int, int, float]:
    """The gateway runs in this process, so that every statement that SQLite runs can be counted."""
    statements: list[str] = []
    event.listen(Engine, "connect", lambda raw, _: raw.set_trace_callback(statements.append))
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log, redirect_stderr(log):  # noqa: ASYNC230
        os.environ |= with_keys(upstream, count)(Path(folder), 0)[1]
        async with Service.running(
            load(ConfigSource(Path(folder, "gateway.yaml"))), make_log(logging.ERROR)
        ) as service:
            change_ms = median([await _cpu_ms_of_a_change(service, n / 100) for n in range(50)])
            statements.clear()
            started = monotonic()
            await _flood(service)
            polls = sum("FROM counters" in statement for statement in statements)
            return count, change_ms, len(statements) - polls, polls, monotonic() - started


async def _cpu_ms_of_a_change(service: Service, value: float) -> float:
    started = process_time()
    await service.ledger.write(record_change, ANOTHER_KIND, "team-0", "step", value)
    await service.changes.refresh()
    return (process_time() - started) * 1000


async def _flood(service: Service) -> None:
    transport = httpx.ASGITransport(create_app(service))
    async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as client:
        for n in range(WRONG_KEYS):
            method, path = ("POST", "/v1/decide") if n % 2 else ("GET", "/v1/keys")
            if (await client.request(method, path, headers={"authorization": f"Bearer dgk_{n}"})).status_code != 401:
                raise SystemExit("A wrong key was not refused.")
            await asyncio.sleep(0)  # so that the gateway's own polling goes on


async def measure(rounds: int, seconds: float) -> None:
    upstream = await Upstream().start()
    headings = (
        "Issued keys",
        "CPU ms for another change",
        f"Queries for {WRONG_KEYS:,} wrong keys",
        "Polls for changes",
        "in seconds",
    )
    print_table(headings, [await in_process(upstream, count) for count in COUNTS])
    if rounds:
        await decisions(upstream, rounds, seconds)


@click.command(help=__doc__)
@click.option("--rounds", default=5)
@click.option("--seconds", default=5.0, help="For each measurement.")
def main(rounds: int, seconds: float) -> None:
    uvloop.run(measure(rounds, seconds))


if __name__ == "__main__":
    main()
