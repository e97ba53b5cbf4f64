"""The lines to paste into a file. The console never edits one."""

import io
from typing import Any

from ruamel.yaml import YAML

from gateway.domain.schemas import Schema
from gateway.workspaces.workspace import Rollout, Workspace

_FIRST_CANARY_SHARE = 0.1


def threshold_lines(schema: Schema, question: str, threshold: float) -> str:
    settings = {"min_confidence": threshold}
    if question in schema.max_errors:
        settings["max_error"] = schema.max_errors[question]
    return _yaml(settings if schema.routing else {"questions": {question: settings}})


def canary_lines(workspace: Workspace, rollout: Rollout) -> str:
    """A shadow becomes a small canary, and a canary doubles its share."""
    share = _FIRST_CANARY_SHARE if rollout.mode == "shadow" else min(1.0, 2 * rollout.share)
    candidate = {
        "version": None if rollout.candidate is rollout.baseline else rollout.candidate.version,
        "model": rollout.model,
        "connection": rollout.connection and rollout.connection.name,
    }
    entry = {"mode": "canary", "share": share} | {name: value for name, value in candidate.items() if value}
    return _in_workspace(workspace, {"rollouts": {rollout.baseline.name: entry}})


def publishing_lines(workspace: Workspace, rollout: Rollout) -> dict[str, str]:
    """By the name of the file that they belong in."""
    settings, files, candidate = {}, {}, rollout.candidate
    if candidate is not rollout.baseline:
        # Callers that name no version get the highest that is listed, and those that name an older one keep it.
        kept = [it.label for it in workspace.schemas if it.name != candidate.name or it.version < candidate.version]
        settings["schemas"] = [*kept, candidate.label]
    if rollout.connection:
        others = [connection.name for connection in workspace.connections if connection is not rollout.connection]
        settings["connections"] = [rollout.connection.name, *others]
    if settings:
        files["the config"] = _in_workspace(workspace, settings)
    if rollout.model:
        files[f"the file of {candidate.label}"] = _yaml({"model": rollout.model})
    return files


def _in_workspace(workspace: Workspace, settings: dict[str, Any]) -> str:
    return _yaml({"workspaces": {workspace.name: settings}})


def _yaml(content: dict[str, Any]) -> str:
    writer, text = YAML(), io.StringIO()
    writer.indent(sequence=4, offset=2)
    writer.dump(content, text)
    return text.getvalue().rstrip()
