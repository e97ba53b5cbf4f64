"""Traffic, errors, latency and spend over time, read from the hourly and daily totals."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, and_, func, or_, select

from gateway.domain.money import to_usd
from gateway.domain.records import Purpose
from gateway.store.reading.paging import EPOCH, microseconds, within
from gateway.store.tables import HOUR_US, LATENCY_BOUNDS_MS, LATENCY_COLUMNS, traffic

MAX_HOURLY_POINTS = 7 * 24 + 1
MAX_DAYS = 3660

_MONEY = ("cost", "saved", "unpriced")
_SUMS = ("decisions", "unsure", "escalated", "cached", *_MONEY, *LATENCY_COLUMNS)


class Traffic(Struct, kw_only=True):
    """The decisions of one span of time. Percentiles are estimated from a histogram, and are None without any."""

    start: datetime
    decisions: int
    errors: dict[str, int]  # by their code
    unsure: int
    escalated: int
    cached: int
    cost_usd: float  # of those whose price is known
    saved_usd: float
    unpriced: int
    p50_ms: float | None
    p95_ms: float | None
    p99_ms: float | None

    @property
    def failed(self) -> int:
        return sum(self.errors.values())

    @property
    def answered(self) -> int:
        return self.decisions - self.failed


class Timeline(Struct):
    step: timedelta  # an hour or a day
    points: list[Traffic]  # oldest first, with none left out
    total: Traffic


def timeline(
    connection: Connection, workspace: str | None, since: datetime, until: datetime, purpose: Purpose | None = None
) -> Timeline:
    """Whole hours: by the hour for up to a week, else by the day (UTC). Shadows count in the money only."""
    end = -(-microseconds(until) // HOUR_US)
    first = max(microseconds(since) // HOUR_US, end - MAX_DAYS * 24)
    step = 1 if end - first <= MAX_HOURLY_POINTS else 24
    spans = [(1, first, end)]
    if step == 24:
        first_midnight, last_midnight = -(-first // 24) * 24, end // 24 * 24
        spans = [(1, first, first_midnight), (24, first_midnight, last_midnight), (1, last_midnight, end)]
    column = traffic.c
    period = or_(*(and_(column.hours == hours, column.first_hour >= a, column.first_hour < b) for hours, a, b in spans))
    points: dict[int, Counter[str]] = defaultdict(Counter)
    total: Counter[str] = Counter()
    conditions = [period, *within(traffic, workspace), *([column.purpose == purpose] if purpose else [])]
    for row in _summed(connection, [column.first_hour, column.purpose], conditions):
        amounts = {name: int(getattr(row, name)) for name in _MONEY} if row.purpose == "shadow" else _amounts(row)
        points[row.first_hour // step].update(amounts)
        total.update(amounts)
    listed = [_traffic(number * step, points[number]) for number in range(first // step, -(-end // step))]
    return Timeline(timedelta(hours=step), listed, _traffic(first, total))


def totals_by_purpose(connection: Connection, workspace: str | None, since: datetime) -> list[dict[str, Any]]:
    """As `usage` gives them, but from whole hours, so that no decision has to be read."""
    column = traffic.c
    first = microseconds(since) // HOUR_US
    conditions = [column.hours == (1 if first % 24 else 24), column.first_hour >= first, *within(traffic, workspace)]
    sums = [func.sum(column[name]) for name in ("decisions", "cost", "unpriced")]
    query = select(column.purpose, *sums).where(*conditions).group_by(column.purpose).order_by(column.purpose)
    return [
        {"purpose": purpose, "decisions": int(decisions), "costUsd": to_usd(int(cost)), "unpriced": int(unpriced)}
        for purpose, decisions, cost, unpriced in connection.execute(query)
    ]


def rollout_traffic(connection: Connection, workspace: str, schema_label: str, rollout: str, variant: str) -> Traffic:
    """All the decisions of one side of a rollout."""
    wanted = {"hours": 24, "workspace": workspace, "schema_label": schema_label, "rollout": rollout, "variant": variant}
    rows = _summed(connection, [traffic.c.first_hour], [traffic.c[name] == value for name, value in wanted.items()])
    total: Counter[str] = Counter()
    for row in rows:
        total.update(_amounts(row))
    return _traffic(min((row.first_hour for row in rows), default=0), total)


def _summed(connection: Connection, groups: list[Any], conditions: list[ColumnElement[bool]]) -> Sequence[Any]:
    groups = [*groups, traffic.c.outcome]
    sums = [func.sum(traffic.c[name]).label(name) for name in _SUMS]
    return connection.execute(select(*groups, *sums).where(*conditions).group_by(*groups)).all()


def _amounts(row: Any) -> dict[str, int]:
    """Latency is that of answers: a flood of quick refusals must not make it look better."""
    fields = row._asdict()
    if row.outcome == "ok":
        return {name: int(fields[name]) for name in _SUMS}
    return {name: int(fields[name]) for name in ("decisions", *_MONEY)} | {f"error:{row.outcome}": int(row.decisions)}


def _traffic(hour: int, sums: Counter[str]) -> Traffic:
    histogram = [sums[name] for name in LATENCY_COLUMNS]
    return Traffic(
        start=EPOCH + timedelta(hours=hour),
        decisions=sums["decisions"],
        errors={name.removeprefix("error:"): count for name, count in (+sums).items() if name.startswith("error:")},
        unsure=sums["unsure"],
        escalated=sums["escalated"],
        cached=sums["cached"],
        cost_usd=to_usd(sums["cost"]),
        saved_usd=to_usd(sums["saved"]),
        unpriced=sums["unpriced"],
        p50_ms=_percentile(histogram, 0.5),
        p95_ms=_percentile(histogram, 0.95),
        p99_ms=_percentile(histogram, 0.99),
    )


def _percentile(histogram: list[int], share: float) -> float | None:
    rank = share * sum(histogram)
    for low, high, count in zip((0, *LATENCY_BOUNDS_MS), LATENCY_BOUNDS_MS, histogram, strict=False):
        if count and rank <= count:
            return round(low + (high - low) * rank / count, 1)
        rank -= count
    return None
