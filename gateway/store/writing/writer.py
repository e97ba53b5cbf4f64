"""Taking records from the pipeline, and committing them in batches that many decisions share."""

import asyncio
from contextlib import suppress

from cachetools import LRUCache
from sqlalchemy import Engine

from gateway.domain.entries import Entry
from gateway.domain.questions import QuestionSet
from gateway.store.rows.row import Row, questions_text, to_row
from gateway.store.threads import in_thread, result_within
from gateway.store.writing.backlog import size_of
from gateway.store.writing.committer import Committer
from gateway.store.writing.refusals import RefusalTotals
from gateway.store.writing.replayer import Replayer
from gateway.store.writing.spool import Spool, SpoolFile
from gateway.telemetry.log import Log

COMMIT_EVERY = 0.25  # unless someone is waiting: each commit has a fixed cost
_POSTGRESQL_LATE_AFTER = 0.25  # callers wait this long for a commit
_SQLITE_LATE_AFTER = 1.0
_MAX_BATCH_BYTES = 16 * 1024 * 1024
_LARGE_RECORD_BYTES = 256 * 1024
_MAX_UNPAID_QUESTION_BYTES = 16 * 1024
_FLUSH_SECONDS = 2
_CLOSE_SECONDS = 8


class _Batch:
    """The rows of one commit. Its file has those that must survive a kill meanwhile, and goes once they are stored."""

    def __init__(self, spool: Spool) -> None:
        self.rows: list[Row] = []
        self.only_in_memory: list[Row] = []  # those of `rows` that are not in `file`
        self.file = SpoolFile(spool.files)
        self.size = 0
        self.safe = asyncio.Event()  # every row is in the database or in the backlog


class LedgerWriter:
    """A paid answer waits until its record would survive a kill.

    With SQLite the spool is as safe as the database, so an append is enough. With PostgreSQL the answer waits for the
    commit, since a container's disk may go with it, and the spool is used only when that commit is late or fails.
    A large record always goes by way of the spool, so that it cannot make the commit that others share late.
    """

    def __init__(self, engine: Engine, spool: Spool, committer: Committer, log: Log) -> None:
        self._spool_is_enough = engine.dialect.name == "sqlite"
        self._late_after = _SQLITE_LATE_AFTER if self._spool_is_enough else _POSTGRESQL_LATE_AFTER
        self.replayer = Replayer(engine, spool, committer, log, self._late_after)
        self._spool = spool
        self._committer = committer
        self._log = log
        self._filling = _Batch(spool)
        self._unsaved: list[Row] = []  # those of its rows that `save` has yet to deal with
        self._committing: _Batch | None = None
        self._commit_now = asyncio.Event()
        self._refusals = RefusalTotals()
        self._sent_questions: LRUCache[tuple[str, str, int], bool] = LRUCache(10_000)

    @property
    def up(self) -> bool:
        return self.replayer.up

    @property
    def dropped(self) -> int:
        return self.replayer.backlog.dropped

    def add(self, entry: Entry) -> None:
        row = to_row(entry, with_questions=False)
        if row.is_refusal and self._refusals.absorb(row):
            return
        paid, questions = entry.bill.paid or row.opens_handoff, entry.questions  # a hand-off is kept as safely
        # A failure that cost nothing must not be a way to fill the ledger with large questions.
        if questions and (paid or entry.record.error is None or len(questions.json) <= _MAX_UNPAID_QUESTION_BYTES):
            self._attach_questions(row, questions)
        self._queue(row, paid)

    def save(self) -> asyncio.Event | None:
        batch, rows, self._unsaved = self._filling, self._unsaved, []
        if not rows or (self._spool_is_enough and batch.file.append(*rows)):
            return None
        batch.only_in_memory += rows
        self._commit_now.set()
        return batch.safe

    async def flush(self, workspace: str | None = None) -> None:
        """Wait briefly for what is queued, so that a read of this workspace, or with None of all, sees it."""
        self._queue_unpaid(self._refusals.take_for_a_read())
        with suppress(TimeoutError):
            async with asyncio.timeout(_FLUSH_SECONDS):
                if batch := self._filling if self._filling.rows else self._committing:
                    self._commit_now.set()
                    await batch.safe.wait()
                await self.replayer.wait_until_caught_up(workspace)

    async def run(self) -> None:
        while True:
            timer = asyncio.get_running_loop().call_later(COMMIT_EVERY, self._commit_now.set)
            await self._commit_now.wait()
            self._commit_now.clear()
            timer.cancel()
            self._queue_unpaid(self._refusals.take_due())
            if self._filling.rows:
                await self._commit()

    async def close(self) -> int:
        """Returns how many records neither the database nor the spool would take."""
        self._queue_unpaid(self._refusals.take_all())
        await self.flush()
        with suppress(TimeoutError):
            async with asyncio.timeout(_CLOSE_SECONDS):
                await self.replayer.catch_up()
        if not self.up and self._spool.paths():
            self._log.warning("records wait in the spool for the next start", folder=str(self._spool.files.folder))
        return len(self.replayer.backlog.hand_over())

    def _attach_questions(self, row: Row, questions: QuestionSet) -> None:
        """Questions can be large and seldom change, so only the first row of a day carries them."""
        key = (questions.fingerprint, row.schema_label, row.day)
        if key not in self._sent_questions:
            row.questions = questions_text(questions)
            self._sent_questions[key] = True

    def _queue_unpaid(self, rows: list[Row]) -> None:
        for row in rows:
            self._queue(row, paid=False)

    def _queue(self, row: Row, paid: bool) -> None:
        batch, needs_commit = self._filling, paid and not self._spool_is_enough
        is_full = batch.size > _MAX_BATCH_BYTES and not needs_commit
        if not self.up or is_full or len(row.record) > _LARGE_RECORD_BYTES:
            self._keep_for_later(row)
            return
        batch.rows.append(row)
        batch.size += size_of(row)
        if paid or (row.questions and self._spool_is_enough):  # later paid rows rely on the questions
            self._unsaved.append(row)
        else:
            batch.only_in_memory.append(row)

    async def _commit(self) -> None:
        batch = self._committing = self._filling
        self._filling = _Batch(self._spool)
        try:
            await result_within(self._late_after, in_thread(self._committer.commit_new, batch.rows))
            batch.file.delete()
            batch.safe.set()
        except Exception as error:  # a late commit may still succeed, and the replay then skips its rows
            self.replayer.mark_down(error)
            self._sent_questions.clear()
            for failed in (batch, self._filling):
                for row in failed.only_in_memory:
                    self._keep_for_later(row)
                failed.file.release()
                failed.safe.set()
            self._filling = _Batch(self._spool)
        self._committing = None

    def _keep_for_later(self, row: Row) -> None:
        if not self.replayer.keep(row) and row.questions:
            self._sent_questions.clear()
