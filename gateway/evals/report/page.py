"""One self-contained HTML page. It runs no script and loads nothing, and every value in it is escaped."""

from collections import Counter
from collections.abc import Iterable
from html import escape

from gateway.domain.labels import Label, label_text
from gateway.evals.cases.cases import Case
from gateway.evals.report.tables import (
    EvalResult,
    Summary,
    calibration_summary,
    changes_summary,
    escalation_summary,
    ranking_summary,
    state_excerpt,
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

_MAX_LABELS = 12
_MAX_MISTAKES = 15
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 64rem; margin: 2rem auto; padding: 0 1rem; color: #1c2430 }
h2 { margin-top: 2.2rem; border-top: 1px solid #d9dee5; padding-top: 1rem } h3 { font-size: 1rem; margin: 1rem 0 .3rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: 14px }
th, td { text-align: left; padding: .25rem .7rem; border-bottom: 1px solid #e6eaef; overflow-wrap: break-word }
th, small { color: #5c6878 } pre { background: #f4f6f9; padding: .8rem 1rem }
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(20rem, 1fr)); gap: 0 2rem }
.matrix { display: block; overflow-x: auto } .matrix td { text-align: center; border: 1px solid #e6eaef }
.chart { color: #5c6878 } .data, .dot { color: #1d5fc2 } .dot { fill-opacity: .75 } .chosen { color: #d9730d }
"""


def eval_page(title: str, result: EvalResult, trials: list[Trial], cases: list[Case]) -> str:
    parts = ["<h2>Ranking</h2>", _table(ranking_summary(result.ranking)), "<p><small>With 95% intervals.</small></p>"]
    if result.changes is not None:
        parts += ["<h2>Changed answers</h2>", _table(changes_summary(result.changes))]
    for escalation in result.escalation:
        heading = f"<h2>Escalation <small>from {_text(escalation.first)} to {_text(escalation.second)}</small></h2>"
        parts += [heading, _table(escalation_summary(escalation))]
    for trial in trials:
        for evidence in by_question_and_model(trial.labelled_answers(cases)):
            parts.append(_section(trial.name, evidence, "", None, None))
    return _page(title, parts)


def calibration_page(title: str, report: CalibrationReport, answers: list[LabelledAnswer]) -> str:
    parts = [f"<p>{_text(report.note)}</p>", "<h2>Ranking</h2>", _table(calibration_summary(report))]
    parts += [f"<h3>For the schema file</h3><pre>{_text(lines)}</pre>" for lines in report.schema_lines.values()]
    for evidence, finding in zip(by_question_and_model(answers), report.results, strict=True):
        parts.append(_section(evidence.model, evidence, finding.verdict, finding.max_error, finding.threshold))
    return _page(title, parts)


def _page(title: str, parts: list[str]) -> str:
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">"
        f"<title>{_text(title)}</title><style>{_STYLE}</style><h1>{_text(title)}</h1>{''.join(parts)}</html>"
    )


def _section(source: str, evidence: Evidence, verdict: str, max_error: float | None, threshold: float | None) -> str:
    answers = evidence.answers
    figures = f"{len(answers)} answers, {accuracy(answers):.1%} right, ECE {calibration_error(answers):.3f}."
    return (
        f"<h2>{_text(evidence.question)} <small>{_text(source)}</small></h2><p>{figures} {_text(verdict)}</p>"
        f'<div class="charts"><div><h3>Reliability</h3>{reliability_chart(reliability(answers))}</div>'
        f"<div><h3>Error against coverage</h3>{coverage_chart(evidence.cuts(), max_error, threshold)}</div></div>"
        f"<h3>Confusion matrix</h3>{_matrix(answers)}<h3>Confidently wrong</h3>{_mistakes(answers)}"
    )


def _matrix(answers: list[LabelledAnswer]) -> str:
    """Options beyond the most confused share a last row and column, so that every error is in some cell."""
    confused: Counter[str] = Counter()
    for answer in answers:
        confused.update(dict.fromkeys((label_text(answer.gold), label_text(answer.given)), int(not answer.right)))
    shown = sorted(label for label, _ in confused.most_common(_MAX_LABELS))
    others = len(confused) - len(shown)
    headings = [*shown, f"{others} more"] if others else shown

    def place(label: Label) -> int:
        return shown.index(label_text(label)) if label_text(label) in shown else len(shown)

    counted = (answer for answer in answers if not answer.right or place(answer.gold) < len(shown))
    counts = Counter((place(answer.gold), place(answer.given)) for answer in counted)

    def cell(row: int, column: int) -> str:
        count = counts[row, column]
        kind, colour = ("right", "29 95 194") if row == column < len(shown) else ("wrong", "217 72 13")
        shade = 0.55 * (count / max(counts.values())) ** 0.5
        return f'<td class="{kind}" style="background: rgb({colour} / {shade:.2f})">{count or ""}</td>'

    rows = "".join(
        f"<tr><th>{_text(heading)}</th>{''.join(cell(row, column) for column in range(len(headings)))}</tr>"
        for row, heading in enumerate(headings)
    )
    scope = "The last row and column count the errors of the less confused options." if others else ""
    return f'<table class="matrix">{_row("th", ["right ↓ given →", *headings])}{rows}</table><small>{scope}</small>'


def _mistakes(answers: list[LabelledAnswer]) -> str:
    wrong = sorted((answer for answer in answers if not answer.right), key=lambda answer: -answer.certainty)
    rows: list[tuple[object, ...]] = [
        (answer.source, state_excerpt(answer.state, 300), answer.gold, answer.given, f"{answer.certainty:.2f}")
        for answer in wrong[:_MAX_MISTAKES]
    ]
    return _table(Summary(("case", "state", "right", "given", "how sure"), rows))


def _table(summary: Summary) -> str:
    if not summary.rows:
        return "<p>None.</p>"
    return f"<table>{_row('th', summary.headings)}{''.join(_row('td', row) for row in summary.rows)}</table>"


def _row(tag: str, cells: Iterable[object]) -> str:
    return f"<tr>{''.join(f'<{tag}>{_text(cell)}</{tag}>' for cell in cells)}</tr>"


def _text(value: object) -> str:
    return "" if value is None else escape(label_text(value))
