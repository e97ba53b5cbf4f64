"""From checked answers to what the caller acts on: values, how sure each is, and a router's branch."""

import math
from typing import Any

from gateway.domain.questions import QuestionSet, Scale
from gateway.domain.records import AnswerMeta, Value
from gateway.domain.schemas import BRANCH, DEFAULT_THRESHOLD, Routing
from gateway.pipeline.decision import Decision
from providers import Answer, BoxAnswer, ChoiceAnswer, ScoreAnswer, YesNoAnswer


def judge(decision: Decision, questions: QuestionSet, answers: dict[str, Answer], at_least: float | None) -> None:
    """`at_least` sets the threshold of a caller's own questions, and can only raise a pinned one."""
    pinned = decision.schema.thresholds if decision.schema else None
    own = DEFAULT_THRESHOLD if at_least is None else at_least
    decision.value, decision.meta = {}, {}
    for name, answer in answers.items():
        value, meta = interpret(answer, questions.scales.get(name))
        decision.values[name], decision.meta[name] = value, meta
        _nest(decision.value, questions.paths[name], value)
        sureness = certainty(meta)
        if sureness is not None and sureness < (max(pinned[name], at_least or 0) if pinned else own):
            decision.unsure.append(name)


def choose_branch(decision: Decision, routing: Routing) -> None:
    if decision.error is not None:
        decision.branch, decision.status = routing.default, "unavailable"
    elif not decision.unsure:
        decision.branch, decision.status = str(decision.values[BRANCH]), "picked"
    elif routing.on_low_confidence == "ask_human":
        decision.status = "ask_human"
    else:
        decision.branch, decision.status = routing.default, "low_confidence"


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


def certainty(meta: AnswerMeta) -> float | None:
    """What a threshold is compared with."""
    probability = meta.probability
    if probability is None:
        return meta.confidence
    return probability if probability >= 0.5 else round(1 - probability, 12)


def _nest(tree: dict[str, Any], path: list[str], value: Value) -> None:
    for part in path[:-1]:
        tree = tree.setdefault(part, {})
    tree[path[-1]] = value
