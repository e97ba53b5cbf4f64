"""Issuing and revoking a key, each with its event."""

import re
from typing import Any

from sqlalchemy import Connection, select

from gateway.domain.errors import GatewayError, Reason
from gateway.domain.events import NewEvent
from gateway.store.changes import change_history, record_change
from gateway.store.counters import take_turn
from gateway.store.events import record_events
from gateway.store.reading.paging import within
from gateway.store.tables import changes
from gateway.workspaces.issued_keys import ISSUED_KEY, IssuedKey


def store_key(connection: Connection, workspace: str, name: str, key: IssuedKey) -> None:
    if _in_force(connection, workspace, name):
        raise name_in_use(name)
    record_change(connection, ISSUED_KEY, workspace, name, key, key.issued_by)
    record_events(connection, NewEvent("key.issued", workspace, _described(name, key), key.issued_by))


def revoke_key(connection: Connection, within_workspace: str | None, key_id: str, actor: str | None) -> tuple[str, str]:
    """Returns the key's workspace and name."""
    row = changes.c
    has_id = row.kind == ISSUED_KEY.name, row.value.contains(f'"id":"{key_id}"'), *within(changes, within_workspace)
    is_id = re.fullmatch("key_[0-9a-f]+", key_id)
    for workspace, name in connection.execute(select(row.workspace, row.name).where(*has_id)).all() if is_id else ():
        if (key := _in_force(connection, workspace, name)) and key.id == key_id:
            record_change(connection, ISSUED_KEY, workspace, name, None, actor)
            record_events(connection, NewEvent("key.revoked", workspace, _described(name, key), actor))
            return workspace, name
    advice = "It may be revoked already. A key in the config is revoked by taking it out of the file."
    raise GatewayError(Reason.NOT_FOUND, f"No issued key has this id. {advice}")


def name_in_use(name: str) -> GatewayError:
    advice = "choose another name, or revoke that key"
    return GatewayError(Reason.CONFLICT, f"This workspace already has a key named {name}: {advice}.")


def _in_force(connection: Connection, workspace: str, name: str) -> IssuedKey | None:
    take_turn(connection)  # so that what is read here stays true until the commit
    history = change_history(connection, ISSUED_KEY, workspace, name, 1)
    return history[0].value if history else None


def _described(name: str, key: IssuedKey) -> dict[str, Any]:
    return {"id": key.id, "name": name, "scopes": sorted(key.scopes), "expires": key.expires}
