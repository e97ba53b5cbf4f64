"""Results as tables of words, for the terminal and the report alike."""

from typing import NamedTuple

import msgspec

from gateway.evals.calibration import CalibrationReport
from gateway.evals.ranking import Change, Standing


class Summary(NamedTuple):
    headings: tuple[str, ...]
    rows: list[tuple[object, ...]]


def ranking_summary(standings: list[Standing]) -> Summary:
    headings = ("rank", "schema", "connection", "model", "accuracy", "median ms", "$ per 1,000", "paused", "failed")
    rows: list[tuple[object, ...]] = [
        (
            rank,
            it.schema,
            it.connection,
            ", ".join(it.models),
            _with_interval(it.accuracy, it.accuracy_interval, ".1%"),
            _with_interval(it.latency_ms, it.latency_interval_ms, ".0f"),
            _with_interval(it.cost_per_thousand_usd, it.cost_per_thousand_interval_usd, ".4f"),
            it.paused,
            sum(it.failures.values()),
        )
        for rank, it in enumerate(standings, 1)
    ]
    return Summary(headings, rows)


def changes_summary(changes: list[Change]) -> Summary:
    rows: list[tuple[object, ...]] = [
        (
            it.connection,
            it.row,
            state_excerpt(bytes(it.state), 60),
            it.question,
            it.gold,
            it.before,
            it.after,
            it.effect,
        )
        for it in changes
    ]
    return Summary(("connection", "row", "state", "question", "right", "before", "after", "effect"), rows)


def calibration_summary(report: CalibrationReport) -> Summary:
    rows: list[tuple[object, ...]] = [
        (
            it.question,
            it.model,
            it.cases,
            f"{it.accuracy:.3f}",
            f"{it.ece:.3f}",
            *(("none", "") if it.threshold is None else (f"{it.threshold:g}", f"{it.coverage:.0%}")),
        )
        for it in sorted(report.results, key=lambda it: (it.question, -it.accuracy))
    ]
    return Summary(("question", "model", "cases", "accuracy", "ECE", "threshold", "accepts"), rows)


def state_excerpt(state: bytes, most: int) -> str:
    text = msgspec.json.decode(state) if state.startswith(b'"') else state.decode() or "(not recorded)"
    return text if len(text) <= most else f"{text[: most - 1]}…"


def _with_interval(figure: float | None, interval: tuple[float, float] | None, form: str) -> str:
    if figure is None or interval is None:
        return "unknown"
    return f"{figure:{form}} ({interval[0]:{form}} to {interval[1]:{form}})"
