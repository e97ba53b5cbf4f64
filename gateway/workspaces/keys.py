"""Who a key belongs to, and what it may do."""

import hashlib
import secrets
from datetime import UTC, date, datetime
from typing import Literal

from msgspec import Struct

from gateway.domain.errors import GatewayError, Reason
from gateway.workspaces.people import Roles
from gateway.workspaces.principal import EVERY_WORKSPACE, Caller, KeyLimits, Principal, Scope
from gateway.workspaces.workspace import Workspace

KeyState = Literal["active", "expiring", "expired"]

_EXPIRING_DAYS = 14


class Grant(Struct, frozen=True, kw_only=True):
    """What one key may do."""

    name: str | None  # as it is recorded; None where no key is needed
    workspace: str | None  # None: any, for an admin
    scopes: frozenset[Scope]
    is_admin: bool = False
    expires: date | None = None
    limits: KeyLimits | None = None
    id: str | None = None  # only an issued key has one
    written_as: str = ""  # the variable, file name or digest by which the config names the key
    is_in_file: bool = False


class Keyring(Struct, frozen=True):
    grants: dict[str, Grant]  # by the digest of their key: keys themselves are never kept
    workspaces: dict[str, Workspace]
    anyone: Grant | None = None  # set when the gateway is open
    used: set[str] = set()  # the digests that were accepted lately; each reload hands this one set on
    roles: Roles = {}
    issuing: frozenset[str] = frozenset()  # the workspaces whose issued keys work

    @property
    def has_budgets(self) -> bool:
        return any(grant.limits and grant.limits.budget for grant in self.grants.values())

    def identify(self, key: bytes | None, scope: Scope | None, workspace: str | None = None) -> Caller:
        """An admin must name the `workspace`. Any other key may only name its own."""
        return self.principal(key).caller(self.workspaces, scope, workspace)

    def principal(self, key: bytes | None) -> Principal:
        return self.principal_by_digest(key_digest(key) if key else None)

    def principal_by_digest(self, digest: str | None) -> Principal:
        """For a session. A digest is no secret, as configs hold them: the session must prove that it saw the key."""
        grant = self.anyone or (self.grants.get(digest) if digest else None)
        if grant is None:
            problem = "The key is not one of this gateway's" if digest else "No key was sent"
            raise GatewayError(Reason.BAD_KEY, f"{problem}: send `Authorization: Bearer <workspace key>`.")
        if grant.expires and key_state(grant.expires) == "expired":
            raise GatewayError(Reason.BAD_KEY, f"This key expired on {grant.expires}: ask for a new one.")
        if digest and not self.anyone:
            self.used.add(digest)
        return Principal(grant.name, {grant.workspace or EVERY_WORKSPACE: grant.scopes}, grant.is_admin, grant.limits)


def new_key() -> str:
    return f"dgk_{secrets.token_urlsafe(32)}"


def key_digest(key: bytes) -> str:
    return hashlib.sha256(key).hexdigest()


def key_state(expires: date | None) -> KeyState:
    """A key stops working at the start of its `expires` day, in UTC."""
    if expires is None:
        return "active"
    days_left = (expires - datetime.now(UTC).date()).days
    return "expired" if days_left <= 0 else "expiring" if days_left <= _EXPIRING_DAYS else "active"
