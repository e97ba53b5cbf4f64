"""The order in which tasks are offered, and how many are waiting."""

from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, exists, func, select, text, update

from gateway.reviews.tasks import TaskKind
from gateway.store.handoffs.ending import end_handoffs
from gateway.store.reading.handoffs import schema_labels
from gateway.store.reading.paging import moment_of, within
from gateway.store.rows.row import time_of
from gateway.store.tables import IS_QUEUED, audits, claims, handoffs

_HANDOFFS_PER_AUDIT = 2  # while both wait
_AUDIT_WAITS = "verdict = 'waiting'"


class Backlog(NamedTuple):
    workspace: str
    kind: TaskKind
    waiting: int
    oldest: datetime


def held_at(now: int) -> ColumnElement[bool]:
    """A claim holds its task until its lease ends, and also while its answer waits to be sent."""
    return (claims.c.lease_ends_us > now) | claims.c.send_us.is_not(None)


def next_task_id(
    connection: Connection, workspace: str | None, schema: str | None, holder: str, now: int
) -> str | None:
    """What this holder has given back comes last, and then in the order that it was given back."""
    labels = schema_labels(connection, schema) if schema else [None]
    is_held = held_at(now)
    is_released = claims.c.released_by.contains(f" {holder}")
    queues = [
        [_queue(kind, workspace, label, now) for label in labels] for kind in _kinds_in_turn(connection, workspace)
    ]
    for of_each_version in queues:
        firsts = [
            connection.execute(
                queue.where(~exists().where(_is_claim_of(queue), is_held | is_released)).limit(1)
            ).first()
            for queue in of_each_version
        ]
        if any(firsts):
            return str(min(filter(None, firsts)).id)
    released = [
        connection.execute(
            queue.with_only_columns(claims.c.lease_ends_us, claims.c.id)
            .where(_is_claim_of(queue), ~is_held, is_released)
            .order_by(None)
            .order_by(claims.c.lease_ends_us)
            .limit(1)
        ).first()
        for of_each_version in queues
        for queue in of_each_version
    ]
    return str(min(filter(None, released)).id) if any(released) else None


def drop_unreadable(connection: Connection, task_id: str) -> None:
    """Take a task whose state is gone out of the queue. Release 1.1 removes states without doing so."""
    waiting = update(audits).where(audits.c.decision_id == task_id, audits.c.verdict == "waiting")
    connection.execute(waiting.values(verdict="stateless"))
    end_handoffs(connection, [task_id], "cancelled")


def backlogs(connection: Connection, workspace: str | None) -> list[Backlog]:
    """Only those in which something waits. Tasks that a reviewer holds are counted too, until they are answered."""
    answered = select(claims.c.id).where(claims.c.send_us.is_not(None))
    tasks: dict[TaskKind, Any] = {
        "handoff": (handoffs, func.count(), handoffs.c.id, [text(IS_QUEUED)]),
        "audit": (audits, func.count(audits.c.decision_id.distinct()), audits.c.decision_id, _is_waiting_audit()),
    }
    return [
        Backlog(name, kind, count, moment_of(time_of(oldest)))
        for kind, (table, counted, task_id, conditions) in tasks.items()
        for name, count, oldest in connection.execute(
            select(table.c.workspace, counted, func.min(task_id))
            .where(*conditions, *within(table, workspace), task_id.not_in(answered))
            .group_by(table.c.workspace)
        )
    ]


def _kinds_in_turn(connection: Connection, workspace: str | None) -> tuple[TaskKind, TaskKind]:
    latest = select(claims.c.kind).where(*within(claims, workspace)).order_by(claims.c.claimed_us.desc())
    kinds = connection.scalars(latest.limit(_HANDOFFS_PER_AUDIT)).all()
    return ("audit", "handoff") if kinds.count("handoff") == _HANDOFFS_PER_AUDIT else ("handoff", "audit")


def _queue(kind: TaskKind, workspace: str | None, schema_label: str | None, now: int) -> Select[Any]:
    """The last column is the task's id, and the rows sort in the queue's order."""
    if kind == "handoff":
        table, order = handoffs, [handoffs.c.due_us, handoffs.c.id]
        query = select(*order).where(text(IS_QUEUED), handoffs.c.due_us > now)
    else:
        table, order = audits, [audits.c.decision_id]
        query = select(audits.c.decision_id.label("id")).where(*_is_waiting_audit())
    of_schema = [table.c.schema_label == schema_label] if schema_label else []
    return query.where(*within(table, workspace), *of_schema).order_by(*order)


def _is_waiting_audit() -> list[Any]:
    """A drawn decision that is handed off is one task, in the queue of hand-offs."""
    # A plain test of `status` would make the database read every open hand-off through that column's index.
    is_queued = func.coalesce(handoffs.c.shares, handoffs.c.status) == "open"
    return [text(_AUDIT_WAITS), ~exists().where(handoffs.c.id == audits.c.decision_id, is_queued)]


def _is_claim_of(queue: Select[Any]) -> ColumnElement[bool]:
    return claims.c.id == queue.selected_columns.id
