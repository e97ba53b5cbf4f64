"""A calibration's findings, and the lines that they add up to in a schema file."""

import json
import math
import re
from statistics import fmean

from msgspec import Struct
from msgspec.structs import asdict

from gateway.quality import thresholds
from gateway.quality.evidence import Evidence, LabelledAnswer, accuracy, by_question_and_model, calibration_error
from gateway.quality.intervals import RISK, fewest_cases

DEFAULT_MAX_ERROR = 0.05
UNNAMED_MODEL = "recorded"

_NOT_A_RANDOM_SAMPLE = (
    "These are estimates, with no guarantee. Feedback is not a random sample of the traffic: people tend to "
    "report the answers that were wrong or unsure. For a guarantee, label cases drawn at random."
)


class Sample(Struct, frozen=True, kw_only=True):
    """Labelled answers, and what is known about how they came to be labelled. Keys are (question, model)."""

    answers: list[LabelledAnswer]
    is_random: bool
    certainties: dict[tuple[str, str], list[float]] = {}  # of unlabelled answers too, where there are any
    lowest_thresholds: dict[tuple[str, str], float] = {}  # the one in use, where too few answers below it are labelled
    only_unsure: set[tuple[str, str]] = set()  # no answer that the threshold in use accepts is labelled


class Finding(thresholds.Calibration, kw_only=True, rename="camel"):
    """The threshold for one question and model."""

    question: str
    model: str
    max_error: float
    cases: int
    distinct_cases: int
    accuracy: float
    ece: float
    verdict: str  # all of this in words


class CalibrationReport(Struct, kw_only=True, rename="camel"):
    """`max_error` is the highest of the questions' targets."""

    max_error: float
    confidence: float | None
    guaranteed: bool
    note: str | None
    accuracy: float
    ece: float
    results: list[Finding]
    schema_lines: dict[str, str]  # by model


def calibrate(sample: Sample, max_errors: dict[str, float], *, router: bool) -> CalibrationReport:
    """`max_errors` has each question's target, where it is not the default. The sample must not be empty."""
    findings = [
        _finding(sample, evidence, max_errors.get(evidence.question, DEFAULT_MAX_ERROR))
        for evidence in by_question_and_model(sample.answers)
    ]
    usable = [found for found in findings if found.threshold is not None and not _has_too_few(found, found.max_error)]
    return CalibrationReport(
        max_error=max(finding.max_error for finding in findings),
        confidence=1 - RISK if sample.is_random else None,
        guaranteed=sample.is_random,
        note=None if sample.is_random else _NOT_A_RANDOM_SAMPLE,
        accuracy=accuracy(sample.answers),
        ece=calibration_error(sample.answers),
        results=findings,
        schema_lines={finding.model: _schema_lines(finding.model, usable, router) for finding in usable},
    )


def _finding(sample: Sample, evidence: Evidence, max_error: float) -> Finding:
    question, model, answers = evidence
    lowest = sample.lowest_thresholds.get((question, model), 0.0)
    grid = evidence.cuts()
    grid = [cut for cut in grid if cut.threshold >= lowest] or grid
    chosen = (thresholds.guaranteed if sample.is_random else thresholds.estimated)(grid, max_error)
    if chosen.threshold is not None and (certainties := sample.certainties.get((question, model))):
        chosen.coverage = fmean(certainty >= chosen.threshold for certainty in certainties)
    if (question, model) in sample.only_unsure:
        chosen.threshold, chosen.more_labels_could_help = None, True
        verdict = "No accepted answer has a label, only unsure ones. Label some accepted answers too."
    else:
        verdict = _verdict(chosen, max_error)
        if lowest:
            verdict += f" Thresholds below {lowest:g} were not tried, as too few unsure answers have a label."
    distinct = len({answer.state_id for answer in answers})
    if distinct <= 0.9 * len(answers):
        verdict += f" The {len(answers)} cases have only {distinct} states: check that real traffic repeats as much."
    return Finding(
        **asdict(chosen),
        question=question,
        model=model,
        max_error=max_error,
        cases=len(answers),
        distinct_cases=distinct,
        accuracy=accuracy(answers),
        ece=calibration_error(answers),
        verdict=verdict,
    )


def _verdict(chosen: thresholds.Calibration, max_error: float) -> str:
    seen = f"{chosen.errors} of {chosen.accepted} accepted answers wrong"
    fewest = fewest_cases(max_error)
    if chosen.threshold is not None:
        verdict = f"Threshold {chosen.threshold:g} accepts {chosen.coverage:.0%} of cases, with {seen}"
        if chosen.error_bound is not None:
            verdict += f", so the error is at most {rounded_up(chosen.error_bound)}"
        too_few = f" That is too few to go by: it takes at least {fewest}."
        return f"{verdict}.{too_few if _has_too_few(chosen, max_error) else ''}"
    advice = "More labels are unlikely to help: the error is above the target at every threshold."
    if chosen.more_labels_could_help:
        advice = f"More labels could help: it takes at least {fewest} accepted cases, and more for each wrong one."
    return f"No threshold qualifies for {max_error * 100:g}% error. The closest has {seen}. {advice}"


def rounded_up(bound: float) -> str:
    """An upper bound as a percentage. Rounding it down would promise more than was shown."""
    per_percent = 10 if bound >= 0.01 else 1000
    return f"{math.ceil(round(bound * 100 * per_percent, 6)) / per_percent:g}%"


def _has_too_few(chosen: thresholds.Calibration, max_error: float) -> bool:
    return chosen.accepted < fewest_cases(max_error)


def _schema_lines(model: str, findings: list[Finding], router: bool) -> str:
    unnamed = "# model: name the model that gave these answers"
    lines = [unnamed if model == UNNAMED_MODEL else f"model: {_yaml_text(model)}", *([] if router else ["questions:"])]
    for finding in findings:
        if finding.model == model:
            target = f"{finding.max_error:.12f}".rstrip("0")
            settings = [f"min_confidence: {finding.threshold:g}", f"max_error: {target}"]
            lines += settings if router else [f"  {_yaml_text(finding.question)}:", *(f"    {s}" for s in settings)]
    return "\n".join(lines)


def _yaml_text(text: str) -> str:
    return text if re.fullmatch(r"[A-Za-z][\w./-]*", text) else json.dumps(text)
