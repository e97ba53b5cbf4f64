"""The reports of `eval` and `calibrate`."""

from functools import partial

from gateway.evals.cases.cases import Case
from gateway.evals.report.markup import escaped, html_page, html_table
from gateway.evals.report.mistakes import mistakes_section
from gateway.evals.report.tables import (
    EvalResult,
    calibration_summary,
    changes_summary,
    escalation_summary,
    ranking_summary,
)
from gateway.evals.trials import Trial
from gateway.quality.calibration import CalibrationReport
from gateway.quality.charts import coverage_chart, reliability_chart
from gateway.quality.evidence import (
    Evidence,
    LabelledAnswer,
    accuracy,
    by_question_and_model,
    calibration_error,
    reliability,
)


def eval_page(title: str, result: EvalResult, trials: list[Trial], cases: list[Case]) -> str:
    caveat = f"<p><small>{escaped(result.note or 'With 95% intervals.')}</small></p>"
    parts = ["<h2>Ranking</h2>", html_table(ranking_summary(result)), caveat]
    if result.changes is not None:
        parts += [
            f"<h2>Changed answers</h2><p>{escaped(result.paired)}</p>",
            html_table(changes_summary(result.changes)),
        ]
    for escalation in result.escalation:
        heading = f"<h2>Escalation <small>from {escaped(escalation.first)} to {escaped(escalation.second)}</small></h2>"
        parts += [heading, html_table(escalation_summary(escalation))]
    for trial in trials:
        for evidence in by_question_and_model(trial.labelled_answers(cases)):
            parts += [
                _section(trial.name, evidence, "", None, None),
                mistakes_section(evidence.answers, trial.is_accepted),
            ]
    return html_page(title, parts)


def calibration_page(title: str, report: CalibrationReport, answers: list[LabelledAnswer]) -> str:
    parts = [f"<p>{escaped(report.note)}</p>", "<h2>Ranking</h2>", html_table(calibration_summary(report))]
    parts += [f"<h3>For the schema file</h3><pre>{escaped(lines)}</pre>" for lines in report.schema_lines.values()]
    for evidence, finding in zip(by_question_and_model(answers), report.results, strict=True):
        parts.append(_section(evidence.model, evidence, finding.verdict, finding.max_error, finding.threshold))
        parts.append(mistakes_section(evidence.answers, partial(_reaches, finding.threshold)))
    return html_page(title, parts)


def _reaches(threshold: float | None, answer: LabelledAnswer) -> bool:
    return threshold is not None and answer.certainty >= threshold


def _section(source: str, evidence: Evidence, verdict: str, max_error: float | None, threshold: float | None) -> str:
    answers = evidence.answers
    figures = f"{len(answers)} answers, {accuracy(answers):.1%} right, ECE {calibration_error(answers):.3f}."
    return (
        f"<h2>{escaped(evidence.question)} <small>{escaped(source)}</small></h2><p>{figures} {escaped(verdict)}</p>"
        f'<div class="charts"><div><h3>Reliability</h3>{reliability_chart(reliability(answers))}</div>'
        f"<div><h3>Error against coverage</h3>{coverage_chart(evidence.cuts(), max_error, threshold)}</div></div>"
    )
