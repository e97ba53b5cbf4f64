"""The file's keys and the issued ones, with their use and their spending."""

from collections import defaultdict
from datetime import UTC, date, datetime
from typing import Literal

from msgspec import Struct
from sqlalchemy import Connection

from gateway.api.key_requests import KeyRateLimit
from gateway.domain.changes import Changes
from gateway.domain.money import to_usd
from gateway.store.changes import read_changes
from gateway.store.key_spending import spending_of_keys
from gateway.store.key_use import last_uses
from gateway.store.reading.paging import Page, Window
from gateway.workspaces.budgets import KeySpending, holder, period_start
from gateway.workspaces.issued_keys import ISSUED_KEY, IssuedKey
from gateway.workspaces.keys import Grant, Keyring, KeyState, key_state
from gateway.workspaces.principal import Scope
from gateway.workspaces.workspace import Budget


class BudgetStatus(Struct, rename="camel"):
    usd: float
    per: Literal["day", "month"]
    since: date
    remaining_usd: float

    @classmethod
    def of(cls, budget: Budget, remaining: int) -> "BudgetStatus":
        return cls(to_usd(budget.pico_usd), budget.per, period_start(budget), to_usd(max(0, remaining)))


class KeyInfo(Struct, rename="camel", kw_only=True):
    """A key in the file has no `id`, and an admin's has no `workspace`. `spentUsd` is this month's, for its name."""

    id: str | None
    name: str | None
    workspace: str | None
    source: Literal["file", "issued"]
    scopes: list[Scope]
    state: KeyState | Literal["suspended"]
    expires: date | None
    budget: BudgetStatus | None
    rate_limit: KeyRateLimit | None
    spent_usd: float
    last_used: date | None = None
    issued_at: datetime | None
    issued_by: str | None


def list_keys(
    connection: Connection, keyring: Keyring, known: Changes | None, workspace: str | None, search: str, window: Window
) -> Page[KeyInfo]:
    """By workspace and name. `keyring` is the file's, and `search` is a part of the names that are wanted."""
    in_file: dict[tuple[str, str], dict[str, Grant]] = defaultdict(dict)
    for digest, grant in keyring.grants.items():
        in_file[grant.workspace or "", grant.name or ""][digest] = grant
    issued = read_changes(connection, known).values.get(ISSUED_KEY.name, {})
    after = tuple((window.cursor or "").split("/", 1))
    names = sorted(
        (owner, name)
        for owner, name in {*in_file, *((owner, name) for owner in issued for name in issued[owner])}
        if workspace in (None, owner) and search.strip().lower() in name and (owner, name) > after
    )
    uses, spent, items = last_uses(connection, workspace), spending_of_keys(connection, workspace), []
    for owner, name in names[: window.limit]:
        for digest, grant in in_file[owner, name].items():
            items.append(key_info(grant, None, spent))
            items[-1].last_used = uses.of(digest, grant, has_name_alone=len(in_file[owner, name]) == 1)
        if text := issued.get(owner, {}).get(name):
            key = ISSUED_KEY.decode(text)
            items.append(key_info(key.grant(owner, name), key, spent, is_suspended=owner not in keyring.issuing))
            items[-1].last_used = uses.of_key(key.digest)
    return Page(items, "/".join(names[window.limit - 1]) if len(names) > window.limit else None)


def key_info(grant: Grant, issued: IssuedKey | None, spent: KeySpending, *, is_suspended: bool = False) -> KeyInfo:
    def spent_since(day: date) -> int:
        by_holder = spent.get(day, {})
        if grant.workspace is None:  # an admin's key spends in any workspace
            return sum(amount for whose, amount in by_holder.items() if whose.endswith(f"/{grant.name}"))
        return by_holder.get(holder(grant.workspace, grant.name), 0)

    budget, rate = (grant.limits.budget, grant.limits.rate_limit) if grant.limits else (None, None)
    return KeyInfo(
        id=grant.id,
        name=grant.name,
        workspace=grant.workspace,
        source="issued" if issued else "file",
        scopes=sorted(grant.scopes),
        state="suspended" if is_suspended else key_state(grant.expires),
        expires=grant.expires,
        budget=BudgetStatus.of(budget, budget.pico_usd - spent_since(period_start(budget))) if budget else None,
        rate_limit=KeyRateLimit(float(f"{1 / rate.interval:.12g}"), int(rate.burst)) if rate else None,
        spent_usd=to_usd(spent_since(datetime.now(UTC).date().replace(day=1))),
        issued_at=issued.issued_at if issued else None,
        issued_by=issued.issued_by if issued else None,
    )
