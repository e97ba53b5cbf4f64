"""What the ledger keeps of a decision."""

from datetime import UTC, datetime

from msgspec import UNSET, Raw
from msgspec.structs import asdict

from gateway.domain.entries import Entry
from gateway.domain.quotations import without_quotations
from gateway.domain.records import DecisionRecord, Value, milliseconds
from gateway.pipeline.decision import Decision
from gateway.workspaces.principal import Caller


def ledger_entry(decision: Decision, caller: Caller) -> Entry:
    workspace, state, plan, route = caller.workspace, decision.state, decision.plan, decision.route
    context, verdict, began_at = decision.context, decision.verdict, decision.time_us / 1e6
    # A refusal costs its caller nothing, so it must not be a way to fill the ledger with large texts.
    was_asked = bool(decision.bill.attempts or verdict)
    questions = plan.questions if plan and (was_asked or plan.schema) else None
    question_names = questions.questions if questions else ()
    is_for_review = decision.audit or decision.opens_handoff
    keeps_state = is_for_review or (workspace.record_state and was_asked and decision.parent is None)
    record = DecisionRecord(
        **asdict(decision.answer()),
        time=datetime.fromtimestamp(began_at, UTC),
        workspace=workspace.name,
        key=caller.key_name,
        run=context.run,
        api=decision.api,
        fingerprint=questions.fingerprint if questions else None,
        state_digest=state.digest if state else None,
        attempts=[attempt.record(began_at) for attempt in decision.bill.attempts],
        latency_ms=milliseconds(decision.seconds),
        error=without_quotations(decision.error.body(), question_names) if decision.error else None,
        feedback=None,
        branch=route.branch if route else None,
        status=route.status if route else None,
        subject=context.subject,
        tags=context.tags,
        thresholds=verdict.thresholds if verdict else {},
        purpose=context.purpose,
        parent=decision.parent.id if decision.parent else None,
        variant=plan.variant if plan else None,
        audit=decision.audit,
        labels={},
        first_answers=decision.escalated.first_answers if decision.escalated else {},
        passed_over=[*decision.bill.passed_over],
        trace_id=decision.trace_id,
        ignored_fields=decision.ignored_fields,
        state=Raw(state.json) if state and keeps_state else UNSET,
    )
    return Entry(
        record=record,
        time_us=decision.time_us,
        questions=questions,
        values=verdict.values if verdict else {},
        bill=decision.bill,
        counted_model=(decision.result and decision.result.counted_model) or record.model or "",
        is_late_bill=decision.parent is not None and plan is None,
        rollout=plan.rollout.identity if plan and plan.rollout else None,
        parent_values=_first_values(decision.parent) if decision.parent and plan else None,
    )


def _first_values(decision: Decision) -> dict[str, Value] | None:
    """A shadow is never escalated, so it is compared with what the baseline answered before any escalation."""
    if decision.verdict is None:
        return None
    overruled = decision.escalated.first_answers if decision.escalated else {}
    return decision.verdict.values | {name: first.value for name, first in overruled.items()}
