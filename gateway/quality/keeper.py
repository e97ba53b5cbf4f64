"""The job that keeps each error target: it moves thresholds, raises alarms and stops canaries."""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection

from gateway.domain.errors import GatewayError
from gateway.domain.events import NewEvent
from gateway.domain.schemas import Schema
from gateway.domain.standings import STANDING, Standing, Stream
from gateway.quality.audits import Audit, InForce
from gateway.quality.guard import cause_to_stop, switch
from gateway.quality.rollout_reports import rollout_report
from gateway.quality.targets import Quality, item_of, quality_of
from gateway.quality.tuning import with_tuned_threshold
from gateway.store.changes import announce_changes, change_history, record_change
from gateway.store.events import record_events
from gateway.store.ledger import Ledger
from gateway.store.reading.audits import complete_old_rows
from gateway.workspaces.workspace import Workspace

T = TypeVar("T")

_PAUSE_PER_SECOND_OF_WORK = 20  # a workspace with many labels is looked at less often
_LONGEST_PAUSE = 300
_MOST_MODELS = 20  # for one question: callers can make up models' names, and every replica holds every standing


class Move(NamedTuple):
    stream: Stream
    old: Standing | None
    new: Standing | None
    events: list[NewEvent]


class TargetKeeper:
    def __init__(self, ledger: Ledger, config: Callable[[], InForce], refresh: Callable[[], Awaitable[None]]) -> None:
        self._ledger = ledger
        self._config = config
        self._refresh = refresh  # brings what was just recorded into the config
        self._due: dict[str, float] = {}
        self._completed: set[str] = set()
        self._seconds_worked = 0.0

    async def step(self) -> None:
        for name in self._config().workspaces:
            if time.monotonic() >= self._due.get(name, 0):
                self._seconds_worked = 0
                with suppress(GatewayError):  # logged by the ledger; one workspace's slow query must not stop the rest
                    await self._keep(name)
                pause = min(self._seconds_worked * _PAUSE_PER_SECOND_OF_WORK, _LONGEST_PAUSE)
                self._due[name] = time.monotonic() + pause

    async def _keep(self, name: str) -> None:
        config = self._config()
        if (workspace := config.workspaces.get(name)) is None:
            return
        for rollout in workspace.rollouts.values():
            is_guarded = rollout.guard and rollout.mode == "canary" and not workspace.stop_of(rollout)
            if is_guarded and (cause := await self._read(cause_to_stop, config, workspace, rollout)):
                report = await self._read(rollout_report, config, name, rollout.name)
                await self._ledger.write(switch, rollout, report, cause, None)
                await self._refresh()
        if not workspace.audit_rate:
            return
        while name not in self._completed and await self._ledger.write(complete_old_rows, name):
            pass
        self._completed.add(name)
        for schema in workspace.served_schemas:
            for question in schema.max_errors:
                if moves := await self._read(find_moves, config, workspace, schema, question):
                    await self._ledger.write(record_moves, name, moves)
                    await self._refresh()

    async def _read(self, query: Callable[..., T], *arguments: Any) -> T:
        def timed(connection: Connection) -> T:
            started = time.thread_time()
            try:
                return query(connection, *arguments)
            finally:
                self._seconds_worked += time.thread_time() - started

        return await self._ledger.poll(timed)


def find_moves(
    connection: Connection, config: InForce, workspace: Workspace, schema: Schema, question: str
) -> list[Move]:
    found = quality_of(connection, config, workspace.name, schema.label, question)
    found.sort(key=lambda pair: (pair[1].retired, -len(pair[0].answers)))
    moves = [_move(workspace, audit, item) for audit, item in found[:_MOST_MODELS] if audit.answers]
    known = {move.stream for move in moves}
    for stream, old in workspace.standings.items():  # one whose answers were all pruned is no longer proven
        if stream[:2] == (schema.label, question) and stream not in known:
            moves.append(Move(stream, old, None, []))
    return [move for move in moves if move.new != move.old]


def record_moves(connection: Connection, workspace: str, moves: list[Move]) -> None:
    """A move that another replica has just made is left out, so that its events are stored once."""
    announce_changes(connection)  # which also waits for that replica
    for move in moves:
        if [past.value for past in change_history(connection, STANDING, workspace, move.stream.name, 1)] != [move.new]:
            record_change(connection, STANDING, workspace, move.stream.name, move.new)
            record_events(connection, *move.events)


def _move(workspace: Workspace, audit: Audit, item: Quality) -> Move:
    assert audit.schema is not None
    old = workspace.standings.get(audit.stream)
    before = old or Standing(terms=audit.schema.terms(audit.stream.question))
    new = replace(before, is_stalled=item.stalled, is_retired=item.retired)
    if audit.is_automatic and audit.stream.canary is None:
        new = with_tuned_threshold(audit, new, datetime.now(UTC))
        if new.threshold != before.threshold:
            item = item_of(audit.under(new), retired=item.retired)
    new = replace(new, status=item.status, announced=new.announced if item.status == "unknown" else item.status)

    data, events = msgspec.to_builtins(item), []
    if new.threshold != before.threshold:
        moved = data | {"oldThreshold": before.threshold, "cause": new.cause}
        events.append(NewEvent("threshold.moved", workspace.name, moved))
    if new.announced != before.announced and not item.retired:
        events.append(NewEvent("target.broken" if new.status == "broken" else "target.holds", workspace.name, data))
    if new.is_stalled and not before.is_stalled:
        events.append(NewEvent("audit.stalled", workspace.name, data))
    return Move(audit.stream, old, new, events)
