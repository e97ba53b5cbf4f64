"""Knowing whether the database is up, and bringing it the records that it missed."""

import asyncio
import time
from contextlib import suppress

from sqlalchemy import Engine

from gateway.store.database import cause, migrate
from gateway.store.rows.row import Row
from gateway.store.threads import in_thread
from gateway.store.writing.backlog import Backlog
from gateway.store.writing.committer import Committer
from gateway.store.writing.spool import Spool
from gateway.telemetry.log import Log

_RETRY_EVERY = 0.5
_LOOK_EVERY = 2  # for the files of a process that has died


class Replayer:
    """The ledger is down from a commit that fails or is late, until a replay of the backlog ends in time.

    Meanwhile the writer hands every row to `keep`.
    """

    def __init__(self, engine: Engine, spool: Spool, committer: Committer, log: Log, late_after: float) -> None:
        self.up = True
        self.problem = ""  # why it was last down
        self.backlog = Backlog(spool.files)
        self._engine = engine
        self._spool = spool
        self._committer = committer
        self._log = log
        self._late_after = late_after
        self._is_failing = False  # as opposed to slow
        self._caught_up = asyncio.Event()
        self._wake = asyncio.Event()
        self._one_at_a_time = asyncio.Lock()

    def keep(self, row: Row) -> bool:
        """Keep a row for later. False if it was cut down or dropped for lack of space."""
        self._caught_up.clear()
        if self.up:
            self._wake.set()
        dropped, is_whole = self.backlog.dropped, self.backlog.add(row)
        if self.backlog.dropped and not dropped:
            self._log.error("records are being dropped: the data folder is full or cannot be written")
        return is_whole

    def mark_down(self, error: Exception) -> None:
        self._is_failing = not isinstance(error, TimeoutError)
        self.problem = cause(error) if self._is_failing else "a commit is late"
        self._caught_up.clear()
        if self.up:
            self.up = False
            self._wake.set()
            self._log.warning("ledger is down; records are queued", cause=self.problem)

    async def wait_until_caught_up(self, workspace: str | None) -> None:
        is_behind = not self.up or workspace is None or self.backlog.holds(workspace)
        if is_behind and not self._is_failing:
            await self._caught_up.wait()

    async def run(self) -> None:
        while True:
            self._wake.clear()
            await self.catch_up()
            with suppress(TimeoutError):
                async with asyncio.timeout(_LOOK_EVERY if self.up else _RETRY_EVERY):
                    await self._wake.wait()

    async def catch_up(self) -> None:
        async with self._one_at_a_time:
            try:
                await self._replay_all()
            except Exception as error:
                self.mark_down(error)

    async def _replay_all(self) -> None:
        if not self.up:
            await in_thread(self._reconnect)
        # Finished files go first. If those fail, the one that is being written stays open and grows.
        if self._spool.paths():
            await self._replay([])
        self._is_failing = False
        while not (self.up and self.backlog.is_empty and not self.backlog.in_memory):
            started, rows = time.monotonic(), self.backlog.hand_over()
            await self._replay(rows)
            self.backlog.stored(rows)
            if not self.up and time.monotonic() - started < self._late_after:
                self.up = True
                self._log.info("ledger is back")
        self._caught_up.set()

    def _reconnect(self) -> None:
        if self._engine.dialect.name == "postgresql":
            self._engine.pool.dispose()  # only a new connection finds where the address leads now
        migrate(self._engine)  # it may have been away at the start, or been replaced since

    async def _replay(self, rows_in_memory: list[Row]) -> None:
        if rows_in_memory:
            await in_thread(self._committer.commit, rows_in_memory)
        if damaged := await in_thread(self._spool.replay, self._committer.commit):
            self.backlog.dropped += damaged
            self._log.error("damaged lines in the spool were skipped", lines=damaged)
