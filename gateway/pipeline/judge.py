"""From checked answers to what the caller acts on: values, how sure each is, and a router's branch."""

import math

from gateway.domain.questions import Scale
from gateway.domain.records import AnswerMeta, Value
from gateway.domain.schemas import BRANCH
from gateway.domain.verdicts import Route, Verdict, certainty
from gateway.pipeline.decision import Plan
from providers import Answer, BoxAnswer, ChoiceAnswer, ScoreAnswer, YesNoAnswer


def judge(plan: Plan, answers: dict[str, Answer]) -> Verdict:
    thresholds, always_unsure = plan.thresholds, plan.schema.always_unsure if plan.schema else None
    if plan.schema and plan.schema.automatic:  # JSON has no infinity, so a record leaves such a threshold out
        thresholds = {name: threshold for name, threshold in thresholds.items() if threshold < math.inf}
    verdict = Verdict(values={}, value={}, meta={}, thresholds=thresholds, unsure=[])
    for name, answer in answers.items():
        value, meta = interpret(answer, plan.questions.scales.get(name))
        verdict.values[name], verdict.meta[name] = value, meta
        plan.questions.place(verdict.value, name, value)
        sureness = certainty(meta)
        is_sure = (1.0 if sureness is None else sureness) >= plan.thresholds[name]
        if not is_sure or (always_unsure and isinstance(value, str) and value in always_unsure.get(name, ())):
            verdict.unsure.append(name)
    return verdict


def route_of(plan: Plan | None, verdict: Verdict | None) -> Route | None:
    """None unless the plan is a router's. A decision that failed has no verdict, and takes the default branch."""
    if plan is None or (routing := plan.routing) is None:
        return None
    if verdict is None:
        return Route(routing.default, "unavailable")
    if not verdict.unsure:
        return Route(str(verdict.values[BRANCH]), "picked")
    if routing.on_low_confidence == "ask_human":
        return Route(None, "ask_human")
    return Route(routing.default, "low_confidence")


def interpret(answer: Answer, scale: Scale | None) -> tuple[Value, AnswerMeta]:
    if isinstance(answer, YesNoAnswer):
        return answer.probability >= 0.5, AnswerMeta(probability=answer.probability)
    if isinstance(answer, ChoiceAnswer):
        return answer.choice, AnswerMeta(confidence=answer.confidence, probabilities=answer.probabilities)
    if isinstance(answer, BoxAnswer):
        return answer.box, AnswerMeta(confidence=answer.confidence)
    assert isinstance(answer, ScoreAnswer) and scale is not None  # a refusal never gets past the checks
    numbers = list(scale.values())
    below, above = numbers[math.floor(answer.score)], numbers[math.ceil(answer.score)]
    meta = AnswerMeta(
        confidence=answer.confidence,
        score=round(below + (above - below) * (answer.score % 1), 12),
        probabilities=dict(zip(scale, answer.probabilities.values(), strict=False)),
    )
    return numbers[math.floor(answer.score + 0.5)], meta  # half up, where round() goes half to even
