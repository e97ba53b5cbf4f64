"""Who a key belongs to, and what it may do."""

import hashlib
import re
from datetime import UTC, date, datetime
from typing import Literal, get_args

from msgspec import Struct

from gateway.domain.errors import GatewayError, Reason, malformed, quoted
from gateway.workspaces.workspace import Workspace

Scope = Literal["decide", "feedback", "records"]
ALL_SCOPES: frozenset[Scope] = frozenset(get_args(Scope))

KeyState = Literal["active", "expiring", "expired"]

NAME = r"[a-z0-9_-]{1,57}"
_EXPIRING_DAYS = 14


class Grant(Struct, frozen=True, kw_only=True):
    """What the config allows one key to do."""

    name: str | None  # as it is recorded; None where no key is needed
    workspace: str | None  # None: any, for an admin
    scopes: frozenset[Scope]
    is_admin: bool = False
    expires: date | None = None
    written_as: str = ""  # the variable, file name or digest by which the config names the key
    is_in_file: bool = False


class Caller(Struct, frozen=True):
    """Who is asking for a decision, and in which workspace."""

    workspace: Workspace
    key_name: str | None
    scopes: frozenset[Scope]


class Viewer(Struct, frozen=True):
    """Who is reading records, and whose."""

    key_name: str | None
    workspace: str | None  # None: all of them, which only an admin may read
    is_admin: bool


class Keyring(Struct, frozen=True):
    grants: dict[str, Grant]  # by the digest of their key: keys themselves are never kept
    workspaces: dict[str, Workspace]
    anyone: Grant | None = None  # set when the gateway is open
    used: set[str] = set()  # the digests that were accepted lately; each reload hands this one set on

    def identify(self, key: bytes | None, scope: Scope | None, workspace: str | None = None) -> Caller:
        """An admin must name the `workspace`. Any other key may only name its own.

        With no `scope`, any key will do but one that is only for feedback.
        """
        return self.identify_by_digest(key_digest(key) if key else None, scope, workspace)

    def identify_by_digest(self, digest: str | None, scope: Scope | None, workspace: str | None = None) -> Caller:
        """For a session, as `viewer_by_digest` is."""
        grant = self._checked_grant(digest, scope, workspace)
        name = grant.workspace or workspace
        if not name:
            raise malformed("An admin's key belongs to no workspace: name one in the header `Decide-Workspace`.")
        if name not in self.workspaces:
            raise no_such_workspace(name)
        return Caller(self.workspaces[name], grant.name, grant.scopes)

    def viewer(self, key: bytes | None, scope: Scope = "records", workspace: str | None = None) -> Viewer:
        return self.viewer_by_digest(key_digest(key) if key else None, scope, workspace)

    def viewer_by_digest(self, digest: str | None, scope: Scope = "records", workspace: str | None = None) -> Viewer:
        """For a session. A digest is no secret, as configs hold them: the session must prove that it saw the key."""
        grant = self._checked_grant(digest, scope, workspace)
        # An admin may name a workspace that has left the config, since its records remain.
        if workspace and not re.fullmatch(NAME, workspace):
            raise no_such_workspace(workspace)
        return Viewer(grant.name, grant.workspace or workspace or None, grant.is_admin)

    def _checked_grant(self, digest: str | None, scope: Scope | None, workspace: str | None) -> Grant:
        grant = self.anyone or (self.grants.get(digest) if digest else None)
        if grant is None:
            problem = "The key is not one of this gateway's" if digest else "No key was sent"
            raise GatewayError(Reason.BAD_KEY, f"{problem}: send `Authorization: Bearer <workspace key>`.")
        if grant.expires and key_state(grant.expires) == "expired":
            raise GatewayError(Reason.BAD_KEY, f"This key expired on {grant.expires}: ask for a new one.")
        if digest and not self.anyone:
            self.used.add(digest)
        if scope is not None and scope not in grant.scopes:
            raise GatewayError(Reason.SCOPE, f"This key lacks the `{scope}` scope: add it to the key's scopes.")
        if scope is None and grant.scopes == {"feedback"}:
            raise GatewayError(
                Reason.SCOPE, "This key may only post feedback: add `decide` or `records` to its scopes."
            )
        if workspace and grant.workspace not in (None, workspace):
            raise GatewayError(Reason.SCOPE, "This key belongs to another workspace than the one named.")
        return grant


def no_such_workspace(name: str) -> GatewayError:
    return GatewayError(Reason.NOT_FOUND, f"There is no workspace {quoted(name)}: GET /v1/status lists them.")


def key_digest(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()


def key_state(expires: date | None) -> KeyState:
    """A key stops working at the start of its `expires` day, in UTC."""
    if expires is None:
        return "active"
    days_left = (expires - datetime.now(UTC).date()).days
    return "expired" if days_left <= 0 else "expiring" if days_left <= _EXPIRING_DAYS else "active"
