"""What a run found, in words for the terminal and as a page. Neither shows a held-out case."""

import difflib
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from gateway.domain.money import PICO, usd_text
from gateway.domain.schemas import Schema
from gateway.evals.cases.cases import Case
from gateway.evals.paired import gain_interval
from gateway.evals.report.markup import escaped, html_page
from gateway.evals.trials import Trial
from gateway.improve.scoring import count_right
from gateway.improve.search import FinalTest
from gateway.improve.versions import Version
from gateway.quality import thresholds
from gateway.quality.calibration import DEFAULT_MAX_ERROR
from gateway.quality.evidence import Evidence


class Result(NamedTuple):
    baseline: Version
    rounds: list[str]
    test: FinalTest | None  # None: no draft beat the baseline in practice
    saved: Path | None
    spent: int

    @property
    def diff(self) -> list[str]:
        if self.test is None:
            return []
        before, after = self.baseline.text.splitlines(), self.test.after.version.text.splitlines()
        names = self.baseline.schema.label, self.saved.name if self.saved else "the draft"
        return [*difflib.unified_diff(before, after, *names, lineterm="")]

    def findings(self) -> Iterator[str]:
        if self.test is None:
            yield "No draft was better on the practice cases, so none was tested."
        else:
            yield from _measurements(self.test)
        yield f"This run cost ${usd_text(self.spent)}."
        if self.saved:
            yield f"Wrote {self.saved}. Nobody is served it yet."
        elif self.test:
            yield "Each further test on these held-out cases is another chance of a false win, so add new ones first."

    def next_step(self) -> list[str]:
        if self.saved is None:
            return []
        name, _, number = self.saved.stem.rpartition(".v")
        return ["rollouts:", f"  {name}: {{mode: shadow, share: 0.1, version: {number}}}"]

    def page(self) -> str:
        parts = [f"<p>{escaped(line)}</p>" for line in self.findings()]
        for heading, lines in (("The wording", self.diff), ("Rounds", self.rounds), (NEXT_STEP, self.next_step())):
            text = escaped("\n".join(lines))
            parts += [f"<h2>{heading}</h2><pre>{text}</pre>"] if lines else []
        return html_page(f"New wording for {self.baseline.schema.label}", parts)


NEXT_STEP = "Next, shadow it on live traffic, with this in the workspace:"


def _measurements(test: FinalTest) -> Iterator[str]:
    trials, count = (test.before.trial, test.after.trial), len(test.cases)
    before, after = (count_right(trial, test.cases) / count for trial in trials)
    low, high = gain_interval(test.paired, count)
    yield f"On {count} held-out cases, {test.paired}"
    gain = f"{100 * (after - before):+.1f} points (95% interval: {100 * low:+.1f} to {100 * high:+.1f})"
    yield f"Right answers go from {before:.1%} to {after:.1%}, {gain}."
    for question in trials[0].schema.questions.questions:
        if cases := [case for case in test.cases if question in case.gold]:
            target = trials[0].schema.max_errors.get(question, DEFAULT_MAX_ERROR)
            shares = " to ".join(f"{_automated(trial, question, cases, target):.0%}" for trial in trials)
            estimated = f"the estimated share of {question} that could be automated"
            yield f"At {target * 100:g}% error, {estimated} goes from {shares}."
    if _acceptance(trials[0].schema) != _acceptance(trials[1].schema):
        yield "Warning: the draft also changes which answers are accepted, which this test does not judge."
    yield f"The cost of 1,000 decisions goes from {' to '.join(map(_cost_per_thousand, trials))}."


def _acceptance(schema: Schema) -> object:
    return schema.thresholds, schema.automatic, schema.max_errors, schema.always_unsure, schema.routing


def _automated(trial: Trial, question: str, cases: list[Case], target: float) -> float:
    never = trial.schema.always_unsure.get(question, ())
    answers = [it for it in trial.labelled_answers(cases) if it.question == question and it.given not in never]
    chosen = thresholds.estimated(Evidence(question, "", answers).cuts(), target) if answers else None
    return chosen.accepted / len(cases) if chosen and chosen.threshold is not None else 0.0


def _cost_per_thousand(trial: Trial) -> str:
    costs = [outcome.cost for outcome in trial.outcomes.values() if outcome.error is None]
    return "unknown" if None in costs else f"${fmean(cost or 0 for cost in costs) * 1000 / PICO:.4f}"
