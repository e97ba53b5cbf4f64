"""Adding decisions to the tables of totals, from which usage, charts and rollouts are read."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import msgspec
from sqlalchemy import Connection

from gateway.store import tables
from gateway.store.rows.bulk import Totals
from gateway.store.rows.facts import Series, charges
from gateway.store.rows.indexing import Described
from gateway.store.rows.row import time_of
from gateway.store.tables import HOUR_US, LATENCY_BOUNDS_MS, LATENCY_COLUMNS

_DAILY_USAGE = Totals(tables.daily_usage)
_ATTEMPT_USAGE = Totals(tables.attempt_usage)
_TRAFFIC = Totals(tables.traffic)
_AGREEMENT = Totals(tables.shadow_agreement)

_Amounts = dict[str, Any]


def add_to_totals(connection: Connection, decisions: Sequence[Described], *, daily_usage: bool) -> None:
    """`daily_usage` is false for rows of release 1.0, which added them to that table itself."""
    # A commit's decisions are mostly alike, so the rows of totals are made once for each group of them.
    groups: dict[tuple[int, Series, str], list[Described]] = defaultdict(list)
    for decision in decisions:
        row = decision.row
        groups[time_of(row.id) // HOUR_US, decision.series, row.rollout or ""].append(decision)
    by_decision, by_attempt, traffic = [], [], []
    for (hour, series, rollout), alike in groups.items():
        key = series._asdict() | {"day": hour // 24, "decision_model": series.model, "rollout": rollout}
        sums = key | _sums(series, alike)
        by_decision.append(sums)
        if all(decision.row.connection is not None for decision in alike):
            by_attempt.append(sums)
        else:
            by_attempt += [key | charge for decision in alike for charge in charges(decision.row, decision.facts)]
        traffic += [sums | {"hours": 1, "first_hour": hour}, sums | {"hours": 24, "first_hour": hour - hour % 24}]
    if daily_usage:
        _DAILY_USAGE.add(connection, by_decision)
    _ATTEMPT_USAGE.add(connection, by_attempt)
    _TRAFFIC.add(connection, traffic)
    _AGREEMENT.add(connection, _agreement(decisions))


def _sums(series: Series, alike: list[Described]) -> _Amounts:
    count = sum([decision.row.decisions for decision in alike])
    latencies = [decision.facts.latency_ms for decision in alike if decision.row.repeats is None]
    last = len(LATENCY_BOUNDS_MS) - 1
    return {
        "decisions": count,
        "unsure": count * series.unsure,
        "escalated": count * series.escalated,
        "cached": sum([decision.facts.cache in ("hit", "joined") for decision in alike]),
        "cost": sum([decision.row.cost for decision in alike]),
        "saved": sum([decision.row.saved for decision in alike]),
        "unpriced": sum([decision.row.unpriced for decision in alike]),
        "estimated": sum([decision.row.estimated or 0 for decision in alike]),
        **Counter([LATENCY_COLUMNS[bisect_left(LATENCY_BOUNDS_MS, ms, hi=last)] for ms in latencies]),
    }


def _agreement(decisions: Sequence[Described]) -> list[_Amounts]:
    return [
        {
            "workspace": row.workspace,
            "schema_label": row.schema_label,
            "rollout": row.rollout or "",
            "question": question,
            "compared": 1,
            "agreed": int(not differs),
        }
        for row in (decision.row for decision in decisions)
        if row.disagreements
        for question, differs in msgspec.json.decode(row.disagreements).items()
    ]
