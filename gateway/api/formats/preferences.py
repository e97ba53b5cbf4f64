"""What other vendors' callers say about who should answer: a model's name, and routing or privacy preferences."""

from typing import Any

import msgspec

from gateway.domain.errors import malformed
from gateway.domain.quotations import plain_name
from gateway.upstream.connection import Connection
from gateway.workspaces.workspace import Workspace
from providers import jev
from providers.openai import OpenAI
from providers.openrouter import PREFERENCES, OpenRouter


def named_model(workspace: Workspace, name: str | None) -> str | None:
    """The model that must answer. These SDKs always send one, so a vendor's default counts as none."""
    if name is None or jev.canonical(name) == jev.LATEST:
        return None
    serving = workspace.targets(name)
    if name == OpenAI.default_model:
        # Unlike an alias, this is one model, and a workspace that has it should not answer with another first.
        is_behind_another = serving and serving[0].connection is not workspace.connections[0]
        return name if is_behind_another else None
    without_vendor = name.partition("/")[2]  # as in openai/gpt-6-luna
    return without_vendor if not serving and workspace.targets(without_vendor) else name


def require_preference(workspace: Workspace, field: str, setting: str | None, value: Any) -> None:
    """Refuse `field` unless every connection that could see the request already sends OpenRouter that `setting`.

    Nothing of the caller's is sent on, so it can never loosen what a connection asks for.
    """
    for connection in workspace.all_connections:
        if connection.provider.is_fake:
            continue
        if setting not in PREFERENCES:
            raise malformed(f"The gateway has no setting for `{plain_name(field)}`: leave it out.")
        if _preferences(connection).get(setting) != value:
            fix = f"have `options.provider.{setting}` set on an openrouter connection in the gateway's config"
            problem = f"The connection {connection.name} is not set up to honour `{plain_name(field)}`"
            raise malformed(f"{problem}: leave it out, or {fix}.")


def _preferences(connection: Connection) -> dict[str, Any]:
    provider = connection.provider
    options = msgspec.to_builtins(provider.settings.options) if isinstance(provider, OpenRouter) else None
    return dict((options or {}).get("provider", {}))
