"""Results as tables of words, for the terminal and the report alike."""

from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import asdict

from gateway.evals.cases.cases import Case
from gateway.evals.escalation import EscalationResult
from gateway.evals.paired import Paired
from gateway.evals.ranking import Change, Standing
from gateway.evals.trials import Trial
from gateway.quality.calibration import CalibrationReport
from gateway.quality.confusions import Confusion, confusions
from gateway.quality.evidence import by_question_and_model


class TrialConfusion(Confusion, kw_only=True):
    connection: str
    model: str


class EvalResult(Struct, omit_defaults=True):
    """`confusions` are those of the version that was named first. `note` says if the cases are no random sample."""

    ranking: list[Standing]
    changes: list[Change] | None
    confusions: list[TrialConfusion]
    paired: Paired | None = None
    escalation: list[EscalationResult] = []
    note: str | None = None


class Summary(NamedTuple):
    headings: tuple[str, ...]
    rows: list[tuple[object, ...]]


def trial_confusions(trials: list[Trial], cases: list[Case]) -> list[TrialConfusion]:
    found = [
        TrialConfusion(**asdict(confusion), connection=trial.connection.name, model=evidence.model)
        for trial in trials
        for evidence in by_question_and_model(trial.labelled_answers(cases))
        for confusion in confusions(evidence.answers, trial.is_accepted)
    ]
    return sorted(found, key=lambda confusion: -confusion.count)


def confusions_summary(found: list[TrialConfusion]) -> Summary:
    rows: list[tuple[object, ...]] = [
        (it.connection, it.question, it.label, it.answer, it.count, it.confident, ", ".join(it.examples))
        for it in found
    ]
    return Summary(("connection", "question", "right", "given", "cases", "accepted", "examples"), rows)


def ranking_summary(result: EvalResult) -> Summary:
    headings = ("rank", "schema", "connection", "model", "accuracy", "median ms", "$ per 1,000", "paused", "failed")
    rows: list[tuple[object, ...]] = [
        (
            rank,
            standing.schema,
            standing.connection,
            ", ".join(standing.models),
            f"{standing.accuracy:.1%}"
            if result.note
            else _with_interval(standing.accuracy, standing.accuracy_interval, ".1%"),
            _with_interval(standing.latency_ms, standing.latency_interval_ms, ".0f"),
            _with_interval(standing.cost_per_thousand_usd, standing.cost_per_thousand_interval_usd, ".4f"),
            standing.paused,
            sum(standing.failures.values()),
        )
        for rank, standing in enumerate(result.ranking, 1)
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
