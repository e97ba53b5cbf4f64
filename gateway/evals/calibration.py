"""A calibration's findings, and the lines that they add up to in a schema file."""

import json
import re

from msgspec import Struct

from gateway.evals.cases.recorded import UNNAMED_MODEL
from gateway.quality import thresholds
from gateway.quality.evidence import Evidence, Marked, accuracy, by_question_and_model, calibration_error
from gateway.quality.thresholds import Calibration, Cut

NOT_A_RANDOM_SAMPLE = (
    "These are estimates, with no guarantee. Feedback is not a random sample of the traffic: people tend to "
    "report the answers that were wrong or unsure. For a guarantee, label cases drawn at random."
)


class Finding(Calibration, kw_only=True, rename="camel"):
    """`accuracy` and `ece` are over all the cases; the rest count each state once."""

    question: str
    model: str
    cases: int
    distinct_cases: int
    accuracy: float
    ece: float

    def verdict(self, max_error: float) -> str:
        seen = f"{self.errors} of {self.accepted} accepted answers wrong"
        fewest = thresholds.fewest_cases(max_error)
        if self.threshold is not None:
            bound = "" if self.error_bound is None else f", so the error is at most {self.error_bound:.1%}"
            caution = f" That is too few to go by: it takes at least {fewest}." if self.accepted < fewest else ""
            return f"Threshold {self.threshold:g} accepts {self.coverage:.0%} of cases, with {seen}{bound}.{caution}"
        advice = "More labels are unlikely to help: the error is above the target at every threshold."
        if self.more_labels_could_help:
            advice = f"More labels could help: it takes at least {fewest} accepted cases, and more for each wrong one."
        return f"No threshold qualifies for {max_error * 100:g}% error. The closest has {seen}. {advice}"


class CalibrationReport(Struct, kw_only=True, rename="camel"):
    max_error: float
    confidence: float | None
    guaranteed: bool
    note: str | None
    accuracy: float
    ece: float
    results: list[Finding]
    schema_lines: dict[str, str]  # by model


def calibrate(answers: list[Marked], max_error: float, *, random_sample: bool, router: bool) -> CalibrationReport:
    choose = thresholds.guaranteed if random_sample else thresholds.estimated
    findings = []
    for evidence in by_question_and_model(answers):
        chosen = choose(cuts_of(evidence), max_error)
        findings.append(
            Finding(
                **{field: getattr(chosen, field) for field in chosen.__struct_fields__},
                question=evidence.question,
                model=evidence.model,
                cases=len(evidence.answers),
                distinct_cases=len(evidence.distinct),
                accuracy=accuracy(evidence.answers),
                ece=calibration_error(evidence.answers),
            )
        )
    tuned = [it for it in findings if it.threshold is not None and it.accepted >= thresholds.fewest_cases(max_error)]
    return CalibrationReport(
        max_error=max_error,
        confidence=thresholds.CONFIDENCE if random_sample else None,
        guaranteed=random_sample,
        note=None if random_sample else NOT_A_RANDOM_SAMPLE,
        accuracy=accuracy(answers),
        ece=calibration_error(answers),
        results=findings,
        schema_lines={it.model: _schema_lines(it.model, tuned, router) for it in tuned},
    )


def cuts_of(evidence: Evidence) -> list[Cut]:
    pairs = [(answer.certainty, answer.right) for answer in evidence.distinct]
    return thresholds.cuts(pairs, 0.5 if evidence.is_yes_no else 0.0)


def _schema_lines(model: str, tuned: list[Finding], router: bool) -> str:
    unnamed = "# model: name the model that gave these answers"
    lines = [unnamed if model == UNNAMED_MODEL else f"model: {_yaml_text(model)}", *([] if router else ["questions:"])]
    for finding in tuned:
        if finding.model == model:
            setting = f"min_confidence: {finding.threshold:g}"
            lines += [setting] if router else [f"  {_yaml_text(finding.question)}:", f"    {setting}"]
    return "\n".join(lines)


def _yaml_text(text: str) -> str:
    return text if re.fullmatch(r"[A-Za-z][\w./-]*", text) else json.dumps(text)
