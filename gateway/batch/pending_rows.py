"""A batch's rows and their outcomes, in a temporary database so that memory does not grow with the file."""

import hashlib
import pickle
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import msgspec
from msgspec.structs import replace

from gateway.batch.files.formats import open_table
from gateway.batch.files.json_files import JsonItems
from gateway.batch.files.sheets import Cell, Header, Row, cell_text, missing_column, padded
from gateway.batch.outcome import RowOutcome
from gateway.batch.states import as_conversation, find_column, state_of
from gateway.domain.errors import GatewayError, malformed

_TABLES = """
PRAGMA journal_mode = OFF;
CREATE TABLE rows (position INTEGER PRIMARY KEY, key TEXT, state BLOB, problem TEXT, cells BLOB);
CREATE TABLE repeats (digest TEXT PRIMARY KEY, count INTEGER) WITHOUT ROWID;
CREATE TABLE outcomes (key TEXT PRIMARY KEY, answered INTEGER, outcome BLOB, cost INTEGER) WITHOUT ROWID;
"""
_JOINED = "rows LEFT JOIN outcomes USING (key)"
_UNANSWERED = f"FROM {_JOINED} WHERE key IS NOT NULL AND answered IS NOT TRUE"
# A row that failed may have been billed, so its cost is added to that of its next try.
_KEEP = """INSERT INTO outcomes VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE
SET answered = excluded.answered, outcome = excluded.outcome, cost = cost + excluded.cost"""
_OUTCOME = msgspec.msgpack.Decoder(RowOutcome)


class PendingRows:
    """A row's key is its state's digest and which repeat of that state it is, so it survives edits to other rows."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("")  # on disk, and removed however the process ends
        self._database.executescript(_TABLES)
        self._digest = hashlib.sha256()
        self.columns: list[str] = []
        self.separator: str | None = None
        self.size = self.unreadable = self.longest_cell = 0

    def close(self) -> None:
        self._database.close()

    @property
    def digest(self) -> str:
        """Of every row's state, in order."""
        return self._digest.hexdigest()

    def load(self, path: Path, state_columns: list[str], note: Callable[[str], None], *, router: bool) -> None:
        """The whole file is read here, so that one which cannot be read is refused before anything is paid for."""
        with open_table(path, Header(state_columns[0]), note) as table:
            if isinstance(table, JsonItems):
                unit, rows = str(table.unit), table.rows(self.columns)
            else:
                unit, rows, self.columns, self.separator = "row", table.rows, table.columns, table.separator
            places: dict[str, int | None] = {}
            width = None
            for row in rows:
                if width != len(self.columns):  # a JSON file shows its columns as it goes
                    width, places = len(self.columns), {name: find_column(name, self.columns) for name in state_columns}
                try:
                    self._add(row, _state(row, places, router), None)
                except GatewayError as error:
                    self._add(row, None, f"{unit.capitalize()} {row.number} {error}")
            for name in state_columns:
                if self.columns and find_column(name, self.columns) is None:
                    raise missing_column(name, self.columns)
            if self.unreadable == self.size:
                first = self._database.execute("SELECT problem FROM rows").fetchone()
                raise malformed(f"it has no row to decide. {first[0] if first else ''}".strip())

    def keep(self, outcomes: Iterable[tuple[str, RowOutcome]]) -> None:
        rows = (
            (key, outcome.error is None, msgspec.msgpack.encode(outcome), outcome.cost) for key, outcome in outcomes
        )
        self._database.executemany(_KEEP, rows)

    def count_unanswered(self) -> int:
        return int(self._database.execute(f"SELECT count(*) {_UNANSWERED}").fetchone()[0])

    def failed(self) -> Iterator[tuple[str, bytes]]:
        """Here and below, each row is given as its key and its state."""
        yield from self._database.execute(f"SELECT key, state {_UNANSWERED} AND NOT answered ORDER BY position")

    def never_asked(self) -> Iterator[tuple[str, bytes]]:
        yield from self._database.execute(f"SELECT key, state {_UNANSWERED} AND answered IS NULL ORDER BY position")

    def sample(self, size: int) -> list[tuple[str, bytes]]:
        return self._database.execute(f"SELECT key, state {_UNANSWERED} ORDER BY random() LIMIT ?", (size,)).fetchall()

    def results(self) -> Iterator[tuple[list[Cell], RowOutcome]]:
        """Every row in order, once each has been asked."""
        query = f"SELECT cells, problem, outcome, cost FROM {_JOINED} ORDER BY position"
        for cells, problem, outcome, cost in self._database.execute(query):
            found = RowOutcome(error=problem) if problem else replace(_OUTCOME.decode(outcome), cost=cost)
            yield padded(pickle.loads(cells), len(self.columns)), found

    def _add(self, row: Row, state: bytes | None, problem: str | None) -> None:
        key = None
        if state is not None:
            digest = hashlib.sha256(state).hexdigest()[:32]
            counting = "INSERT INTO repeats VALUES (?, 1) ON CONFLICT DO UPDATE SET count = count + 1 RETURNING count"
            key = f"{digest}-{self._database.execute(counting, (digest,)).fetchone()[0]}"
        self.size += 1
        self.unreadable += key is None
        self.longest_cell = max([self.longest_cell, *(len(cell_text(cell)) for cell in row.cells)])
        self._digest.update(f"{key}\n".encode())
        values = (key, state, problem, pickle.dumps(row.cells))
        self._database.execute("INSERT INTO rows (key, state, problem, cells) VALUES (?, ?, ?, ?)", values)


def _state(row: Row, places: dict[str, int | None], router: bool) -> bytes:
    """Raises with words that follow "Row 7"."""
    if row.problem:
        raise malformed(row.problem)
    try:
        state = state_of({name: None if place is None else row.cells[place] for name, place in places.items()})
        state = as_conversation(state) if state and router else state
    except GatewayError as error:
        raise malformed(f"cannot be asked about. {error}") from None
    if state is None:
        raise malformed(f"has no state: fill in {' or '.join(f'`{name}`' for name in places)}.")
    return state
