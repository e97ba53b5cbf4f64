"""One decision, as the parts that the pipeline's steps return."""

import random
import time
from collections.abc import Sequence

from msgspec import Struct, field

from gateway.domain.calls import Attempt, Bill, Result
from gateway.domain.caveats import Caveat
from gateway.domain.errors import GatewayError, internal
from gateway.domain.handoffs import HandoffNotice
from gateway.domain.questions import QuestionSet
from gateway.domain.records import DecisionAnswer, FirstAnswer, Source, Variant, id_prefix
from gateway.domain.schemas import Routing, Schema
from gateway.domain.verdicts import Route, Verdict
from gateway.pipeline.context import Context
from gateway.telemetry.scrubbing import crash_site
from gateway.upstream.connection import Connection
from gateway.workspaces.principal import Caller
from gateway.workspaces.rollouts import Rollout
from providers import Answer


class State(Struct, frozen=True):
    """What the decision is about, as compact JSON, and its SHA-256."""

    json: bytes
    digest: str
    has_images: bool = False


class Plan(Struct, frozen=True, kw_only=True):
    """What will be asked, of whom, and how sure each answer must be."""

    questions: QuestionSet
    thresholds: dict[str, float]
    schema: Schema | None = None
    routing: Routing | None = None
    model: str | None = None  # None: each connection's own
    connection: Connection | None = None  # None: the workspace's list
    rollout: Rollout | None = None
    variant: Variant | None = None


class Escalated(Struct, frozen=True, kw_only=True):
    """What came of asking a second model: its result and the answers that it replaced, or its error."""

    result: Result | None = None
    first_answers: dict[str, FirstAnswer] = {}
    error: GatewayError | None = None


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
    escalated: Escalated | None = None
    route: Route | None = None
    audit: bool = False
    handoff: HandoffNotice | None = None
    handoff_refusal: str | None = None  # why no person was asked, though one was needed
    broken_targets: Sequence[str] = ()  # questions that were accepted although their error target is broken
    parent: "Decision | None" = None  # set for a shadow, and for the bill of a call that ended late
    error: GatewayError | None = None
    crash: str | None = None  # where the gateway itself failed, for the log

    @classmethod
    def begin(cls, api: str) -> "Decision":
        now = time.time_ns() // 1000
        return cls(api=api, id=f"{id_prefix(now)}{random.getrandbits(48):012x}", time_us=now)

    def child(self, context: Context) -> "Decision":
        """A record of its own for work that goes on after this decision's caller is answered."""
        child = Decision.begin(self.api)
        child.parent, child.caller, child.context = self, self.caller, context
        return child

    def fail(self, error: Exception) -> None:
        self.verdict = None
        if isinstance(error, GatewayError):
            self.error = error.with_traceback(None)  # its frames would keep the request's body in memory
        else:
            self.error, self.crash = internal(), crash_site(error)

    @property
    def schema_label(self) -> str | None:
        plan = self.plan or (self.parent and self.parent.plan)
        return plan.schema.label if plan and plan.schema else None

    @property
    def opens_handoff(self) -> bool:
        return self.handoff is not None and self.handoff.id == self.id

    @property
    def source(self) -> Result | Attempt | None:
        """Who answered; for a failure, who was last paid, else who was last asked."""
        return self.result or max(reversed(self.bill.attempts), key=lambda attempt: attempt.billed, default=None)

    @property
    def answers(self) -> dict[str, Answer]:
        """The answers behind the verdict, as providers give them."""
        answers: dict[str, Answer] = {}
        for result in self._results():
            answers |= result.answers
        return answers

    def _results(self) -> tuple[Result, ...]:
        if self.result is None:
            return ()
        return (self.result, self.escalated.result) if self.escalated and self.escalated.result else (self.result,)

    def warnings(self) -> list[Caveat]:
        caveats = []
        for result in self._results():
            if result.truncated:
                caveats.append(Caveat("truncated", result.truncated))
            if result.stated_probabilities:
                message = f"The model on {result.connection} stated its probabilities, which were not measured."
                caveats.append(Caveat("stated_probabilities", message))
        if self.escalated and self.escalated.error:
            message = f"The unsure answers could not be escalated. {self.escalated.error.message}"
            caveats.append(Caveat("escalation_failed", message))
        if self.broken_targets:
            message = f"Audits show that accepted answers exceed `max_error` for: {', '.join(self.broken_targets)}."
            caveats.append(Caveat("error_target_broken", message))
        if self.bill.possibly_billed:
            message = "An attempt timed out or broke off, and may have been billed beyond `costUsd`."
            caveats.append(Caveat("possibly_billed", message))
        if self.handoff_refusal:
            caveats.append(Caveat("handoff_refused", self.handoff_refusal))
        return caveats

    def answer(self) -> DecisionAnswer:
        """What the decide API replies with, which is also how the ledger's record begins."""
        verdict, bill, source = self.verdict, self.bill, self.source
        second = self.escalated.result if self.escalated else None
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
            escalated=verdict.escalated if verdict else [],
            escalated_to=Source(second.connection, second.model) if second else None,
            handoff=self.handoff,
        )
