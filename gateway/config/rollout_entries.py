"""A workspace's `rollouts`."""

from collections.abc import Mapping

from gateway.config.file_format import RolloutEntry
from gateway.config.problems import Place, defined_connection, defined_schema, suggestion
from gateway.domain.schema_changes import changes_for_callers
from gateway.domain.schemas import Schema
from gateway.upstream.connection import Connection
from gateway.workspaces.rollouts import Rollout
from gateway.workspaces.workspace import Workspace


def load_rollout(
    name: str,
    entry: RolloutEntry,
    place: Place,
    workspace: Workspace,
    connections: Mapping[str, Connection | None],
    schemas: Mapping[str, Schema | None],
) -> Rollout | None:
    baseline = workspace.latest_schemas.get(name)
    if baseline is None:
        fix = suggestion(name, workspace.latest_schemas, "add it to the workspace's `schemas`")
        place.problem(f"is not the name of a schema that this workspace lists: {fix}")
        return None
    candidate = defined_schema(f"{name}@{entry.version or baseline.version}", schemas, place / "version")
    connection = defined_connection(entry.connection, connections, place / "connection") if entry.connection else None
    if candidate is None or (entry.connection and connection is None):
        return None
    rollout = Rollout(
        mode=entry.mode,
        share=entry.share,
        baseline=baseline,
        candidate=candidate,
        model=entry.model,
        connection=connection,
        guard=entry.guard,
    )
    _check_candidate(rollout, entry, place, workspace)
    return rollout


def warn_of_changes(old: Schema, new: Schema, place: Place) -> None:
    if changes := changes_for_callers(old, new):
        place.warning(f"{new.label} can answer in ways that callers of {old.label} do not expect: {'; '.join(changes)}")


def _check_candidate(rollout: Rollout, entry: RolloutEntry, place: Place, workspace: Workspace) -> None:
    baseline, candidate = rollout.baseline, rollout.candidate
    if candidate is baseline and not (rollout.model or rollout.connection):
        if entry.version is None:
            place.problem("needs a candidate: give a `version`, a `model` or a `connection`")
        else:
            fix = "remove this rollout if it is published, or else take it out of `schemas`"
            place.problem(f"{candidate.label} is already the version that callers get: {fix}")
    if (candidate.routing is None) != (baseline.routing is None):
        (place / "version").problem(
            f"only one of {baseline.label} and {candidate.label} is a router: give it a new name"
        )
    model = rollout.model or candidate.model
    if model and not workspace.targets(model, rollout.connection):
        where = (
            f"the connection {rollout.connection.name} does not serve"
            if rollout.connection
            else "no connection here serves"
        )
        place.problem(f"the candidate needs the model {model}, which {where}: check `model` and `connection`")
    warn_of_changes(baseline, candidate, place)
