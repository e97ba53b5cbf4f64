"""What escalation would give at each threshold, worked out from both models' answers to every case."""

from statistics import fmean
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from gateway.batch.outcome import RowOutcome, total_cost
from gateway.domain.money import PICO
from gateway.domain.schemas import BRANCH, Schema
from gateway.evals.cases.cases import Case
from gateway.evals.ranking import acted_on
from gateway.evals.trials import Trial
from gateway.quality.intervals import Interval, share_interval

_THRESHOLDS = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


class Strategy(Struct, kw_only=True, rename="camel"):
    """`threshold` is null for the schema's own. `escalated` and `unsure` are shares of the cases."""

    models: Literal["first", "second", "both"]
    threshold: float | None
    accuracy: float
    accuracy_interval: Interval
    escalated: float
    unsure: float
    cost_per_thousand_usd: float | None


class EscalationResult(Struct, kw_only=True):
    first: str
    second: str
    strategies: list[Strategy]


def compare_escalation(
    first: Trial, second: Trial, cases: list[Case], second_threshold: float | None
) -> EscalationResult:
    """`second_threshold` is the workspace's `escalate.min_confidence`, if it has one."""
    schema = first.schema

    def alone(models: Literal["first", "second"], trial: Trial) -> Strategy:
        outcomes = [_judged(schema, trial.outcomes[case.state], schema.thresholds) for case in cases]
        return _strategy(models, None, schema, cases, outcomes, float(models == "second"))

    def together(threshold: float | None) -> Strategy:
        thresholds = schema.thresholds if threshold is None else dict.fromkeys(schema.thresholds, threshold)
        outcomes, escalated = [], 0
        for case in cases:
            outcome = _judged(schema, first.outcomes[case.state], thresholds)
            if outcome.unsure:
                escalated += 1
                outcome = _escalated(schema, outcome, second.outcomes[case.state], thresholds, second_threshold)
            outcomes.append(outcome)
        return _strategy("both", threshold, schema, cases, outcomes, escalated / len(cases))

    strategies = [alone("first", first), *map(together, (None, *_THRESHOLDS)), alone("second", second)]
    return EscalationResult(first=first.name, second=second.name, strategies=strategies)


def _escalated(
    schema: Schema, first: RowOutcome, second: RowOutcome, thresholds: dict[str, float], second_threshold: float | None
) -> RowOutcome:
    """If the second call failed, the first answers stand."""
    replaced = [] if second.error else first.unsure
    merged = RowOutcome(
        values=first.values | {name: second.values[name] for name in replaced},
        certainties=first.certainties | {name: second.certainties[name] for name in replaced},
        cost=total_cost(first.cost, second.cost),
    )
    if second_threshold is not None:
        thresholds = thresholds | dict.fromkeys(replaced, second_threshold)
    return _judged(schema, merged, thresholds)


def _judged(schema: Schema, outcome: RowOutcome, thresholds: dict[str, float]) -> RowOutcome:
    """The same answers, with what is unsure and a router's branch as these thresholds would have them."""
    unsure = [
        name
        for name, sureness in outcome.certainties.items()
        if sureness < thresholds[name] or outcome.values.get(name) in schema.always_unsure.get(name, ())
    ]
    branch = None
    if schema.routing and outcome.error is None:
        if not unsure:
            branch = str(outcome.values[BRANCH])
        elif schema.routing.on_low_confidence == "default":
            branch = schema.routing.default
    return replace(outcome, unsure=unsure, branch=branch)


def _strategy(
    models: Literal["first", "second", "both"],
    threshold: float | None,
    schema: Schema,
    cases: list[Case],
    outcomes: list[RowOutcome],
    escalated: float,
) -> Strategy:
    right = sum(
        case.gold.items() <= acted_on(schema, outcome).items() for case, outcome in zip(cases, outcomes, strict=True)
    )
    costs = [outcome.cost for outcome in outcomes if outcome.cost is not None]
    return Strategy(
        models=models,
        threshold=threshold,
        accuracy=right / len(cases),
        accuracy_interval=share_interval(right, len(cases)),
        escalated=escalated,
        unsure=fmean(bool(outcome.unsure) for outcome in outcomes),
        cost_per_thousand_usd=round(fmean(costs) * 1000 / PICO, 9) if len(costs) == len(cases) else None,
    )
