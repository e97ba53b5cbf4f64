"""Where a workspace's unsure answers go: `escalate` to another model, and `handoff` to a person."""

from collections.abc import Mapping

from gateway.config.file_format import EscalateEntry, HandoffEntry
from gateway.config.problems import Place, defined_connection, suggestion
from gateway.upstream.connection import Connection
from gateway.workspaces.workspace import Escalation, HandoffRules


def load_escalation(
    entry: EscalateEntry, place: Place, connections: Mapping[str, Connection | None], listed_schemas: list[str]
) -> Escalation | None:
    schemas = _named_schemas(entry.schemas, listed_schemas, place / "schemas")
    connection = defined_connection(entry.connection, connections, place / "connection")
    if connection is None:
        return None
    return Escalation(
        connection=connection,
        timeout=entry.timeout,
        min_confidence=entry.min_confidence,
        schemas=schemas,
    )


def load_handoff(
    entry: HandoffEntry, place: Place, listed_schemas: list[str], state_days: int | None, record_days: int
) -> HandoffRules:
    for setting, days in (("state_retention_days", state_days), ("ledger.retention_days", record_days)):
        if days and entry.within > days * 86_400:
            (place / "within").problem(f"outlasts `{setting}`, so a reviewer would have no state to read")
    schemas = _named_schemas(entry.schemas, listed_schemas, place / "schemas")
    return HandoffRules(schemas=schemas, within=entry.within, on_failure=entry.on_failure, max_open=entry.max_open)


def _named_schemas(names: list[str] | None, listed_schemas: list[str], place: Place) -> frozenset[str] | None:
    known = dict.fromkeys(name for label in listed_schemas for name in (label.partition("@")[0], label))
    for name in names or ():
        if name not in known:
            fix = suggestion(name, known, "add it to the workspace's `schemas`")
            place.problem(f"{name} is not among this workspace's schemas: {fix}")
    return None if names is None else frozenset(names)
