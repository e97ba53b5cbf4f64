"""The deliveries that webhooks are owed. Each webhook has its own place in the log of events, and its own queue."""

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, func, select, update

from gateway.domain.events import Event
from gateway.domain.webhooks import Webhook
from gateway.store.database import database_time_us
from gateway.store.events import event_number, read_events
from gateway.store.reading.paging import moment_of, within
from gateway.store.rows.bulk import SKIP_EXISTING, BulkInsert
from gateway.store.tables import DAY_US, counters, deliveries, events

# After each failure in turn. Together they are a little over a day.
RETRY_SECONDS = (1, 2, 4, 8, 15, 30, 60, 120, 300, 600, 1200, 1800, *[3600] * 23)

_EVENTS_AT_ONCE = 250
_NEW_PLACES = BulkInsert(counters, SKIP_EXISTING)
_NEW_DELIVERIES = BulkInsert(deliveries, SKIP_EXISTING)


class Delivery(NamedTuple):
    webhook: Webhook
    event: Event
    attempts: int
    problem: str | None  # of the last attempt
    due: datetime | None  # None: it is abandoned


def newest_event(connection: Connection) -> int:
    return connection.scalar(select(func.max(events.c.number))) or 0


def queue_events(connection: Connection, webhooks: Collection[Webhook]) -> int:
    """Queue some of the events that each webhook has not passed yet, and return a number that all have passed."""
    names = {f"webhook {webhook.id}": webhook for webhook in webhooks}
    _NEW_PLACES.run(connection, [(name, webhook.loaded_us) for name, webhook in names.items()])
    places = connection.execute(select(counters).where(counters.c.name.in_(names))).all()
    passed = newest = newest_event(connection)
    now_us = database_time_us(connection)
    for name, place in places:
        webhook = names[name]
        place = max(place, webhook.loaded_us - DAY_US)  # it may have been out of the config for months
        wanted = events.c.type.in_(webhook.types), *within(events, webhook.workspace)
        unseen = select(events.c.number).where(events.c.number > place, events.c.number <= newest, *wanted)
        numbers = connection.scalars(unseen.order_by(events.c.number).limit(_EVENTS_AT_ONCE)).all()
        _NEW_DELIVERIES.run(connection, [(webhook.id, number, now_us, 0, None) for number in numbers])
        reached = numbers[-1] if len(numbers) == _EVENTS_AT_ONCE else newest
        connection.execute(
            update(counters).where(counters.c.name == name, counters.c.last < reached).values(last=reached)
        )
        passed = min(passed, reached)
    return passed


def due_deliveries(connection: Connection, limits: Mapping[Webhook, int]) -> list[Delivery]:
    is_due = deliveries.c.due_us <= database_time_us(connection)
    owed, found = set(connection.scalars(select(deliveries.c.webhook).where(is_due).distinct())), []
    for webhook, limit in limits.items():
        if webhook.id in owed:
            found += _read(connection, webhook, is_due, order=deliveries.c.due_us.asc(), limit=limit)
    return found


def settle(connection: Connection, tried: Collection[Delivery]) -> None:
    """Each has the number and the problem of the attempt that has just ended."""
    taken = [it for it in tried if it.problem is None]
    for webhook in {it.webhook for it in taken}:
        numbers = [event_number(it.event.id) for it in taken if it.webhook == webhook]
        connection.execute(
            delete(deliveries).where(deliveries.c.webhook == webhook.id, deliveries.c.event_number.in_(numbers))
        )
    now_us = database_time_us(connection)
    for delivery in (it for it in tried if it.problem is not None):
        due_us = None if is_last(delivery) else now_us + RETRY_SECONDS[delivery.attempts - 1] * 1_000_000
        failed = {"due_us": due_us, "attempts": delivery.attempts, "problem": delivery.problem}
        connection.execute(update(deliveries).where(*_row(delivery.webhook, delivery.event.id)).values(failed))


def is_last(delivery: Delivery) -> bool:
    return delivery.attempts > len(RETRY_SECONDS)


def failed_deliveries(connection: Connection, webhook: Webhook, limit: int) -> tuple[list[Delivery], int]:
    """The newest, and how many there are."""
    failed = deliveries.c.attempts > 0
    count = connection.scalar(select(func.count()).where(deliveries.c.webhook == webhook.id, failed))
    return _read(connection, webhook, failed, order=deliveries.c.event_number.desc(), limit=limit), count or 0


def send_again(connection: Connection, webhook: Webhook, event_id: str | None) -> None:
    """Make one delivery due now, or all of the webhook's. One that was abandoned gets a single further attempt."""
    chosen = _row(webhook, event_id) if event_id else (deliveries.c.webhook == webhook.id,)
    connection.execute(update(deliveries).where(*chosen).values(due_us=database_time_us(connection)))


def _row(webhook: Webhook, event_id: str) -> tuple[ColumnElement[bool], ...]:
    return deliveries.c.webhook == webhook.id, deliveries.c.event_number == event_number(event_id)


def _read(
    connection: Connection, webhook: Webhook, condition: ColumnElement[bool], order: ColumnElement[int], limit: int
) -> list[Delivery]:
    query = select(deliveries).where(deliveries.c.webhook == webhook.id, condition).order_by(order).limit(limit)
    rows = {row.event_number: row for row in connection.execute(query)}
    found = []
    for event in read_events(connection, events.c.number.in_(rows)) if rows else ():
        row = rows[event_number(event.id)]
        found.append(Delivery(webhook, event, row.attempts, row.problem, row.due_us and moment_of(row.due_us)))
    return found
