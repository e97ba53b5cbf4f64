"""The load: callers on bare sockets, who check every answer."""

import asyncio
import itertools
import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from time import monotonic
from typing import Any, NamedTuple

import httptools

from benchmarks import workload


def key_of(workspace: int) -> str:
    return f"sk-benchmark-{workspace}"


KEY = key_of(0)


class Job(NamedTuple):
    state: Any
    questions: Any = workload.QUESTIONS
    key: str = KEY
    headers: bytes = b""


def distinct_numbers() -> Iterator[int]:
    return itertools.count(random.randrange(10**12))


def distinct_messages() -> Iterator[Job]:
    return (Job(workload.message(number)) for number in distinct_numbers())


@dataclass
class Tally:
    statuses: Counter[int] = field(default_factory=Counter)
    latencies: list[float] = field(default_factory=list)  # of the answered requests, in seconds
    seconds: float = 0.0

    @property
    def answered(self) -> int:
        return self.statuses[200]

    @property
    def failed(self) -> int:
        return self.statuses.total() - self.answered


class Caller(asyncio.Protocol):
    @classmethod
    async def connect(cls, port: int) -> "Caller":
        return (await asyncio.get_running_loop().create_connection(cls, "127.0.0.1", port))[1]

    def connection_made(self, transport: Any) -> None:
        self.transport = transport
        host = b"127.0.0.1:%d" % transport.get_extra_info("peername")[1]
        self._head = b"POST /v1/systemone HTTP/1.1\r\nhost: %b\r\ncontent-type: application/json\r\n" % host
        self._parser = httptools.HttpResponseParser(self)
        self._status: asyncio.Future[int] = asyncio.Future()

    def send(self, body: bytes, key: str = KEY, headers: bytes = b"") -> asyncio.Future[int]:
        fields = b"authorization: Bearer %b\r\ncontent-length: %d\r\n\r\n" % (key.encode(), len(body))
        return self.send_bytes(self._head + headers + fields + body)

    def send_bytes(self, request: bytes) -> asyncio.Future[int]:
        """The status, or 0 if the connection is lost."""
        self.body, self._status = b"", asyncio.Future()
        self.transport.write(request)
        return self._status

    async def ask(self, job: Job, tally: Tally) -> None:
        body, started = workload.request_body(job.state, job.questions), monotonic()
        status = await self.send(body, job.key, job.headers)
        tally.statuses[status] += 1
        if status == 200:
            tally.latencies.append(monotonic() - started)
            if workload.given_choice(self.body) != workload.right_choice(job.state):
                raise AssertionError(f"A wrong answer: {self.body!r}")

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def on_body(self, part: bytes) -> None:
        self.body += part

    def on_message_complete(self) -> None:
        if not self._status.done():
            self._status.set_result(self._parser.get_status_code())

    def connection_lost(self, _: Exception | None) -> None:
        if not self._status.done():
            self._status.set_result(0)


async def closed_loop(port: int, jobs: Iterator[Job], callers: int, seconds: float, pause: float = 0) -> Tally:
    """Each caller asks again as soon as it is answered, or after `pause`, until the time or the jobs run out."""
    tally, sockets = Tally(), [await Caller.connect(port) for _ in range(callers)]
    started = monotonic()

    async def keep_asking(caller: Caller) -> None:
        while monotonic() < started + seconds and (job := next(jobs, None)):
            await caller.ask(job, tally)
            if pause:
                await asyncio.sleep(pause)
        caller.transport.close()

    async with asyncio.timeout(seconds + 60):
        await asyncio.gather(*map(keep_asking, sockets))
    tally.seconds = monotonic() - started
    return tally


async def open_loop(port: int, jobs: Iterator[Job], rate: float, seconds: float, seed: int = 0) -> Tally:
    """Requests arrive at random at a set rate, answered or not, so that a stall cannot hide in a thinner load."""
    tally, chance = Tally(), random.Random(seed)
    idle = [await Caller.connect(port) for _ in range(int(rate * 0.2) + 8)]

    async def ask() -> None:
        caller = idle.pop(0) if idle else await Caller.connect(port)
        await caller.ask(next(jobs), tally)
        idle.append(caller)

    due = started = monotonic()
    async with asyncio.timeout(seconds + 60), asyncio.TaskGroup() as requests:
        while (due := due + chance.expovariate(rate)) < started + seconds:
            await asyncio.sleep(max(0, due - monotonic()))
            requests.create_task(ask())
    tally.seconds = monotonic() - started
    for caller in idle:
        caller.transport.close()
    return tally
