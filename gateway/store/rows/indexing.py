"""Keeping the search index and the table of audits in step with the decisions."""

from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import Struct
from sqlalchemy import Connection, bindparam, delete

from gateway.store.rows.bulk import BulkInsert, InsertNew
from gateway.store.rows.facts import Facts, Series, facts_of
from gateway.store.rows.row import Row, labels_of
from gateway.store.rows.terms import series_id, terms_of
from gateway.store.tables import audits, search_index, series

_ADD_SERIES = BulkInsert(series, lambda insert: insert.on_conflict_do_nothing())
_ADD_ENTRIES = InsertNew(search_index)
_CLAIM = InsertNew(search_index, returning=search_index.c.decision_id)
_SET_AUDITS = BulkInsert(
    audits,
    lambda insert: insert.on_conflict_do_update(
        index_elements=audits.primary_key.columns, set_={"verdict": insert.excluded.verdict}
    ),
)
_REMOVE_ENTRY = delete(search_index).where(
    search_index.c.term == bindparam("term"), search_index.c.decision_id == bindparam("decision_id")
)


class Described(Struct, gc=False):
    """A row, with what has been read from its record."""

    row: Row
    facts: Facts
    series: Series
    series_id: int


class _IndexEntry(Struct, gc=False):
    term: int
    decision_id: str
    series: int


def describe(rows: Iterable[Row]) -> list[Described]:
    described = []
    ids: dict[Series, int] = {}
    for row in rows:
        facts = facts_of(row)
        its_series = facts.series(row)
        if its_series not in ids:
            ids[its_series] = series_id(its_series)
        described.append(Described(row, facts, its_series, ids[its_series]))
    return described


def index(connection: Connection, decisions: Sequence[Described]) -> None:
    used = {decision.series_id: decision.series for decision in decisions}
    _ADD_SERIES.run(connection, [{"id": number, **used[number]._asdict()} for number in sorted(used)])
    _ADD_ENTRIES.run(connection, [entry for decision in decisions for entry in _entries(decision)])
    if drawn := [answer for decision in decisions if decision.facts.audit for answer in _audits(decision)]:
        _SET_AUDITS.run(connection, drawn)


def claim(connection: Connection, decisions: Sequence[Described]) -> list[Described]:
    """Those that nobody has indexed yet. From now on they count as indexed, for other replicas too."""
    marks = [_IndexEntry(decision.series_id, decision.row.id, decision.series_id) for decision in decisions]
    claimed = set(_CLAIM.run(connection, marks))
    return [decision for decision in decisions if decision.row.id in claimed]


def reindex(connection: Connection, before: Sequence[Row], after: Sequence[Row]) -> None:
    """For indexed rows that were changed, or deleted if they are missing from `after`."""
    remaining = describe(after)
    kept = {(entry.term, entry.decision_id) for decision in remaining for entry in _entries(decision)}
    had = {(entry.term, entry.decision_id) for decision in describe(before) for entry in _entries(decision)}
    if gone := sorted(had - kept):
        connection.execute(_REMOVE_ENTRY, [{"term": term, "decision_id": name} for term, name in gone])
    if remaining:
        index(connection, remaining)


def _entries(decision: Described) -> list[_IndexEntry]:
    terms = (decision.series_id, *terms_of(decision.row, decision.facts))
    return [_IndexEntry(term, decision.row.id, decision.series_id) for term in terms]


def _audits(decision: Described) -> list[dict[str, Any]]:
    row, facts, labels = decision.row, decision.facts, labels_of(decision.row)

    def verdict(question: str, answer: object) -> str:
        if question not in labels:
            return "waiting"
        label = labels[question].value
        return "skipped" if label is None else "right" if label == answer else "wrong"

    return [
        {
            "decision_id": row.id,
            "question": question,
            "workspace": row.workspace,
            "schema_label": row.schema_label,
            "model": facts.escalated_to.model if facts.escalated_to and question in facts.escalated else facts.model,
            "accepted": question not in facts.unsure,
            "verdict": verdict(question, answer),
        }
        for question, answer in facts.answers().items()
    ]
