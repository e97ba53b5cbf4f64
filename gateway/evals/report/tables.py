"""Results as tables of words, for the terminal and the report alike."""

from typing import NamedTuple

import msgspec
from msgspec import Struct

from gateway.evals.escalation import EscalationResult
from gateway.evals.ranking import Change, Standing
from gateway.quality.calibration import CalibrationReport


class EvalResult(Struct, omit_defaults=True):
    ranking: list[Standing]
    changes: list[Change] | None
    escalation: list[EscalationResult] = []


class Summary(NamedTuple):
    headings: tuple[str, ...]
    rows: list[tuple[object, ...]]


def ranking_summary(standings: list[Standing]) -> Summary:
    headings = ("rank", "schema", "connection", "model", "accuracy", "median ms", "$ per 1,000", "paused", "failed")
    rows: list[tuple[object, ...]] = [
        (
            rank,
            standing.schema,
            standing.connection,
            ", ".join(standing.models),
            _with_interval(standing.accuracy, standing.accuracy_interval, ".1%"),
            _with_interval(standing.latency_ms, standing.latency_interval_ms, ".0f"),
            _with_interval(standing.cost_per_thousand_usd, standing.cost_per_thousand_interval_usd, ".4f"),
            standing.paused,
            sum(standing.failures.values()),
        )
        for rank, standing in enumerate(standings, 1)
    ]
    return Summary(headings, rows)


def changes_summary(changes: list[Change]) -> Summary:
    rows: list[tuple[object, ...]] = [
        (
            change.connection,
            change.row,
            state_excerpt(bytes(change.state), 60),
            change.question,
            change.gold,
            change.before,
            change.after,
            change.effect,
        )
        for change in changes
    ]
    return Summary(("connection", "row", "state", "question", "right", "before", "after", "effect"), rows)


def escalation_summary(result: EscalationResult) -> Summary:
    rows: list[tuple[object, ...]] = [
        (
            "both" if strategy.models == "both" else f"{strategy.models} alone",
            "the schema's" if strategy.threshold is None else strategy.threshold,
            _with_interval(strategy.accuracy, strategy.accuracy_interval, ".1%"),
            f"{strategy.escalated:.0%}",
            f"{strategy.unsure:.0%}",
            "unknown" if strategy.cost_per_thousand_usd is None else f"{strategy.cost_per_thousand_usd:.4f}",
        )
        for strategy in result.strategies
    ]
    return Summary(("models", "threshold", "accuracy", "sent to the second", "left unsure", "$ per 1,000"), rows)


def calibration_summary(report: CalibrationReport) -> Summary:
    rows: list[tuple[object, ...]] = [
        (
            finding.question,
            finding.model,
            finding.cases,
            f"{finding.accuracy:.3f}",
            f"{finding.ece:.3f}",
            f"{finding.max_error:g}",
            *(("none", "") if finding.threshold is None else (f"{finding.threshold:g}", f"{finding.coverage:.0%}")),
        )
        for finding in sorted(report.results, key=lambda finding: (finding.question, -finding.accuracy))
    ]
    return Summary(("question", "model", "cases", "accuracy", "ECE", "max_error", "threshold", "accepts"), rows)


def state_excerpt(state: bytes, length: int) -> str:
    text = msgspec.json.decode(state) if state.startswith(b'"') else state.decode() or "(not recorded)"
    return text if len(text) <= length else f"{text[: length - 1]}…"


def _with_interval(figure: float | None, interval: tuple[float, float] | None, form: str) -> str:
    if figure is None or interval is None:
        return "unknown"
    return f"{figure:{form}} ({interval[0]:{form}} to {interval[1]:{form}})"
