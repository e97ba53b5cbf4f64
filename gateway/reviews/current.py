"""The one task that a reviewer has on their page, and the answer that they can still take back."""

from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, select

from gateway.domain.errors import GatewayError
from gateway.domain.labels import Label
from gateway.reviews.claims import Held, Reviewer, claim, held_task_ids, renew
from gateway.reviews.queue import next_task_id
from gateway.store.counters import take_turn
from gateway.store.database import database_time_us
from gateway.store.reading.handoffs import schema_labels
from gateway.store.tables import claims, decisions


class UnsentAnswer(NamedTuple):
    task_id: str
    labels: dict[str, Label | None]
    seconds_left: float


def current_task(connection: Connection, reviewer: Reviewer, schema: str | None) -> Held | None:
    """The one that they have held longest, so that a task whose answer is taken back comes before the next."""
    take_turn(connection, "claims")  # two tabs that load at once get the same task
    for task_id in reversed(held_task_ids(connection, reviewer)):
        label = connection.scalar(select(decisions.c.schema_label).where(decisions.c.id == task_id))
        if schema is None or label in schema_labels(connection, schema):
            try:
                return renew(connection, reviewer, task_id)
            except GatewayError:
                continue  # it has ended meanwhile
    return claim(connection, reviewer, schema)


def has_free_task(connection: Connection, reviewer: Reviewer, schema: str | None) -> bool:
    return bool(next_task_id(connection, reviewer.workspace, schema, reviewer.holder, database_time_us(connection)))


def last_unsent_answer(connection: Connection, reviewer: Reviewer) -> UnsentAnswer | None:
    now, row = database_time_us(connection), claims.c
    own = select(claims).where(row.send_us > now, row.holder == reviewer.holder)
    unsent = [it for it in connection.execute(own.order_by(row.send_us)) if reviewer.workspace in (None, it.workspace)]
    if not unsent:
        return None
    last = unsent[-1]
    return UnsentAnswer(last.id, msgspec.json.decode(last.unsent_answer), (last.send_us - now) / 1e6)
