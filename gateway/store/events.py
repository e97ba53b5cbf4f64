"""The log of events. Each is stored in the same transaction as what it reports."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import ColumnElement, Connection, select, update

from gateway.domain.errors import malformed
from gateway.domain.events import Event, NewEvent
from gateway.store.counters import next_numbers
from gateway.store.reading.paging import moment_of, within
from gateway.store.rows.batches import leading_rows
from gateway.store.rows.bulk import SKIP_EXISTING, BulkInsert
from gateway.store.rows.facts import facts_of
from gateway.store.rows.row import json_text
from gateway.store.tables import events, reported_faults

_EVENTS = BulkInsert(events, SKIP_EXISTING)
_NEW_PARTS = BulkInsert(reported_faults, SKIP_EXISTING)


class FaultReport(NamedTuple):
    part: str
    fault: str  # "" if all is well
    event: NewEvent | None


def record_events(connection: Connection, *happened: NewEvent) -> None:
    """Other writers of events wait for this transaction from here on, so make this its last step."""
    if not happened:
        return
    rows = [
        (number, it.type, it.workspace, it.actor, json_text(it.data), it.decision_id, _once(it))
        for number, it in zip(next_numbers(connection, len(happened)), happened, strict=True)
    ]
    _EVENTS.run(connection, rows)


def report_faults(connection: Connection, reports: Sequence[FaultReport]) -> None:
    """A report's event is stored only if the last report on that part, from any replica, said something else."""
    _NEW_PARTS.run(connection, [(report.part, "") for report in reports])
    last, happened = reported_faults.c, []
    for part, fault, event in reports:
        change = update(reported_faults).where(last.part == part, last.fault != fault).values(fault=fault)
        if connection.execute(change).rowcount and event:
            happened.append(event)
    record_events(connection, *happened)


def list_events(
    connection: Connection,
    workspace: str | None,
    types: Sequence[str] = (),
    *,
    after: str | None = None,
    before: str | None = None,
    limit: int = 100,
    newest_first: bool = False,
) -> list[Event]:
    """Those of one workspace, or with None, everyone's and the gateway's own."""
    conditions = [*within(events, workspace)]
    if types:
        conditions.append(events.c.type.in_(types))
    if after:
        conditions.append(events.c.number > event_number(after))
    if before:
        conditions.append(events.c.number < event_number(before))
    return read_events(connection, *conditions, limit=limit, newest_first=newest_first)


def read_events(
    connection: Connection, *conditions: ColumnElement[bool], limit: int | None = None, newest_first: bool = False
) -> list[Event]:
    order = events.c.number.desc() if newest_first else events.c.number
    rows = connection.execute(select(events).where(*conditions).order_by(order).limit(limit)).all()
    named = _what_callers_named(connection, sorted({row.decision_id for row in rows if row.decision_id}))
    return [
        Event(
            event_id(row.number),
            row.type,
            moment_of(row.number),
            row.workspace,
            row.actor,
            msgspec.json.decode(row.data) | named.get(row.decision_id, {}),
        )
        for row in rows
    ]


def event_id(number: int) -> str:
    return f"evt_{number:015x}"


def event_number(text: str) -> int:
    if not re.fullmatch("evt_[0-9a-f]{15}", text):
        raise malformed("That is not an event's id: give the `id` of the last event that you have read.")
    return int(text.removeprefix("evt_"), 16)


def _once(event: NewEvent) -> str | None:
    return event.once and f"{event.type} {event.workspace or ''} {event.once}"


def _what_callers_named(connection: Connection, ids: list[str]) -> dict[str, dict[str, Any]]:
    named: dict[str, dict[str, Any]] = {name: {"subject": None, "runId": None, "tags": {}} for name in ids}
    while ids:
        rows, taken = leading_rows(connection, ids)
        for row in rows:
            facts = facts_of(row)
            named[row.id] = {"subject": facts.subject, "runId": row.run, "tags": facts.tags}
        ids = ids[taken:]
    return named
