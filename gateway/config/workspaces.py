"""From a workspace's entry to the workspace."""

from collections.abc import Mapping

from gateway.config.error_targets import check_error_targets
from gateway.config.escalation import load_escalation, load_handoff
from gateway.config.file_format import Limits, WorkspaceEntry
from gateway.config.limits import load_budget, load_rate_limit
from gateway.config.problems import Place, defined_connection, defined_schema, suggestion
from gateway.config.rollout_entries import load_rollout, warn_of_changes
from gateway.domain.schemas import Schema
from gateway.upstream.admission.wait_limits import WaitLimit
from gateway.upstream.connection import Connection
from gateway.workspaces.workspace import Workspace


def load_workspace(
    name: str,
    entry: WorkspaceEntry,
    place: Place,
    connections: Mapping[str, Connection | None],
    schemas: Mapping[str, Schema | None],
    limits: Limits,
    retention_days: int,
) -> Workspace:
    if not entry.connections:
        fix = suggestion("", connections, "first add it under `connections`")
        (place / "connections").problem(f"list at least one: {fix}")
    listed_connections = [
        defined_connection(name, connections, place / "connections") for name in dict.fromkeys(entry.connections)
    ]
    listed_schemas = [defined_schema(label, schemas, place / "schemas") for label in dict.fromkeys(entry.schemas)]
    workspace = Workspace(
        name=name,
        connections=[connection for connection in listed_connections if connection],
        schemas=[schema for schema in listed_schemas if schema],
        allow_questions=entry.allow_questions,
        decide_tool=entry.allow_questions if entry.decide_tool is None else entry.decide_tool,
        timeout=entry.timeout,
        cache_ttl=entry.cache.ttl,
        record_state=entry.record_state,
        rate_limit=load_rate_limit(entry.rate_limit),
        budget=load_budget(entry.budget, place / "budget"),
        audit_rate=entry.audit.rate if entry.audit else 0.0,
        hedge_share=entry.hedge.share if entry.hedge else 0.0,
        audit_max_rate=(entry.audit.max_rate or entry.audit.rate) if entry.audit else 0.0,
        state_retention_days=entry.state_retention_days,
        wait_limit=WaitLimit(limits.waiting, limits.waiting_bytes),
    )
    if entry.redact:
        from gateway.config.redaction import load_redactor  # its libraries are slow to import

        workspace.redactor = load_redactor(entry.redact, place / "redact")
    if entry.escalate:
        workspace.escalation = load_escalation(entry.escalate, place / "escalate", connections, entry.schemas)
    if entry.handoff:
        workspace.handoff = load_handoff(
            entry.handoff, place / "handoff", entry.schemas, entry.state_retention_days, retention_days
        )
    for schema_name, listed in entry.rollouts.items():
        at = place / "rollouts" / schema_name
        if rollout := load_rollout(schema_name, listed, at, workspace, connections, schemas):
            workspace.rollouts[schema_name] = rollout
    _check_schemas(workspace, place / "schemas")
    check_error_targets(workspace, place)
    if entry.budget:
        check_priced(workspace, place / "budget")
    for index, key in enumerate(entry.keys):
        if key.budget:
            check_priced(workspace, place / "keys" / index / "budget")
    return workspace


def _check_schemas(workspace: Workspace, place: Place) -> None:
    for schema in workspace.schemas:
        if schema.model and workspace.connections and not workspace.targets(schema.model):
            place.problem(f"{schema.label} names the model {schema.model}, which no connection here serves: add one")
    for name, latest in workspace.latest_schemas.items():
        older = [schema for schema in workspace.schemas if schema.name == name and schema is not latest]
        if older:
            warn_of_changes(max(older, key=lambda schema: schema.version), latest, place)


def check_priced(workspace: Workspace, place: Place) -> None:
    for connection in workspace.all_connections:
        if not connection.prices.prices_default_model():
            place.problem(f"needs priced connections: give connections.{connection.name} a `price`")
