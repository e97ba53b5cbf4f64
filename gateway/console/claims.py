"""From what an issuer says to a person, and why nothing matches someone."""

import hashlib
from collections.abc import Mapping
from typing import Any

from gateway.workspaces.people import Person, SignIn, plain_email

Claims = Mapping[str, Any]

_GROUPS_SHOWN = 20


class SignInFailed(Exception):
    def __init__(self, message: str, status: int = 403) -> None:
        super().__init__(message)
        self.message = message
        self.status = status


def person_from(claims: Claims, settings: SignIn) -> Person:
    """Only a verified email is a name by itself, so that nobody can sign labels as someone else."""
    person_id = hashlib.sha256(f"{settings.issuer} {claims['sub']}".encode(errors="replace")).hexdigest()[:32]
    email = plain_email(claims["email"]) if has_verified_email(claims) else None
    called = next(str(claims[name]) for name in ("preferred_username", "email", "name", "sub") if name in claims)
    name = email or f"{''.join(filter(str.isprintable, called))[:80]} ({person_id[:8]})"
    found = claim_at(claims, settings.groups_claim)
    listed = found if isinstance(found, list) else [found]
    groups = frozenset(group for group in listed if isinstance(group, str) and group.isprintable())
    return Person(person_id, settings.issuer, name, email, groups)


def has_verified_email(claims: Claims) -> bool:
    """Microsoft Entra says so in `xms_edov`, and some issuers write `true` as text."""
    email, verdict = claims.get("email"), claims.get("email_verified", claims.get("xms_edov"))
    return isinstance(email, str) and "@" in email and email.isprintable() and verdict in (True, "true", "True", "1")


def with_user_info(token: Claims, user_info: Claims) -> dict[str, Any]:
    """The token's claims come first, but an email is taken only together with the claim that vouches for it."""
    source = user_info if has_verified_email(user_info) or "email" not in token else token
    email = {"email": source["email"]} if "email" in source else {}
    return {**user_info, **token, **email, "email_verified": has_verified_email(source)}


def claim_at(claims: Claims, path: str) -> Any:
    """A claim's own name may hold dots, as one that is an address does. Otherwise they lead into a nested claim."""
    if path in claims:
        return claims[path]
    found: Any = claims
    for name in path.split("."):
        found = found.get(name) if isinstance(found, Mapping) else None
    return found


def why_nothing_matches(person: Person, claims: Claims, settings: SignIn, *, wants_groups: bool) -> str:
    causes = [f"You are {person.name}, to whom this gateway gives no access: ask an admin to add you."]
    if person.email is None:
        causes.append("The issuer does not vouch for your email, so no `email` can match it.")
    if wants_groups and person.groups:
        causes.append(f"The issuer lists you in: {', '.join(sorted(person.groups)[:_GROUPS_SHOWN])}.")
    elif wants_groups and (claims.get("hasgroups") or claim_at(claims, "_claim_names.groups")):
        causes.append("You are in too many groups for its token: it must send only those assigned to this application.")
    elif wants_groups:
        causes.append(f"The issuer sent no groups in the claim `{settings.groups_claim}`.")
    return " ".join(causes)
