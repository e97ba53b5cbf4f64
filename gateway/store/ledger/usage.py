"""Totals over a span of time: whole days from the daily table, and the odd hours from the decisions."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any, Literal

from sqlalchemy import Connection, func, literal, select

from gateway.domain.money import to_usd
from gateway.domain.records import id_prefix
from gateway.store.ledger.queries import EPOCH, Page, Window, microseconds, within
from gateway.store.tables import DAY_US, daily_usage, decisions

Grouping = Literal["workspace", "day", "key", "schema", "model"]

_COLUMNS = {"workspace": "workspace", "day": "day", "key": "key_name", "schema": "schema_label", "model": "model"}
_END_OF_TIME = 3_000_000 * DAY_US


def usage(connection: Connection, workspace: str | None, by: Grouping, window: Window) -> Page[dict[str, Any]]:
    totals: dict[str, list[int]] = {}
    for group, *sums in _partial_sums(connection, workspace, by, window):
        name = str(EPOCH.date() + timedelta(days=group)) if by == "day" else group
        totals[name] = [total + int(part) for total, part in zip(totals.get(name, [0] * 4), sums, strict=True)]
    names = sorted(totals, reverse=by == "day")
    if window.cursor:
        last = window.cursor.removeprefix("after:")
        names = [name for name in names if (name < last if by == "day" else name > last)]
    page = {name: totals[name] for name in names[: window.limit]}
    items = [
        {by: name or None, "decisions": count, "costUsd": to_usd(cost), "savedUsd": to_usd(saved), "unpriced": unpriced}
        for name, (count, cost, saved, unpriced) in page.items()
    ]
    return Page(items, f"after:{names[window.limit - 1]}" if len(names) > window.limit else None)


def spending(connection: Connection, since: date) -> dict[str, int]:
    """Pico-dollars by workspace."""
    query = select(daily_usage.c.workspace, func.sum(daily_usage.c.cost)).group_by(daily_usage.c.workspace)
    rows = connection.execute(query.where(daily_usage.c.day >= (since - EPOCH.date()).days))
    return {workspace: int(cost) for workspace, cost in rows}


def _partial_sums(connection: Connection, workspace: str | None, by: Grouping, window: Window) -> Iterator[Any]:
    since = microseconds(window.since) if window.since else 0
    until = microseconds(window.until) if window.until else _END_OF_TIME
    first_whole_day, end_day = -(-since // DAY_US), until // DAY_US
    days, group = daily_usage.c, daily_usage.c[_COLUMNS[by]]
    sums = [func.sum(column) for column in (days.decisions, days.cost, days.saved, days.unpriced)]
    whole = select(group, *sums).where(days.day >= first_whole_day, days.day < end_day)
    yield from connection.execute(whole.where(*within(daily_usage, workspace)).group_by(group))

    rows = decisions.c
    for day in {since // DAY_US, end_day}:
        start, end = max(since, day * DAY_US), min(until, (day + 1) * DAY_US)
        if start < end and not first_whole_day <= day < end_day:
            part = select(func.count(), func.sum(rows.cost), func.sum(rows.saved), func.sum(rows.unpriced))
            part = part.where(rows.id >= id_prefix(start), rows.id < id_prefix(end), *within(decisions, workspace))
            if by == "day":
                found = connection.execute(part.add_columns(literal(day)))
            else:
                found = connection.execute(part.add_columns(rows[_COLUMNS[by]]).group_by(rows[_COLUMNS[by]]))
            yield from ((row[4], *row[:4]) for row in found if row[0])
