"""The answers of OpenAI's Decisions API, as they are on the wire."""

from msgspec import Struct


class OptionProbability(Struct):
    value: str | bool
    probability: float


class LevelProbability(Struct):
    value: int
    label: str
    probability: float


class _Named(Struct, kw_only=True):
    name: str | None = None


class PredicateAnswer(_Named, tag="predicate"):
    probability: float


class ChoiceAnswer(_Named, tag="choice"):
    choice: str | bool
    confidence: float
    probabilities: list[OptionProbability]


class ScoreAnswer(_Named, tag="score"):
    score: float
    confidence: float
    probabilities: list[LevelProbability]


class RefusalAnswer(_Named, tag="refusal"):
    pass


Answer = PredicateAnswer | ChoiceAnswer | ScoreAnswer | RefusalAnswer
