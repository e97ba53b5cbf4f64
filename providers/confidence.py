"""TypeSafe's definition of confidence, so that one threshold means the same on every host."""

from collections.abc import Sequence

from msgspec.structs import replace

from providers.answers import Answer, ChoiceAnswer, ScoreAnswer

# A host works out confidence from unrounded probabilities, so ours may differ from it by this much.
_ROUNDING = 0.025


def choice_confidence(probabilities: Sequence[float]) -> float:
    count = len(probabilities)
    if count < 2:
        return 1.0
    return max(0.0, (count * max(probabilities) - 1) / (count - 1))


def score_confidence(probabilities: Sequence[float]) -> float:
    count = len(probabilities)
    if count < 2:
        return 1.0
    likeliest = probabilities.index(max(probabilities))
    spread = sum(share * abs(level - likeliest) for level, share in enumerate(probabilities))
    return max(0.0, 1 - spread / uniform_spread(count))


def uniform_spread(level_count: int) -> float:
    """The mean distance from the middle of a scale whose levels are equally likely."""
    return sum(abs(level - (level_count - 1) / 2) for level in range(level_count)) / level_count


def with_standard_confidence(answer: Answer) -> Answer:
    """The answer with its confidence recomputed, if it has none or one of another definition."""
    if not isinstance(answer, ChoiceAnswer | ScoreAnswer):
        return answer
    shares = answer.probabilities
    if isinstance(answer, ChoiceAnswer):
        standard = choice_confidence(list(shares.values()))
    else:
        # A distribution that lacks a level fails the gateway's answer checks afterwards.
        standard = score_confidence([shares.get(str(level), 0.0) for level in range(len(shares))])
    if answer.confidence is not None and abs(answer.confidence - standard) <= _ROUNDING:
        return answer
    return replace(answer, confidence=round(standard, 4))
