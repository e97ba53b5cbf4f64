"""Decisions as rows, and the statements that store and retire them."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, Table, delete, exists, select

from gateway.domain.entries import Entry
from gateway.domain.questions import QuestionSet, Scale
from gateway.domain.records import id_prefix
from gateway.store.database import placeholder
from gateway.store.tables import DAY_US, daily_usage, decisions, question_sets, runs
from providers import Question

_PRUNED_AT_ONCE = 2000


class StoredQuestions(msgspec.Struct):
    questions: dict[str, Question]
    scales: dict[str, Scale]


class Row(NamedTuple):
    """The columns of `decisions` in order, and then what the other tables need."""

    id: str
    workspace: str
    key_name: str
    schema_label: str
    model: str
    cost: int
    saved: int
    unpriced: int
    run: str | None
    record: str
    day: int
    questions: QuestionSet | None


def to_row(entry: Entry) -> Row:
    record = entry.record
    return Row(
        record.id,
        record.workspace,
        record.key or "",
        record.schema or "",
        record.model or "",
        entry.bill.known_cost,
        entry.bill.saved,
        int(entry.bill.unpriced),
        record.run,
        msgspec.json.encode(record).decode(),
        entry.time_us // DAY_US,
        entry.questions,
    )


def not_yet_stored(connection: Connection, rows: Sequence[Row]) -> list[Row]:
    """After a commit whose outcome was never heard, so that nothing is counted twice."""
    stored = set(connection.scalars(select(decisions.c.id).where(decisions.c.id.in_([row.id for row in rows]))))
    return [row for row in rows if row.id not in stored]


def insert_decisions(connection: Connection, rows: Sequence[Row]) -> None:
    days: dict[tuple[Any, ...], tuple[int, int, int, int]] = {}
    steps: dict[tuple[str, str], tuple[str, int, int, int]] = {}
    for row in rows:
        group = (row.day, row.workspace, row.key_name, row.schema_label, row.model)
        count, cost, saved, unpriced = days.get(group, (0, 0, 0, 0))
        days[group] = (count + 1, cost + row.cost, saved + row.saved, unpriced + row.unpriced)
        if row.run is not None:
            first, count, cost, unpriced = steps.get((row.run, row.workspace), (row.id, 0, 0, 0))
            steps[row.run, row.workspace] = (min(first, row.id), count + 1, cost + row.cost, unpriced + row.unpriced)
    _insert(connection, decisions, [row[:10] for row in rows])
    _upsert(connection, daily_usage, days, _adding(daily_usage, "decisions", "cost", "saved", "unpriced"))
    earliest = "first_id = CASE WHEN excluded.first_id < runs.first_id THEN excluded.first_id ELSE runs.first_id END"
    _upsert(connection, runs, steps, f"{earliest}, {_adding(runs, 'decisions', 'cost', 'unpriced')}")


def insert_questions(connection: Connection, asked: dict[tuple[str, str, int], QuestionSet]) -> None:
    """`asked` is keyed by fingerprint, schema and day."""
    latest = {
        (fingerprint, label): (day, msgspec.json.encode(StoredQuestions(it.questions, it.scales)).decode())
        for (fingerprint, label, day), it in sorted(asked.items())
    }
    later = (
        "CASE WHEN excluded.last_day > question_sets.last_day THEN excluded.last_day ELSE question_sets.last_day END"
    )
    _upsert(connection, question_sets, latest, f"last_day = {later}")


def prune(connection: Connection, before_day: int) -> bool:
    """Delete some of what is older than a day, and say whether more is left. Daily totals are kept."""
    before = id_prefix(max(before_day, 0) * DAY_US)
    oldest = select(decisions.c.id).where(decisions.c.id < before).order_by(decisions.c.id).limit(_PRUNED_AT_ONCE)
    if connection.execute(delete(decisions).where(decisions.c.id.in_(oldest))).rowcount == _PRUNED_AT_ONCE:
        return True
    has_steps = exists().where(decisions.c.run == runs.c.run, decisions.c.workspace == runs.c.workspace)
    connection.execute(delete(runs).where(runs.c.first_id < before, ~has_steps))
    connection.execute(delete(question_sets).where(question_sets.c.last_day < before_day))
    return False


def _adding(table: Table, *columns: str) -> str:
    return ", ".join(f"{column} = {table.name}.{column} + excluded.{column}" for column in columns)


def _upsert(connection: Connection, table: Table, rows: dict[Any, Any], updates: str) -> None:
    # Sorted, so that replicas lock rows in the same order.
    conflict = f"ON CONFLICT ({', '.join(table.primary_key.columns.keys())}) DO UPDATE SET {updates}"
    _insert(connection, table, [key + values for key, values in sorted(rows.items())], conflict)


def _insert(connection: Connection, table: Table, rows: list[tuple[Any, ...]], conflict: str = "") -> None:
    """One statement for all the rows: `executemany` would give up the GIL, and queue for it, at each row."""
    if not rows:
        return
    width = len(rows[0])
    columns = ", ".join(table.columns.keys()[:width])
    values = ",".join([f"({','.join([placeholder(connection.engine)] * width)})"] * len(rows))
    statement = f"INSERT INTO {table.name} ({columns}) VALUES {values} {conflict}"
    connection.exec_driver_sql(statement, tuple(chain.from_iterable(rows)))
