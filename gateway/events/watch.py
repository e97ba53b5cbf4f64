"""The events that no request causes: a budget runs low, a key nears its end, a connection or the config fails.

Every replica watches what it has in memory, and the ledger stores each event once.
"""

import asyncio
import hashlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime

from cachetools import LRUCache

from gateway.config import Config
from gateway.config.in_force import ConfigInForce
from gateway.domain.errors import GatewayError
from gateway.domain.events import NewEvent
from gateway.domain.money import to_usd
from gateway.store.events import FaultReport, record_events, report_faults
from gateway.store.ledger import Ledger
from gateway.workspaces.budgets import Budgets, period_start
from gateway.workspaces.keys import Keyring, key_state
from gateway.workspaces.workspace import Budget, Workspace

_LOOK_EVERY = 0.5  # a connection stays benched for at least a second
_LOW_PERCENT = 80


class EventWatch:
    def __init__(self, ledger: Ledger, in_force: ConfigInForce, budgets: Budgets) -> None:
        self._ledger = ledger
        self._in_force = in_force
        self._budgets = budgets
        self._stored: LRUCache[tuple[str, str | None, str | None], bool] = LRUCache(50_000)
        self._keys_checked: tuple[Keyring, date] | None = None
        self._reported: dict[str, str] = {}

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_EVERY)
            with suppress(GatewayError):  # what still holds is stored once the ledger is back
                await self._look(self._in_force.current)

    async def _look(self, config: Config) -> None:
        keyring, today = config.keyring, datetime.now(UTC).date()
        if not self._keys_checked or self._keys_checked[0] is not keyring or self._keys_checked[1] != today:
            await self._store_once(_expiring_keys(keyring))
            self._keys_checked = keyring, today
        await self._store_once(event for budget in _budgets_in_use(config) for event in self._budget_events(*budget))
        if changed := [report for report in _faults(config) if self._reported.get(report.part) != report.fault]:
            await self._ledger.write(report_faults, changed)
            self._reported |= {report.part: report.fault for report in changed}

    async def _store_once(self, events: Iterable[NewEvent]) -> None:
        seen = {(event.type, event.workspace, event.once): event for event in events}
        if new := {key: event for key, event in seen.items() if key not in self._stored}:
            await self._ledger.write(record_events, *new.values())
            self._stored.update(dict.fromkeys(new, True))

    def _budget_events(self, workspace: Workspace, budget: Budget, key_name: str | None) -> Iterator[NewEvent]:
        left, since = self._budgets.remaining(workspace, budget, key_name), period_start(budget)
        if not budget.pico_usd or left * 100 > budget.pico_usd * (100 - _LOW_PERCENT):
            return
        usd, remaining_usd = to_usd(budget.pico_usd), to_usd(left)
        data = {"usd": usd, "per": budget.per, "since": since, "remainingUsd": remaining_usd, "key": key_name}
        once = f"{budget.per} {since} {budget.pico_usd} {key_name or ''}"  # a budget that was raised can run low again
        yield NewEvent("budget.low", workspace.name, data, once=once)
        if not left:
            yield NewEvent("budget.spent", workspace.name, data, once=once)


def _budgets_in_use(config: Config) -> Iterator[tuple[Workspace, Budget, str | None]]:
    """The workspaces', and those of the keys that were used lately, as there may be thousands of others."""
    for workspace in config.workspaces.values():
        if workspace.budget:
            yield workspace, workspace.budget, None
    for grant in map(config.keyring.grants.get, config.keyring.used):
        if grant and grant.workspace and grant.limits and grant.limits.budget:
            yield config.workspaces[grant.workspace], grant.limits.budget, grant.name


def _expiring_keys(keyring: Keyring) -> Iterator[NewEvent]:
    for grant in keyring.grants.values():
        if key_state(grant.expires) == "expiring":
            data = {"name": grant.name, "expires": grant.expires}
            yield NewEvent("key.expiring", grant.workspace, data, once=f"{grant.name} {grant.expires}")


def _faults(config: Config) -> Iterator[FaultReport]:
    for connection in config.connections:
        part, data = f"connection {connection.name}", {"connection": connection.name}
        if connection.health.benched:
            yield FaultReport(part, "benched", NewEvent("connection.down", None, data))
        elif connection.answering:  # a replica that has had no answer from it cannot say that it is up
            yield FaultReport(part, "", NewEvent("connection.up", None, data))
    if refused := config.refused_reload:
        digest = hashlib.sha256(repr(refused.problems).encode()).hexdigest()
        yield FaultReport("config", digest, NewEvent("config.refused", None, {"problems": refused.problems}))
    else:
        yield FaultReport("config", "", None)
