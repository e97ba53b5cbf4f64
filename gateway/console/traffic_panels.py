"""The overview's six panels of live traffic: each has one figure for the whole period, and a chart."""

from collections.abc import Callable
from typing import NamedTuple

from gateway.console.formatting import count, duration, money, percent, share_of
from gateway.console.periods import Period
from gateway.console.time_charts import Series, TimeChart, lines, stacked_columns
from gateway.console.visit import Visit
from gateway.store.reading.traffic import Timeline, Traffic

_ERROR_TONES = {"upstream": "bad", "rate_limited": "warn", "invalid_request": "faint", "unauthorized": "light"}


class Panel(NamedTuple):
    title: str
    headline: str
    remark: str
    chart: TimeChart


def traffic_panels(timeline: Timeline, visit: Visit, period: Period) -> list[Panel]:
    def series(name: str, value: Callable[[Traffic], float | None], tone: str = "", **filters: str) -> Series:
        link = visit.link("/decisions", purpose="live", since=period.since, **filters) if filters else None
        return Series(name, [value(point) for point in timeline.points], tone, link)

    def errors_with(code: str) -> Series:
        tone = _ERROR_TONES.get(code, "")
        return series(code.replace("_", " "), lambda point: point.errors.get(code, 0), tone, outcome=code)

    total = timeline.total
    decisions = [
        series("asked a model", lambda point: point.answered - point.cached),
        series("cached", lambda point: point.cached, "light"),
        series("failed", lambda point: point.failed, "bad"),
    ]
    errors = [errors_with(code) for code in sorted(total.errors)] or [series("failed", lambda _: 0, "bad")]
    latency = [series("median", lambda point: point.p50_ms), series("p95", lambda point: point.p95_ms, "light")]
    doubt = [
        series("escalated", lambda point: share_of(point.escalated, point.answered), escalated="true"),
        series("left unsure", lambda point: share_of(point.unsure, point.answered), "warn", unsure="true"),
    ]
    return [
        Panel("Decisions", count(total.decisions), "live", stacked_columns(timeline, decisions, count, least_top=2)),
        Panel(
            "Errors",
            percent(share_of(total.failed, total.decisions)),
            f"{count(total.failed)} failed",
            stacked_columns(timeline, errors, count, least_top=2),
        ),
        Panel(
            "Latency",
            duration(total.p50_ms),
            f"median, {duration(total.p95_ms)} at p95",
            lines(timeline, latency, duration),
        ),
        Panel(
            "Spend",
            money(total.cost_usd),
            f"and {count(total.unpriced)} of unknown price" if total.unpriced else "",
            stacked_columns(timeline, [series("spent", lambda point: point.cost_usd)], money),
        ),
        Panel(
            "Saved by the cache",
            money(total.saved_usd),
            f"on {percent(share_of(total.cached, total.answered))} of answers",
            stacked_columns(timeline, [series("saved", lambda point: point.saved_usd, "good")], money),
        ),
        Panel(
            "Unsure",
            percent(share_of(total.unsure, total.answered)),
            f"of answers, {percent(share_of(total.escalated, total.answered))} escalated",
            lines(timeline, doubt, percent),
        ),
    ]
