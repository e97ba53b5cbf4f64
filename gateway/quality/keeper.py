"""The job that keeps each error target: it moves thresholds, raises alarms and stops canaries."""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

from sqlalchemy import Connection

from gateway.domain.errors import GatewayError
from gateway.domain.schemas import Schema
from gateway.quality.audits import InForce
from gateway.quality.guard import cause_to_stop, switch
from gateway.quality.moves import find_moves, record_moves
from gateway.quality.rollout_reports import rollout_report
from gateway.store.ledger import Ledger
from gateway.store.reading.audits import LABELLED, complete_old_rows, verdict_counts
from gateway.workspaces.rollouts import Rollout
from gateway.workspaces.workspace import Workspace

T = TypeVar("T")

_PAUSE_PER_SECOND_OF_WORK = 30  # a workspace with many labels is looked at less often
_PAUSE_PER_SECOND_OF_WAITING = 2  # which is the database's work, or else only a busy machine
_LONGEST_PAUSE = 240
_LONGEST_WITHOUT_READING = 60  # a stall, or two corrections that cancel out, changes no count
_DRAWS_BETWEEN_READINGS = 100


class TargetKeeper:
    def __init__(self, ledger: Ledger, config: Callable[[], InForce], refresh: Callable[[], Awaitable[None]]) -> None:
        self._ledger = ledger
        self._config = config
        self._refresh = refresh  # brings what was just recorded into the config
        self._due: dict[str, float] = {}
        self._summaries: dict[str, dict[str, object]] = {}  # by workspace and schema, as last acted on
        self._pause = 0.0

    async def step(self) -> None:
        for name in self._config().workspaces:
            if time.monotonic() >= self._due.get(name, 0):
                self._pause = 0
                with suppress(GatewayError):  # logged by the ledger; one workspace's slow query must not stop the rest
                    await self._keep(name)
                self._due[name] = time.monotonic() + min(self._pause, _LONGEST_PAUSE)

    async def _keep(self, name: str) -> None:
        config = self._config()
        if (workspace := config.workspaces.get(name)) is None:
            return
        guarded = [it for it in workspace.rollouts.values() if it.guard and it.mode == "canary"]
        audited = [it for it in workspace.served_schemas if workspace.audit_rate and (it.max_errors or guarded)]
        summaries = {schema.label: await self._read(_summary, workspace, schema) for schema in audited}
        changed = [it for it in audited if summaries[it.label] != self._summaries.get(name, {}).get(it.label)]
        while audited and name not in self._summaries and await self._ledger.write(complete_old_rows, name):
            pass
        for rollout in (rollout for rollout in guarded if not workspace.stop_of(rollout)):
            await self._guard(config, workspace, rollout, any(it.name == rollout.baseline.name for it in changed))
        for schema in changed:
            for question in schema.max_errors:
                if moves := await self._read(find_moves, config, workspace, schema, question):
                    await self._ledger.write(record_moves, name, moves)
                    await self._refresh()
        if audited:
            self._summaries[name] = summaries

    async def _guard(self, config: InForce, workspace: Workspace, rollout: Rollout, has_new_labels: bool) -> None:
        if cause := await self._read(cause_to_stop, config, workspace, rollout, has_new_labels):
            report = await self._read(rollout_report, config, workspace.name, rollout.name)
            await self._ledger.write(switch, rollout, report, cause, None)
            await self._refresh()

    async def _read(self, query: Callable[..., T], *arguments: Any) -> T:
        def timed(connection: Connection) -> T:
            started, worked = time.monotonic(), time.thread_time()
            try:
                return query(connection, *arguments)
            finally:
                self._pause += (time.thread_time() - worked) * _PAUSE_PER_SECOND_OF_WORK
                self._pause += (time.monotonic() - started) * _PAUSE_PER_SECOND_OF_WAITING

        return await self._ledger.poll(timed)


def _summary(connection: Connection, workspace: Workspace, schema: Schema) -> object:
    """While this stays the same, the schema's labels need not be read again."""
    standings = {stream: standing for stream, standing in workspace.standings.items() if stream.schema == schema.label}
    draws_more = any(standing.draws_more for standing in standings.values())
    counts = {
        key: count if key[-1] in LABELLED else draws_more and count // _DRAWS_BETWEEN_READINGS
        for key, count in verdict_counts(connection, workspace.name, schema.label).items()
    }
    rules = [schema.terms(question) for question in schema.max_errors], [it.name for it in workspace.rollouts.values()]
    return counts, standings, rules, time.monotonic() // _LONGEST_WITHOUT_READING
