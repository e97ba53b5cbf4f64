"""What came of asking about one state."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from msgspec import Struct

from gateway.domain.labels import Label
from gateway.domain.schemas import Schema
from gateway.domain.verdicts import certainty
from gateway.pipeline.decision import Decision

ESCALATION_FAILED = "escalation_failed"


class RowOutcome(Struct, kw_only=True, omit_defaults=True):
    """This is stored in journals, so a new field needs a default."""

    id: str | None = None
    values: dict[str, Label] = {}
    certainties: dict[str, float] = {}
    unsure: list[str] = []
    warnings: list[str] = []  # their codes
    branch: str | None = None
    model: str | None = None
    seconds: float = 0.0  # the model's time, not the queue's
    cost: int | None = 0  # None: billed at an unknown price
    error: str | None = None
    reason: str | None = None  # the error's, as the API gives it
    retry_after: float | None = None  # set when the error only says to come back later

    @property
    def is_final(self) -> bool:
        """Otherwise the next run asks again."""
        return self.error is None and ESCALATION_FAILED not in self.warnings


class RowRequest(NamedTuple):
    state: bytes  # as compact JSON
    subject: str | None


class Decider(NamedTuple):
    schema: Schema
    decide: Callable[[RowRequest, bool], Awaitable[RowOutcome]]  # the flag says whether the cache may answer
    workspace: str | None  # None: a key chooses it, and the gateway does not say which
    fakes: list[str]  # the connections that make their answers up


def outcome_of(decision: Decision) -> RowOutcome:
    error, verdict, bill = decision.error, decision.verdict, decision.bill
    cost = None if bill.unpriced else bill.known_cost
    if error is not None:
        reason = error.reason.label
        return RowOutcome(id=decision.id, cost=cost, error=error.message, reason=reason, retry_after=error.retry_after)
    assert verdict is not None and decision.result is not None
    return RowOutcome(
        id=decision.id,
        values={name: value for name, value in verdict.values.items() if isinstance(value, Label)},
        certainties={name: certainty(meta) or 0.0 for name, meta in verdict.meta.items()},
        unsure=verdict.unsure,
        warnings=[warning.code for warning in decision.warnings()],
        branch=decision.route.branch if decision.route else None,
        model=decision.result.model,
        seconds=sum(attempt.seconds for attempt in bill.attempts),
        cost=cost,
    )


def total_cost(first: int | None, second: int | None) -> int | None:
    return None if first is None or second is None else first + second
