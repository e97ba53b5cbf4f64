"""A workspace's `escalate`."""

from collections.abc import Mapping

from gateway.config.file_format import EscalateEntry
from gateway.config.problems import Place, defined_connection, suggestion
from gateway.upstream.connection import Connection
from gateway.workspaces.workspace import Escalation


def load_escalation(
    entry: EscalateEntry, place: Place, connections: Mapping[str, Connection | None], listed_schemas: list[str]
) -> Escalation | None:
    known = dict.fromkeys(name for label in listed_schemas for name in (label.partition("@")[0], label))
    for name in entry.schemas or ():
        if name not in known:
            fix = suggestion(name, known, "add it to the workspace's `schemas`")
            (place / "schemas").problem(f"{name} is not among this workspace's schemas: {fix}")
    connection = defined_connection(entry.connection, connections, place / "connection")
    if connection is None:
        return None
    return Escalation(
        connection=connection,
        timeout=entry.timeout,
        min_confidence=entry.min_confidence,
        schemas=None if entry.schemas is None else frozenset(entry.schemas),
    )
