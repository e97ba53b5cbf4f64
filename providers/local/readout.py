"""Questions as hypotheses for an entailment model, and its log-odds as answers."""

import math
from collections.abc import Iterator
from typing import Annotated, Any

from msgspec import Meta, Struct

from providers.answers import Answer, ChoiceAnswer, ScoreAnswer, YesNoAnswer
from providers.confidence import choice_confidence, score_confidence
from providers.questions import Choice, Question, Score, YesNo, as_text

_Temperature = Annotated[float, Meta(gt=0)]


class Temperatures(Struct, frozen=True):
    """Rough constants for the default model, which left alone leans heavily towards "no"."""

    yes_no_offset: float = 4.0
    yes_no: _Temperature = 1.5
    choice: _Temperature = 0.75
    choice_by_name: _Temperature = 1.0
    score: _Temperature = 2.5


def as_lines(value: Any) -> str:
    """JSON as `key: value` lines, which the model reads better than JSON text."""
    return "\n".join(_lines(value, ""))


def hypotheses(question: Question) -> list[str]:
    instructions = as_lines(question.instructions or "")
    if isinstance(question, Score):
        return [_sentence(as_lines(level)) for level in question.criteria]
    if isinstance(question, Choice):
        opening = instructions if _is_described(question) else ""
        return [
            _sentence(f"{opening} {as_lines(description or name.replace('_', ' '))}".strip())
            for name, description in question.criteria.items()
        ]
    if not instructions and isinstance(question, YesNo) and question.criteria:
        return [as_lines(question.criteria.true or question.criteria.false)]
    return [instructions]


def read_answer(question: Question, log_odds: list[float], temperatures: Temperatures) -> Answer:
    if isinstance(question, Score):
        shares = _softmax(log_odds, temperatures.score)
        score = round(sum(level * share for level, share in enumerate(shares)), 4)
        by_level = {str(level): round(share, 4) for level, share in enumerate(shares)}
        return ScoreAnswer(score, by_level, round(score_confidence(shares), 4))
    if isinstance(question, Choice):
        described = _is_described(question)
        shares = _softmax(log_odds, temperatures.choice if described else temperatures.choice_by_name)
        by_name = {name: round(share, 4) for name, share in zip(question.criteria, shares, strict=True)}
        return ChoiceAnswer(max(by_name, key=by_name.__getitem__), by_name, round(choice_confidence(shares), 4))
    holds, fails = _softmax([log_odds[0] + temperatures.yes_no_offset, 0.0], temperatures.yes_no)
    criteria = question.criteria if isinstance(question, YesNo) else None
    only_no_is_described = not question.instructions and criteria is not None and not criteria.true
    return YesNoAnswer(round(fails if only_no_is_described else holds, 4))


def _lines(value: Any, label: str) -> Iterator[str]:
    if isinstance(value, dict) and value.keys() == {"role", "content"}:
        yield from _lines(value["content"], f"{value['role']}: ")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _lines(item, f"{label}{key}: ")
    elif isinstance(value, list):
        for item in value:
            yield from _lines(item, label)
    else:
        yield label + as_text(value)


def _is_described(question: Choice) -> bool:
    return any(question.criteria.values())


def _sentence(text: str) -> str:
    return text if text.endswith((".", "?", "!")) else f"{text}."


def _softmax(values: list[float], temperature: float) -> list[float]:
    top = max(values)
    weights = [math.exp((value - top) / temperature) for value in values]
    total = sum(weights)
    return [weight / total for weight in weights]
