"""What callers and the ledger are told about a decision. These shapes are public, and stored."""

from datetime import datetime
from typing import Any, Literal

from msgspec import UNSET, Raw, Struct, UnsetType

from gateway.domain.errors import ErrorBody
from providers import Edges

CacheResult = Literal["miss", "hit", "joined", "bypass"]
RouteStatus = Literal["picked", "low_confidence", "ask_human", "unavailable"]


class AnswerMeta(Struct, omit_defaults=True, gc=False):
    """A yesNo has `probability`. A choice has `confidence` and `probabilities`, and a score `score` too."""

    probability: float | None = None
    confidence: float | None = None
    score: float | None = None
    probabilities: dict[str, float] | None = None


Value = bool | str | int | float | Edges


class TokenUsage(Struct, frozen=True, rename="camel", gc=False):
    input_tokens: int
    output_tokens: int


class Caveat(Struct, frozen=True):
    code: Literal["truncated", "possibly_billed"]
    message: str


class DecisionAnswer(Struct, kw_only=True, omit_defaults=True, rename="camel"):
    """`value` nests dotted ids and `meta` keeps them flat. `costUsd` is null when the price is unknown."""

    kind: Literal["hashbrown.decision"]
    version: Literal[1]
    value: dict[str, Any] | None
    meta: dict[str, AnswerMeta] | None
    unsure: list[str]
    usage: TokenUsage
    cost_usd: float | None
    cache: CacheResult | None
    id: str
    schema: str | None
    connection: str | None
    model: str | None
    warnings: list[Caveat] = []


class AttemptRecord(Struct, kw_only=True, omit_defaults=True, rename="camel"):
    connection: str
    model: str
    outcome: str
    latency_ms: float
    cost_usd: float | None
    possibly_billed: bool = False


class DecisionRecord(DecisionAnswer, kw_only=True, omit_defaults=True, rename="camel"):
    """A failed decision has `error`, and null for `value` and `meta`."""

    time: datetime
    workspace: str
    key: str | None
    run: str | None
    api: str
    fingerprint: str | None
    state_digest: str | None
    attempts: list[AttemptRecord]
    latency_ms: float
    error: ErrorBody | None
    feedback: dict[str, Any] | None
    branch: str | None
    status: RouteStatus | None
    state: Raw | UnsetType = UNSET  # only under `record_state`
    questions: dict[str, Any] | None = None  # only when one decision or one run is read


def id_prefix(time_us: int) -> str:
    """Ids sort by time, so the ledger's key is also its time index."""
    return f"dec_{time_us:015x}"


def milliseconds(seconds: float) -> float:
    return round(seconds * 100_000) / 100  # faster than round(…, 2), which converts to text and back
