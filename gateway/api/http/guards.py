"""Who may call an ordinary handler. A guard checks the key, and leaves its owner for the handler to ask for."""

from typing import Any

from litestar.connection import ASGIConnection
from litestar.types import Guard

from gateway.api.http import headers
from gateway.api.http.exchange import Exchange
from gateway.domain.errors import GatewayError, Reason, malformed
from gateway.workspaces.principal import Scope, Viewer

Connection = ASGIConnection[Any, Any, Any, Any]

_ADMINS = ""  # the owner of a request about all workspaces, which is no workspace's name


def caller_with(scope: Scope | None) -> Guard:
    """For a route about one workspace's config. Its handler can take `caller`."""

    async def guard(connection: Connection, _: object) -> None:
        connection.state.caller = connection.state.exchange.caller(scope)

    return guard


def viewer_with(*any_of: Scope, admin: bool = False) -> Guard:
    """For a route about records, where an admin sees all or `?workspace=`. Its handler can take `viewer`."""

    async def guard(connection: Connection, _: object) -> None:
        exchange: Exchange = connection.state.exchange
        workspace = connection.query_params.get("workspace", headers.text(exchange.headers, b"decide-workspace"))
        viewer = exchange.config.keyring.principal(headers.bearer_key(exchange.headers)).viewer(
            *any_of, workspace=workspace
        )
        if admin and not viewer.is_admin:
            raise GatewayError(Reason.SCOPE, "This route needs an admin's key.")
        if admin and workspace == "":  # as from an unset shell variable
            raise malformed("`workspace` is empty: name one, or leave it out to mean all of them.")
        if viewer.is_admin and viewer.name:
            _log_admin_action(connection, viewer)
        connection.state.viewer, exchange.owner = viewer, viewer.workspace or _ADMINS

    return guard


def _log_admin_action(connection: Connection, viewer: Viewer) -> None:
    """Without the query, the body or a run's id, any of which may name a person."""
    action = f"{connection.state.exchange.scope['method']} {connection.scope['path_template']}"
    decision = {"id": connection.path_params["id"][:100]} if "id" in connection.path_params else {}
    log = connection.state.exchange.shared.service.log
    log.info("admin action", key=viewer.name, action=action, workspace=viewer.workspace, **decision)
