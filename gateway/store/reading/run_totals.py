"""Runs with the part of their cost that is known, which the API's summary gives only when all of it is."""

from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection, select

from gateway.domain.money import to_usd
from gateway.store.reading.paging import EPOCH, Page, Window, within
from gateway.store.rows.row import time_of
from gateway.store.tables import runs

SEARCHED_RUNS = 50_000  # no index can find a part of an id, so only this many are read


class RunTotal(NamedTuple):
    id: str
    workspace: str
    time: datetime
    decisions: int
    known_cost_usd: float
    unpriced: int


def runs_named(connection: Connection, workspace: str | None, run: str) -> list[RunTotal]:
    """One for each workspace that has a run with this id."""
    return [_total(row) for row in connection.execute(select(runs).where(runs.c.run == run, *within(runs, workspace)))]


def search_runs(connection: Connection, workspace: str | None, text: str, window: Window) -> Page[RunTotal]:
    """The run whose id is `text`, however old, and then the recent ones whose id contains it, newest first."""
    newest = select(runs).where(*within(runs, workspace)).order_by(runs.c.first_id.desc())
    if text:
        oldest = connection.scalar(newest.with_only_columns(runs.c.first_id).offset(SEARCHED_RUNS).limit(1))
        contains = runs.c.run.icontains(text, autoescape=True)
        newest = newest.where(contains, runs.c.run != text, runs.c.first_id > (oldest or ""))
    rows = connection.execute(newest.where(*window.holds(runs.c.first_id)).limit(window.limit + 1)).all()
    exact = runs_named(connection, workspace, text) if text and not window.cursor else []
    cursor = rows[window.limit - 1].first_id if len(rows) > window.limit else None
    return Page([*exact, *map(_total, rows[: window.limit])], cursor)


def _total(row: Any) -> RunTotal:
    started = EPOCH + timedelta(microseconds=time_of(row.first_id))
    return RunTotal(row.run, row.workspace, started, row.decisions, to_usd(row.cost), row.unpriced)
