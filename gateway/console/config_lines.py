"""A file as it should be after a change, for a person to save. The console never edits one."""

import io
from collections.abc import Mapping
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from gateway.config import Config
from gateway.domain.schemas import Schema
from gateway.workspaces.rollouts import Rollout
from gateway.workspaces.workspace import Workspace

_FIRST_CANARY_SHARE = 0.1

Settings = Mapping[tuple[str, ...], object]  # by the keys that lead to each; None removes it


class Edit(NamedTuple):
    """`text` is the whole file. It is None if this person may not read the file, or it cannot be rewritten."""

    file: str
    settings: Settings
    text: str | None


def threshold_edit(schema: Schema, question: str, threshold: float | str) -> Edit:
    within = () if schema.routing else ("questions", question)
    return _schema_edit(schema, {(*within, "min_confidence"): threshold})


def canary_edit(config: Config, workspace: Workspace, rollout: Rollout, *, is_admin: bool) -> Edit:
    """A shadow becomes a small canary, and a canary doubles its share."""
    share = _FIRST_CANARY_SHARE if rollout.mode == "shadow" else min(1.0, 2 * (rollout.share or _FIRST_CANARY_SHARE))
    return _config_edit(config, workspace, _as_canary(rollout, share), is_admin)


def publishing_edits(config: Config, workspace: Workspace, rollout: Rollout, *, is_admin: bool) -> list[Edit]:
    """They move this schema in this workspace, and nothing else. There are none if that is done already."""
    settings: dict[tuple[str, ...], object] = {}
    candidate, edits = rollout.candidate, []
    if candidate is not rollout.baseline:
        # Callers that name no version get the highest that is listed, and those that name an older one keep it.
        kept = [it.label for it in workspace.schemas if it.name != candidate.name or it.version < candidate.version]
        settings["schemas",] = [*kept, candidate.label]
    if stays_a_canary(config, workspace, rollout):
        settings |= _as_canary(rollout, 1)
        if candidate is not rollout.baseline:
            settings["rollouts", candidate.name, "version"] = None
    else:
        settings["rollouts", candidate.name] = None
        if rollout.connection:
            others = [connection.name for connection in workspace.connections if connection is not rollout.connection]
            settings["connections",] = [rollout.connection.name, *others]
        if rollout.model:
            edits.append(_schema_edit(candidate, {("model",): rollout.model}))
    return [_config_edit(config, workspace, settings, is_admin), *edits] if settings else []


def stays_a_canary(config: Config, workspace: Workspace, rollout: Rollout) -> bool:
    """A connection is a whole workspace's and a schema's model is everyone's, so only a canary can move one alone."""
    label, others = rollout.candidate.label, [it for it in config.workspaces.values() if it.name != workspace.name]
    tried = [other.candidate for own in others for other in own.rollouts.values()]
    shares_connections = workspace.allow_questions or len(workspace.latest_schemas) > 1
    shares_schema = any(it.label == label for it in (*tried, *(it for own in others for it in own.schemas)))
    return bool((rollout.connection and shares_connections) or (rollout.model and shares_schema))


def _as_canary(rollout: Rollout, share: float) -> dict[tuple[str, ...], object]:
    wanted = {"mode": "canary", "share": share}
    return {("rollouts", rollout.baseline.name, key): it for key, it in wanted.items() if getattr(rollout, key) != it}


def _schema_edit(schema: Schema, settings: Settings) -> Edit:
    return Edit(schema.file_name, settings, _edited(schema.file_text, settings))


def _config_edit(config: Config, workspace: Workspace, own: Settings, is_admin: bool) -> Edit:
    """The config describes every workspace, so only an admin is shown all of it."""
    settings = {("workspaces", workspace.name, *keys): value for keys, value in own.items()}
    return Edit("the config", settings, _edited(config.file_text, settings) if is_admin else None)


def _edited(text: str, settings: Settings) -> str | None:
    """Comments and the order of keys are kept."""
    yaml, written = YAML(), io.StringIO()
    yaml.preserve_quotes, yaml.width = True, 4096
    yaml.indent(sequence=4, offset=2)
    try:
        document = yaml.load(text)
    except YAMLError:  # it was saved as UTF-16, or has keys such as 1.1 and 1.10, which only the gateway tells apart
        return None
    for (*path, last), value in settings.items():
        node = document
        for name in path:
            node = _own_copy(node, name)
        if value is None:
            node.pop(_key(node, last), None)
        else:
            node[_key(node, last)] = value
    yaml.dump(document, written)
    return written.getvalue().rstrip("\n")


def _own_copy(parent: Any, name: str) -> Any:
    """An anchor may share this mapping with other parts of the file, which must not change with it."""
    key = _key(parent, name)
    copy = parent[key].copy()
    copy.copy_attributes(copy, memo={})
    copy.yaml_set_anchor(None)
    parent[key] = copy
    return copy


def _key(mapping: Any, name: str) -> object:
    """YAML reads a name such as 2024 as a number."""
    return next((key for key in mapping if str(key) == name), name)
