"""Changing stored records, as erasure and the retention of states do, with the search index kept in step."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace
from sqlalchemy import Connection, select, update

from gateway.domain.records import DecisionRecord
from gateway.store.rows.batches import leading_rows
from gateway.store.rows.indexing import reindex
from gateway.store.rows.row import Row, record_text, to_record
from gateway.store.rows.storing import index_old_rows
from gateway.store.rows.terms import term
from gateway.store.tables import decisions, search_index, series

Change = Callable[[DecisionRecord], None]


def ids_of_subject(connection: Connection, workspace: str | None, subject: str, limit: int) -> list[str]:
    workspaces = [workspace] if workspace else connection.scalars(select(series.c.workspace).distinct())
    return _oldest_ids(connection, [term(name, "subject", subject) for name in workspaces], None, limit)


def ids_with_state(connection: Connection, workspace: str, before_id: str, limit: int) -> list[str]:
    return _oldest_ids(connection, [term(workspace, "state")], before_id, limit)


def rewrite(connection: Connection, ids: Sequence[str], change: Change) -> None:
    """`change` edits a record in place. The caller commits."""
    ids = sorted(ids)
    lock_rows(connection, ids)
    while ids:
        before, taken = leading_rows(connection, ids)
        index_old_rows(connection, before)
        after = [rewritten(row, change) for row in before]
        for row in after:
            connection.execute(update(decisions).where(decisions.c.id == row.id).values(record=row.record, run=row.run))
        reindex(connection, before, after)
        ids = ids[taken:]


def rewritten(row: Row, change: Change) -> Row:
    # These stay in their own columns.
    record = to_record(replace(row, feedback=None, labels=None, label_history=None, repeats=None))
    change(record)
    return replace(row, record=record_text(record), run=record.run, subject=record.subject)


def lock_rows(connection: Connection, ids: Sequence[str]) -> None:
    """Until the commit. SQLite has no SELECT FOR UPDATE, but an update that changes nothing locks in both databases."""
    connection.execute(update(decisions).where(decisions.c.id.in_(ids)).values(labels=decisions.c.labels))


def _oldest_ids(connection: Connection, terms: list[int], before_id: str | None, limit: int) -> list[str]:
    entry = search_index.c
    # Release 1.0 deletes old decisions without their index entries, which the join leaves out.
    query = select(entry.decision_id).join(decisions, decisions.c.id == entry.decision_id).where(entry.term.in_(terms))
    if before_id is not None:
        query = query.where(entry.decision_id < before_id)
    return list(connection.scalars(query.order_by(entry.decision_id).limit(limit)))
