"""Committing rows so that none can block another: one that the database refuses is set aside. This blocks."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace
from sqlalchemy import Connection, Engine
from sqlalchemy.exc import DataError, DBAPIError, IntegrityError, SQLAlchemyError, StatementError

from gateway.domain.records import DecisionRecord
from gateway.store.database import cause
from gateway.store.handoffs.opening import open_handoffs
from gateway.store.local_files import LocalFiles
from gateway.store.rows.batches import MAX_BATCH_BYTES
from gateway.store.rows.personal_data import remove_personal_data, remove_state, without_erased
from gateway.store.rows.rewriting import rewritten
from gateway.store.rows.row import Row
from gateway.store.rows.storing import not_yet_stored, store
from gateway.store.writing.backlog import size_of
from gateway.store.writing.spool import as_line
from gateway.telemetry.log import Log

SET_ASIDE_ENDING = "set-aside.jsonl"

_ROWS_PER_COMMIT = 500
_MAX_SET_ASIDE_BYTES = 64 * 1024 * 1024
_REFUSING_SQLSTATES = ("54", "P0")  # past a limit, such as the size of an index entry; raised by a trigger


class Committer:
    def __init__(self, engine: Engine, files: LocalFiles, log: Log) -> None:
        self.set_aside = 0
        self._engine = engine
        self._files = files
        self._log = log

    def commit(self, rows: Sequence[Row]) -> None:
        """Raises if the database cannot be written. Rows that are stored already are skipped."""
        for chunk in _chunks(rows):
            self._commit_or_split(chunk)

    def commit_new(self, rows: Sequence[Row]) -> None:
        """The same, but it looks for rows that are stored already only after a failure."""
        for chunk in _chunks(rows):
            if self._try(chunk, store):
                self._commit_or_split(chunk)

    def _commit_or_split(self, rows: Sequence[Row]) -> None:
        refusal = self._try(rows, _store_missing)
        if refusal and len(rows) == 1:
            self._set_aside(rows[0], refusal)
        elif refusal:
            self._commit_or_split(rows[: len(rows) // 2])
            self._commit_or_split(rows[len(rows) // 2 :])

    def _try(self, rows: Sequence[Row], write: Callable[[Connection, Sequence[Row]], None]) -> Exception | None:
        """The error, if the rows themselves are at fault."""
        try:
            with self._engine.begin() as connection:
                storable = without_erased(connection, rows)
                write(connection, storable)
                open_handoffs(connection, storable)
        except Exception as error:
            if not _blames_the_rows(error):
                raise
            return error
        return None

    def _set_aside(self, row: Row, refusal: Exception) -> None:
        """The row goes to a file, and a plain copy takes its place, so that usage and budgets still have its cost."""
        with self._engine.connect() as connection:
            if not not_yet_stored(connection, [row]):
                return  # another process or thread has just stored it
        in_totals = False
        with suppress(ValueError):  # its record cannot even be read
            in_totals = self._try([_plain_copy(row)], _store_missing) is None
            # Neither erasure nor retention reaches the file, so it gets nothing that they would have to remove.
            row = rewritten(row, remove_personal_data if row.subject else remove_state)
        with suppress(OSError), open(self._files.open(SET_ASIDE_ENDING, os.O_WRONLY | os.O_APPEND), "ab") as file:
            if not in_totals or file.tell() < _MAX_SET_ASIDE_BYTES:
                file.write(as_line(row))
        self.set_aside += 1
        facts = {"id": row.id, "workspace": row.workspace, "cause": _without_data(refusal), "inTotals": in_totals}
        self._log.error("the database refused a record, which is set aside", **facts)


def _store_missing(connection: Connection, rows: Sequence[Row]) -> None:
    store(connection, not_yet_stored(connection, rows))


def _chunks(rows: Sequence[Row]) -> Iterator[list[Row]]:
    chunk: list[Row] = []
    size = 0
    for row in rows:
        chunk.append(row)
        size += size_of(row)
        if len(chunk) == _ROWS_PER_COMMIT or size > MAX_BATCH_BYTES:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _blames_the_rows(error: Exception) -> bool:
    if isinstance(error, DBAPIError):
        return isinstance(error, DataError | IntegrityError) or _sqlstate(error).startswith(_REFUSING_SQLSTATES)
    # What is left was raised while the rows were being prepared, unless it is about the connection.
    return isinstance(error, StatementError) or not isinstance(error, SQLAlchemyError | OSError | MemoryError)


def _sqlstate(error: DBAPIError) -> str:
    return getattr(error.orig, "sqlstate", None) or ""


def _without_data(error: Exception) -> str:
    """The kind of error alone, as the database's words about a value may quote it."""
    return type(error.orig).__name__ if isinstance(error, DBAPIError) else cause(error)


def _plain_copy(row: Row) -> Row:
    """The row with its answers and money, without what the caller named, and in ASCII."""

    def simplify(record: DecisionRecord) -> None:
        remove_personal_data(record)
        record.audit = False

    plain = rewritten(row, simplify)
    return replace(
        plain,
        key_name=plain.key_name.encode("unicode_escape").decode(),
        model=plain.model.encode("unicode_escape").decode(),
        record=_ascii_json(plain.record),
        warnings=plain.warnings and _ascii_json(plain.warnings),
        all_warnings=plain.all_warnings and _ascii_json(plain.all_warnings),
        questions=plain.questions and _ascii_json(plain.questions),
        disagreements=None,
    )


def _ascii_json(text: str) -> str:
    return json.dumps(json.loads(text), separators=(",", ":"))
