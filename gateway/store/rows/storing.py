"""Storing decisions, with their index entries and totals, in the caller's transaction."""

from collections.abc import Sequence
from operator import attrgetter

from sqlalchemy import Connection, select

from gateway.store.rows.bulk import BulkInsert, Inserts, Values, insert_all, update_existing
from gateway.store.rows.facts import describe
from gateway.store.rows.indexing import claim, index_inserts
from gateway.store.rows.row import Row
from gateway.store.rows.totals import format_1_totals, format_2_totals
from gateway.store.tables import decisions, question_sets

_COLUMNS_OF = attrgetter(*decisions.c.keys())
_DECISIONS = BulkInsert(decisions)
_QUESTIONS = BulkInsert(
    question_sets,
    update_existing(question_sets, last_day="excluded.last_day") + " WHERE excluded.last_day > question_sets.last_day",
)


def store(connection: Connection, rows: Sequence[Row]) -> None:
    """A row that is stored already makes all of it fail, so nothing is ever counted twice."""
    described = describe(rows)
    inserts: Inserts = {_DECISIONS: [*map(_COLUMNS_OF, rows)], **index_inserts(described)}
    inserts |= {**format_1_totals(rows), **format_2_totals(described), _QUESTIONS: _question_sets(rows)}
    insert_all(connection, inserts)


def not_yet_stored(connection: Connection, rows: Sequence[Row]) -> list[Row]:
    by_id = {row.id: row for row in rows}
    stored = set(connection.scalars(select(decisions.c.id).where(decisions.c.id.in_(by_id))))
    return [row for row in by_id.values() if row.id not in stored]


def index_old_rows(connection: Connection, rows: Sequence[Row]) -> None:
    """Index those of the rows that release 1.0 wrote, unless that has been done."""
    claimed = claim(connection, describe(row for row in rows if row.purpose is None))
    insert_all(connection, index_inserts(claimed) | format_2_totals(claimed))


def _question_sets(rows: Sequence[Row]) -> list[Values]:
    with_questions = sorted((row for row in rows if row.questions), key=lambda row: row.id)
    latest = {(row.fingerprint, row.schema_label): (row.day, row.questions) for row in with_questions}
    return [(*key, *latest[key]) for key in sorted(latest)]
