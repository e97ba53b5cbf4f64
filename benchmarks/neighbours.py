"""What one workspace sees while another abuses each thing that they share, under a cap on the gateway's memory."""

import asyncio
import gzip
import multiprocessing
import resource
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import click
import httpx
import msgspec
import uvloop

from benchmarks.callers import Caller, distinct_messages, distinct_numbers, key_of, open_loop
from benchmarks.figures import percentile, print_heading, print_row
from benchmarks.gateways import connection, ours, running
from benchmarks.upstream import Upstream
from benchmarks.workload import QUESTIONS, STEP, request_body

MEMORY_CAP = 512 * 10**6
RATE = 50  # of the well-behaved workspace, in requests a second
NEIGHBOURS_KEY = key_of(1)
GZIP = b"content-encoding: gzip\r\n"
OVER_ITS_LIMIT = {"rate_limit": {"requests_per_second": 0.1}}

Statuses = Counter[int]


class Abuse(NamedTuple):
    label: str
    run: Callable[[int, Statuses], Awaitable[object]]  # given the gateway's port; it goes on until it is cancelled
    settings: dict[str, Any] | None = None
    prepare: Callable[[int], Awaitable[None]] | None = None


class HangsOnRequest(Upstream):
    def respond(self, request: bytes) -> bytes | None:
        return None if b'"hang' in request[:100] else super().respond(request)


def sending(bodies: Callable[[int], bytes], callers: int, headers: bytes = b"") -> Callable[..., Awaitable[object]]:
    """Each caller sends again a tenth of a second after its reply. `bodies` makes one from a fresh number."""
    numbers = distinct_numbers()

    async def keep_sending(port: int, statuses: Statuses) -> None:
        while True:
            caller = await Caller.connect(port)
            try:
                statuses[await caller.send(bodies(next(numbers)), NEIGHBOURS_KEY, headers)] += 1
            finally:
                caller.transport.abort()
            await asyncio.sleep(0.1)

    return lambda port, statuses: asyncio.gather(*(keep_sending(port, statuses) for _ in range(callers)))


async def never_finish_uploads(port: int, statuses: Statuses) -> None:
    head = b"POST /v1/systemone HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer %b\r\n" % NEIGHBOURS_KEY.encode()
    unfinished = head + b"typesafe-danger-zone-images: true\r\ncontent-length: 30000001\r\n\r\n" + bytes(30_000_000)

    async def upload() -> None:
        while True:
            caller = await Caller.connect(port)
            try:
                statuses[await caller.send_bytes(unfinished)] += 1
            finally:
                caller.transport.abort()
            await asyncio.sleep(1)

    await asyncio.gather(*(upload() for _ in range(15)))


async def record_a_large_run(port: int) -> None:
    questions, caller = {"step": STEP | {"instructions": "Which? " * 70_000}}, await Caller.connect(port)
    for _ in range(600):
        await caller.send(request_body("A step", questions), NEIGHBOURS_KEY, b"decide-run-id: long\r\n")
    caller.transport.close()


async def read_the_run(port: int, statuses: Statuses) -> None:
    async with httpx.AsyncClient(headers={"authorization": f"Bearer {NEIGHBOURS_KEY}"}, trust_env=False) as client:

        async def keep_reading() -> None:
            while True:
                statuses[(await client.get(f"http://127.0.0.1:{port}/v1/runs/long", timeout=60)).status_code] += 1

        await asyncio.gather(*(keep_reading() for _ in range(4)))


@cache
def abuses() -> list[Abuse]:
    return list(_abuses())


def _abuses() -> Iterable[Abuse]:
    def numbered(body: bytes) -> Callable[[int], bytes]:
        return lambda number: body.replace(b"NUMBER", b"%d" % number, 1)

    def naming_a_model(number: int) -> bytes:
        return msgspec.json.encode({"model": f"jev-2.{number}.0", "state": "Hello", "questions": QUESTIONS})

    hanging = numbered(request_body("hang NUMBER"))
    bomb = gzip.compress(request_body([[[]]] * 800_000))
    just_allowed = gzip.compress(request_body([[]] * 120_000))
    long_questions = {f"q{number}": STEP | {"instructions": "Which? " * 560} for number in range(950)}
    questions = numbered(request_body("x", {"step": STEP | {"instructions": "NUMBER"}} | long_questions))
    yield Abuse("200 calls that hang upstream", sending(hanging, 200))
    yield Abuse("Calls that hang, with `timeout: 0.1`", sending(hanging, 20), {"timeout": 0.1})
    yield Abuse(
        "Gzip bodies that inflate to 4 MB, past its rate limit", sending(lambda _: bomb, 12, GZIP), OVER_ITS_LIMIT
    )
    yield Abuse("The same, with no rate limit", sending(lambda _: bomb, 12, GZIP))
    yield Abuse("States of 120,000 arrays, which are allowed", sending(lambda _: just_allowed, 12, GZIP))
    yield Abuse("4 MB of questions, past its rate limit", sending(questions, 8), OVER_ITS_LIMIT)
    yield Abuse("The same, with no rate limit", sending(questions, 8))
    yield Abuse("15 uploads of 30 MB that never finish", never_finish_uploads)
    yield Abuse(
        "80 calls that hang, with 4 MB states", sending(numbered(request_body("hang NUMBER" + " " * 4_000_000)), 80)
    )
    yield Abuse("Reading a run of 600 steps with 500 kB of questions", read_the_run, prepare=record_a_large_run)
    yield Abuse("A new model name in every call", sending(naming_a_model, 32))


def be_the_neighbour(number: int, port: int, seconds: float) -> Statuses:
    """In a process of its own, or the time to send its bodies would count as the other workspace's wait."""
    statuses: Statuses = Counter()

    async def run() -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await abuses()[number].run(port, statuses)

    uvloop.run(run())
    return statuses


async def measure(number: int, neighbour: Executor, upstream: Upstream, seconds: float) -> tuple[object, ...]:
    abuse = abuses()[number]
    async with running(ours(connection(upstream), workspaces=2, neighbour=abuse.settings)) as gateway:
        resource.prlimit(gateway.pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        if abuse.prepare:
            await abuse.prepare(gateway.port)
        usual = await open_loop(gateway.port, distinct_messages(), RATE, seconds / 3)
        abusing = asyncio.wrap_future(neighbour.submit(be_the_neighbour, number, gateway.port, seconds))
        meanwhile = await open_loop(gateway.port, distinct_messages(), RATE, seconds)
        if not (statuses := await abusing):
            raise SystemExit(f"{abuse.label}: the neighbour never got a reply.")
        usual_ms, meanwhile_ms = (percentile(tally.latencies, 0.99) * 1000 for tally in (usual, meanwhile))
        got = ", ".join(f"{count} × {status or 'closed'}" for status, count in statuses.most_common())  # noqa: RUF001
        return abuse.label, got, meanwhile.failed, meanwhile_ms - usual_ms, gateway.peak_memory_mb()


async def measure_all(seconds: float, only: str) -> None:
    upstream = await HangsOnRequest(0.02).start()
    print_heading(("The neighbour", "It gets", "The other's errors", "Rise in its p99, ms", "Peak memory, MB"))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=abuses) as neighbour:
        neighbour.submit(int).result()  # it is running before anything is timed
        for number, abuse in enumerate(abuses()):
            if only in abuse.label:
                print_row(await measure(number, neighbour, upstream, seconds))


@click.command(help=__doc__)
@click.option("--seconds", default=12.0, help="For each abuse.")
@click.option("--only", default="", help="Text in the names of the abuses to try.")
def main(seconds: float, only: str) -> None:
    uvloop.run(measure_all(seconds, only))


if __name__ == "__main__":
    main()
