"""Reading hand-offs. `workspace=None` reads every workspace."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec.structs import asdict, replace
from sqlalchemy import ColumnElement, Connection, func, select, text

from gateway.domain.errors import GatewayError, Reason
from gateway.domain.handoffs import Handoff, HandoffStatus
from gateway.domain.records import DecisionRecord
from gateway.store.database import database_time_us
from gateway.store.reading.paging import Page, Window, is_decision_id, moment_of, within
from gateway.store.tables import DAY_US, IS_QUEUED, handoffs, question_sets

_SHARED_FOR_US = DAY_US  # after it was answered


class ListedHandoff(Handoff, frozen=True):
    workspace: str
    schema: str


def as_handoff(row: Any) -> Handoff:
    value = msgspec.json.decode(row.value) if row.value else None
    ended_at = moment_of(row.ended_us) if row.ended_us else None
    return Handoff(row.id, row.status, value, row.ended_by, moment_of(row.due_us), ended_at)


def find_handoff_row(connection: Connection, workspace: str | None, handoff_id: str) -> Any:
    query = select(handoffs).where(handoffs.c.id == handoff_id, *within(handoffs, workspace))
    return connection.execute(query).first() if is_decision_id(handoff_id) else None


def find_asked_row(connection: Connection, workspace: str | None, handoff_id: str) -> Any:
    """The row of the hand-off itself, or of the one that it shares."""
    row = find_handoff_row(connection, workspace, handoff_id)
    return find_handoff_row(connection, workspace, row.shares) if row and row.shares else row


def find_match(connection: Connection, workspace: str, match_key: str) -> Any:
    """The row of the hand-off that a decision with this key would share."""
    row, now = handoffs.c, database_time_us(connection)
    is_open = (row.status == "open") & (row.due_us > now)
    is_answered = (row.status == "answered") & (row.ended_us > now - _SHARED_FOR_US)
    # The rest is checked here, so that the database uses the index of keys and not that of the workspace.
    found = connection.execute(
        select(handoffs, (is_open | is_answered).label("usable")).where(row.match_key == match_key)
    )
    return next((it for it in found.all() if it.usable and it.workspace == workspace), None)


def count_open(connection: Connection, workspace: str, up_to: int) -> int:
    queued = select(handoffs.c.workspace).where(text(IS_QUEUED), handoffs.c.workspace == workspace).limit(up_to)
    return connection.scalar(select(func.count()).select_from(queued.subquery())) or 0


def last_end(connection: Connection) -> int:
    return connection.scalar(select(func.max(handoffs.c.ended_us))) or 0


def ended_after(connection: Connection, ended_us: int) -> Sequence[Any]:
    return connection.execute(select(handoffs).where(handoffs.c.ended_us > ended_us).order_by("ended_us")).all()


def list_handoffs(
    connection: Connection, workspace: str | None, status: HandoffStatus | None, schema: str | None, window: Window
) -> Page[ListedHandoff]:
    row = handoffs.c
    conditions: list[ColumnElement[bool]] = [row.shares.is_(None), *within(handoffs, workspace), *window.holds(row.id)]
    if status:
        conditions.append(row.status == status)
    if schema:
        conditions.append(row.schema_label.in_(schema_labels(connection, schema)))
    found = connection.execute(
        select(handoffs).where(*conditions).order_by(row.id.desc()).limit(window.limit + 1)
    ).all()
    items = [
        ListedHandoff(**asdict(as_handoff(it)), workspace=it.workspace, schema=it.schema_label)
        for it in found[: window.limit]
    ]
    return Page(items, items[-1].id if len(found) > window.limit else None)


def schema_labels(connection: Connection, schema: str) -> list[str]:
    """The versions that have been asked of `name`, or `name@N` itself."""
    if "@" in schema:
        return [schema]
    label = question_sets.c.schema_label
    labels = connection.scalars(select(label).where(label > "").distinct())  # skips callers' own questions
    return [it for it in labels if it.partition("@")[0] == schema]


def update_notices(connection: Connection, records: Sequence[DecisionRecord]) -> None:
    """A record is stored with the status that its caller was told, which has usually changed since."""
    told = [(record, record.handoff) for record in records if record.handoff]
    if told:
        query = select(handoffs.c.id, handoffs.c.status).where(handoffs.c.id.in_({notice.id for _, notice in told}))
        statuses = {row.id: row.status for row in connection.execute(query)}
        for record, notice in told:
            record.handoff = replace(notice, status=statuses.get(notice.id, notice.status))


def no_such_handoff() -> GatewayError:
    return GatewayError(Reason.NOT_FOUND, "This workspace has no hand-off with that id.")
