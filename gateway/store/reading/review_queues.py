"""The decisions that wait for a reviewer, newest first."""

from typing import Literal

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, func, literal_column, select

from gateway.domain.records import DecisionRecord
from gateway.store.reading.filters import Filters
from gateway.store.reading.paging import Window, within
from gateway.store.reading.queries import find_decision
from gateway.store.reading.search import search
from gateway.store.tables import audits

MAX_COUNTED = 1000


class Queue(Struct, frozen=True):
    """Drawn decisions wait until every question has a label. Unsure ones wait for their first."""

    name: Literal["audit", "unsure"]
    workspace: str | None
    schema: str | None = None  # name@version


def next_in_queue(connection: Connection, queue: Queue, after: str | None) -> DecisionRecord | None:
    window = Window(limit=1, cursor=after)
    if queue.name == "audit":
        waiting = select(func.max(audits.c.decision_id)).where(*_waiting(queue), *window.holds(audits.c.decision_id))
        found = connection.scalar(waiting)
    else:
        filters = Filters(schema=queue.schema, unsure=True, labelled=False)
        found = next((record.id for record in search(connection, queue.workspace, filters, window).items), None)
    return find_decision(connection, queue.workspace, found) if found else None


def waiting_audits(connection: Connection, queue: Queue) -> int:
    """Counted up to `MAX_COUNTED`."""
    waiting = select(audits.c.decision_id).where(*_waiting(queue)).distinct().limit(MAX_COUNTED)
    return connection.scalar(select(func.count()).select_from(waiting.subquery())) or 0


def _waiting(queue: Queue) -> list[ColumnElement[bool]]:
    # Written out and not bound, so that the database sees that its partial index applies.
    conditions = [audits.c.verdict == literal_column("'waiting'"), *within(audits, queue.workspace)]
    return [*conditions, audits.c.schema_label == queue.schema] if queue.schema else conditions
