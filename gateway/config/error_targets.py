"""What a workspace needs in order to keep its error targets."""

from gateway.config.problems import Place
from gateway.workspaces.workspace import Workspace


def check_error_targets(workspace: Workspace, place: Place) -> None:
    if workspace.audit_max_rate < workspace.audit_rate:
        (place / "audit" / "max_rate").problem(f"must be at least `rate`, which is {workspace.audit_rate:g}")
    for schema in (schema for schema in workspace.served_schemas if schema.automatic):
        automatic = f"{schema.label} has `min_confidence: auto`"
        takers = (workspace.escalation, workspace.handoff if schema.may_hand_off else None)
        if not workspace.audit_rate:
            (place / "audit").problem(f"{automatic}, which learns from audits: add `audit: {{rate: 0.02}}`")
        elif not any(taker and taker.covers(schema) for taker in takers):
            fix = "add `handoff` (for a router, with `ask_human`) or `escalate`, or have callers act on `unsure`"
            place.warning(f"{automatic}, so at first every answer is unsure, and nothing here takes those: {fix}")
    for name, rollout in workspace.rollouts.items():
        if rollout.guard and rollout.mode == "shadow":
            (place / "rollouts" / name / "guard").warning("does nothing in a shadow, whose answers no caller gets")
