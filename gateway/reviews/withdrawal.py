"""Taking one author's labels out of every figure. What they had replaced counts again."""

from datetime import UTC, datetime

from sqlalchemy import Connection, or_, select

from gateway.domain.events import NewEvent
from gateway.domain.label_history import withdrawn
from gateway.domain.records import Withdrawal
from gateway.store.counters import take_turn
from gateway.store.events import record_events
from gateway.store.handoffs.ending import stop_sharing
from gateway.store.labels import store_label_history
from gateway.store.ledger import Ledger
from gateway.store.reading.handoffs import find_asked_row
from gateway.store.reading.queries import find_row
from gateway.store.rows.rewriting import lock_rows
from gateway.store.rows.row import json_text, label_history_of, to_record
from gateway.store.rows.terms import term
from gateway.store.tables import decisions, search_index, series

_DECISIONS_AT_ONCE = 100


async def withdraw_labels(ledger: Ledger, workspace: str | None, author: str, by: str | None) -> int:
    """In one workspace, or in all if it is None. The result is how many labels were withdrawn."""
    withdrawal, total = Withdrawal(by, datetime.now(UTC)), 0
    for name in [workspace] if workspace else await ledger.read_for(None, _workspaces):
        count = 0
        after: str | None = ""
        while after is not None:
            count, after = await ledger.write_for(workspace, _withdraw_some, name, author, withdrawal, count, after)
        total += count
    return total


def _workspaces(connection: Connection) -> list[str]:
    return list(connection.scalars(select(series.c.workspace).distinct()))


def _withdraw_some(
    connection: Connection, workspace: str, author: str, withdrawal: Withdrawal, count: int, after: str
) -> tuple[int, str | None]:
    """The count so far, and where to go on from, if there is more."""
    entry, signed = search_index.c, f'"author":{json_text(author)}'
    labelled = select(entry.decision_id).join(decisions, decisions.c.id == entry.decision_id)
    mentions = [column.contains(signed, autoescape=True) for column in (decisions.c.labels, decisions.c.label_history)]
    theirs = labelled.where(entry.term == term(workspace, "labelled"), entry.decision_id > after, or_(*mentions))
    ids = connection.scalars(theirs.order_by(entry.decision_id).limit(_DECISIONS_AT_ONCE)).all()
    lock_rows(connection, ids)
    handoff_ids = []
    for row in filter(None, (find_row(connection, workspace, decision_id) for decision_id in ids)):
        history = label_history_of(row)
        if own := sum(change.author == author and not change.withdrawn for change in history):
            notice = to_record(store_label_history(connection, row, withdrawn(history, author, withdrawal))).handoff
            handoff_ids.append(notice.id if notice else row.id)
            count += own
    take_turn(connection)
    rows = [find_asked_row(connection, workspace, handoff_id) for handoff_id in handoff_ids]
    stop_sharing(connection, [it.id for it in rows if it and it.ended_us])
    if len(ids) == _DECISIONS_AT_ONCE:
        return count, ids[-1]
    if count:
        data = {"author": author, "labels": count}
        record_events(connection, NewEvent("labels.withdrawn", workspace, data, withdrawal.by))
    return count, None
