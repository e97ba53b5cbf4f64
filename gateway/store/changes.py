"""Recording and reading the changes that are made at run time."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, Generic, NamedTuple, TypeVar

from sqlalchemy import ColumnElement, Connection, func, insert, select

from gateway.domain.changes import ChangeKind, Changes
from gateway.store.counters import next_numbers
from gateway.store.reading.paging import moment_of
from gateway.store.rows.row import json_text
from gateway.store.tables import changes, counters

T = TypeVar("T")

_VERSION = "changes"


class PastChange(NamedTuple, Generic[T]):
    time: datetime
    value: T | None
    actor: str | None


def record_change(
    connection: Connection, kind: ChangeKind[T], workspace: str, name: str, value: T | None, actor: str | None = None
) -> None:
    """None takes the earlier value away."""
    (number,) = next_numbers(connection)
    named = {"kind": kind.name, "workspace": workspace, "name": name}
    text = None if value is None else json_text(value)
    connection.execute(insert(changes).values(number=number, **named, value=text, actor=actor))
    announce_changes(connection)


def announce_changes(connection: Connection) -> None:
    """Have every replica read the changes again."""
    next_numbers(connection, counter=_VERSION)


def change_history(
    connection: Connection, kind: ChangeKind[T], workspace: str, name: str, limit: int
) -> list[PastChange[T]]:
    """Newest first."""
    row = changes.c
    query = select(row.number, row.value, row.actor).where(
        row.kind == kind.name, row.workspace == workspace, row.name == name
    )
    return [
        PastChange(moment_of(number), None if text is None else kind.decode(text), actor)
        for number, text, actor in connection.execute(query.order_by(row.number.desc()).limit(limit))
    ]


def read_changes(connection: Connection, known: Changes | None = None) -> Changes:
    """`known` itself if it is still current, which takes one short query. Otherwise only what is new is read."""
    version = connection.scalar(select(counters.c.last).where(counters.c.name == _VERSION)) or 0
    if known and version == known.version:
        return known
    row = changes.c
    if known is None or _count(connection, row.number <= known.last_number) != known.rows:
        known = Changes()  # rows were pruned, copied in or lost in a restore, so all are read again
    last = connection.scalar(select(func.max(row.number))) or 0
    is_new = row.number.between(known.last_number + 1, last)
    rows = known.rows + _count(connection, is_new)
    latest = select(func.max(row.number)).where(is_new).group_by(row.kind, row.workspace, row.name)
    query = select(row.kind, row.workspace, row.name, row.value).where(row.number.in_(latest)).order_by(row.number)
    return Changes(version, _updated(known, connection.execute(query)), last, rows)


def _count(connection: Connection, condition: ColumnElement[bool]) -> int:
    return connection.scalar(select(func.count()).select_from(changes).where(condition)) or 0


def _updated(known: Changes, new: Iterable[Sequence[Any]]) -> dict[str, dict[str, dict[str, str]]]:
    """What is not touched is shared with `known`."""
    values, copied = {kind: dict(by_workspace) for kind, by_workspace in known.values.items()}, set()
    for kind, workspace, name, text in new:
        by_workspace = values.setdefault(kind, {})
        if (kind, workspace) not in copied:
            by_workspace[workspace] = dict(by_workspace.get(workspace, {}))
            copied.add((kind, workspace))
        by_workspace[workspace].pop(name, None)
        if text is not None:
            by_workspace[workspace][name] = text
    return values
