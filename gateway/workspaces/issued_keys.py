"""Keys that are issued while the gateway runs. Each is a run-time change, under the key's name."""

from datetime import date, datetime

from msgspec import Struct

from gateway.domain.changes import ChangeKind, Changes
from gateway.workspaces.keys import Grant
from gateway.workspaces.principal import KeyLimits, Scope

MAX_ISSUED_KEYS = 10_000  # in one workspace


class IssuedKey(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: str
    digest: str
    scopes: frozenset[Scope]
    issued_at: datetime
    issued_by: str | None
    expires: date | None = None
    limits: KeyLimits | None = None

    def grant(self, workspace: str, name: str) -> Grant:
        return Grant(
            name=name, workspace=workspace, scopes=self.scopes, expires=self.expires, limits=self.limits, id=self.id
        )


ISSUED_KEY = ChangeKind("key", IssuedKey)


class IssuedGrants:
    """The issued keys' grants. Only what has changed is decoded again, as there may be thousands."""

    def __init__(self) -> None:
        self._workspaces: dict[str, _WorkspaceGrants] = {}

    def of(self, workspace: str, changes: Changes) -> dict[str, Grant]:
        """By the digest of their key."""
        known = self._workspaces.setdefault(workspace, _WorkspaceGrants())
        texts = changes.texts(ISSUED_KEY, workspace)
        if texts is not known.texts:
            for name, text in known.texts.items():
                if texts.get(name) != text:
                    del known.grants[ISSUED_KEY.decode(text).digest]
            for name, text in texts.items():
                if known.texts.get(name) != text:
                    key = ISSUED_KEY.decode(text)
                    known.grants[key.digest] = key.grant(workspace, name)
            known.texts = texts
        return known.grants


class _WorkspaceGrants(Struct):
    texts: dict[str, str] = {}
    grants: dict[str, Grant] = {}
