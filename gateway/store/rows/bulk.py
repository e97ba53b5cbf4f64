"""Inserts and upserts of many rows in one statement.

The rows travel as one JSON parameter, and the database picks each column from them by name. With `executemany`, the
writing thread would give up the GIL at each row and queue for it again.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from operator import attrgetter
from typing import Any

import msgspec
from sqlalchemy import (
    Column,
    Connection,
    CursorResult,
    Select,
    Table,
    Text,
    bindparam,
    cast,
    column,
    func,
    select,
    true,
)
from sqlalchemy import literal_column as sql
from sqlalchemy.dialects import postgresql, sqlite

Insert = postgresql.Insert | sqlite.Insert

_SQLITE_MAX_PARAMETERS = 32_766


class BulkInsert:
    """`finish` adds the conflict clause, and whatever else the statement needs."""

    def __init__(self, table: Table, finish: Callable[[Insert], Any]) -> None:
        names = table.columns.keys()
        self._statements = {
            "postgresql": finish(postgresql.insert(table).from_select(names, _postgresql_rows(table))),
            "sqlite": finish(sqlite.insert(table).from_select(names, _sqlite_rows(table))),
        }

    def run(self, connection: Connection, rows: Sequence[object]) -> CursorResult[Any]:
        """Each row is a dict or a struct. A column that it lacks is null."""
        statement = self._statements[connection.dialect.name]
        result: CursorResult[Any] = connection.execute(statement, {"rows": msgspec.json.encode(rows).decode()})
        return result


class InsertNew:
    """Inserts the rows whose key is not there yet, in the tables that get a row or more for each decision."""

    def __init__(self, table: Table, returning: Column[str] | None = None) -> None:
        def finish(insert: Insert) -> Any:
            skipping = insert.on_conflict_do_nothing()
            return skipping if returning is None else skipping.returning(returning)

        self._as_json = BulkInsert(table, finish)
        names = table.columns.keys()
        self._values_of = attrgetter(*names)
        self._rows_at_once = _SQLITE_MAX_PARAMETERS // len(names)
        self._head = f"INSERT INTO {table.name} ({', '.join(names)}) VALUES"
        self._placeholders = f"({','.join('?' * len(names))})"
        self._tail = "ON CONFLICT DO NOTHING" + ("" if returning is None else f" RETURNING {returning.name}")

    def run(self, connection: Connection, rows: Sequence[object]) -> list[str]:
        """Each row has an attribute for each column. The result is `returning` of the new ones."""
        results = (
            [self._as_json.run(connection, rows)]
            if connection.dialect.name != "sqlite"
            else self._plain(connection, rows)
        )
        return [value for result in results if result.returns_rows for value in result.scalars().all()]

    def _plain(self, connection: Connection, rows: Sequence[object]) -> Iterator[CursorResult[Any]]:
        """SQLite takes plain values at a third of the cost of JSON, and SQLAlchemy would compile each length anew."""
        for start in range(0, len(rows), self._rows_at_once):
            some = rows[start : start + self._rows_at_once]
            statement = f"{self._head} {','.join([self._placeholders] * len(some))} {self._tail}"
            yield connection.exec_driver_sql(statement, tuple(chain.from_iterable(map(self._values_of, some))))


class Totals:
    """Adds amounts to a table whose columns are all either part of its key or sums."""

    def __init__(self, table: Table) -> None:
        self._key = table.primary_key.columns.keys()
        sums = [total for total in table.columns if not total.primary_key]
        self._zeros = {total.name: 0 for total in sums}
        self._upsert = BulkInsert(
            table,
            lambda insert: insert.on_conflict_do_update(
                index_elements=self._key, set_={total: total + insert.excluded[total.name] for total in sums}
            ),
        )

    def add(self, connection: Connection, amounts: Sequence[dict[str, Any]]) -> None:
        """Each of `amounts` has the key's columns and any of the sums. Other fields are ignored."""
        rows: dict[tuple[Any, ...], dict[str, Any]] = {}
        for amount in amounts:
            key = tuple([amount[name] for name in self._key])
            row = rows.get(key) or rows.setdefault(key, dict(zip(self._key, key, strict=True)) | self._zeros)
            for name in self._zeros.keys() & amount.keys():
                row[name] += amount[name]
        if rows:
            # Sorted, so that replicas lock rows in the same order and cannot deadlock.
            self._upsert.run(connection, [rows[key] for key in sorted(rows)])


def _postgresql_rows(table: Table) -> Select[Any]:
    records = func.json_to_recordset(cast(bindparam("rows", type_=Text), postgresql.JSON))
    types = {field.name: Text() if isinstance(field.type, Text) else field.type for field in table.columns}
    columns = [column(name, kind) for name, kind in types.items()]
    return select(records.table_valued(*columns).render_derived(with_types=True))


def _sqlite_rows(table: Table) -> Select[Any]:
    row = func.json_each(bindparam("rows", type_=Text)).table_valued("value")
    fields = [func.json_extract(row.c.value, sql(f"'$.{field.name}'")) for field in table.columns]
    return select(*fields).where(true())  # without a WHERE, SQLite reads ON CONFLICT as a join's ON
