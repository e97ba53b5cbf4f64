"""Tuned thresholds, the status of targets and stopped rollouts, as part of the config in force."""

from dataclasses import replace

import msgspec

from gateway.config.load import Config
from gateway.domain.changes import Changes
from gateway.domain.standings import STANDING, SWITCH, Stream
from gateway.workspaces.workspace import Workspace


def with_standings(config: Config, changes: Changes) -> Config:
    workspaces = {name: _with_own(workspace, changes) for name, workspace in config.workspaces.items()}
    keyring = msgspec.structs.replace(config.keyring, workspaces=workspaces)
    return replace(config, workspaces=workspaces, keyring=keyring)


def _with_own(workspace: Workspace, changes: Changes) -> Workspace:
    """A standing is left out once its schema's file says something else, so an edit cannot inherit a threshold."""
    served = workspace.served_schemas if workspace.audit_rate else []
    terms = {(schema.label, name): schema.terms(name) for schema in served for name in schema.max_errors}
    stored = ((Stream.named(name), standing) for name, standing in changes.of(STANDING, workspace.name).items())
    standings = {stream: standing for stream, standing in stored if terms.get(stream[:2]) == standing.terms}
    switches = changes.of(SWITCH, workspace.name)
    return replace(workspace, standings=standings, switches=switches) if standings or switches else workspace
