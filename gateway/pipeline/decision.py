"""One decision as it passes through the pipeline: what was asked, and all that became of it."""

import random
import time
from datetime import UTC, datetime
from typing import Any, Literal

from msgspec import UNSET, Raw, Struct, field

from gateway.domain.errors import GatewayError
from gateway.domain.money import to_usd
from gateway.domain.questions import QuestionSet
from gateway.domain.records import (
    AnswerMeta,
    AttemptRecord,
    CacheResult,
    Caveat,
    DecisionAnswer,
    DecisionRecord,
    RouteStatus,
    TokenUsage,
    Value,
)
from gateway.domain.schemas import Routing, Schema
from gateway.workspaces.workspace import Caller
from providers import Answer, Image

CacheUse = Literal["use", "refresh", "skip"]


class Ask(Struct, frozen=True, kw_only=True):
    """A request in the pipeline's terms. It has a `schema` or `questions`."""

    state: bytes  # from `compact_state`
    schema: Schema | None = None
    questions: QuestionSet | None = None
    routing: Routing | None = None  # for a router that the caller brought
    questions_allowed: bool = False  # the way in has made its own check
    model: str | None = None
    min_confidence: float | None = None
    long_context: bool = False
    images: dict[str, Image] = {}
    cache: CacheUse = "use"
    fallback_run: str | None = None  # the run, if the caller named none


class Attempt(Struct, kw_only=True):
    connection: str
    model: str
    outcome: str
    seconds: float
    billed: bool = False
    cost: int | None = 0  # None: billed at an unknown price
    input_tokens: int = 0
    output_tokens: int = 0
    possibly_billed: bool = False
    provider_said: str = ""  # for the log alone

    def record(self) -> AttemptRecord:
        return AttemptRecord(
            connection=self.connection,
            model=self.model,
            outcome=self.outcome,
            latency_ms=milliseconds(self.seconds),
            cost_usd=None if self.cost is None else to_usd(self.cost),
            possibly_billed=self.possibly_billed,
        )


class Result(Struct, frozen=True, kw_only=True):
    """Checked answers and where they came from. This is what the cache holds."""

    answers: dict[str, Answer]
    connection: str
    connection_identity: str
    asked_model: str
    model: str
    cost: int | None
    truncated: str | None
    answered_at: float


class Decision(Struct, kw_only=True):
    api: str
    id: str
    time_us: int
    started: float = field(default_factory=time.monotonic)
    seconds: float = 0.0
    caller: Caller | None = None
    run: str | None = None
    state: bytes | None = None
    state_digest: str | None = None
    schema: Schema | None = None
    questions: QuestionSet | None = None
    routing: Routing | None = None
    cache: CacheResult | None = None
    attempts: list[Attempt] = []
    result: Result | None = None
    error: GatewayError | None = None
    crash: str | None = None  # where the gateway itself failed, for the log
    values: dict[str, Value] = {}  # by question id; `value` is the same, nested
    value: dict[str, Any] | None = None
    meta: dict[str, AnswerMeta] | None = None
    unsure: list[str] = []
    branch: str | None = None
    status: RouteStatus | None = None
    # Totals over the attempts.
    known_cost: int = 0
    unpriced: bool = False
    possibly_billed: bool = False
    usage: TokenUsage = TokenUsage(0, 0)

    @classmethod
    def begin(cls, api: str) -> "Decision":
        now = time.time_ns() // 1000
        return cls(api=api, id=f"{id_prefix(now)}{random.getrandbits(48):012x}", time_us=now)

    def add_attempt(self, attempt: Attempt) -> None:
        self.attempts.append(attempt)
        self.known_cost += attempt.cost or 0
        self.unpriced |= attempt.cost is None
        self.possibly_billed |= attempt.possibly_billed
        self.usage = TokenUsage(
            self.usage.input_tokens + attempt.input_tokens, self.usage.output_tokens + attempt.output_tokens
        )

    @property
    def cost_usd(self) -> float | None:
        return None if self.unpriced else to_usd(self.known_cost)

    @property
    def paid(self) -> bool:
        return self.known_cost > 0 or self.unpriced or self.possibly_billed

    @property
    def saved(self) -> int:
        """What the call would have cost, had it not shared another's answer."""
        return self.result.cost or 0 if self.result and not self.attempts else 0

    @property
    def source(self) -> Result | Attempt | None:
        """Who answered; for a failure, who was last paid, else who was last asked."""
        return self.result or max(reversed(self.attempts), key=lambda it: it.billed, default=None)

    def answer(self) -> DecisionAnswer:
        return DecisionAnswer(**self._answer_fields())

    def record(self, caller: Caller) -> DecisionRecord:
        workspace = caller.workspace
        return DecisionRecord(
            **self._answer_fields(),
            time=datetime.fromtimestamp(self.time_us / 1e6, UTC),
            workspace=workspace.name,
            key=caller.key_name,
            run=self.run,
            api=self.api,
            fingerprint=self.questions.fingerprint if self.questions else None,
            state_digest=self.state_digest,
            attempts=[attempt.record() for attempt in self.attempts],
            latency_ms=milliseconds(self.seconds),
            error=self.error.body() if self.error else None,
            feedback=None,
            branch=self.branch,
            status=self.status,
            state=Raw(self.state) if workspace.record_state and self.state else UNSET,
        )

    def warnings(self) -> list[Caveat]:
        caveats = []
        if self.result and self.result.truncated:
            caveats.append(Caveat("truncated", self.result.truncated))
        if self.possibly_billed:
            message = "An attempt timed out or broke off, and may have been billed beyond `costUsd`."
            caveats.append(Caveat("possibly_billed", message))
        return caveats

    def _answer_fields(self) -> dict[str, Any]:
        source = self.source
        return {
            "kind": "hashbrown.decision",
            "version": 1,
            "value": self.value,
            "meta": self.meta,
            "unsure": self.unsure,
            "usage": self.usage,
            "cost_usd": self.cost_usd,
            "cache": self.cache,
            "id": self.id,
            "schema": self.schema.label if self.schema else None,
            "connection": source.connection if source else None,
            "model": source.model if source else None,
            "warnings": self.warnings(),
        }


def id_prefix(time_us: int) -> str:
    """Ids sort by time, so the ledger's key is also its time index."""
    return f"dec_{time_us:015x}"


def milliseconds(seconds: float) -> float:
    return round(seconds * 100_000) / 100  # round(…, 2) goes by way of text
