"""Calls to providers: what each attempt cost, what came of them, and their total."""

from collections.abc import Awaitable
from typing import Literal

from msgspec import Struct

from gateway.domain.money import to_usd
from gateway.domain.records import AttemptRecord, CacheResult, TokenUsage, milliseconds
from providers import Answer

Outcome = Literal[
    "ok", "rate_limited", "overloaded", "timeout", "unavailable", "provider_key", "invalid_response", "rejected"
]


class Attempt(Struct, kw_only=True):
    """One call to one provider, whether it was answered or not."""

    connection: str
    model: str
    outcome: Outcome | Literal["overtaken"]  # a call that lost to its hedge, or the reverse, has not ended yet
    seconds: float
    started_at: float = 0.0  # by `time.time`
    provider: str = ""
    asked_model: str = ""  # `model` is the one that answered, if any did
    escalation: bool = False
    billed: bool = False
    cost: int | None = 0  # None: billed at an unknown price
    estimate: int = 0  # what a budget is charged in place of a cost that is unknown
    input_tokens: int = 0
    output_tokens: int = 0
    possibly_billed: bool = False
    provider_said: str = ""  # for the log alone

    def record(self, decision_began_at: float) -> AttemptRecord:
        return AttemptRecord(
            connection=self.connection,
            model=self.model,
            outcome=self.outcome,
            latency_ms=milliseconds(self.seconds),
            cost_usd=None if self.cost is None else to_usd(self.cost),
            possibly_billed=self.possibly_billed,
            start_ms=milliseconds(max(0.0, self.started_at - decision_began_at)),
            escalation=self.escalation,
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
    stated_probabilities: bool = False
    counted_model: str = ""  # `model` as metrics and totals name it, which is never a name that a caller made up


class Bill(Struct):
    """What a decision has cost so far. Steps add to it as they go, so a failure or a crash still leaves its cost."""

    attempts: list[Attempt] = []
    # Calls that another overtook and that still run. Each gives its attempt if it is charged for in the end.
    running: list[Awaitable[Attempt | None]] = []
    passed_over: tuple[str, ...] = ()  # the connections that come before one that answered a call
    cache: CacheResult | None = None
    saved: int = 0  # what the answers that needed no call had cost when they were made
    known_cost: int = 0
    estimated: int = 0  # what the budget was charged beyond `known_cost`
    unpriced: bool = False
    possibly_billed: bool = False
    usage: TokenUsage = TokenUsage(0, 0)

    def note_lookup(self, result: CacheResult) -> None:
        """A decision reports the cache's result for its first call, not for its escalation."""
        self.cache = self.cache or result

    def add(self, attempt: Attempt) -> None:
        self.attempts.append(attempt)
        self.known_cost += attempt.cost or 0
        self.estimated += attempt.estimate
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
