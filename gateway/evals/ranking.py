"""An eval's results: trials ranked by score, cost and latency, and the cases that differ between versions."""

import math
from collections import Counter
from statistics import NormalDist, fmean, median, stdev

import msgspec
from msgspec import Struct

from gateway.domain.labels import Label
from gateway.domain.money import PICO, to_usd
from gateway.domain.schemas import BRANCH
from gateway.evals.cases.cases import Case
from gateway.evals.journal import Outcome
from gateway.evals.runner import Trial
from gateway.quality.evidence import calibration_error

Interval = tuple[float, float]

_Z = NormalDist().inv_cdf(0.975)


class Standing(Struct, kw_only=True, rename="camel"):
    """A case is right if all its labelled answers are. A failed call, and a router's pause, are wrong."""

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


class Ranking(Struct):
    ranking: list[Standing]
    changes: list[Change] | None


def rank(trials: list[Trial], cases: list[Case]) -> list[Standing]:
    def merit(it: Standing) -> tuple[float, float, float]:
        cost, latency = (math.inf if figure is None else figure for figure in (it.cost_usd, it.latency_ms))
        return -it.accuracy, cost, latency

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


def _standing(trial: Trial, cases: list[Case]) -> Standing:
    questions = trial.schema.questions.questions
    marks = [
        {name: _acted_on(trial, case).get(name) == gold for name, gold in case.gold.items() if name in questions}
        for case in cases
    ]
    right = [all(case.values()) for case in marks if case]
    by_question = {name: [case[name] for case in marks if name in case] for name in questions}
    outcomes, marked = list(trial.outcomes.values()), list(trial.marked(cases))
    answered = [outcome for outcome in outcomes if outcome.error is None]
    latencies = sorted(round(outcome.seconds * 1000, 1) for outcome in answered)
    costs = _costs(outcomes)
    return Standing(
        schema=trial.schema.label,
        connection=trial.connection.name,
        models=sorted({outcome.model for outcome in answered if outcome.model}),
        cases=len(right),
        accuracy=fmean(right),
        accuracy_interval=_wilson(sum(right), len(right)),
        accuracy_by_question={name: fmean(it) for name, it in by_question.items() if it},
        ece=calibration_error(marked) if marked else None,
        latency_ms=median(latencies) if latencies else None,
        latency_interval_ms=_median_interval(latencies) if latencies else None,
        cost_usd=to_usd(sum(costs)) if costs else None,
        cost_per_thousand_usd=round(fmean(costs) * 1000 / PICO, 9) if costs else None,
        cost_per_thousand_interval_usd=_mean_interval([cost * 1000 / PICO for cost in costs]) if costs else None,
        paused=sum(outcome.branch is None for outcome in answered) if trial.schema.routing else 0,
        failures=Counter(outcome.error for outcome in outcomes if outcome.error),
    )


def _acted_on(trial: Trial, case: Case) -> dict[str, Label]:
    outcome = trial.outcomes[case.state]
    if trial.schema.routing is None:
        return outcome.values
    return {} if outcome.branch is None else {BRANCH: outcome.branch}


def _costs(outcomes: list[Outcome]) -> list[int] | None:
    known = [outcome.cost for outcome in outcomes if outcome.cost is not None]
    return known if len(known) == len(outcomes) else None


def _wilson(right: int, total: int) -> Interval:
    centre = (right + _Z**2 / 2) / (total + _Z**2)
    margin = _Z * math.sqrt(right * (total - right) / total + _Z**2 / 4) / (total + _Z**2)
    return max(0.0, centre - margin), min(1.0, centre + margin)


def _median_interval(ordered: list[float]) -> Interval:
    low = max(0, math.floor((len(ordered) - _Z * math.sqrt(len(ordered))) / 2))
    return ordered[low], ordered[-1 - low]


def _mean_interval(values: list[float]) -> Interval:
    margin = _Z * stdev(values) / math.sqrt(len(values)) if len(values) > 1 else 0.0
    return round(max(0.0, fmean(values) - margin), 9), round(fmean(values) + margin, 9)
