"""Storing decisions, with their index entries and totals, in the caller's transaction."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace
from sqlalchemy import Connection, case

from gateway.store.rows.bulk import BulkInsert, Insert, InsertNew
from gateway.store.rows.indexing import claim, describe, index
from gateway.store.rows.row import Row
from gateway.store.rows.totals import add_to_totals
from gateway.store.tables import decisions, question_sets, runs


def _extend_run(insert: Insert) -> Insert:
    new, old = insert.excluded, runs.c
    sums = {name: old[name] + new[name] for name in ("decisions", "cost", "unpriced")}
    earliest = case((new.first_id < old.first_id, new.first_id), else_=old.first_id)
    return insert.on_conflict_do_update(index_elements=runs.primary_key.columns, set_={"first_id": earliest, **sums})


def _keep_questions_longer(insert: Insert) -> Insert:
    return insert.on_conflict_do_update(
        index_elements=question_sets.primary_key.columns,
        set_={"last_day": insert.excluded.last_day},
        where=insert.excluded.last_day > question_sets.c.last_day,
    )


_DECISIONS = InsertNew(decisions, returning=decisions.c.id)
_RUNS = BulkInsert(runs, _extend_run)
_QUESTIONS = BulkInsert(question_sets, _keep_questions_longer)


def store(connection: Connection, rows: Sequence[Row]) -> None:
    """A row that is stored already is skipped, so a commit whose outcome is unknown can be tried again."""
    if not rows:
        return
    by_id = {row.id: replace(row, questions=None) if row.questions else row for row in rows}
    new = [by_id[decision_id] for decision_id in _DECISIONS.run(connection, [*by_id.values()])]
    if new:
        described = describe(new)
        index(connection, described)
        add_to_totals(connection, described, daily_usage=True)
        _add_to_runs(connection, new)
    _store_questions(connection, rows)


def index_old_rows(connection: Connection, rows: Sequence[Row]) -> None:
    """Index those of the rows that release 1.0 wrote, unless that has been done."""
    old = describe(row for row in rows if row.purpose is None)
    if old and (claimed := claim(connection, old)):
        index(connection, claimed)
        add_to_totals(connection, claimed, daily_usage=False)


def _add_to_runs(connection: Connection, rows: Sequence[Row]) -> None:
    totals: dict[tuple[str, str], dict[str, Any]] = {}
    for row in rows:
        if row.run is not None:
            empty = {"run": row.run, "workspace": row.workspace, "decisions": 0, "cost": 0, "unpriced": 0}
            run = totals.setdefault((row.run, row.workspace), empty)
            run["first_id"] = min(run.get("first_id", row.id), row.id)
            run["decisions"] += row.decisions
            run["cost"] += row.cost
            run["unpriced"] += row.unpriced
    if totals:
        _RUNS.run(connection, [totals[key] for key in sorted(totals)])


def _store_questions(connection: Connection, rows: Sequence[Row]) -> None:
    with_questions = sorted((row for row in rows if row.questions), key=lambda row: row.id)
    latest = {(row.fingerprint, row.schema_label): row for row in with_questions}
    sets = [
        {"fingerprint": fingerprint, "schema_label": label, "last_day": row.day, "body": row.questions}
        for (fingerprint, label), row in sorted(latest.items())
    ]
    if sets:
        _QUESTIONS.run(connection, sets)
