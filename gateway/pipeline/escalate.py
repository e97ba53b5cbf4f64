"""Asking a stronger model the questions that the first one was unsure of."""

from msgspec.structs import replace

from gateway.domain.errors import GatewayError
from gateway.domain.records import FirstAnswer
from gateway.domain.verdicts import Verdict
from gateway.pipeline.answering import Answering
from gateway.pipeline.ask import Ask
from gateway.pipeline.decision import Decision, Escalated, Plan
from gateway.pipeline.judge import judge
from gateway.pipeline.thresholds import with_tuned_thresholds
from gateway.workspaces.workspace import Escalation


def should_escalate(escalation: Escalation, decision: Decision, ask: Ask) -> bool:
    assert decision.plan is not None and decision.result is not None and decision.verdict is not None
    return (
        bool(decision.verdict.unsure)
        and ask.model is None
        and (decision.context.purpose in ("live", "batch") or decision.api == "console")  # the playground
        and escalation.covers(decision.plan.schema)
        # After a failover the stronger model has already answered, and would only be paid to repeat itself.
        and (decision.result.connection, decision.result.asked_model) != escalation.target
    )


async def escalate(
    answering: Answering, escalation: Escalation, decision: Decision, ask: Ask
) -> tuple[Escalated, Verdict]:
    """What came of the second call, and the verdict that now stands. If the call fails, that is the first one."""
    plan, first, bill, caller = decision.plan, decision.verdict, decision.bill, decision.caller
    assert plan is not None and first is not None and decision.result is not None and caller is not None
    thresholds = {name: _threshold(escalation, ask, plan.thresholds[name]) for name in first.unsure}
    second_plan = Plan(
        questions=plan.questions.only(first.unsure), thresholds=thresholds, connection=escalation.connection
    )
    earlier_attempts = len(bill.attempts)
    try:
        result = await answering.answer(decision, ask, second_plan, "escalation", escalation.timeout)
    except GatewayError as error:
        return Escalated(error=error.with_traceback(None)), first
    finally:
        for attempt in bill.attempts[earlier_attempts:]:
            attempt.escalation = True
    overruled = {
        name: FirstAnswer(first.values[name], first.meta[name], first.thresholds.get(name, 1.0), ask.min_confidence)
        for name in thresholds
    }
    plan = replace(plan, thresholds=plan.thresholds | first.thresholds | thresholds)
    at_least = max(escalation.min_confidence or 0, ask.min_confidence or 0)
    plan = with_tuned_thresholds(caller.workspace, plan, result.model, at_least, first.unsure)
    verdict = judge(plan, decision.result.answers | result.answers)
    return Escalated(result=result, first_answers=overruled), replace(verdict, escalated=first.unsure)


def _threshold(escalation: Escalation, ask: Ask, first_threshold: float) -> float:
    """A caller's own `minConfidence` holds whichever model answers."""
    if escalation.min_confidence is None:
        return first_threshold
    return max(escalation.min_confidence, ask.min_confidence or 0)
