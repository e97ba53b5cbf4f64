"""Every answer is held against its question before anyone sees it."""

from collections.abc import Callable, Iterable, Sequence

from gateway.domain.errors import quoted
from providers import (
    Answer,
    Box,
    BoxAnswer,
    Choice,
    ChoiceAnswer,
    Fault,
    ProviderError,
    Question,
    Refusal,
    Score,
    ScoreAnswer,
    YesNo,
    YesNoAnswer,
)
from providers.confidence import choice_confidence, score_confidence

# Providers round to two decimals, so each number may be off by half a step, and a tie may flip by one.
_STEP = 0.01 + 1e-9
_HALF_STEP = _STEP / 2
_CONFIDENCE_ROUNDING = 0.03  # hosts compute confidence before they round the probabilities
_FLOAT_ERROR = 1e-6


class _Mismatch(Exception):
    """Its text completes the sentence "The answer to the question ..."."""


def checked_answers(questions: dict[str, Question], answers: dict[str, Answer]) -> dict[str, Answer]:
    """The answers in the order of the questions and their options. Only an unsupported confidence is changed."""
    checked = {}
    for name, question in questions.items():
        answer = answers.get(name)
        if isinstance(answer, Refusal):
            raise ProviderError(Fault.REFUSED, f"It would not answer {quoted(name)}: reword or remove it.")
        try:
            checked[name] = _checked(question, answer)
        except _Mismatch as mismatch:
            raise ProviderError(Fault.MISMATCHED_REPLY, f"The answer to {quoted(name)} {mismatch}.") from None
    if len(answers) > len(checked):
        raise ProviderError(Fault.MISMATCHED_REPLY, "It answers a question that was not asked.")
    return checked


def _checked(question: Question, answer: Answer | None) -> Answer:
    if isinstance(question, YesNo) and isinstance(answer, YesNoAnswer):
        _require_fraction(answer.probability, "probability")
        return answer
    if isinstance(question, Choice) and isinstance(answer, ChoiceAnswer):
        return _checked_choice(question, answer)
    if isinstance(question, Score) and isinstance(answer, ScoreAnswer):
        return _checked_score(question, answer)
    if isinstance(question, Box) and isinstance(answer, BoxAnswer):
        return _checked_box(answer)
    raise _Mismatch("is missing" if answer is None else "is of the wrong type")


def _checked_choice(question: Choice, answer: ChoiceAnswer) -> ChoiceAnswer:
    if answer.choice not in question.criteria:
        raise _Mismatch("is not one of its options")
    shares = _distribution(question.criteria, answer.probabilities)
    chosen = shares[answer.choice]
    if chosen == 0 or chosen < max(shares.values()) - _STEP:
        raise _Mismatch("is not the likeliest option")
    return ChoiceAnswer(answer.choice, shares, _supported(answer.confidence, shares, choice_confidence))


def _checked_score(question: Score, answer: ScoreAnswer) -> ScoreAnswer:
    levels = {str(index): level for index, level in enumerate(question.criteria)}
    if answer.legend is not None and answer.legend != levels:
        raise _Mismatch("has a legend that differs from its levels")
    if not 0 <= answer.score <= len(levels) - 1:
        raise _Mismatch("is off the scale")
    shares = _distribution(levels, answer.probabilities)
    mean = sum(index * share for index, share in enumerate(shares.values()))
    if abs(answer.score - mean) > 2 * _STEP + _HALF_STEP * sum(range(len(levels))):
        raise _Mismatch("has a score that its probabilities do not support")
    return ScoreAnswer(answer.score, shares, _supported(answer.confidence, shares, score_confidence))


def _checked_box(answer: BoxAnswer) -> BoxAnswer:
    box = answer.box
    if not (0 <= box.top <= box.bottom <= 1 and 0 <= box.left <= box.right <= 1):
        raise _Mismatch("is not a box inside the image")
    if answer.confidence is not None:
        _require_fraction(answer.confidence, "confidence")
    return answer


def _distribution(outcomes: Iterable[str], shares: dict[str, float]) -> dict[str, float]:
    try:
        ordered = {outcome: shares[outcome] for outcome in outcomes}
    except KeyError:
        raise _Mismatch("lacks a probability for one of its options") from None
    if len(shares) > len(ordered):
        raise _Mismatch("has a probability for an option that was not offered")
    values = list(ordered.values())
    if not (_could_sum_to_one(values) and min(values) >= 0 and max(values) <= 1):
        raise _Mismatch("has probabilities that are not a distribution")
    return ordered


def _could_sum_to_one(shares: list[float]) -> bool:
    """Whether some distribution rounds to these numbers."""
    total = sum(shares)
    if abs(total - 1) <= 2 * _STEP:
        return True
    if not 0 < total <= len(shares):
        return False
    # Numbers with more decimals than two were rounded less.
    has_two_decimals = all(abs(share - round(share, 2)) < _FLOAT_ERROR for share in shares)
    rounding = _HALF_STEP if has_two_decimals else _HALF_STEP / 10
    least, most = sum(max(0.0, share - rounding) for share in shares), total + rounding * len(shares)
    return least + _FLOAT_ERROR < 1 < most - _FLOAT_ERROR


def _supported(stated: float | None, shares: dict[str, float], standard: Callable[[Sequence[float]], float]) -> float:
    """The stated confidence, or the standard one if it is above both that and the highest probability."""
    confidence = _require_fraction(stated, "confidence")
    if confidence <= max(shares.values()) + _CONFIDENCE_ROUNDING:
        return confidence
    computed = standard(list(shares.values()))
    return confidence if confidence <= computed + _CONFIDENCE_ROUNDING else round(computed, 4)


def _require_fraction(number: float | None, what: str) -> float:
    if number is None or not 0 <= number <= 1:
        raise _Mismatch(f"has no {what} between 0 and 1")
    return number
