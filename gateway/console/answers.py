"""A decision's answers, arranged question by question for its page."""

from typing import Any, NamedTuple

from msgspec import Struct

from gateway.domain.labels import label_text
from gateway.domain.question_format import WrittenQuestion
from gateway.domain.records import AnswerMeta, DecisionAnswer, DecisionRecord, FirstAnswer, LabelRecord, Value
from gateway.domain.schema_outline import options_of
from gateway.domain.verdicts import certainty
from gateway.store.rows.facts import flat_values

_MAX_BARS = 6


class Bar(NamedTuple):
    option: str
    description: str
    probability: float
    is_chosen: bool


class Judgement(Struct, frozen=True):
    """One model's answer. The likeliest options have `bars`, and the `others` are only listed."""

    value: Any
    confidence: float | None
    threshold: float | None  # None in a record of release 1.0
    score: float | None
    bars: list[Bar]
    others: list[Bar]


class Answer(Struct, frozen=True, kw_only=True):
    name: str
    question: WrittenQuestion | None  # None for a box
    final: Judgement
    overruled: Judgement | None
    is_unsure: bool
    label: LabelRecord | None


def values_of(decision: DecisionAnswer) -> dict[str, Any]:
    return flat_values(decision.value, decision.meta or ())


def is_late_bill(record: DecisionRecord) -> bool:
    """It is stored as a failure, though its parent was answered."""
    return record.parent is not None and record.purpose != "shadow"


def failover_route(record: DecisionRecord) -> list[str]:
    """The connections that were passed over or tried in turn, if there was more than one."""
    tried = [it.connection for it in record.attempts if not it.escalation and it.outcome != "overtaken"]
    route = [*record.passed_over, record.connection or ""] if record.passed_over else [*dict.fromkeys(tried)]
    return route if len(route) > 1 else []


def answer_text(value: Value | dict[str, float]) -> str:
    """A box is a dictionary once it has been stored."""
    if isinstance(value, dict):
        return ", ".join(f"{edge} {place:g}" for edge, place in value.items())
    return label_text(value)


def answers_of(record: DecisionRecord) -> list[Answer]:
    answers, values = [], values_of(record)
    for name, meta in (record.meta or {}).items():
        question, first = (record.questions or {}).get(name), record.first_answers.get(name)
        answer = Answer(
            name=name,
            question=question,
            final=_judgement(question, values[name], meta, record.thresholds.get(name)),
            overruled=_overruled(question, first),
            is_unsure=name in record.unsure,
            label=record.labels.get(name),
        )
        answers.append(answer)
    return answers


def _overruled(question: WrittenQuestion | None, first: FirstAnswer | None) -> Judgement | None:
    return _judgement(question, first.value, first.meta, first.threshold) if first else None


def _judgement(question: WrittenQuestion | None, value: Any, meta: AnswerMeta, threshold: float | None) -> Judgement:
    shares = meta.probabilities or {}
    if meta.probability is not None:
        shares = {"true": meta.probability, "false": 1 - meta.probability}
    descriptions = options_of(question) if question else {}
    is_level = meta.score is not None
    bars = [
        Bar(
            option,
            descriptions.get(option, ""),
            share,
            float(option) == value if is_level else option == label_text(value),
        )
        for option, share in shares.items()
    ]
    if is_level or len(bars) <= _MAX_BARS:
        return Judgement(value, certainty(meta), threshold, meta.score, bars, [])
    bars.sort(key=lambda bar: (bar.is_chosen, bar.probability), reverse=True)
    return Judgement(value, certainty(meta), threshold, meta.score, bars[:_MAX_BARS], bars[_MAX_BARS:])
