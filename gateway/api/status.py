"""What is left of each budget, which keys there are, and how the connections are doing."""

from collections import Counter
from datetime import date
from typing import Literal

from litestar import get
from msgspec import UNSET, Struct, UnsetType

from gateway.api.http.dependencies import Given
from gateway.api.http.guards import viewer_with
from gateway.api.key_list import BudgetStatus
from gateway.config.problems import RefusedReload
from gateway.service import Service
from gateway.store.key_use import LastUses
from gateway.upstream.connection import Connection
from gateway.workspaces.keys import Keyring, KeyState, key_state
from gateway.workspaces.principal import Scope, Viewer, no_such_workspace
from gateway.workspaces.workspace import Workspace


class KeyStatus(Struct, rename="camel"):
    """`lastUsed` is the last day (UTC) on which any replica accepted it."""

    name: str | None
    scopes: list[Scope]
    expires: date | None
    state: KeyState
    last_used: date | None


class WorkspaceStatus(Struct):
    name: str
    budget: BudgetStatus | None
    keys: list[KeyStatus]


class ConnectionStatus(Struct):
    """As this replica sees it."""

    name: str
    provider: str
    model: str
    state: Literal["up", "benched"]


class Status(Struct, rename="camel"):
    """While `ledgerUp` is false, `lastUsed` is null. Only an admin gets the last three fields."""

    workspaces: list[WorkspaceStatus]
    ledger_up: bool
    admins: list[KeyStatus] | UnsetType = UNSET
    connections: list[ConnectionStatus] | UnsetType = UNSET
    refused_reload: RefusedReload | UnsetType | None = UNSET


@get("/v1/status", summary="Budgets and keys; for an admin, connections too.", guards=[viewer_with("usage")])
async def get_status(service: Given[Service], viewer: Given[Viewer]) -> Status:
    return await status_for(service, viewer)


async def status_for(service: Service, viewer: Viewer) -> Status:
    config, keyring = service.config, service.in_force.from_files.keyring  # issued keys may be thousands
    if viewer.workspace and viewer.workspace not in config.workspaces:
        raise no_such_workspace(viewer.workspace)
    uses = await service.key_use.read(viewer.workspace)
    sees_keys = viewer.may("records") or viewer.may("manage")
    workspaces = [
        WorkspaceStatus(name, _budget(service, workspace), _keys(keyring, name, uses) if sees_keys else [])
        for name, workspace in config.workspaces.items()
        if viewer.workspace in (None, name)
    ]
    status = Status(workspaces, ledger_up=uses is not None)
    if viewer.is_admin:
        status.admins = _keys(keyring, None, uses)
        status.connections = [
            _connection(configured.connection, configured.entry.provider)
            for configured in config.configured_connections.values()
        ]
        status.refused_reload = config.refused_reload
    return status


def _budget(service: Service, workspace: Workspace) -> BudgetStatus | None:
    if (budget := workspace.budget) is None:
        return None
    return BudgetStatus.of(budget, service.budgets.remaining(workspace, budget))


def _keys(keyring: Keyring, workspace: str | None, uses: LastUses | None) -> list[KeyStatus]:
    """The workspace's keys, or the admins' if it is None."""
    grants = {digest: grant for digest, grant in keyring.grants.items() if grant.workspace == workspace}
    holders = Counter(grant.name for grant in grants.values())
    keys = []
    for digest, grant in grants.items():
        last_used = uses.of(digest, grant, has_name_alone=holders[grant.name] == 1) if uses else None
        keys.append(KeyStatus(grant.name, sorted(grant.scopes), grant.expires, key_state(grant.expires), last_used))
    return keys


def _connection(connection: Connection, provider: str) -> ConnectionStatus:
    state: Literal["up", "benched"] = "benched" if connection.health.benched else "up"
    return ConnectionStatus(connection.name, provider, connection.provider.model, state)


HANDLERS = (get_status,)
