"""What other vendors' callers say about who should answer: a model's name, and routing or privacy preferences."""

from typing import Any

import msgspec

from gateway.domain.errors import GatewayError, malformed, quoted
from gateway.upstream.connection import Connection
from gateway.workspaces.workspace import Workspace
from providers import jev
from providers.openai import OpenAI
from providers.openrouter import OpenRouter


def named_model(workspace: Workspace, name: str | None) -> str | None:
    """The model that must answer. These SDKs always send one, so a vendor's default counts as none."""
    if name is None or jev.canonical(name) == jev.LATEST:
        return None
    serving = workspace.targets(name)
    if name == OpenAI.default_model:
        is_passed_over = serving and serving[0].connection is not workspace.connections[0]
        return name if is_passed_over else None
    without_vendor = name.partition("/")[2]
    return without_vendor if not serving and workspace.targets(without_vendor) else name


def require_preference(workspace: Workspace, field: str, setting: str | None, value: Any) -> None:
    """Refuse `field` unless every connection that could see the request already sends OpenRouter that `setting`.

    Nothing of the caller's is sent on, so it can never loosen what a connection asks for.
    """
    for connection in workspace.all_connections:
        if not connection.provider.is_fake and (setting is None or _preferences(connection).get(setting) != value):
            raise _refusal(field, connection)


def _preferences(connection: Connection) -> dict[str, Any]:
    provider = connection.provider
    options = msgspec.to_builtins(provider.settings.options) if isinstance(provider, OpenRouter) else None
    return dict((options or {}).get("provider", {}))


def _refusal(field: str, connection: Connection) -> GatewayError:
    problem = f"The gateway cannot honour {quoted(field)}, as the connection {connection.name} is not set up so"
    return malformed(f"{problem}: leave it out, or have it set in the gateway's config.")
