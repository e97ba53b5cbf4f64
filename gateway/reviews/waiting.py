"""Callers who wait for a hand-off to end. One poller reads the ledger for all of them."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from cachetools import TTLCache
from sqlalchemy import Connection

from gateway.domain.errors import GatewayError, Reason
from gateway.domain.handoffs import Handoff
from gateway.domain.records import id_prefix
from gateway.store.ledger import Ledger
from gateway.store.reading.handoffs import as_handoff, ended_after, find_handoff_row, last_end, no_such_handoff
from gateway.store.reading.paging import is_decision_id
from gateway.store.reading.queries import is_stored

MAX_WAIT_SECONDS = 30
MAX_WAITERS = 10_000  # for each workspace, in one process

_POLL_SECONDS = 0.2
_RETRY_SECONDS = 1
_MAY_BE_SPOOLED_US = 600 * 1_000_000  # a decision this young may still be in another replica's spool


@dataclass(eq=False)
class _Waiter:
    handoff: Handoff
    seen_until: int  # it had not ended by this point in the order of ends
    woken: asyncio.Event


class HandoffWaits:
    def __init__(self, ledger: Ledger, is_draining: Callable[[], bool]) -> None:
        self._ledger = ledger
        self._is_draining = is_draining
        self._waiters: set[_Waiter] = set()
        self._counts: Counter[str | None] = Counter()
        # A caller whose wait runs out asks again at once, and then goes on from where it was, with no query.
        self._timed_out: TTLCache[tuple[str | None, str], _Waiter] = TTLCache(MAX_WAITERS, _RETRY_SECONDS)

    async def wait(self, workspace: str | None, handoff_id: str, seconds: float) -> Handoff:
        """The hand-off when it ends, or as it stands after that many seconds."""
        if not is_decision_id(handoff_id):
            raise no_such_handoff()
        if seconds and self._counts[workspace] >= MAX_WAITERS:
            raise GatewayError(Reason.OVERLOADED, f"{MAX_WAITERS} callers are waiting already: use a webhook.")
        deadline = asyncio.get_running_loop().time() + min(seconds, MAX_WAIT_SECONDS)
        self._counts[workspace] += 1
        try:
            earlier = self._timed_out.pop((workspace, handoff_id), None) if seconds >= _RETRY_SECONDS else None
            waiter = earlier or await self._read(workspace, handoff_id, deadline)
            if waiter.handoff.status == "open":
                await self._until_woken(waiter, deadline)
            if seconds and not waiter.woken.is_set() and waiter.handoff.status == "open":
                self._timed_out[workspace, handoff_id] = waiter
            return waiter.handoff
        finally:
            self._counts[workspace] -= 1

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            if self._is_draining():  # they ask again, and reach another replica
                for waiter in self._waiters:
                    waiter.woken.set()
            elif self._waiters:
                with suppress(GatewayError):
                    await self._wake_ended([*self._waiters])

    async def _read(self, workspace: str | None, handoff_id: str, deadline: float) -> _Waiter:
        """A caller who is willing to wait is not told of an outage that ends in that time."""
        while True:
            try:
                found = self._ledger.poll_for(workspace, _current, workspace, handoff_id, self._ledger.is_catching_up)
                handoff, seen_until = await found
                return _Waiter(handoff, seen_until, asyncio.Event())
            except GatewayError as error:
                is_last_try = asyncio.get_running_loop().time() + _RETRY_SECONDS > deadline or self._is_draining()
                if error.reason is not Reason.UNAVAILABLE or is_last_try:
                    raise
            await asyncio.sleep(_RETRY_SECONDS)

    async def _until_woken(self, waiter: _Waiter, deadline: float) -> None:
        self._waiters.add(waiter)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout_at(deadline):
                    await waiter.woken.wait()
        finally:
            self._waiters.remove(waiter)

    async def _wake_ended(self, waiters: list[_Waiter]) -> None:
        rows = await self._ledger.poll(ended_after, min(waiter.seen_until for waiter in waiters))
        ended = {row.id: row for row in rows}
        for waiter in waiters if rows else ():
            waiter.seen_until = max(waiter.seen_until, rows[-1].ended_us)
            if row := ended.get(waiter.handoff.id):
                waiter.handoff = as_handoff(row)
                waiter.woken.set()


def _current(
    connection: Connection, workspace: str | None, handoff_id: str, is_catching_up: bool
) -> tuple[Handoff, int]:
    seen_until = last_end(connection)  # first, so that no end can fall between the two reads
    if row := find_handoff_row(connection, workspace, handoff_id):
        return as_handoff(row), seen_until
    now = time.time_ns() // 1000
    is_recent = id_prefix(now - _MAY_BE_SPOOLED_US) < handoff_id < id_prefix(now + 60 * 1_000_000)
    if (is_recent or is_catching_up) and not is_stored(connection, handoff_id):
        raise GatewayError(Reason.UNAVAILABLE, "That hand-off is not stored yet: try again shortly.")
    if row := find_handoff_row(connection, workspace, handoff_id):  # its decision was stored just now
        return as_handoff(row), seen_until
    raise no_such_handoff()
