"""Who is asking, whether with a key or signed in, and what they may do in each workspace."""

import re
from collections.abc import Iterable, Mapping
from typing import Literal, get_args

from msgspec import Struct

from gateway.domain.errors import GatewayError, Reason, malformed, quoted
from gateway.workspaces.workspace import Budget, RateLimit, Workspace

Scope = Literal["decide", "feedback", "records", "review", "usage", "manage"]
ALL_SCOPES: frozenset[Scope] = frozenset(get_args(Scope))

NAME = r"[a-z0-9_-]{1,57}"
EVERY_WORKSPACE = "*"

_INCLUDED_IN_RECORDS: frozenset[Scope] = frozenset(("feedback", "review", "usage"))


class KeyLimits(Struct, frozen=True):
    """A key's own, inside its workspace's. Keys of one name share what has been used of them."""

    budget: Budget | None
    rate_limit: RateLimit | None


class Caller(Struct, frozen=True):
    """Who is asking for a decision, and in which workspace."""

    workspace: Workspace
    key_name: str | None
    scopes: frozenset[Scope]
    limits: KeyLimits | None = None


class Viewer(Struct, frozen=True):
    """Who is reading or changing what is stored, and whose."""

    name: str | None
    workspace: str | None  # None: all of them, which only an admin may read
    is_admin: bool
    scopes: frozenset[Scope]

    def may(self, scope: Scope) -> bool:
        return allows(self.scopes, scope)


class Principal(Struct, frozen=True):
    name: str | None  # as records, labels and events give it; None where the gateway has no key
    scopes: Mapping[str, frozenset[Scope]]  # by workspace, or under `EVERY_WORKSPACE`
    is_admin: bool = False
    limits: KeyLimits | None = None
    is_person: bool = False

    def caller(self, workspaces: Mapping[str, Workspace], scope: Scope | None, workspace: str | None) -> Caller:
        """With no `scope`, either `decide` or `records` will do."""
        name, scopes = self._acting_in(workspace, (scope,) if scope else ())
        if scope is None and scopes and scopes.isdisjoint(("decide", "records")):
            raise GatewayError(
                Reason.SCOPE, "This key may not read the config: add `decide` or `records` to its scopes."
            )
        if name is None:
            raise malformed("An admin's key belongs to no workspace: name one in the header `Decide-Workspace`.")
        if name not in workspaces:
            raise no_such_workspace(name)
        return Caller(workspaces[name], self.name, scopes, self.limits)

    def viewer(self, *any_of: Scope, workspace: str | None = None) -> Viewer:
        name, scopes = self._acting_in(workspace, any_of)
        # An admin may name a workspace that has left the config, since its records remain.
        if name and not re.fullmatch(NAME, name):
            raise no_such_workspace(name)
        return Viewer(self.name, name, self.is_admin, scopes)

    def _acting_in(self, workspace: str | None, any_of: tuple[Scope, ...]) -> tuple[str | None, frozenset[Scope]]:
        """The workspace that is named, or else the first in which one of these scopes is held."""
        for name, scopes in self.scopes.items():
            if workspace and name not in (workspace, EVERY_WORKSPACE):
                continue
            if not any_of or any(allows(scopes, scope) for scope in any_of):
                return (workspace or None) if name == EVERY_WORKSPACE else name, scopes
        wanted = " or ".join(f"`{scope}`" for scope in any_of)
        if self.is_person:
            lacking = f"the {wanted} scope in" if wanted else "access to"
            raise GatewayError(Reason.SCOPE, f"You lack {lacking} this workspace: ask an admin to add it for you.")
        if workspace and workspace not in self.scopes:
            raise GatewayError(Reason.SCOPE, "This key belongs to another workspace than the one named.")
        raise GatewayError(Reason.SCOPE, f"This key lacks the {wanted} scope: add it to the key's scopes.")


def allows(scopes: frozenset[Scope], scope: Scope) -> bool:
    return scope in scopes or (scope in _INCLUDED_IN_RECORDS and "records" in scopes)


def with_feedback(scopes: Iterable[Scope]) -> frozenset[Scope]:
    """A key with `records` has always been shown with `feedback` too."""
    given = frozenset(scopes)
    return given | {"feedback"} if "records" in given else given


def no_such_workspace(name: str) -> GatewayError:
    return GatewayError(Reason.NOT_FOUND, f"There is no workspace {quoted(name)}: GET /v1/status lists them.")
