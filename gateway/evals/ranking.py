"""An eval's results: trials ranked by score, cost and latency, and the cases that differ between versions."""

import math
from collections import Counter
from statistics import fmean, median

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from gateway.batch.outcome import RowOutcome
from gateway.domain.labels import Label
from gateway.domain.money import PICO, to_usd
from gateway.domain.schemas import BRANCH, Schema
from gateway.evals.cases.cases import Case
from gateway.evals.paired import Paired, paired_test
from gateway.evals.trials import Trial
from gateway.quality.evidence import calibration_error
from gateway.quality.intervals import Interval, mean_interval, median_interval, share_interval


class Standing(Struct, kw_only=True, rename="camel"):
    """A trial's results. A case is right if all its labelled answers are: a failure or a router's pause is wrong."""

    schema: str
    connection: str
    models: list[str]
    cases: int
    accuracy: float
    accuracy_interval: Interval
    accuracy_by_question: dict[str, float]
    ece: float | None
    latency_ms: float | None  # the median
    latency_interval_ms: Interval | None
    cost_usd: float | None
    cost_per_thousand_usd: float | None
    cost_per_thousand_interval_usd: Interval | None
    paused: int
    failures: dict[str, int]


class Change(Struct, kw_only=True):
    """An answer that differs between two versions of a schema."""

    connection: str
    row: int
    state: msgspec.Raw
    question: str
    gold: Label | None
    before: Label | None
    after: Label | None

    @property
    def effect(self) -> str:
        if self.gold is None:
            return "unlabelled"
        return "fixed" if self.after == self.gold else "broken" if self.before == self.gold else "still wrong"


def rank(trials: list[Trial], cases: list[Case]) -> list[Standing]:
    def merit(standing: Standing) -> tuple[float, float, float]:
        cost, latency = (math.inf if figure is None else figure for figure in (standing.cost_usd, standing.latency_ms))
        return -standing.accuracy, cost, latency

    return sorted((_standing(trial, cases) for trial in trials), key=merit)


def changes(before: Trial, after: Trial, cases: list[Case]) -> list[Change]:
    names = [name for name in after.schema.questions.questions if name in before.schema.questions.questions]
    found = []
    for case in cases:
        old, new = _acted_on(before, case), _acted_on(after, case)
        found += [
            Change(
                connection=after.connection.name,
                row=case.row,
                state=msgspec.Raw(case.state),
                question=name,
                gold=case.gold.get(name),
                before=old.get(name),
                after=new.get(name),
            )
            for name in names
            if old.get(name) != new.get(name)
        ]
    return found


def compare(pairs: list[tuple[Trial, Trial]], cases: list[Case]) -> Paired:
    """Each pair is the old version and the new on one connection. A failed call says nothing of either version."""
    gains: Counter[bytes] = Counter()
    for before, after in pairs:
        shared = before.schema.questions.questions.keys() & after.schema.questions.questions.keys()
        for case in cases:
            if not (before.outcomes[case.state].error or after.outcomes[case.state].error):
                gold = {(name, label) for name, label in case.gold.items() if name in shared}
                gains[case.state] += (gold <= _acted_on(after, case).items()) - (
                    gold <= _acted_on(before, case).items()
                )
    paired = paired_test(gains.values())
    return paired if all(case.is_random for case in cases) else replace(paired, p_value=None)


def acted_on(schema: Schema, outcome: RowOutcome) -> dict[str, Label]:
    """What a caller would act on: for a router that is its branch, which need not be the model's choice."""
    if schema.routing is None:
        return outcome.values
    return {} if outcome.branch is None else {BRANCH: outcome.branch}


def _standing(trial: Trial, cases: list[Case]) -> Standing:
    questions = trial.schema.questions.questions
    marks = [
        {name: _acted_on(trial, case).get(name) == gold for name, gold in case.gold.items() if name in questions}
        for case in cases
    ]
    right = [all(case.values()) for case in marks if case]
    by_question = {name: [case[name] for case in marks if name in case] for name in questions}
    outcomes, labelled = list(trial.outcomes.values()), list(trial.labelled_answers(cases))
    answered = [outcome for outcome in outcomes if outcome.error is None]
    latencies = sorted(round(outcome.seconds * 1000, 1) for outcome in answered)
    costs = _costs(outcomes)
    return Standing(
        schema=trial.schema.label,
        connection=trial.connection.name,
        models=sorted({outcome.model for outcome in answered if outcome.model}),
        cases=len(right),
        accuracy=fmean(right),
        accuracy_interval=share_interval(sum(right), len(right)),
        accuracy_by_question={name: fmean(found) for name, found in by_question.items() if found},
        ece=calibration_error(labelled) if labelled else None,
        latency_ms=median(latencies) if latencies else None,
        latency_interval_ms=median_interval(latencies) if latencies else None,
        cost_usd=to_usd(sum(costs)) if costs else None,
        cost_per_thousand_usd=round(fmean(costs) * 1000 / PICO, 9) if costs else None,
        cost_per_thousand_interval_usd=_cost_interval(costs) if costs else None,
        paused=sum(outcome.branch is None for outcome in answered) if trial.schema.routing else 0,
        failures=Counter(outcome.error for outcome in outcomes if outcome.error),
    )


def _acted_on(trial: Trial, case: Case) -> dict[str, Label]:
    return acted_on(trial.schema, trial.outcomes[case.state])


def _costs(outcomes: list[RowOutcome]) -> list[int] | None:
    known = [outcome.cost for outcome in outcomes if outcome.cost is not None]
    return known if len(known) == len(outcomes) else None


def _cost_interval(costs: list[int]) -> Interval:
    low, high = mean_interval([cost * 1000 / PICO for cost in costs])
    return round(low, 9), round(high, 9)
