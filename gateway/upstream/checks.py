"""Every answer is held against its question before anyone sees it."""

from collections.abc import Iterable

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

# Providers round to two decimals, so each number may be off by half a step, and a tie may flip by one.
_STEP = 0.01 + 1e-9
_HALF_STEP = _STEP / 2


class _Mismatch(Exception):
    pass


def checked_answers(questions: dict[str, Question], answers: dict[str, Answer]) -> dict[str, Answer]:
    """The answers with every number unchanged, in the order of the questions and their options."""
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
    _require_fraction(answer.confidence, "confidence")
    shares = _distribution(question.criteria, answer.probabilities)
    chosen = shares[answer.choice]
    if chosen == 0 or chosen < max(shares.values()) - _STEP:
        raise _Mismatch("is not the likeliest option")
    return ChoiceAnswer(answer.choice, shares, answer.confidence)


def _checked_score(question: Score, answer: ScoreAnswer) -> ScoreAnswer:
    levels = {str(index): level for index, level in enumerate(question.criteria)}
    if answer.legend is not None and answer.legend != levels:
        raise _Mismatch("has a legend that differs from its levels")
    if not 0 <= answer.score <= len(levels) - 1:
        raise _Mismatch("is off the scale")
    _require_fraction(answer.confidence, "confidence")
    shares = _distribution(levels, answer.probabilities)
    mean = sum(index * share for index, share in enumerate(shares.values()))
    if abs(answer.score - mean) > 2 * _STEP + _HALF_STEP * sum(range(len(levels))):
        raise _Mismatch("has a score that its probabilities do not support")
    return ScoreAnswer(answer.score, shares, answer.confidence)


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
    total = sum(values)
    # Any share may have been rounded down, but only one above zero can have been rounded up.
    most = 1 + max(2 * _STEP, _HALF_STEP * (len(values) - values.count(0)))
    least = 1 - max(2 * _STEP, _HALF_STEP * len(values))
    if not (least <= total <= most and total > 0 and min(values) >= 0 and max(values) <= 1):
        raise _Mismatch("has probabilities that are not a distribution")
    return ordered


def _require_fraction(number: float | None, what: str) -> None:
    if number is None or not 0 <= number <= 1:
        raise _Mismatch(f"has no {what} between 0 and 1")
