"""Giving each task to one reviewer at a time, and taking their answer. Run these with `Ledger.write_for`."""

import hashlib
from contextlib import suppress
from typing import Any, Literal, NamedTuple

import msgspec
from sqlalchemy import Connection, func, insert, select, update

from gateway.domain.errors import GatewayError, Reason
from gateway.reviews.queue import drop_unreadable, held_at, next_task_id
from gateway.reviews.tasks import Task, WaitingTask, waiting_task
from gateway.store.counters import take_turn
from gateway.store.database import database_time_us
from gateway.store.handoffs.answering import asked_questions
from gateway.store.labels import add_labels
from gateway.store.reading.paging import is_decision_id, within
from gateway.store.reading.queries import find_row
from gateway.store.rows.rewriting import lock_rows
from gateway.store.rows.row import json_text
from gateway.store.tables import claims

LEASE_US = 300 * 1_000_000

_KEPT_AFTER_LEAVING_US = 30 * 1_000_000  # the page that a reload brings renews the claim sooner than this
_MAX_DROPPED = 200  # in one claim, so that it stays a short transaction


class Reviewer(NamedTuple):
    name: str | None
    workspace: str | None  # None: an admin, in all of them
    session: str = ""  # in the console

    @property
    def holder(self) -> str:
        return hashlib.sha256(json_text((self.name, self.session)).encode()).hexdigest()[:16]


class Held(NamedTuple):
    task: WaitingTask
    lease_ends_us: int

    def shown(self) -> Task:
        return self.task.shown(self.lease_ends_us)


def claim(connection: Connection, reviewer: Reviewer, schema: str | None = None) -> Held | None:
    """The next task that nobody holds, not even this reviewer."""
    now = _begin(connection)
    for _ in range(_MAX_DROPPED):
        task_id = next_task_id(connection, reviewer.workspace, schema, reviewer.holder, now)
        if task_id is None:
            return None
        if task := waiting_task(connection, reviewer.workspace, task_id):
            return _hold(connection, reviewer, task, now)
        drop_unreadable(connection, task_id)
    return None


def renew(connection: Connection, reviewer: Reviewer, task_id: str) -> Held:
    """Hold a task for longer. An answer to it that is not sent yet is taken back."""
    now = _begin(connection)
    return _hold(connection, reviewer, _available(connection, reviewer, task_id, now), now)


def keep(connection: Connection, reviewer: Reviewer, task_id: str) -> WaitingTask:
    """`renew`, for a page that does so by itself, and so must take no answer back."""
    now = _begin(connection)
    task = _available(connection, reviewer, task_id, now)
    if connection.scalar(select(claims.c.send_us).where(claims.c.id == task_id)):
        raise GatewayError(Reason.CONFLICT, "You have answered that task: claim another.")
    return _hold(connection, reviewer, task, now).task


def leave(connection: Connection, reviewer: Reviewer, task_id: str | None = None) -> None:
    """The reviewer has left this task's page, or with None the console, so others may soon have what they hold."""
    ends, row = _begin(connection) + _KEPT_AFTER_LEAVING_US, claims.c
    left = [it for it in held_task_ids(connection, reviewer) if task_id in (None, it)]
    connection.execute(update(claims).where(row.id.in_(left), row.lease_ends_us > ends).values(lease_ends_us=ends))


def release(connection: Connection, reviewer: Reviewer, task_id: str) -> None:
    now = _begin(connection)
    _hold(connection, reviewer, _available(connection, reviewer, task_id, now), now)
    mark = f" {reviewer.holder}"
    _change(
        connection, task_id, lease_ends_us=now, released_by=func.replace(claims.c.released_by, mark, "").concat(mark)
    )


def answer(
    connection: Connection, reviewer: Reviewer, task_id: str, value: dict[str, Any], send_after: float = 0
) -> Literal["answered", "declined"]:
    """With `send_after`, `renew` can take it back for that many seconds."""
    now = _begin(connection)
    task = _available(connection, reviewer, task_id, now)
    labels = task.checked_answer(value)
    _hold(connection, reviewer, task, now)
    _change(connection, task_id, answered_us=now, unsent_answer=json_text(labels), send_us=now + int(send_after * 1e6))
    if not send_after:
        _send(connection, task, reviewer.name, labels)
    needed = asked_questions(task.record, task.questions) if task.kind == "handoff" else task.asked
    return "declined" if any(labels[name] is None for name in needed) else "answered"


def answers_due(connection: Connection) -> list[str]:
    return list(connection.scalars(select(claims.c.id).where(claims.c.send_us <= database_time_us(connection))))


def send_answer(connection: Connection, task_id: str) -> None:
    """If it can no longer be taken back."""
    now = _begin(connection)
    lock_rows(connection, [task_id])
    held = connection.execute(select(claims).where(claims.c.id == task_id, claims.c.send_us <= now)).first()
    if held and (task := waiting_task(connection, held.workspace, task_id)):
        with suppress(GatewayError):  # labels that are refused are dropped, and the task is offered again
            _send(connection, task, held.reviewer, msgspec.json.decode(held.unsent_answer))
    elif held:
        _change(connection, task_id, answered_us=None, unsent_answer=None, send_us=None)


def held_task_ids(connection: Connection, reviewer: Reviewer) -> list[str]:
    """Those that the reviewer holds and has not answered, latest first."""
    now, row = database_time_us(connection), claims.c
    recent = (*within(claims, reviewer.workspace), row.answered_us.is_(None), row.lease_ends_us > now)
    query = select(row.id).where(*recent, row.holder == reviewer.holder)
    return list(connection.scalars(query.order_by(row.claimed_us.desc())))


def _begin(connection: Connection) -> int:
    """Claims change one at a time, so each sees all those before it. The result is the time."""
    take_turn(connection, "claims")
    return database_time_us(connection)


def _available(connection: Connection, reviewer: Reviewer, task_id: str, now: int) -> WaitingTask:
    if is_decision_id(task_id):
        lock_rows(connection, [task_id])  # against labels that are posted at the same time
    task = waiting_task(connection, reviewer.workspace, task_id)
    if task is None and not find_row(connection, reviewer.workspace, task_id):
        raise GatewayError(Reason.NOT_FOUND, "This workspace has no task with that id.")
    if task is None or (task.due_at and not task.is_blind and task.due_at.timestamp() * 1e6 <= now):
        raise GatewayError(Reason.CONFLICT, "That task has ended: claim another.")
    holder = connection.scalar(select(claims.c.holder).where(claims.c.id == task_id, held_at(now)))
    if holder not in (None, reviewer.holder):
        raise GatewayError(Reason.CONFLICT, "Another reviewer holds that task: claim another.")
    return task


def _hold(connection: Connection, reviewer: Reviewer, task: WaitingTask, now: int) -> Held:
    task_id, ends = task.record.id, now + LEASE_US
    last = connection.execute(select(claims).where(claims.c.id == task_id)).first()
    is_renewal = last and last.holder == reviewer.holder and last.lease_ends_us > now
    held = {"kind": task.kind, "reviewer": reviewer.name, "holder": reviewer.holder, "lease_ends_us": ends}
    held |= {"claimed_us": last.claimed_us if last and is_renewal else now}
    if last:
        _change(connection, task_id, **held, answered_us=None, unsent_answer=None, send_us=None)
    else:
        connection.execute(insert(claims).values(id=task_id, workspace=task.record.workspace, released_by="", **held))
    return Held(task, ends)


def _send(connection: Connection, task: WaitingTask, author: str | None, labels: dict[str, Any]) -> None:
    _change(connection, task.record.id, lease_ends_us=0, released_by="", unsent_answer=None, send_us=None)
    add_labels(connection, task.record.workspace, task.record.id, labels, author, blind=task.is_blind)


def _change(connection: Connection, task_id: str, **values: Any) -> None:
    connection.execute(update(claims).where(claims.c.id == task_id).values(values))
