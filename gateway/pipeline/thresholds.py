"""What the labels have shown, applied to a decision: its automatic thresholds, its draw and its broken targets."""

import math
from collections.abc import Iterable

from msgspec.structs import replace

from gateway.domain.standings import Stream
from gateway.pipeline.decision import Decision, Plan
from gateway.workspaces.workspace import Workspace


def with_tuned_thresholds(
    workspace: Workspace, plan: Plan, model: str, at_least: float | None, questions: Iterable[str] | None = None
) -> Plan:
    """An automatic threshold is that of the model that answered, so it is known only after the call."""
    schema = plan.schema
    if schema is None or not schema.automatic:
        return plan
    model, thresholds = workspace.model_name(model), dict(plan.thresholds)
    for name in schema.automatic.intersection(questions or thresholds):
        standing = workspace.standings.get(Stream(schema.label, name, model))
        tuned = standing.threshold if standing else None
        # A canary on another connection borrows its model's threshold, but only while its own labels allow.
        apart = plan.connection and workspace.standings.get(Stream(schema.label, name, model, plan.connection.name))
        if apart and apart.status == "broken":
            tuned = None
        thresholds[name] = math.inf if tuned is None else max(tuned, at_least or 0)
    return replace(plan, thresholds=thresholds)


def audit_rate(workspace: Workspace, plan: Plan, model: str) -> float:
    """It goes by the first model and never by the answer, so that the drawn answers stay a random sample."""
    schema = plan.schema
    if schema is None or not schema.automatic:
        return workspace.audit_rate
    model = workspace.model_name(model)
    standings = (workspace.standings.get(Stream(schema.label, name, model)) for name in schema.automatic)
    draws_more = any(standing is None or standing.draws_more for standing in standings)
    return workspace.audit_max_rate if draws_more else workspace.audit_rate


def accepted_while_broken(workspace: Workspace, decision: Decision) -> list[str]:
    """The questions whose answers were accepted by a threshold that is shown not to keep its target."""
    plan, verdict, first = decision.plan, decision.verdict, decision.result
    assert plan is not None and verdict is not None and first is not None
    if plan.schema is None:
        return []
    second, broken = decision.escalated.result if decision.escalated else None, []
    for name in (name for name in plan.schema.max_errors if name not in verdict.unsure):
        result, canary = (second, None) if second and name in verdict.escalated else (first, plan.connection)
        stream = Stream(plan.schema.label, name, workspace.model_name(result.model))
        apart = workspace.standings.get(stream._replace(canary=canary.name)) if canary else None
        standing = apart or workspace.standings.get(stream)
        if standing and standing.status == "broken" and not standing.tuning:
            broken.append(name)
    return broken
