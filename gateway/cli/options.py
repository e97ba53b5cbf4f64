"""Flags that several commands share."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from gateway.config import Config, ConfigSource
from gateway.config.defaults import KEY_VARIABLE
from gateway.config.problems import suggestion
from gateway.workspaces.keys import key_digest
from gateway.workspaces.principal import Caller

Command = Callable[..., Any]

FILE = click.Path(dir_okay=False, path_type=Path)
_USUAL_CONFIG = Path("gateway.yaml")

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
workspace_option = click.option("--workspace", help="The workspace, if the config has several.")


def source_options(command: Command) -> Command:
    """Hands the command `source` in place of `--config` and `--schemas`."""

    @click.option("--config", type=FILE, help="The config file. Without one there is one workspace, `default`.")
    @click.option("--schemas", type=click.Path(path_type=Path), help="The folder of pinned schemas.")
    @functools.wraps(command)
    def with_source(config: Path | None, schemas: Path | None, **flags: Any) -> Any:
        if not (config or schemas or flags.get("url")) and _USUAL_CONFIG.is_file():
            click.echo(f"{_USUAL_CONFIG} is in this folder, but is not read: add --config {_USUAL_CONFIG}.", err=True)
        return command(source=ConfigSource(config, schemas), **flags)

    return with_source


def own_key() -> bytes:
    return os.environ.get(KEY_VARIABLE, "").strip().encode()


def operator(config: Config, workspace: str | None, schema: str | None = None) -> Caller:
    """Whoever can read the config may act for any workspace: the one named, the key's, or the only one that fits."""
    grant = config.keyring.grants.get(key_digest(own_key()))
    if workspace is None and grant and grant.workspace:
        return Caller(config.workspaces[grant.workspace], grant.name, grant.scopes, grant.limits)
    if workspace is not None and workspace not in config.workspaces:
        raise click.UsageError(f"There is no workspace {workspace}: {suggestion(workspace, config.workspaces)}")
    name = (schema or "").partition("@")[0]
    listing = [candidate.name for candidate in config.workspaces.values() if name in candidate.latest_schemas]
    fits = [workspace] if workspace else listing or [*config.workspaces]
    if len(fits) > 1:
        raise click.UsageError(f"Choose a workspace with --workspace: {suggestion('', fits)}")
    return Caller(config.workspaces[fits[0]], None, frozenset(("decide",)))
