"""Totals over a span of time: whole days from the daily tables, and the odd hours from the decisions."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from typing import Any
from urllib.parse import quote, unquote

from sqlalchemy import ColumnElement, Connection, Table, exists, func, select, true

from gateway.domain.errors import malformed
from gateway.domain.money import to_usd
from gateway.domain.records import id_prefix
from gateway.store.reading.paging import EPOCH, MAX_PAGE, Page, Window, microseconds, within
from gateway.store.rows.batches import leading_rows
from gateway.store.rows.facts import charges, facts_of
from gateway.store.tables import DAY_US, attempt_usage, daily_usage, decisions

GROUPINGS = ("workspace", "day", "month", "key", "schema", "model", "connection", "purpose")

_COLUMN_OF = {name: name for name in GROUPINGS} | {"month": "day", "key": "key_name", "schema": "schema_label"}
_TIMES = {"day": "%Y-%m-%d", "month": "%Y-%m"}
_SUMS = ("decisions", "cost", "saved", "unpriced")
# `daily_usage` has a model, but only one for all of a decision's attempts.
_NOT_IN_DAILY_USAGE = {"model", "connection", "purpose"}
_END_OF_TIME = 3_000_000 * DAY_US

_Part = dict[str, Any]  # some of the columns that are grouped by, and some of the sums


def read_grouping(texts: Iterable[str], workspace: str | None) -> list[str]:
    """From each `by` that was given. Keys of one name in two workspaces are kept apart."""
    by = [*dict.fromkeys(name.strip() for text in texts for name in text.split(","))]
    if not set(by) <= set(GROUPINGS):
        raise malformed(f"`by` must be one or more of {', '.join(GROUPINGS)}.")
    return [*by, "workspace"] if "key" in by and "workspace" not in by and workspace is None else by


def usage(connection: Connection, workspace: str | None, by: Sequence[str], window: Window) -> Page[dict[str, Any]]:
    """`by` comes from `read_grouping`. Days and months are newest first, and names in the order of the alphabet."""
    columns = [*dict.fromkeys(_COLUMN_OF[name] for name in by)]
    totals: dict[tuple[Any, ...], Counter[str]] = defaultdict(Counter)
    for part in _parts(connection, workspace, columns, window):
        group = tuple(_sort_key(name, part) for name in by)
        totals[group].update({name: int(part.get(name) or 0) for name in _SUMS})
    groups = sorted(group for group, sums in totals.items() if any(sums.values()))
    if window.cursor:
        last = _group_in(window.cursor, by)
        groups = [group for group in groups if group > last]
    items = [_item(by, group, totals[group]) for group in groups[: window.limit]]
    return Page(items, _cursor(groups[window.limit - 1]) if len(groups) > window.limit else None)


def spending(connection: Connection, since: date) -> dict[str, int]:
    """What each workspace's budget has been charged, in pico-dollars: known costs, and estimates for the rest."""
    spent: Counter[str] = Counter()
    for table, amount in ((daily_usage, "cost"), (attempt_usage, "estimated")):
        query = select(table.c.workspace, func.sum(table.c[amount])).where(table.c.day >= (since - EPOCH.date()).days)
        spent.update({name: int(total) for name, total in connection.execute(query.group_by(table.c.workspace))})
    return dict(spent)


def has_records(connection: Connection, workspace: str) -> bool:
    """Totals count too, as they outlive the decisions."""
    return bool(connection.scalar(select(exists().where(daily_usage.c.workspace == workspace))))


def workspaces_with_records(connection: Connection) -> Sequence[str]:
    return connection.scalars(select(daily_usage.c.workspace).distinct()).all()


def _parts(connection: Connection, workspace: str | None, columns: list[str], window: Window) -> Iterator[_Part]:
    since = microseconds(window.since) if window.since else 0
    until = microseconds(window.until) if window.until else _END_OF_TIME
    whole_days = range(-(-since // DAY_US), until // DAY_US)
    yield from _whole_days(connection, workspace, columns, whole_days)
    for day in {since // DAY_US, until // DAY_US}:
        start, end = max(since, day * DAY_US), min(until, (day + 1) * DAY_US)
        if start < end and day not in whole_days:
            span = [decisions.c.id >= id_prefix(start), decisions.c.id < id_prefix(end), *within(decisions, workspace)]
            yield from (part | {"day": day} for part in _part_of_a_day(connection, columns, span))


def _whole_days(connection: Connection, workspace: str | None, columns: list[str], days: range) -> Iterator[_Part]:
    def summed(table: Table, groups: dict[str, str], sign: int = 1) -> Iterator[_Part]:
        fields = [table.c[column].label(name) for name, column in groups.items()]
        query = select(*fields, *((func.sum(table.c[name]) * sign).label(name) for name in _SUMS))
        query = query.where(table.c.day >= days.start, table.c.day < days.stop, *within(table, workspace))
        if fields:
            query = query.group_by(*(table.c[column] for column in groups.values()))
        return (row._asdict() for row in connection.execute(query))

    coarse = {column: column for column in columns if column in daily_usage.c}
    yield from summed(daily_usage, coarse)
    if _NOT_IN_DAILY_USAGE.intersection(columns):
        # Only `daily_usage` is complete, so what is known by attempt is taken out of it and put back in detail.
        yield from summed(attempt_usage, coarse | ({"model": "decision_model"} if "model" in coarse else {}), sign=-1)
        yield from summed(attempt_usage, {column: column for column in columns})


def _part_of_a_day(connection: Connection, columns: list[str], span: list[ColumnElement[bool]]) -> Iterator[_Part]:
    row = decisions.c
    by_attempt = bool(_NOT_IN_DAILY_USAGE.intersection(columns))
    fields = [row[column] for column in columns if column != "day"]
    sums = [func.sum(func.coalesce(row.repeats, 1)).label("decisions"), *(func.sum(row[n]).label(n) for n in _SUMS[1:])]
    simple = select(*fields, *sums).where(*span, row.connection.is_not(None) if by_attempt else true())
    yield from (found._asdict() for found in connection.execute(simple.group_by(*fields)))

    others, last = select(row.id).where(*span, row.connection.is_(None)).order_by(row.id).limit(MAX_PAGE), ""
    while by_attempt and (ids := connection.scalars(others.where(row.id > last)).all()):
        rows, taken = leading_rows(connection, ids)
        last = ids[taken - 1]
        for split in rows:
            facts = facts_of(split)
            for model, name, money in charges(split, facts):
                yield facts.series(split)._asdict() | money._asdict() | {"model": model, "connection": name}


def _sort_key(name: str, part: _Part) -> Any:
    """A month is known by its first day."""
    if name not in _TIMES:
        return part.get(_COLUMN_OF[name], "")
    return -part["day"] + (_date(part["day"]).day - 1 if name == "month" else 0)


def _date(day: int) -> date:
    return EPOCH.date() + timedelta(days=day)


def _item(by: Sequence[str], group: tuple[Any, ...], sums: Counter[str]) -> dict[str, Any]:
    names = {
        name: f"{_date(-value):{_TIMES[name]}}" if name in _TIMES else value or None
        for name, value in zip(by, group, strict=True)
    }
    amounts = {"decisions": sums["decisions"], "costUsd": to_usd(sums["cost"]), "savedUsd": to_usd(sums["saved"])}
    return names | amounts | {"unpriced": sums["unpriced"]}


def _cursor(group: tuple[Any, ...]) -> str:
    return "after:" + ",".join(quote(str(value)) for value in group)


def _group_in(cursor: str, by: Sequence[str]) -> tuple[Any, ...]:
    try:
        texts = zip(by, cursor.removeprefix("after:").split(","), strict=True)
        return tuple(int(text) if name in _TIMES else unquote(text) for name, text in texts)
    except ValueError:
        raise malformed("`cursor` must be the `next` of an earlier page with the same `by`.") from None
