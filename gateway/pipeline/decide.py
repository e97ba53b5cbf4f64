"""The life of a decision, whichever way it came in."""

import asyncio
import hashlib
import random
from collections.abc import Coroutine
from typing import Any, TypeVar

from gateway.domain.errors import GatewayError, Reason
from gateway.domain.handoffs import HandoffStore
from gateway.domain.shared_state import SharedState
from gateway.pipeline.accounting import Accounting
from gateway.pipeline.answering import Answering
from gateway.pipeline.ask import Arrival, Ask
from gateway.pipeline.cache import Cache
from gateway.pipeline.decision import Decision, State
from gateway.pipeline.escalate import escalate, should_escalate
from gateway.pipeline.grouping import let_others_catch_up
from gateway.pipeline.handing_off import hand_off
from gateway.pipeline.judge import judge, route_of
from gateway.pipeline.pinning import check_model, make_plan, plan_unread
from gateway.pipeline.shadows import Shadows
from gateway.pipeline.thresholds import accepted_while_broken, audit_rate, with_tuned_thresholds
from gateway.pipeline.traffic_split import apply_rollout
from gateway.workspaces.budgets import Budgets
from gateway.workspaces.principal import Caller
from gateway.workspaces.rate_limits import rate_limit_error
from gateway.workspaces.workspace import Redactor, Workspace

T = TypeVar("T")


class Pipeline:
    def __init__(
        self, shared: SharedState, budgets: Budgets, cache: Cache, accounting: Accounting, handoffs: HandoffStore
    ) -> None:
        self._shared = shared
        self._answering = Answering(cache, budgets)
        self._shadows = Shadows(self._answering, budgets, accounting)
        self._accounting = accounting
        self._handoffs = handoffs
        self._detached: set[asyncio.Task[Any]] = set()

    async def decide(self, arrival: Arrival) -> Decision:
        """Never raises: a failure is the decision's `error`. Use `decide_detached` if you may be cancelled."""
        decision = Decision.begin(arrival.api)
        try:
            decision.caller = arrival.identify()
            ask = await self._accept(decision, decision.caller, arrival)
            await let_others_catch_up()
            await self._answer(decision, decision.caller.workspace, ask)
        except Exception as error:
            decision.fail(error)
        decision.route = route_of(decision.plan, decision.verdict)
        if decision.caller and decision.caller.workspace.handoff:
            await self._hand_off_and_account(decision, decision.caller.workspace)
        else:
            await self._accounting.account(decision)
        if decision.bill.running:
            self._detach(self._accounting.account_late_calls(decision))
        return decision

    async def decide_detached(self, arrival: Arrival) -> Decision:
        """`decide`, carried through to the ledger even if the caller is cancelled: the call is still billed."""
        return await asyncio.shield(self._detach(self.decide(arrival)))

    async def drain(self) -> None:
        while self._detached:  # a decision may start its shadow meanwhile
            await asyncio.wait(self._detached)

    async def _accept(self, decision: Decision, caller: Caller, arrival: Arrival) -> Ask:
        """Admit the request, read it, and pin its questions and model."""
        workspace, decision.context, over_limit = caller.workspace, arrival.context(), None
        if (workspace.rate_limit or caller.limits) and not arrival.is_admitted:
            over_limit = await rate_limit_error(self._shared, caller, decision.context.is_low_priority)
        try:
            if over_limit and not arrival.is_small:  # so that it cannot make the gateway parse megabytes
                raise over_limit
            ask = await arrival.read(workspace)
        except GatewayError as error:
            if error.reason.status == 429:
                decision.plan = plan_unread(workspace, arrival.schema)
            raise
        decision.context, decision.ignored_fields = ask.completed(decision.context), ask.ignored_fields
        decision.plan = make_plan(workspace, ask)
        if over_limit:  # only now, so that a router can still give its default branch
            raise over_limit
        check_model(workspace, decision.plan, ask)
        state = await _redacted(workspace.redactor, ask) if workspace.redactor else ask.state
        decision.state = State(state, hashlib.sha256(state).hexdigest(), bool(ask.images))
        if workspace.rollouts:
            decision.plan = apply_rollout(workspace, decision.plan, ask, decision.context, decision.state)
        return ask

    async def _answer(self, decision: Decision, workspace: Workspace, ask: Ask) -> None:
        """Get answers and judge them, escalate those that are unsure, and draw for an audit."""
        plan = decision.plan
        assert plan is not None
        try:
            decision.result = await self._answering.answer(decision, ask, plan, "primary", workspace.timeout)
            tuned = with_tuned_thresholds(workspace, plan, decision.result.model, ask.min_confidence)
            decision.verdict = judge(tuned, decision.result.answers)
            if workspace.escalation and should_escalate(workspace.escalation, decision, ask):
                decision.escalated, decision.verdict = await escalate(
                    self._answering, workspace.escalation, decision, ask
                )
            if workspace.audit_rate and plan.schema and decision.context.purpose != "eval":
                decision.audit = random.random() < audit_rate(workspace, plan, decision.result.model)
            if workspace.has_broken_target:
                decision.broken_targets = accepted_while_broken(workspace, decision)
        finally:
            if plan.rollout and plan.rollout.mode == "shadow":
                self._detach(self._shadows.shadow(workspace, plan.rollout, decision, ask))

    async def _hand_off_and_account(self, decision: Decision, workspace: Workspace) -> None:
        """A hand-off is stored as part of its decision's record, so it is as safe as a paid answer."""
        try:
            opened = await hand_off(self._handoffs, workspace, decision)
        finally:
            await self._accounting.account(decision)
        if opened:
            decision.handoff = await self._handoffs.confirm(opened, workspace.record_state)

    def _detach(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._detached.add(task)
        task.add_done_callback(self._detached.discard)
        return task


async def _redacted(redactor: Redactor, ask: Ask) -> bytes:
    if ask.images:
        raise GatewayError(Reason.UNSUPPORTED, "This workspace redacts personal data, which it cannot do in images.")
    return await redactor.redact(ask.state)
