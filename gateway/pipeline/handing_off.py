"""Handing a decision that the models could not settle to a person."""

from datetime import UTC, datetime

from gateway.domain.errors import Reason
from gateway.domain.handoffs import HandoffNotice, HandoffRequest, HandoffStore, match_key
from gateway.pipeline.decision import Decision
from gateway.workspaces.workspace import HandoffRules, Workspace

# The gateway's own refusals are not among these, so a caller that is over a limit cannot flood the reviewers.
_NO_PROVIDER_ANSWERED = (
    Reason.UNAVAILABLE,
    Reason.TIMEOUT,
    Reason.PROVIDER_LIMIT,
    Reason.PROVIDER_KEY,
    Reason.MALFORMED_REPLY,
    Reason.MISMATCH,
    Reason.REFUSED,
    Reason.CONTENT_BLOCKED,
)


async def hand_off(store: HandoffStore, workspace: Workspace, decision: Decision) -> HandoffRequest | None:
    """Set the decision's `handoff`, if it needs one. The result is the request of one that it opens itself."""
    rules, schema, state, context = workspace.handoff, decision.schema_label, decision.state, decision.context
    if not (rules and schema and state and _needs_person(rules, decision)):
        return None
    if state.has_images:
        decision.handoff_refusal = "No person was asked, as reviewers cannot be shown the images."
        return None
    due_at = datetime.fromtimestamp(decision.time_us / 1e6 + rules.within, UTC)
    key = match_key(schema, state.digest, context.subject, context.run, context.tags)
    request = HandoffRequest(workspace.name, schema, key, rules.max_open, HandoffNotice(decision.id, "open", due_at))
    decision.handoff = await store.place(request)
    if decision.handoff is None:
        decision.handoff_refusal = f"No person was asked, as {rules.max_open} hand-offs are open (`max_open`)."
    elif not decision.opens_handoff:
        decision.audit = False  # or a person would be asked about it again
    return request if decision.opens_handoff else None


def _needs_person(rules: HandoffRules, decision: Decision) -> bool:
    plan, context = decision.plan, decision.context
    if not (plan and plan.schema and rules.covers(plan.schema) and context.purpose == "live" and context.may_hand_off):
        return False
    if not plan.schema.may_hand_off:
        return False
    if decision.error:
        return rules.on_failure and decision.error.reason in _NO_PROVIDER_ANSWERED
    return bool(decision.verdict and decision.verdict.unsure)
