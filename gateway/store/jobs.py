"""Periodic work that one replica does for all. Each job is leased, so another replica takes over from one that dies."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress

from sqlalchemy import Connection, update

from gateway.domain.errors import GatewayError
from gateway.store.database import database_time_us
from gateway.store.ledger import Ledger
from gateway.store.rows.bulk import SKIP_EXISTING, BulkInsert
from gateway.store.tables import jobs
from gateway.telemetry.background import BackgroundTasks

Step = Callable[[], Awaitable[bool | None]]  # True if there is more to do at once

LEASE_SECONDS = 8
_RENEW_EVERY = 2
_RELEASE_SECONDS = 1
_NEW_JOBS = BulkInsert(jobs, SKIP_EXISTING)


class Jobs:
    """A step is cancelled when its lease runs out, but a transaction that it began may still commit."""

    def __init__(self, ledger: Ledger, background: BackgroundTasks) -> None:
        self._ledger = ledger
        self._background = background
        self._holder = secrets.token_hex(8)
        self._leased: dict[str, asyncio.Event] = {}
        self._lease_ends: dict[str, float] = {}  # on the event loop's clock
        self._running: dict[str, asyncio.Timeout] = {}
        self._renewing = asyncio.Lock()

    def add(self, name: str, step: Step, every: float) -> None:
        """A step that the ledger fails is tried again after `every` seconds."""
        self._leased[name] = asyncio.Event()
        self._background.keep_running(name, lambda: self._run_while_leased(name, step, every))

    async def keep_leases(self) -> None:
        while True:
            async with self._renewing:
                await self._renew()
            await asyncio.sleep(_RENEW_EVERY)

    async def release(self) -> None:
        """So that another replica need not wait for the leases to run out."""
        if not (self._lease_ends and self._ledger.writer.up):
            return
        with suppress(GatewayError, TimeoutError):
            async with asyncio.timeout(_RELEASE_SECONDS):
                await self._renewing.acquire()  # for good, so that nothing is leased again
                self._hold([*self._lease_ends], until=0)
                await self._ledger.write(_release, self._holder)

    async def _renew(self) -> None:
        # Counted from before the query, so that this replica stops before the database lets another start.
        until = asyncio.get_running_loop().time() + LEASE_SECONDS
        with suppress(GatewayError):
            self._hold(await self._ledger.write(_lease, sorted(self._leased), self._holder), until)

    def _hold(self, names: list[str], until: float) -> None:
        for name in names:
            self._lease_ends[name] = until
            self._leased[name].set()
            if (running := self._running.get(name)) and not running.expired():
                running.reschedule(until)

    async def _run_while_leased(self, name: str, step: Step, every: float) -> None:
        while True:
            while self._lease_ends.get(name, 0) <= asyncio.get_running_loop().time():
                self._leased[name].clear()
                await self._leased[name].wait()
            try:
                with suppress(TimeoutError):
                    async with asyncio.timeout_at(self._lease_ends[name]) as self._running[name]:
                        await _repeat(step, every)
            finally:
                del self._running[name]


async def _repeat(step: Step, every: float) -> None:
    while True:
        has_more = None
        with suppress(GatewayError):  # logged by the ledger
            has_more = await step()
        await asyncio.sleep(0 if has_more else every)


def _lease(connection: Connection, names: list[str], holder: str) -> list[str]:
    _NEW_JOBS.run(connection, [(name, "", 0) for name in names])
    now_us, job = database_time_us(connection), jobs.c
    available = update(jobs).where(job.name.in_(names), (job.holder == holder) | (job.lease_ends_us < now_us))
    taken = available.values(holder=holder, lease_ends_us=now_us + LEASE_SECONDS * 1_000_000)
    return list(connection.scalars(taken.returning(job.name)))


def _release(connection: Connection, holder: str) -> None:
    connection.execute(update(jobs).where(jobs.c.holder == holder).values(lease_ends_us=0))
