"""Asking a rollout's candidate after the caller has its answer, as a decision of its own that nobody waits for."""

from msgspec.structs import replace

from gateway.domain.errors import Reason
from gateway.pipeline.accounting import Accounting
from gateway.pipeline.answering import Answering
from gateway.pipeline.ask import Ask
from gateway.pipeline.decision import Decision
from gateway.pipeline.judge import judge, route_of
from gateway.pipeline.thresholds import with_tuned_thresholds
from gateway.pipeline.traffic_split import candidate_plan
from gateway.workspaces.budgets import Budgets
from gateway.workspaces.rollouts import Rollout
from gateway.workspaces.workspace import Workspace

_BUDGET_KEPT_FOR_CALLERS = 0.1


class Shadows:
    def __init__(self, answering: Answering, budgets: Budgets, accounting: Accounting) -> None:
        self._answering = answering
        self._budgets = budgets
        self._accounting = accounting

    async def shadow(self, workspace: Workspace, rollout: Rollout, parent: Decision, ask: Ask) -> None:
        budgets = parent.caller and self._budgets.check_for(parent.caller)
        if budgets and not budgets.have_more_than(_BUDGET_KEPT_FOR_CALLERS):
            return
        shadow = parent.child(replace(parent.context, run=None, purpose="shadow"))
        shadow.state = parent.state
        plan = shadow.plan = candidate_plan(rollout, ask)
        try:
            shadow.result = await self._answering.answer(shadow, ask, plan, "shadow", workspace.timeout)
            tuned = with_tuned_thresholds(workspace, plan, shadow.result.model, ask.min_confidence)
            shadow.verdict = judge(tuned, shadow.result.answers)
        except Exception as error:
            shadow.fail(error)
        if shadow.error and shadow.error.reason is Reason.OVERLOADED:
            # It gave way to live calls, which says nothing about the candidate, so only its cost is kept.
            if not shadow.bill.attempts:
                return
            shadow.plan = replace(plan, rollout=None, variant=None)
        shadow.route = route_of(plan, shadow.verdict)
        shadow.bill.saved = 0  # no caller was spared a call
        await self._accounting.account(shadow)
        await self._accounting.account_late_calls(shadow)
