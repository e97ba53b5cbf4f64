"""Hand-offs: how soon an answer reaches its caller, a claim from a long queue, and what waiting callers cost others."""

import asyncio
import gc
import random
import tempfile
import time
from contextlib import AsyncExitStack
from itertools import islice
from statistics import median
from time import monotonic
from typing import Any

import click
import msgspec
import uvloop
from sqlalchemy import make_url

from benchmarks import workload
from benchmarks.callers import KEY, Caller, distinct_messages, distinct_numbers, open_loop
from benchmarks.figures import percentile, print_table
from benchmarks.gateways import Recipe, connection, ours, running
from benchmarks.upstream import Upstream
from gateway.domain.records import id_prefix
from gateway.store.database import open_database
from gateway.store.reading.queries import find_row
from gateway.store.rows.bulk import BulkInsert
from gateway.store.rows.storing import store
from gateway.store.tables import DAY_US, handoffs

SAMPLES = 200
RATE = 200  # of the other decisions, each second
ANSWER = {"value": {"step": "refund", "urgent": False}}


def recipe(upstream: Upstream, ledger: str = "") -> Recipe:
    settings = {"schemas": ["next-step@1"], "handoff": {"max_open": 10**6}}
    return ours(connection(upstream), ledger=ledger, settings=settings, schemas={"next-step.v1.yaml": workload.SCHEMA})


async def call(caller: Caller, path: str, body: Any = None) -> Any:
    text = b"" if body is None else msgspec.json.encode(body)
    head = f"{'GET' if body is None else 'POST'} {path} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {KEY}\r\n"
    if await caller.send_bytes(f"{head}content-length: {len(text)}\r\n\r\n".encode() + text) != 200:
        raise SystemExit(f"{path}: {caller.body!r}")
    return msgspec.json.decode(caller.body)


async def hand_off(caller: Caller) -> str:
    body = {"state": workload.message(next(distinct_numbers())), "minConfidence": 1}
    return str((await call(caller, "/v1/decide/next-step", body))["handoff"]["id"])


def lengthen_queue(url: str, model_id: str, count: int) -> None:
    """With copies of one hand-off."""
    engine, now = open_database(make_url(url.replace("postgresql:", "postgresql+psycopg:"))), time.time_ns() // 1000
    with engine.connect() as ledger:
        model = find_row(ledger, None, model_id)
        assert model is not None
        ids = (f"{id_prefix(now + number)}{number:012x}" for number in range(count))
        while batch := list(islice(ids, 2000)):
            store(
                ledger,
                [msgspec.structs.replace(model, id=it, record=model.record.replace(model_id, it)) for it in batch],
            )
            queued = (model.workspace, model.schema_label, None, None, "open", now + DAY_US, 0, None, None)
            BulkInsert(handoffs).run(ledger, [(it, *queued) for it in batch])
            ledger.commit()
    engine.dispose()


async def measure_queue(upstream: Upstream, url: str, tasks: int) -> None:
    async with running(recipe(upstream, url)) as one, running(recipe(upstream, url)) as another:
        reviewer, waiter = await Caller.connect(one.port), await Caller.connect(another.port)
        await asyncio.to_thread(lengthen_queue, url, await hand_off(reviewer), tasks)
        times: dict[str, list[float]] = {"Opening one": [], "A claim": [], "From an answer to the waiting caller": []}
        opening, claiming, reaching = times.values()
        for number in range(SAMPLES):
            started = monotonic()
            await hand_off(reviewer)
            opening.append(monotonic() - started)
            started = monotonic()
            task = await call(reviewer, "/v1/reviews/claim", {"schema": "next-step"} if number % 2 else {})
            claiming.append(monotonic() - started)
            waiting = asyncio.create_task(call(waiter, f"/v1/handoffs/{task['id']}?wait=30"))
            await asyncio.sleep(random.uniform(0.02, 0.2))
            started = monotonic()
            await call(reviewer, f"/v1/reviews/{task['id']}/answer", ANSWER)
            if (await waiting)["value"] != ANSWER["value"]:
                raise SystemExit("The caller got another answer.")
            reaching.append(monotonic() - started)
    rows = [(name, *(percentile(own, share) * 1000 for share in (0.5, 0.99, 1))) for name, own in times.items()]
    print_table((f"With {tasks:,} waiting, ms", "median", "p99", "longest"), rows)


async def keep_waiting(port: int, handoff_id: str) -> None:
    caller, seconds = await Caller.connect(port), random.uniform(0, 30)  # so that they do not all ask again at once
    while True:
        await call(caller, f"/v1/handoffs/{handoff_id}?wait={seconds}")
        seconds = 30


async def measure_waiters(upstream: Upstream, waiters: int, rounds: int) -> None:
    """Two gateways with nobody waiting show the noise."""
    names = ("Nobody waits", "Nobody waits, again", f"{waiters:,} callers wait")
    async with AsyncExitStack() as stack:
        gateways = {name: await stack.enter_async_context(running(recipe(upstream))) for name in names}
        caller = await Caller.connect(port := gateways[names[-1]].port)
        waiting = [asyncio.create_task(keep_waiting(port, await hand_off(caller))) for _ in range(waiters)]
        p99s: dict[str, list[float]] = {name: [] for name in names}
        others = (job._replace(headers=b"decide-handoff: never\r\n") for job in distinct_messages())
        gc.freeze()  # a long collection in this process would be counted as the gateway's delay
        for _ in range(rounds):
            for name, gateway in gateways.items():
                tally = await open_loop(gateway.port, others, RATE, 4)
                p99s[name].append(percentile(tally.latencies, 0.99) * 1000)
        if not all(task.cancel() for task in waiting):
            raise SystemExit("A waiting caller failed.")
    rows = [(name, median(own), min(own), max(own)) for name, own in p99s.items()]
    print_table(("Other decisions' p99, ms", "median round", "best", "worst"), rows)


async def measure(postgres: str, tasks: int, waiters: int, rounds: int) -> None:
    upstream = await Upstream().start()
    with tempfile.TemporaryDirectory() as folder:
        await measure_queue(upstream, postgres or f"sqlite:///{folder}/ledger.sqlite", tasks)
    if waiters:
        await measure_waiters(upstream, waiters, rounds)


@click.command(help=__doc__)
@click.option("--postgres", default="", help="An empty database's URL, for the queue. The default is SQLite.")
@click.option("--tasks", default=100_000)
@click.option("--waiters", default=2000)
@click.option("--rounds", default=7)
def main(postgres: str, tasks: int, waiters: int, rounds: int) -> None:
    uvloop.run(measure(postgres, tasks, waiters, rounds))


if __name__ == "__main__":
    main()
