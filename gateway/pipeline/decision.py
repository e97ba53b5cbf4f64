"""One decision, as the parts that the pipeline's steps return."""

import random
import time

from msgspec import Struct, field

from gateway.domain.calls import Attempt, Bill, Result
from gateway.domain.errors import GatewayError
from gateway.domain.questions import QuestionSet
from gateway.domain.records import Caveat, DecisionAnswer, id_prefix
from gateway.domain.schemas import Routing, Schema
from gateway.domain.verdicts import Route, Verdict
from gateway.pipeline.context import Context
from gateway.workspaces.keys import Caller
from providers import Answer


class State(Struct, frozen=True):
    """What the decision is about, as compact JSON, and its SHA-256."""

    json: bytes
    digest: str


class Plan(Struct, frozen=True, kw_only=True):
    """What will be asked, and how sure each answer must be."""

    schema: Schema | None
    questions: QuestionSet
    thresholds: dict[str, float]
    routing: Routing | None


class Decision(Struct, kw_only=True):
    """A part is None if the decision failed before the step that makes it."""

    api: str
    id: str
    time_us: int
    started: float = field(default_factory=time.monotonic)
    seconds: float = 0.0
    caller: Caller | None = None
    context: Context = field(default_factory=Context)
    ignored_fields: list[str] = []
    trace_id: str | None = None
    state: State | None = None
    plan: Plan | None = None
    bill: Bill = field(default_factory=Bill)
    result: Result | None = None
    verdict: Verdict | None = None
    route: Route | None = None
    error: GatewayError | None = None
    crash: str | None = None  # where the gateway itself failed, for the log

    @classmethod
    def begin(cls, api: str) -> "Decision":
        now = time.time_ns() // 1000
        return cls(api=api, id=f"{id_prefix(now)}{random.getrandbits(48):012x}", time_us=now)

    @property
    def schema_label(self) -> str | None:
        return self.plan.schema.label if self.plan and self.plan.schema else None

    @property
    def source(self) -> Result | Attempt | None:
        """Who answered; for a failure, who was last paid, else who was last asked."""
        return self.result or max(reversed(self.bill.attempts), key=lambda attempt: attempt.billed, default=None)

    @property
    def answers(self) -> dict[str, Answer]:
        """The answers behind the verdict, as providers give them."""
        return self.result.answers if self.result else {}

    def warnings(self) -> list[Caveat]:
        caveats = []
        if self.result and self.result.truncated:
            caveats.append(Caveat("truncated", self.result.truncated))
        if self.bill.possibly_billed:
            message = "An attempt timed out or broke off, and may have been billed beyond `costUsd`."
            caveats.append(Caveat("possibly_billed", message))
        return caveats

    def answer(self) -> DecisionAnswer:
        """What the decide API replies with, which is also how the ledger's record begins."""
        verdict, bill, source = self.verdict, self.bill, self.source
        return DecisionAnswer(
            kind="hashbrown.decision",
            version=1,
            value=verdict.value if verdict else None,
            meta=verdict.meta if verdict else None,
            unsure=verdict.unsure if verdict else [],
            usage=bill.usage,
            cost_usd=bill.cost_usd,
            cache=bill.cache,
            id=self.id,
            schema=self.schema_label,
            connection=source.connection if source else None,
            model=source.model if source else None,
            warnings=self.warnings(),
        )
