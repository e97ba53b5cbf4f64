"""Keeping the search index and the table of audits in step with the decisions."""

from collections.abc import Sequence
from functools import cache

from msgspec import UNSET
from sqlalchemy import Connection, bindparam, delete

from gateway.store.rows.audited_answers import AuditedAnswer, audit_labels, audited_answers
from gateway.store.rows.bulk import SKIP_EXISTING, BulkInsert, Inserts, Values, insert_all, update_existing
from gateway.store.rows.facts import Described, describe
from gateway.store.rows.row import Row, json_text, label_history_of
from gateway.store.rows.terms import searchable, series_id, term
from gateway.store.tables import audits, search_index, series

_SERIES = BulkInsert(series, SKIP_EXISTING)
_ENTRIES = BulkInsert(search_index, SKIP_EXISTING)
_CLAIM = BulkInsert(search_index, f"{SKIP_EXISTING} RETURNING decision_id")
_AUDITS = BulkInsert(audits, update_existing(audits, verdict="excluded.verdict"))
_REMOVE_ENTRY = delete(search_index).where(
    search_index.c.term == bindparam("term"), search_index.c.decision_id == bindparam("decision_id")
)


def index_inserts(decisions: Sequence[Described]) -> Inserts:
    return {
        _SERIES: sorted((series_id(used), *used) for used in {decision.series for decision in decisions}),
        _ENTRIES: _entries(decisions),
        _AUDITS: [answer for decision in decisions if decision.facts.audit for answer in _audits(decision)],
    }


def claim(connection: Connection, decisions: Sequence[Described]) -> list[Described]:
    """Those that nobody has indexed yet. From now on they count as indexed, for other replicas too."""
    id_of = cache(series_id)
    marks = [(id_of(decision.series), decision.row.id, id_of(decision.series)) for decision in decisions]
    claimed = set(_CLAIM.run(connection, marks))
    return [decision for decision in decisions if decision.row.id in claimed]


def reindex(connection: Connection, before: Sequence[Row], after: Sequence[Row]) -> None:
    """For indexed rows that were changed, or deleted if they are missing from `after`."""
    inserts = index_inserts(describe(after))
    if gone := sorted(set(_entries(describe(before))) - set(inserts[_ENTRIES])):
        connection.execute(_REMOVE_ENTRY, [{"term": entry[0], "decision_id": entry[1]} for entry in gone])
    insert_all(connection, inserts)


def _entries(decisions: Sequence[Described]) -> list[Values]:
    id_of, term_of = cache(series_id), cache(term)  # most repeat within a batch
    entries: list[Values] = []
    for decision in decisions:
        row, its_series = decision.row, id_of(decision.series)
        entries.append((its_series, row.id, its_series))
        for field, value in searchable(row, decision.facts):
            entries.append((term_of(row.workspace, field, value), row.id, its_series))
    return entries


def _audits(decision: Described) -> list[Values]:
    row, facts, labels = decision.row, decision.facts, audit_labels(label_history_of(decision.row))

    def verdict(question: str, answer: AuditedAnswer) -> str:
        label = labels.get(question)
        if label is None or not label.blind:
            return "waiting" if facts.state is not UNSET else "stateless" if facts.state_digest else "erased"
        return "skipped" if label.value is None else "right" if label.value == answer.value else "wrong"

    return [
        (
            row.id,
            name,
            row.workspace,
            row.schema_label,
            last.model,
            last.was_accepted,
            verdict(name, last),
            json_text(given),
        )
        for name, given in audited_answers(row.record, row.rollout).items()
        for last in given[-1:]
    ]
