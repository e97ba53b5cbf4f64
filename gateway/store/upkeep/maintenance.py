"""A server's background work on the ledger: indexing release 1.0's rows, and removing old states and records."""

import asyncio
import time
from collections.abc import Callable, Iterable
from typing import Concatenate, ParamSpec

from sqlalchemy import Connection, Engine

from gateway.store.database import cause
from gateway.store.tables import DAY_US
from gateway.store.threads import in_thread
from gateway.store.upkeep.backfill import backfill
from gateway.store.upkeep.erasure import expire_states
from gateway.store.upkeep.pruning import prune
from gateway.store.writing.writer import LedgerWriter
from gateway.telemetry.log import Log
from gateway.workspaces.workspace import Workspace

P = ParamSpec("P")

_PRUNE_EVERY = 3600
_PAUSE_AFTER_FAILURE = 10


class Maintenance:
    def __init__(self, engine: Engine, writer: LedgerWriter, log: Log) -> None:
        self._engine = engine
        self._writer = writer
        self._log = log
        self._prune_at = 0.0

    async def step(self, retention_days: int, workspaces: Iterable[Workspace]) -> bool:
        """One batch of each kind of work. True if there is more."""
        if not self._writer.up:
            return False
        now_us = time.time_ns() // 1000
        has_more = await self._batch(backfill)
        for workspace in workspaces:
            if days := workspace.state_retention_days:
                has_more |= await self._batch(expire_states, workspace.name, now_us - days * DAY_US)
        if time.monotonic() >= self._prune_at:
            has_more |= await self._batch(self._prune, now_us // DAY_US - retention_days)
        return has_more

    def _prune(self, connection: Connection, before_day: int) -> bool:
        has_more = prune(connection, before_day)
        if not has_more:
            self._prune_at = time.monotonic() + _PRUNE_EVERY
        return has_more

    async def _batch(self, step: Callable[Concatenate[Connection, P], bool], *args: P.args, **kwargs: P.kwargs) -> bool:
        def run() -> bool:
            with self._engine.begin() as connection:
                return step(connection, *args, **kwargs)

        started = time.monotonic()
        try:
            has_more = await in_thread(run)
        except Exception as error:  # one step's failure must not stop the others
            self._log.warning("the ledger's upkeep failed, and is tried again", step=step.__name__, cause=cause(error))
            await asyncio.sleep(_PAUSE_AFTER_FAILURE)
            return False
        if has_more:
            await asyncio.sleep(time.monotonic() - started)  # leaves half of the time to decisions and their commits
        return has_more
