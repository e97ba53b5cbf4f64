"""The ledger as the running gateway uses it: reads and writes that never block the loop, or hang a caller."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy import URL, Connection
from sqlalchemy.exc import DataError, DBAPIError, OperationalError, SQLAlchemyError

from gateway.domain.errors import GatewayError, Reason, malformed
from gateway.domain.records import DecisionRecord
from gateway.store.database import (
    LedgerUnusable,
    begin_writing,
    cancelled_at,
    cause,
    migrate,
    open_database,
    refuse_newer_format,
)
from gateway.store.local_files import LocalFiles
from gateway.store.read_slots import ReadSlots
from gateway.store.reading import queries
from gateway.store.reading.paging import is_decision_id
from gateway.store.rows.row import time_of
from gateway.store.threads import in_thread, result_within
from gateway.store.upkeep.erasure import erase
from gateway.store.upkeep.maintenance import Maintenance
from gateway.store.writing.committer import Committer
from gateway.store.writing.spool import Spool
from gateway.store.writing.waiting import waiting_record
from gateway.store.writing.writer import LedgerWriter
from gateway.telemetry.background import BackgroundTasks
from gateway.telemetry.log import Log

P = ParamSpec("P")
T = TypeVar("T")

_UNREACHABLE = "The ledger cannot be reached: try again shortly."
_SECONDS_BETWEEN_WARNINGS = 10
_FRESH_SECONDS = 120  # since it began, by another replica's clock
_STORED_WITHIN_SECONDS = 2
_REPLAYED_WITHIN_SECONDS = 60  # of an outage's end
_DEADLOCK = "40P01"


class Ledger:
    def __init__(self, url: URL, data_folder: Path, log: Log, read_seconds: float = 10) -> None:
        self._engine = open_database(url)
        self.spool = Spool(LocalFiles.of(url, data_folder))
        self.committer = Committer(self._engine, self.spool.files, log)
        self.writer = LedgerWriter(self._engine, self.spool, self.committer, log)
        self.maintenance = Maintenance(self._engine, self.writer, log)
        self._log = log
        self._read_seconds = read_seconds
        self._own_reads = ReadSlots(in_all=2, per_reader=2)
        self._searches = ReadSlots(in_all=16, per_reader=2)
        self._polls = ReadSlots(in_all=4, per_reader=4)
        self._lookups = ReadSlots(in_all=8, per_reader=2)
        self._own_writes = ReadSlots(in_all=8, per_reader=8)
        self._writes = ReadSlots(in_all=16, per_reader=2)
        self._quiet_until = self._catching_up_until = 0.0
        self._erasures = ReadSlots(in_all=1, per_reader=1)

    async def start(self, background: BackgroundTasks) -> None:
        """A database that is merely away does not stop the start: records go to the spool until it is back."""
        try:
            refuse_newer_format(await result_within(self._read_seconds, in_thread(migrate, self._engine)))
        except (OperationalError, TimeoutError) as error:
            self.writer.replayer.mark_down(error)
        except DBAPIError as error:
            raise LedgerUnusable(f"The ledger cannot be opened: {cause(error)}.") from None
        for warning in self.spool.warnings():
            self._log.warning(warning)
        background.keep_running("ledger_writer", self.writer.run)
        background.keep_running("ledger_replay", self.writer.replayer.run)

    async def close(self) -> None:
        """Call it while the background tasks are still running."""
        lost = await self.writer.close()
        if self.writer.up:
            self._engine.dispose()
        if lost:
            raise LedgerUnusable(f"The ledger is down and its spool cannot be written. Records that are lost: {lost}.")

    @property
    def is_catching_up(self) -> bool:
        """Whether a decision of any age may be missing because it waits in some replica's spool."""
        return not self.writer.up or time.monotonic() < self._catching_up_until

    async def read(self, query: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """For the gateway's own short queries, which no caller's search can hold up."""
        await self.writer.flush()
        return await self._query(self._own_reads, None, lambda connection: query(connection, *args, **kwargs))

    async def read_for(
        self,
        workspace: str | None,
        query: Callable[Concatenate[Connection, P], T],
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """For a caller of this workspace, or for an admin if it is None."""
        await self.writer.flush(workspace)
        return await self._query(self._searches, workspace, lambda connection: query(connection, *args, **kwargs))

    async def poll(self, query: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """`read`, but without first committing the latest decisions, so that it can be called often."""
        return await self._query(self._polls, None, lambda connection: query(connection, *args, **kwargs))

    async def poll_for(
        self,
        workspace: str | None,
        query: Callable[Concatenate[Connection, P], T],
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """`poll`, for a short query that a caller of this workspace causes. No search holds it up."""
        return await self._query(self._lookups, workspace, lambda connection: query(connection, *args, **kwargs))

    async def write(self, change: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """The gateway's own change, in one transaction. It may be run again, so it must change nothing else."""
        work = partial(_in_transaction, lambda connection: change(connection, *args, **kwargs))
        return await self._query(self._own_writes, None, work)

    async def write_for(
        self,
        workspace: str | None,
        change: Callable[Concatenate[Connection, P], T],
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> T:
        """`write`, for a caller of this workspace, or for an admin if it is None."""
        work = partial(_in_transaction, lambda connection: change(connection, *args, **kwargs))
        return await self._query(self._writes, workspace, work)

    async def decision(self, workspace: str | None, decision_id: str) -> DecisionRecord:
        """A decision is found at once, even while the database is down."""
        record = None
        if is_decision_id(decision_id) and not (record := await self._waiting(workspace, decision_id)):
            await self.require_stored(workspace, decision_id)
            record = await self.read_for(workspace, queries.find_decision, workspace, decision_id)
        if record is None:
            raise queries.no_such_decision()
        return record

    async def require_stored(self, workspace: str | None, decision_id: str) -> None:
        """Wait briefly for a decision that some replica may have yet to store, as "not found" would be untrue of it."""
        if not is_decision_id(decision_id):
            return None
        if not self.is_catching_up and abs(time.time() - time_of(decision_id) / 1e6) > _FRESH_SECONDS:
            return await self.writer.flush(workspace)
        with suppress(TimeoutError):
            async with asyncio.timeout(_STORED_WITHIN_SECONDS):
                while not await self.poll_for(workspace, queries.is_stored, decision_id):
                    await asyncio.gather(self.writer.flush(workspace), asyncio.sleep(0.02))
                return None
        raise GatewayError(Reason.UNAVAILABLE, "The decision is not stored yet: try again shortly.")

    async def _waiting(self, workspace: str | None, decision_id: str) -> DecisionRecord | None:
        """The decision, if it is waiting for the database to come back."""
        await self.writer.flush(workspace)
        if self.writer.up:
            return None
        in_memory = self.writer.replayer.backlog.in_memory.get(decision_id)
        record = await self._searches.run(workspace, partial(waiting_record, self.spool, decision_id, in_memory))
        return record if record and workspace in (None, record.workspace) else None

    async def erase(self, workspace: str | None, subject: str, actor: str | None) -> int:
        """Erase a subject in a workspace, or in all if it is None, and return the number of its decisions."""
        await self.writer.flush()
        work = partial(erase, self._engine, self.spool, self.committer, workspace, subject, actor)
        try:
            erased = await self._erasures.run(None, work)
        except SQLAlchemyError as error:
            self._log.warning("an erasure failed", cause=cause(error))
            raise GatewayError(Reason.UNAVAILABLE, f"The erasure is not complete. {_UNREACHABLE}") from None
        self._log.info("a subject was erased", workspace=workspace, decisions=erased)
        return erased

    async def _query(self, slots: ReadSlots, reader: str | None, query: Callable[[Connection], T]) -> T:
        def run() -> T:
            with self._engine.connect() as connection, cancelled_at(deadline, connection):
                return query(connection)

        deadline = time.monotonic() + self._read_seconds
        try:
            return await result_within(self._read_seconds, slots.run(reader, run))
        except DataError:
            raise malformed("The request has a character that the ledger's database cannot hold.") from None
        except (SQLAlchemyError, TimeoutError) as error:
            if time.monotonic() >= self._quiet_until:  # pollers would repeat it every second of an outage
                self._quiet_until = time.monotonic() + _SECONDS_BETWEEN_WARNINGS
                self._log.warning("ledger could not be read", cause=cause(error))
            too_slow = f"The ledger took over {self._read_seconds:g} s: ask for less, or try again shortly."
            is_late = time.monotonic() > deadline - 0.05  # the database's timer may be a little ahead of ours
            if not is_late:
                self._catching_up_until = time.monotonic() + _REPLAYED_WITHIN_SECONDS
            raise GatewayError(Reason.UNAVAILABLE, too_slow if is_late else _UNREACHABLE) from None


def _in_transaction(change: Callable[[Connection], T], connection: Connection) -> T:
    while True:
        try:
            with connection.begin():
                begin_writing(connection)
                return change(connection)
        except DBAPIError as error:
            if getattr(error.orig, "sqlstate", None) != _DEADLOCK:  # the other transaction has gone on, so try again
                raise
