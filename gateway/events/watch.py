"""The events that no request causes: a budget runs low, a key nears its end, a connection or the config fails.

Every replica watches what it has in memory, and the ledger stores each event once.
"""

import asyncio
import hashlib
from collections.abc import Iterator
from contextlib import suppress

from gateway.config import Config
from gateway.config.in_force import ConfigInForce
from gateway.domain.errors import GatewayError
from gateway.domain.events import NewEvent
from gateway.domain.money import to_usd
from gateway.store.events import FaultReport, record_events, report_faults
from gateway.store.ledger import Ledger
from gateway.workspaces.budgets import Budgets, period_start
from gateway.workspaces.keys import key_state

_LOOK_EVERY = 0.5  # a connection stays benched for at least a second
_LOW_PERCENT = 80


class EventWatch:
    def __init__(self, ledger: Ledger, in_force: ConfigInForce, budgets: Budgets) -> None:
        self._ledger = ledger
        self._in_force = in_force
        self._budgets = budgets
        self._stored: set[tuple[str, str | None, str | None]] = set()
        self._reported: dict[str, str] = {}

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_LOOK_EVERY)
            with suppress(GatewayError):  # what still holds is stored once the ledger is back
                await self._look(self._in_force.current)

    async def _look(self, config: Config) -> None:
        seen = {(it.type, it.workspace, it.once): it for it in (*self._low_budgets(config), *_expiring_keys(config))}
        if new := [event for key, event in seen.items() if key not in self._stored]:
            await self._ledger.write(record_events, *new)
        self._stored = set(seen)
        if changed := [report for report in _faults(config) if self._reported.get(report.part) != report.fault]:
            await self._ledger.write(report_faults, changed)
            self._reported |= {report.part: report.fault for report in changed}

    def _low_budgets(self, config: Config) -> Iterator[NewEvent]:
        for workspace in config.workspaces.values():
            if not ((budget := workspace.budget) and budget.pico_usd):
                continue
            left, since = self._budgets.remaining(workspace, budget), period_start(budget)
            data = {"usd": to_usd(budget.pico_usd), "per": budget.per, "since": since, "remainingUsd": to_usd(left)}
            once = f"{budget.per} {since} {budget.pico_usd}"  # a budget that was raised can run low again
            if left * 100 <= budget.pico_usd * (100 - _LOW_PERCENT):
                yield NewEvent("budget.low", workspace.name, data, once=once)
            if not left:
                yield NewEvent("budget.spent", workspace.name, data, once=once)


def _expiring_keys(config: Config) -> Iterator[NewEvent]:
    for grant in config.keyring.grants.values():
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
