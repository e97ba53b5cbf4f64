"""What callers and the ledger are told about a decision. These shapes are public, and stored."""

from collections.abc import Callable
from datetime import datetime
from types import NoneType
from typing import Any, Literal

from msgspec import UNSET, Raw, Struct, UnsetType, field

from gateway.domain.caveats import Caveat
from gateway.domain.errors import ErrorBody
from gateway.domain.handoffs import HandoffNotice
from providers import Edges

CacheResult = Literal["miss", "hit", "joined", "bypass"]
Purpose = Literal["live", "batch", "eval", "shadow"]
Variant = Literal["baseline", "candidate"]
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


class Source(Struct, frozen=True):
    connection: str
    model: str


class DecisionAnswer(Struct, kw_only=True, omit_defaults=True, rename="camel"):
    """`value` nests dotted ids and `meta` keeps them flat. `costUsd` is null when the price is unknown.

    `connection` and `model` gave the first answers. The questions in `escalated` were answered by `escalatedTo`.
    """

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
    escalated: list[str] = []
    escalated_to: Source | None = None
    handoff: HandoffNotice | None = None


class AttemptRecord(Struct, kw_only=True, omit_defaults=True, rename="camel"):
    connection: str
    model: str
    outcome: str
    latency_ms: float
    cost_usd: float | None
    possibly_billed: bool = False
    start_ms: float = 0.0  # after the decision began
    escalation: bool = False


class FirstAnswer(Struct, frozen=True, omit_defaults=True, rename="camel"):
    """An unsure answer that escalation replaced, and the threshold that it fell short of."""

    value: Value
    meta: AnswerMeta
    threshold: float
    min_confidence: float | None = None  # the caller's own


class LabelRecord(Struct, frozen=True):
    """A reviewer's verdict on one question. `value` is null for "cannot tell".

    It is `blind` unless it was given on a page that showed the model's answer. Only then can it back a guarantee.
    """

    value: bool | str | int | float | None
    author: str | None
    time: datetime
    blind: bool = True


class Withdrawal(Struct, frozen=True):
    by: str | None
    time: datetime


class LabelChange(Struct, frozen=True, kw_only=True):
    """A label that was once given. The last for each question counts, of those that are not `withdrawn`."""

    question: str
    value: bool | str | int | float | None
    author: str | None
    time: datetime
    blind: bool
    withdrawn: Withdrawal | None


def _always_sent(make_default: Callable[[], Any]) -> Any:
    """A field that older records lack. msgspec leaves a plain default out of its JSON, but not one that is made."""
    return field(default_factory=lambda: make_default())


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
    subject: str | None = _always_sent(NoneType)
    tags: dict[str, str] = _always_sent(dict)
    thresholds: dict[str, float] = _always_sent(dict)  # by question, as applied
    purpose: Purpose = _always_sent(lambda: "live")
    parent: str | None = _always_sent(NoneType)  # the decision that a shadow or a late bill belongs to
    variant: Variant | None = _always_sent(NoneType)
    audit: bool = _always_sent(bool)
    labels: dict[str, LabelRecord] = _always_sent(dict)
    trace_id: str | None = _always_sent(NoneType)
    label_history: list[LabelChange] = []  # oldest first
    first_answers: dict[str, FirstAnswer] = {}
    passed_over: list[str] = []  # the connections that come before the one that answered, whether tried or not
    ignored_fields: list[str] = []
    repeats: int = 1  # a stored refusal may stand for many like it
    state: Raw | UnsetType = UNSET  # only under `record_state`, or when kept for a reviewer
    questions: dict[str, Any] | None = None  # only when one decision or one run is read


def id_prefix(time_us: int) -> str:
    """Ids sort by time, so the ledger's key is also its time index."""
    return f"dec_{time_us:015x}"


def milliseconds(seconds: float) -> float:
    return round(seconds * 100_000) / 100  # faster than round(…, 2), which converts to text and back
