"""Who a key belongs to, and what it may do."""

import hashlib
from typing import Literal

from msgspec import Struct

from gateway.domain.errors import GatewayError, Reason
from gateway.workspaces.workspace import Workspace

Scope = Literal["decide", "records"]


class Caller(Struct, frozen=True):
    workspace: Workspace
    key_name: str | None
    scopes: frozenset[Scope]


class Viewer(Struct, frozen=True):
    """Who is reading records, and whose."""

    key_name: str | None
    workspace: str | None  # None: all of them, which only an admin may read
    is_admin: bool


class Keyring(Struct, frozen=True):
    callers: dict[str, Caller]  # by the digest of their key: keys themselves are never kept
    anyone: Caller | None = None  # set when the gateway is open

    def identify(self, key: bytes | None, scope: Scope | None, workspace: str | None = None) -> Caller:
        caller = self.anyone or (self.callers.get(key_digest(key)) if key else None)
        if caller is None:
            problem = "The key is not one of this gateway's" if key else "No key was sent"
            raise GatewayError(Reason.BAD_KEY, f"{problem}: send `Authorization: Bearer <workspace key>`.")
        if scope is not None and scope not in caller.scopes:
            raise GatewayError(Reason.SCOPE, f"This key lacks the `{scope}` scope: add it to the key's scopes.")
        if workspace not in (None, caller.workspace.name):
            raise GatewayError(Reason.SCOPE, "This key belongs to another workspace than the one named.")
        return caller

    def viewer(self, key: bytes | None, scope: Scope = "records", workspace: str | None = None) -> Viewer:
        caller = self.identify(key, scope, workspace)
        return Viewer(caller.key_name, caller.workspace.name, is_admin=self.anyone is not None)


def key_digest(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()
