"""The ledger as the running gateway uses it: reads that never block the loop, and never hang a caller."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy import URL, Connection
from sqlalchemy.exc import DBAPIError, OperationalError, SQLAlchemyError

from gateway.domain.errors import GatewayError, Reason
from gateway.domain.labels import read_labels
from gateway.domain.question_format import write_questions
from gateway.domain.records import DecisionRecord
from gateway.store.database import LedgerUnusable, cause, migrate, open_database
from gateway.store.ledger import queries
from gateway.store.ledger.writer import LedgerWriter
from gateway.telemetry.log import Log

P = ParamSpec("P")
T = TypeVar("T")

_READ_SECONDS = 10
_CONCURRENT_READS = 4


class Ledger:
    def __init__(self, url: URL, log: Log, retention_days: int | None) -> None:
        self._engine = open_database(url)
        self._log = log
        self._readers = asyncio.Semaphore(_CONCURRENT_READS)
        self.writer = LedgerWriter(self._engine, log, retention_days)

    async def start(self) -> None:
        """A database that is merely away does not stop the start: the writer goes on trying."""
        try:
            await self._off_the_loop(lambda: migrate(self._engine))
        except (OperationalError, TimeoutError) as error:
            self.writer.up = False
            self._log.warning("ledger is down; records are queued", cause=cause(error))
        except DBAPIError as error:
            raise LedgerUnusable(f"The ledger cannot be opened: {cause(error)}.") from None
        self.writer.start()

    async def close(self) -> None:
        await self.writer.close()
        if self.writer.up:
            self._engine.dispose()

    async def read(self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        def run() -> T:
            with self._engine.connect() as connection:
                return query(connection, *args, **kwargs)

        await self.writer.flush()
        try:
            return await self._off_the_loop(run)
        except (SQLAlchemyError, TimeoutError) as error:
            self._log.warning("ledger could not be read", cause=cause(error))
            raise GatewayError(Reason.UNAVAILABLE, "The ledger cannot be reached: try again shortly.") from None

    async def decision(self, workspace: str, decision_id: str) -> DecisionRecord:
        row = self.writer.queued(decision_id)
        if row is not None and row.workspace == workspace:
            queued = queries.to_record(row.record)
            queued.questions = write_questions(row.questions) if row.questions else None
            return queued
        record = await self.read(queries.find_decision, workspace, decision_id) if decision_id.isidentifier() else None
        if record is None:
            raise GatewayError(Reason.NOT_FOUND, "This workspace has no decision with that id.")
        return record

    async def add_feedback(self, workspace: str, decision_id: str, value: dict[str, object]) -> DecisionRecord:
        record = await self.decision(workspace, decision_id)
        questions = await self.read(queries.find_questions, record.fingerprint)
        if self.writer.queued(decision_id) is not None:
            raise GatewayError(Reason.UNAVAILABLE, "The decision is not stored yet: try again shortly.")
        if questions is None:
            raise GatewayError(Reason.MALFORMED, "That request was refused before it had questions to answer.")
        read_labels(value, questions)
        record.feedback = {"value": value}
        await self.read(queries.set_feedback, decision_id, record.feedback)
        return record

    async def _off_the_loop(self, work: Callable[[], T]) -> T:
        """On a daemon thread: a pool's thread stuck on a hung database would keep the process from ending."""
        loop = asyncio.get_running_loop()
        outcome: Future[T] = Future()
        outcome.set_running_or_notify_cancel()

        def run() -> None:
            try:
                outcome.set_result(work())
            except Exception as error:
                outcome.set_exception(error)
            if not loop.is_closed():
                loop.call_soon_threadsafe(self._readers.release)

        async with asyncio.timeout(_READ_SECONDS):
            await self._readers.acquire()
            threading.Thread(target=run, daemon=True).start()
            return await asyncio.wrap_future(outcome)
