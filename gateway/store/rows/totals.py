"""What decisions add to the tables of totals, from which usage, runs, charts and rollouts are read."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import add

import msgspec
from sqlalchemy import Table

from gateway.store import tables
from gateway.store.rows.bulk import BulkInsert, Inserts, Values, sums, update_existing
from gateway.store.rows.facts import Described, Money, Series, charges
from gateway.store.rows.row import Row, time_of
from gateway.store.tables import HOUR_US, LATENCY_BOUNDS_MS


def _adding_to(table: Table) -> BulkInsert:
    """For a table whose columns are its key, and then sums."""
    totals = [column.name for column in table.c if not column.primary_key]
    return BulkInsert(table, update_existing(table, **sums(table, *totals)))


_DAILY_USAGE = _adding_to(tables.daily_usage)
_ATTEMPT_USAGE = _adding_to(tables.attempt_usage)
_TRAFFIC = _adding_to(tables.traffic)
_AGREEMENT = _adding_to(tables.shadow_agreement)
_RUNS = BulkInsert(
    tables.runs,
    update_existing(
        tables.runs,
        first_id="CASE WHEN excluded.first_id < runs.first_id THEN excluded.first_id ELSE runs.first_id END",
        **sums(tables.runs, "decisions", "cost", "unpriced"),
    ),
)

_Amounts = tuple[Values, Sequence[int]]  # a key, and what is added to the sums under it


def format_1_totals(rows: Sequence[Row]) -> Inserts:
    """The totals that release 1.0 keeps too."""
    days: dict[Values, list[Row]] = defaultdict(list)
    runs: dict[Values, list[Row]] = defaultdict(list)
    for row in rows:
        days[row.day, row.workspace, row.key_name, row.schema_label, row.model].append(row)
        if row.run is not None:
            runs[row.run, row.workspace].append(row)
    by_day = {key: Money.of(alike) for key, alike in days.items()}
    by_run = {(*key, min(row.id for row in steps)): Money.of(steps) for key, steps in runs.items()}
    return {
        _DAILY_USAGE: _merged((key, (m.decisions, m.cost, m.saved, m.unpriced)) for key, m in by_day.items()),
        _RUNS: _merged((key, (m.decisions, m.cost, m.unpriced)) for key, m in by_run.items()),
    }


def format_2_totals(decisions: Sequence[Described]) -> Inserts:
    # A commit's decisions are mostly alike, so the rows of totals are made once for each group of them.
    groups: dict[tuple[int, Series, str], list[Described]] = defaultdict(list)
    for decision in decisions:
        groups[time_of(decision.row.id) // HOUR_US, decision.series, decision.row.rollout or ""].append(decision)
    by_attempt: list[_Amounts] = []
    traffic: list[_Amounts] = []
    for (hour, series, rollout), alike in groups.items():
        money = Money.of([decision.row for decision in alike])
        by_attempt += _by_attempt(hour // 24, series, alike, money)
        key = (series.workspace, series.schema_label, series.purpose, series.outcome, rollout, series.variant)
        amounts = _traffic(series, alike, money)
        traffic += [((1, hour, *key), amounts), ((24, hour - hour % 24, *key), amounts)]
    return {_ATTEMPT_USAGE: _merged(by_attempt), _TRAFFIC: _merged(traffic), _AGREEMENT: _merged(_agreement(decisions))}


def _by_attempt(day: int, series: Series, alike: list[Described], money: Money) -> list[_Amounts]:
    split = [(series.model, series.connection, money)]
    if any(decision.row.connection is None for decision in alike):
        split = [charge for decision in alike for charge in charges(decision.row, decision.facts)]
    caller = (day, series.workspace, series.key_name, series.schema_label)
    return [((*caller, model, connection, series.purpose, series.model), part) for model, connection, part in split]


def _traffic(series: Series, alike: list[Described], money: Money) -> list[int]:
    histogram, cached, last = [0] * len(LATENCY_BOUNDS_MS), 0, len(LATENCY_BOUNDS_MS) - 1
    for decision in alike:
        cached += decision.facts.cache in ("hit", "joined")
        if decision.row.repeats is None:
            histogram[bisect_left(LATENCY_BOUNDS_MS, decision.facts.latency_ms, 0, last)] += 1
    unsure, escalated = money.decisions * series.unsure, money.decisions * series.escalated
    return [money.decisions, unsure, escalated, cached, money.cost, money.saved, money.unpriced, *histogram]


def _agreement(decisions: Sequence[Described]) -> list[_Amounts]:
    return [
        ((row.workspace, row.schema_label, row.rollout or "", question), (1, int(not differs)))
        for row in (decision.row for decision in decisions if decision.row.disagreements)
        for question, differs in msgspec.json.decode(row.disagreements or "").items()
    ]


def _merged(amounts: Iterable[_Amounts]) -> list[Values]:
    """One row for each key. They are sorted, so that replicas lock rows in the same order and cannot deadlock."""
    totals: dict[Values, Sequence[int]] = {}
    for key, added in amounts:
        totals[key] = [*map(add, totals[key], added)] if key in totals else added
    return [(*key, *totals[key]) for key in sorted(totals)]
