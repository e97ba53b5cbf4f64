"""People who sign in through an issuer, and what the config lets them do."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct

from gateway.workspaces.principal import ALL_SCOPES, EVERY_WORKSPACE, Principal, Scope


@dataclass(frozen=True)
class SignIn:
    issuer: str
    client_id: str
    client_secret: str | None = field(repr=False)
    groups_claim: str
    allows_keys: bool


class Person(Struct, frozen=True):
    """What the issuer said of someone when they last signed in."""

    id: str
    issuer: str
    name: str  # as labels and events give it
    email: str | None  # only if the issuer vouches for it
    groups: frozenset[str]


class Members(Struct, frozen=True):
    """Whom a line of `people` or `admins` names, and where."""

    workspace: str  # `EVERY_WORKSPACE` for admins
    by: Literal["group", "email"]
    value: str

    def include(self, person: Person) -> bool:
        return self.value in person.groups if self.by == "group" else self.value == person.email


Roles = dict[Members, frozenset[Scope]]


def principal_of(person: Person, roles: Roles) -> Principal:
    """With the scopes of every line that matches. Someone whom none matches has no scopes."""
    scopes: dict[str, frozenset[Scope]] = {}
    for members, granted in roles.items():
        if granted and members.include(person):
            scopes[members.workspace] = scopes.get(members.workspace, frozenset()) | granted
    is_admin = EVERY_WORKSPACE in scopes
    return Principal(person.name, {EVERY_WORKSPACE: ALL_SCOPES} if is_admin else scopes, is_admin, is_person=True)


def names_groups(roles: Iterable[Members]) -> bool:
    return any(members.by == "group" for members in roles)


def plain_email(email: str) -> str:
    """Only ASCII is folded, as some other letters fold to the ASCII ones of someone else's address."""
    return email.strip().encode(errors="replace").lower().decode()
