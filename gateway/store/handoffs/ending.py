"""Ending hand-offs, each once and for good, with its event."""

from collections.abc import Sequence
from typing import Any

import msgspec
from sqlalchemy import Connection, select, update

from gateway.domain.events import EventType, NewEvent
from gateway.domain.handoffs import Handoff, HandoffEnd
from gateway.store.counters import take_turn
from gateway.store.events import record_events
from gateway.store.reading.handoffs import as_handoff, find_asked_row, find_handoff_row, no_such_handoff
from gateway.store.rows.row import json_text
from gateway.store.tables import forget_match_key, handoffs

_EVENT_TYPES: dict[str, EventType] = {
    "open": "handoff.opened",
    "answered": "handoff.answered",
    "declined": "handoff.declined",
    "expired": "handoff.expired",
    "cancelled": "handoff.cancelled",
}


def end_handoffs(
    connection: Connection,
    ids: Sequence[str],
    status: HandoffEnd,
    by: str | None = None,
    value: dict[str, Any] | None = None,
) -> bool:
    """End those that are open, with any that share them. False if none was."""
    row = handoffs.c
    if "open" not in connection.scalars(select(row.status).where(row.id.in_(ids))).all():
        return False
    end = {"status": status, "ended_us": take_turn(connection), "value": value and json_text(value), "ended_by": by}
    ended: list[Any] = []
    for column in (row.id, row.shares):
        # `ended_us + 0` keeps the database from reading every open hand-off through that column's index.
        ending = update(handoffs).where(column.in_(ids), row.ended_us + 0 == 0).values(end)
        ended += connection.execute(ending.returning(handoffs)).all()
    record_events(connection, *map(handoff_event, ended))
    return bool(ended)


def stop_sharing(connection: Connection, ids: Sequence[str]) -> None:
    """Their answers have been sent, but are in doubt, so no later decision may be given one."""
    connection.execute(forget_match_key(handoffs, ids))


def cancel_handoff(connection: Connection, workspace: str | None, handoff_id: str, by: str | None) -> Handoff:
    """One that has ended keeps its end."""
    asked = find_asked_row(connection, workspace, handoff_id)
    if asked is None:
        raise no_such_handoff()
    end_handoffs(connection, [asked.id], "cancelled", by)
    return as_handoff(find_handoff_row(connection, workspace, handoff_id))


def handoff_event(row: Any) -> NewEvent:
    data = msgspec.to_builtins(as_handoff(row)) | {"schema": row.schema_label}
    return NewEvent(_EVENT_TYPES[row.status], row.workspace, data, row.ended_by, decision_id=row.id)
