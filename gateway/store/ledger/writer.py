"""Writing the ledger from a thread of its own, in commits that many decisions share."""

import asyncio
import threading
import time
from dataclasses import dataclass, field

from cachetools import LRUCache
from sqlalchemy import Engine

from gateway.domain.entries import Entry
from gateway.store.database import cause, migrate
from gateway.store.ledger.rows import Row, insert_decisions, insert_questions, not_yet_stored, prune, to_row
from gateway.telemetry.log import Log

COMMIT_WAIT = 0.25
MAX_QUEUED_BYTES = 128 * 1024 * 1024

_ROW_OVERHEAD = 500
_ROWS_PER_COMMIT = 500
_RETRY_EVERY = 0.5
_PRUNE_EVERY = 3600
_CLOSING_WAIT = 10


@dataclass
class _Batch:
    rows: dict[str, Row] = field(default_factory=dict)
    size: int = 0
    committed: bool = False
    released: asyncio.Event = field(default_factory=asyncio.Event)
    timer: asyncio.TimerHandle | None = None


class LedgerWriter:
    def __init__(self, engine: Engine, log: Log, retention_days: int | None) -> None:
        self.up = True
        self.dropped = 0
        self._engine = engine
        self._log = log
        self._retention_days = retention_days
        self._loop = asyncio.get_running_loop()
        self._lock = threading.Lock()  # guards the swap of these two
        self._filling, self._writing = _Batch(), _Batch(committed=True)
        self._wake = threading.Event()
        self._closing = False
        # A daemon, so that a hung database cannot keep the process from ending.
        self._thread = threading.Thread(target=self._write_until_closed, name="ledger", daemon=True)
        # The thread's own:
        self._migrated = False
        self._stored_questions: LRUCache[tuple[str, str, int], bool] = LRUCache(10_000)
        self._prune_at = 0.0

    def start(self) -> None:
        self._thread.start()

    async def record(self, entry: Entry) -> None:
        row, paid = to_row(entry), entry.bill.paid
        size = _ROW_OVERHEAD + len(row.record)
        if row.questions is not None and not row.schema_label:
            size += 4 * len(row.questions.json)
        with self._lock:
            batch = self._filling
            # The queue's second half is kept for records that carry money.
            if batch.size + self._writing.size + size > MAX_QUEUED_BYTES // (1 if paid else 2):
                self.dropped += 1
                return
            batch.rows[row.id] = row
            batch.size += size
        if paid:
            await self._wait_for(batch)

    async def flush(self) -> None:
        """Wait briefly for all that is queued, so that a read sees it."""
        with self._lock:
            batch = self._filling if self._filling.rows else self._writing
        await self._wait_for(batch)

    def queued(self, decision_id: str) -> Row | None:
        with self._lock:
            return self._filling.rows.get(decision_id) or self._writing.rows.get(decision_id)

    async def close(self) -> None:
        self._closing = True
        self._wake.set()
        await asyncio.to_thread(self._thread.join, _CLOSING_WAIT)
        if lost := len(self._filling.rows) + len(self._writing.rows):
            self._log.error("records were not written: the ledger is down", records=lost)

    async def _wait_for(self, batch: _Batch) -> None:
        if not self.up or batch.committed:
            return
        if batch.timer is None:
            batch.timer = self._loop.call_later(COMMIT_WAIT, self._stop_waiting, batch)
            self._loop.call_soon(self._wake.set)  # after the others that are ready now have joined the batch
        await batch.released.wait()

    def _stop_waiting(self, batch: _Batch) -> None:
        if not batch.committed:
            self._set_up(False, "a commit is late")
        if batch.timer is not None:
            batch.timer.cancel()
        batch.released.set()

    def _set_up(self, up: bool, why: str = "") -> None:
        if up != self.up:
            self.up = up
            if up:
                self._log.info("ledger is back")
            else:
                self._log.warning("ledger is down; records are queued", cause=why)

    # From here on, the writing thread.

    def _write_until_closed(self) -> None:
        while not (self._closing and not self._filling.rows):
            self._wake.wait(COMMIT_WAIT)
            self._wake.clear()
            if self._filling.rows or not self.up:  # an empty commit shows whether the database is back
                self._write_batch()
            self._prune_if_due()

    def _write_batch(self) -> None:
        with self._lock:
            batch = self._writing = self._filling
            self._filling = _Batch()
        started, rows = time.monotonic(), list(batch.rows.values())
        for start in range(0, len(rows) or 1, _ROWS_PER_COMMIT):
            self._commit_at_last(rows[start : start + _ROWS_PER_COMMIT])
        batch.committed, batch.rows, batch.size = True, {}, 0
        self._loop.call_soon_threadsafe(self._stop_waiting, batch)
        if not self.up:
            self._wake.set()  # catch up at once
            if time.monotonic() - started < COMMIT_WAIT:
                self._set_up(True)

    def _commit_at_last(self, rows: list[Row]) -> None:
        in_doubt = False
        while True:
            try:
                return self._commit(rows, in_doubt)
            except Exception as error:
                self._set_up(False, cause(error))
                in_doubt, self._migrated = True, False
                self._stored_questions.clear()
                time.sleep(_RETRY_EVERY)

    def _commit(self, rows: list[Row], in_doubt: bool) -> None:
        if not (self._migrated and rows):
            migrate(self._engine)
            self._migrated = True
        asked = {(row.questions.fingerprint, row.schema_label, row.day): row.questions for row in rows if row.questions}
        new = {key: questions for key, questions in asked.items() if key not in self._stored_questions}
        with self._engine.begin() as connection:
            insert_decisions(connection, not_yet_stored(connection, rows) if in_doubt else rows)
            if new:
                insert_questions(connection, new)
        self._stored_questions.update(dict.fromkeys(new, True))

    def _prune_if_due(self) -> None:
        if self._retention_days is None or time.monotonic() < self._prune_at or not self.up:
            return
        try:
            with self._engine.begin() as connection:
                more = prune(connection, int(time.time() // 86400) - self._retention_days)
        except Exception as error:
            more = False
            self._log.warning("old records could not be deleted", cause=cause(error))
        self._prune_at = time.monotonic() + (COMMIT_WAIT if more else _PRUNE_EVERY)
