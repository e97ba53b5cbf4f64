"""Which decisions a rollout's candidate answers, or is asked about in the background."""

import hashlib
import random

from msgspec.structs import replace

from gateway.pipeline.ask import Ask
from gateway.pipeline.context import Context
from gateway.pipeline.decision import Plan, State
from gateway.pipeline.pinning import schema_plan
from gateway.workspaces.rollouts import Rollout
from gateway.workspaces.workspace import Workspace


def apply_rollout(workspace: Workspace, plan: Plan, ask: Ask, context: Context, state: State) -> Plan:
    """The plan that the caller is answered by. One that is drawn for a shadow is today's, marked as the baseline."""
    rollout = workspace.rollouts.get(plan.schema.name) if plan.schema else None
    if (
        rollout is None
        or plan.schema is None
        or plan.schema.label != rollout.baseline.label
        or context.purpose == "eval"
    ):
        return plan
    if workspace.switches and workspace.stop_of(rollout):
        return plan
    if ask.model is not None and not rollout.keeps_model:
        return plan
    baseline = replace(plan, rollout=rollout, variant="baseline")
    if rollout.mode == "shadow":
        return baseline if random.random() < rollout.share else plan
    if rollout.candidate is not rollout.baseline and not ask.version_is_open:
        return plan
    identity = context.subject or context.run or state.digest
    is_in = position(workspace.name, rollout.baseline.name, identity) < rollout.share
    return candidate_plan(rollout, ask) if is_in else baseline


def candidate_plan(rollout: Rollout, ask: Ask) -> Plan:
    plan = schema_plan(rollout.candidate, ask)
    model = rollout.model or plan.model
    return replace(plan, model=model, connection=rollout.connection, rollout=rollout, variant="candidate")


def position(workspace: str, schema: str, identity: str) -> float:
    """A fixed place from 0 to 1, so that every replica agrees and a larger share keeps those already in."""
    digest = hashlib.sha256(f"{workspace}\n{schema}\n{identity}".encode()).digest()
    return int.from_bytes(digest[:6]) / 2**48
