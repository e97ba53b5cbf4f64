"""Inserting many rows in few statements.

The SQL is written out, as this runs for every commit and both databases read the same `ON CONFLICT` clauses. With
`executemany`, the writing thread would give up the GIL at each row and queue for it again.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import msgspec
from sqlalchemy import Connection, CursorResult, Table

Values = tuple[Any, ...]  # one for each of a table's columns, in their order
Inserts = dict["BulkInsert", Sequence[Values]]

SKIP_EXISTING = "ON CONFLICT DO NOTHING"

_SQLITE_ROWS_AT_ONCE = 100  # SQLite compiles a statement for each number of rows, so most should have the same


class BulkInsert:
    def __init__(self, table: Table, ending: str = "") -> None:
        self._head = f"INSERT INTO {table.name} ({', '.join(table.c.keys())})"
        self._ending = ending
        self._placeholders = f"({','.join('?' * len(table.c))})"
        casts = {int: "::bigint", bool: "::boolean", str: ""}
        fields = [f"(item->>{number}){casts[column.type.python_type]}" for number, column in enumerate(table.c)]
        self._from_json = f"SELECT {', '.join(fields)} FROM jsonb_array_elements(%s::jsonb) AS item"

    def run(self, connection: Connection, rows: Sequence[Values]) -> list[Any]:
        """The result is what a `RETURNING` in the statement's ending gives."""
        results = self._execute(connection, rows) if rows else ()
        return [value for result in results if result.returns_rows for value in result.scalars().all()]

    def for_postgresql(self, condition: str = "true") -> str:
        """Its one parameter is the rows, as JSON."""
        return f"{self._head} {self._from_json} WHERE {condition} {self._ending}"

    def _execute(self, connection: Connection, rows: Sequence[Values]) -> Iterator[CursorResult[Any]]:
        if connection.dialect.name == "postgresql":
            yield connection.exec_driver_sql(self.for_postgresql(), (_as_json(rows),))
            return
        for start in range(0, len(rows), _SQLITE_ROWS_AT_ONCE):
            some = rows[start : start + _SQLITE_ROWS_AT_ONCE]
            statement = f"{self._head} VALUES {','.join([self._placeholders] * len(some))} {self._ending}"
            yield connection.exec_driver_sql(statement, tuple(chain.from_iterable(some)))


def insert_all(connection: Connection, inserts: Inserts) -> None:
    """One after another. PostgreSQL gets them as one statement, since callers wait for each round trip."""
    inserts = {insert: rows for insert, rows in inserts.items() if rows}
    if connection.dialect.name == "sqlite":
        for insert, rows in inserts.items():
            insert.run(connection, rows)
    elif inserts:
        # Each step counts the rows of the one before. That fixes their order, so that replicas cannot deadlock.
        steps, after_previous = [], "true"
        for number, insert in enumerate(inserts):
            steps.append(f"step_{number} AS ({insert.for_postgresql(after_previous)} RETURNING 1)")
            after_previous = f"(SELECT count(*) FROM step_{number}) >= 0"
        statement = f"WITH {', '.join(steps)} SELECT {after_previous}"
        connection.exec_driver_sql(statement, tuple(map(_as_json, inserts.values()))).close()


def update_existing(table: Table, **new_values: str) -> str:
    """An ending that sets columns of a row that is there already. In a value, `excluded` is the row that was sent."""
    assignments = ", ".join(f"{name} = {value}" for name, value in new_values.items())
    return f"ON CONFLICT ({', '.join(table.primary_key.columns.keys())}) DO UPDATE SET {assignments}"


def sums(table: Table, *names: str) -> dict[str, str]:
    """For `update_existing`: each of these columns grows by what was sent."""
    return {name: f"{table.name}.{name} + excluded.{name}" for name in names}


def _as_json(rows: Sequence[Values]) -> str:
    return msgspec.json.encode(rows).decode()
