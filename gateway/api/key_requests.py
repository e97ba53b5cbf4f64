"""A request for a key, from the API, the console or the command, and the rules for granting it."""

import secrets
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from gateway.config import Config
from gateway.config.file_format import BudgetEntry, RateLimitEntry, check_name
from gateway.config.limits import load_key_limits
from gateway.config.problems import Findings, Place
from gateway.config.workspaces import check_priced
from gateway.domain.changes import Changes
from gateway.domain.errors import GatewayError, Reason, malformed
from gateway.store.issued_keys import name_in_use
from gateway.workspaces.issued_keys import ISSUED_KEY, MAX_ISSUED_KEYS, IssuedKey
from gateway.workspaces.keys import key_digest, key_state, new_key
from gateway.workspaces.principal import Scope, Viewer, no_such_workspace, with_feedback
from gateway.workspaces.workspace import Workspace


class KeyBudget(Struct, forbid_unknown_fields=True):
    usd: Annotated[float, Meta(ge=0, le=1_000_000)]
    per: Literal["day", "month"]


class KeyRateLimit(Struct, forbid_unknown_fields=True, rename="camel"):
    requests_per_second: Annotated[float, Meta(ge=0.0001, le=1_000_000)]
    burst: Annotated[int, Meta(ge=1, le=1_000_000)] | None = None


class KeyRequest(Struct, forbid_unknown_fields=True, rename="camel"):
    """The key stops working at the start of the day `expires`, in UTC."""

    name: str
    scopes: Annotated[list[Scope], Meta(min_length=1)] = field(default_factory=lambda: ["decide"])
    expires: date | None = None
    budget: KeyBudget | None = None
    rate_limit: KeyRateLimit | None = None


class NewKey(Struct):
    workspace: str
    name: str
    secret: str
    stored: IssuedKey


def make_key(request: KeyRequest, issuer: Viewer, config: Config, changes: Changes) -> NewKey:
    """A key that the rules allow. It works once it is stored."""
    workspace = _issuing_workspace(issuer, config)
    if lacking := [f"`{scope}`" for scope in request.scopes if not issuer.may(scope)]:
        raise GatewayError(Reason.SCOPE, f"Nobody grants a scope that they lack, and you lack {lacking[0]}.")
    if len(changes.texts(ISSUED_KEY, workspace.name)) >= MAX_ISSUED_KEYS:
        raise malformed(f"A workspace may have {MAX_ISSUED_KEYS:,} issued keys: revoke some first.")
    if any(it.name == request.name and it.workspace == workspace.name for it in config.keyring.grants.values()):
        raise name_in_use(request.name)

    place, budget, rate = Place(Findings(), ""), request.budget, request.rate_limit
    check_name(request.name, place / "name")
    if key_state(request.expires) == "expired":
        (place / "expires").problem("must be a day after today (UTC)")
    if budget:
        check_priced(workspace, place / "budget")
    limits = load_key_limits(
        BudgetEntry(Decimal(repr(budget.usd)), budget.per) if budget else None,
        RateLimitEntry(rate.requests_per_second, rate.burst) if rate else None,
        place,
    )
    if problems := place.findings.problems:
        raise malformed(f"{'; '.join(problems)}.")
    secret = new_key()
    stored = IssuedKey(
        id=f"key_{secrets.token_hex(10)}",
        digest=key_digest(secret.encode()),
        scopes=with_feedback(request.scopes),
        issued_at=datetime.now(UTC).replace(microsecond=0),
        issued_by=issuer.name,
        expires=request.expires,
        limits=limits,
    )
    return NewKey(workspace.name, request.name, secret, stored)


def _issuing_workspace(issuer: Viewer, config: Config) -> Workspace:
    name = issuer.workspace
    if name is None:
        raise malformed("A key belongs to one workspace: name it in `?workspace=` or the header `Decide-Workspace`.")
    if name not in config.workspaces:
        raise no_such_workspace(name)
    if name not in config.keyring.issuing:
        raise GatewayError(Reason.SCOPE, f"The workspace {name} issues no keys: give it `issue_keys: true`.")
    return config.workspaces[name]
