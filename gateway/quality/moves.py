"""Finding and storing the changes in where each stream stands, with the events that report them."""

from datetime import UTC, datetime
from typing import NamedTuple

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection

from gateway.domain.events import NewEvent
from gateway.domain.schemas import Schema
from gateway.domain.standings import STANDING, Standing, Stream
from gateway.quality.audits import Audit, InForce
from gateway.quality.targets import Quality, item_of, quality_of
from gateway.quality.tuner import EXTRA_DRAWS
from gateway.quality.tuning import with_tuned_threshold
from gateway.store.changes import announce_changes, change_history, record_change
from gateway.store.events import record_events
from gateway.workspaces.workspace import Workspace

_MOST_MODELS = 20  # for one question: callers can make up models' names, and every replica holds every standing


class Move(NamedTuple):
    stream: Stream
    old: Standing | None
    new: Standing | None
    events: list[NewEvent]


def find_moves(
    connection: Connection, config: InForce, workspace: Workspace, schema: Schema, question: str
) -> list[Move]:
    found = quality_of(connection, config, workspace.name, schema.label, question)
    found.sort(key=lambda pair: (pair[1].retired, -len(pair[0].answers)))
    draws_more = _escalation_needs_draws([audit for audit, item in found if audit.is_automatic and not item.retired])
    moves = [_move(workspace, audit, item, draws_more) for audit, item in found[:_MOST_MODELS] if audit.answers]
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


def _escalation_needs_draws(audits: list[Audit]) -> bool:
    """A draw goes by the first model, so that one draws more while the escalation's model is still learning."""
    if sum(not answer.is_second for audit in audits for answer in audit.answers) >= EXTRA_DRAWS:
        return False
    escalated = (audit for audit in audits if any(it.is_second and not it.is_outdated for it in audit.answers))
    return any(audit.replay.tuner.draws_more() for audit in escalated)


def _move(workspace: Workspace, audit: Audit, item: Quality, draws_more: bool) -> Move:
    assert audit.schema is not None
    old = workspace.standings.get(audit.stream)
    before = old or Standing(terms=audit.schema.terms(audit.stream.question))
    new = replace(before, is_stalled=item.stalled, is_retired=item.retired)
    if audit.is_automatic and audit.stream.canary is None:
        new = with_tuned_threshold(audit, new, datetime.now(UTC))
        new = replace(new, draws_more=new.draws_more or (draws_more and not new.is_stalled))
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
