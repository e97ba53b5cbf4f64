"""Opening a hand-off, in the transaction that stores its decision."""

from collections.abc import Sequence

from msgspec import UNSET
from sqlalchemy import Connection, delete, insert

from gateway.domain.handoffs import HandoffNotice, match_key
from gateway.domain.records import DecisionRecord
from gateway.store.counters import take_turn
from gateway.store.events import record_events
from gateway.store.handoffs.ending import end_handoffs, handoff_event
from gateway.store.reading.handoffs import find_handoff_row, find_match
from gateway.store.reading.paging import microseconds
from gateway.store.rows.rewriting import rewrite
from gateway.store.rows.row import Row, to_record
from gateway.store.tables import audits, handoffs


def open_handoffs(connection: Connection, rows: Sequence[Row]) -> None:
    """Those that are stored already are skipped."""
    records = [to_record(row) for row in rows if row.opens_handoff]
    if records:
        take_turn(connection)
    for record in records:
        if record.handoff and not find_handoff_row(connection, None, record.id):
            _open(connection, record, record.handoff)


def _open(connection: Connection, record: DecisionRecord, notice: HandoffNotice) -> None:
    schema, digest = record.schema or "", record.state_digest
    key = match_key(schema, digest, record.subject, record.run, record.tags) if digest else None
    own = {"id": record.id, "workspace": record.workspace, "schema_label": schema, "match_key": key}
    own_state = {"status": "open", "due_us": microseconds(notice.due_at), "ended_us": 0}
    if shared := key and find_match(connection, record.workspace, key):
        values = shared._asdict() | own | {"match_key": None, "shares": shared.id}
        del values["usable"]
        if record.audit:  # or a person would be asked about it again
            rewrite(connection, [record.id], lambda stored: setattr(stored, "audit", False))
            connection.execute(delete(audits).where(audits.c.decision_id == record.id))
        if shared.ended_us:
            values["ended_us"] = take_turn(connection)  # so that those who follow the ends see it
    else:
        values = own | own_state
    row = connection.execute(insert(handoffs).returning(handoffs), values).one()
    if row.ended_us or not shared:
        record_events(connection, handoff_event(row))
    if record.state is UNSET:  # its subject was erased while it waited in the spool
        end_handoffs(connection, [record.id], "cancelled")


def join_shared(connection: Connection, decision_id: str, shared: HandoffNotice, keep_state: bool) -> None:
    """Undo a hand-off that lost a race to open, before its caller has heard of it."""

    def join(record: DecisionRecord) -> None:
        record.handoff = shared
        record.state = record.state if keep_state else UNSET

    rewrite(connection, [decision_id], join)
    connection.execute(delete(handoffs).where(handoffs.c.id == decision_id))
