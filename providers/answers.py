"""What a decision model answers. The structs decode from TypeSafe's format."""

from decimal import Decimal
from typing import Any

from msgspec import Struct, field


class YesNoAnswer(Struct, frozen=True, tag="noul"):
    probability: float = field(name="noul")


class ChoiceAnswer(Struct, frozen=True, tag="choice"):
    choice: str
    probabilities: dict[str, float]
    confidence: float | None = None


class ScoreAnswer(Struct, frozen=True, omit_defaults=True, tag="score"):
    """`score` is the expected level index, from 0. Both maps are keyed by that index as text."""

    score: float
    probabilities: dict[str, float]
    confidence: float | None = None
    legend: dict[str, Any] | None = None


class Edges(Struct, frozen=True):
    """Fractions of the image's height and width."""

    top: float
    bottom: float
    left: float
    right: float


class BoxAnswer(Struct, frozen=True, tag="box"):
    box: Edges
    confidence: float | None = None


class Refusal(Struct, frozen=True, tag="refusal"):
    """The model declined this question."""


Answer = YesNoAnswer | ChoiceAnswer | ScoreAnswer | BoxAnswer | Refusal


class Usage(Struct, frozen=True, kw_only=True):
    """What the provider says a call used. What it does not say stays None: unknown is never 0."""

    input_tokens: int | None = None
    output_tokens: int = 0
    cache_read_tokens: int = 0  # both cache counts are parts of input_tokens
    cache_write_tokens: int = 0
    cost_usd: Decimal | None = None
    service_tier: str | None = None  # such as `priority`, if the call was not served at the standard price


class Reply(Struct, frozen=True, kw_only=True):
    model: str  # the model that answered, as the provider names it
    answers: dict[str, Answer]
    usage: Usage = Usage()
    truncated: str | None = None  # what the model did not read, in words fit for the caller
    stated_probabilities: bool = False  # the model wrote its probabilities as text, so they were not measured
