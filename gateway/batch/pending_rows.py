"""A batch's rows and their outcomes, in a temporary database so that memory does not grow with the file."""

import hashlib
import pickle
import re
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from gateway.batch.files.formats import open_table
from gateway.batch.files.json_files import JsonItems
from gateway.batch.files.sheets import Cell, Header, Row, cell_text, missing_column, padded
from gateway.batch.outcome import RowOutcome, RowRequest
from gateway.batch.states import RequestColumns, find_column
from gateway.domain.errors import GatewayError, malformed

_TABLES = """
PRAGMA journal_mode = OFF;
CREATE TABLE rows (position INTEGER PRIMARY KEY, key TEXT, state BLOB, subject TEXT, problem TEXT, cells BLOB);
CREATE TABLE repeats (digest TEXT PRIMARY KEY, count INTEGER) WITHOUT ROWID;
CREATE TABLE outcomes (key TEXT PRIMARY KEY, is_final BOOL, failed BOOL, outcome BLOB, cost INTEGER) WITHOUT ROWID;
"""
_JOINED = "rows LEFT JOIN outcomes USING (key)"
_UNANSWERED = f"FROM {_JOINED} WHERE key IS NOT NULL AND is_final IS NOT TRUE"
# Every try may have been billed, so their costs add up. A try that fails leaves earlier answers in place.
_KEEP = """INSERT INTO outcomes VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
SET is_final = excluded.is_final, failed = min(failed, excluded.failed), cost = cost + excluded.cost,
    outcome = CASE WHEN excluded.failed > failed THEN outcome ELSE excluded.outcome END"""
_DECIMAL = re.compile(r"[+-]?\d+([.,])\d\d?\s?%?")  # three digits may be a group of thousands
_OUTCOME = msgspec.msgpack.Decoder(RowOutcome)


class PendingRows:
    """A row's key is its request's digest and which repeat of it this is, so it survives edits to other rows."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")  # on disk, and removed however the process ends
        self._database.executescript(_TABLES)
        self._digest = hashlib.sha256()
        self._decimal_marks = Counter[str]()
        self.columns: list[str] = []
        self.separator: str | None = None
        self.size = self.unreadable = self.longest_cell = 0

    def close(self) -> None:
        self._database.close()

    @property
    def digest(self) -> str:
        """Of every row's state, in order."""
        return self._digest.hexdigest()

    @property
    def has_decimal_commas(self) -> bool:
        """As its numbers show. With none to go by, semicolons mean that the comma was taken."""
        lead = self._decimal_marks[","] - self._decimal_marks["."]
        return lead >= 0 if self.separator == ";" else lead > 0 and self.separator == "\t"

    def load(
        self,
        path: Path,
        state_columns: list[str],
        note: Callable[[str], None],
        *,
        router: bool,
        subject_column: str | None = None,
    ) -> None:
        """The whole file is read here, so that one which cannot be read is refused before anything is paid for."""
        wanted = RequestColumns(state_columns, subject_column)
        with open_table(path, Header(state_columns[0]), note) as table:
            if isinstance(table, JsonItems):
                unit, rows = str(table.unit), table.rows(self.columns)
            else:
                unit, rows, self.columns, self.separator = "row", table.rows, table.columns, table.separator
            places: dict[str, int | None] = {}
            width = None
            for row in rows:
                if width != len(self.columns):  # a JSON file shows its columns as it goes
                    width, places = len(self.columns), {name: find_column(name, self.columns) for name in wanted.names}
                try:
                    self._add(row, wanted.request(row, places, router=router), None)
                except GatewayError as error:
                    self._add(row, None, f"{unit.capitalize()} {row.number} {error}")
            for name in wanted.names:
                if self.columns and find_column(name, self.columns) is None:
                    raise missing_column(name, self.columns)
            if self.unreadable == self.size:
                first = self._database.execute("SELECT problem FROM rows").fetchone()
                raise malformed(f"it has no row to decide. {first[0] if first else ''}".strip())
        unnamed = "SELECT count(*) FROM rows WHERE key IS NOT NULL AND subject IS NULL"
        if subject_column and (count := self._database.execute(unnamed).fetchone()[0]):
            note(f"{count:,} of the rows have no `{subject_column}`, so no erasure will find their decisions.")

    def keep(self, outcomes: Iterable[tuple[str, RowOutcome]]) -> None:
        rows = (
            (key, outcome.is_final, outcome.error is not None, msgspec.msgpack.encode(outcome), outcome.cost)
            for key, outcome in outcomes
        )
        self._database.executemany(_KEEP, rows)

    def count_unanswered(self) -> int:
        return int(self._database.execute(f"SELECT count(*) {_UNANSWERED}").fetchone()[0])

    def failed(self) -> Iterator[tuple[str, RowRequest]]:
        """Here and below, each row is given as its key and its request. A failed escalation counts too."""
        return self._unanswered("AND NOT is_final ORDER BY position")

    def never_asked(self) -> Iterator[tuple[str, RowRequest]]:
        return self._unanswered("AND is_final IS NULL ORDER BY position")

    def sample(self, size: int) -> Iterator[tuple[str, RowRequest]]:
        return self._unanswered(f"ORDER BY random() LIMIT {size}")

    def results(self) -> Iterator[tuple[list[Cell], RowOutcome]]:
        """Every row in order, once each has been asked."""
        query = f"SELECT cells, problem, outcome, cost FROM {_JOINED} ORDER BY position"
        for cells, problem, outcome, cost in self._database.execute(query):
            found = RowOutcome(error=problem) if problem else replace(_OUTCOME.decode(outcome), cost=cost)
            yield padded(pickle.loads(cells), len(self.columns)), found

    def _unanswered(self, clauses: str) -> Iterator[tuple[str, RowRequest]]:
        # Not `yield from`, which after an early stop would close the cursor when the database is already gone.
        rows = self._database.execute(f"SELECT key, state, subject {_UNANSWERED} {clauses}")
        return ((key, RowRequest(state, subject)) for key, state, subject in rows)

    def _add(self, row: Row, request: RowRequest | None, problem: str | None) -> None:
        key, (state, subject) = None, request or (None, None)
        if state is not None:
            digest = hashlib.sha256(state + (f"\n{subject}".encode() if subject else b"")).hexdigest()[:32]
            counting = "INSERT INTO repeats VALUES (?, 1) ON CONFLICT DO UPDATE SET count = count + 1 RETURNING count"
            key = f"{digest}-{self._database.execute(counting, (digest,)).fetchone()[0]}"
        self.size += 1
        self.unreadable += key is None
        texts = [*map(cell_text, row.cells)]
        self.longest_cell = max([self.longest_cell, *map(len, texts)])
        self._decimal_marks.update(found[1] for text in texts if (found := _DECIMAL.fullmatch(text)))
        self._digest.update(f"{key}\n".encode())
        values = (key, state, subject, problem, pickle.dumps(row.cells))
        self._database.execute("INSERT INTO rows VALUES (NULL, ?, ?, ?, ?, ?)", values)
