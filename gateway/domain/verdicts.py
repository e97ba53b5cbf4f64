"""What a caller acts on: the value of each answer, and how sure it is."""

from typing import Any

from msgspec import Struct

from gateway.domain.records import AnswerMeta, RouteStatus, Value


class Verdict(Struct, frozen=True, kw_only=True):
    values: dict[str, Value]  # by question id
    value: dict[str, Any]  # the same, nested at the dots in the ids
    meta: dict[str, AnswerMeta]
    thresholds: dict[str, float]
    unsure: list[str]
    escalated: list[str] = []


class Route(Struct, frozen=True):
    """Where a router sends its caller. There is no branch when a person must choose."""

    branch: str | None
    status: RouteStatus


def certainty(meta: AnswerMeta) -> float | None:
    """What a threshold is compared with."""
    probability = meta.probability
    if probability is None:
        return meta.confidence
    # Rounded, or 1 - 0.07 would fall short of a threshold of 0.93.
    return probability if probability >= 0.5 else round((1 - probability) * 1e12) / 1e12
