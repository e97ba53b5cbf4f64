"""Stopping a canary that is shown to be worse than its baseline, and stopping or resuming any rollout by hand."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta

import msgspec
from msgspec.structs import astuple, replace
from sqlalchemy import Connection, func, select

from gateway.domain.events import NewEvent
from gateway.domain.records import id_prefix
from gateway.domain.standings import SWITCH, Resumption, Stop, StopCause, Switch, Tally
from gateway.quality.audits import InForce
from gateway.quality.comparison import Counts, is_shown_commoner
from gateway.quality.intervals import RISK
from gateway.quality.rollout_errors import rollout_errors
from gateway.quality.rollout_reports import RolloutReport
from gateway.store.changes import announce_changes, change_history, record_change
from gateway.store.events import record_events
from gateway.store.reading.paging import microseconds
from gateway.store.tables import HOUR_US, traffic
from gateway.workspaces.rollouts import Rollout
from gateway.workspaces.workspace import Workspace

_LOOKS_BACK = timedelta(days=30)


def shown_worse(spans: Mapping[StopCause, Sequence[Counts]]) -> StopCause | None:
    """The three ways of being worse share the risk of stopping a canary that is not."""
    return next((cause for cause, counts in spans.items() if is_shown_commoner(counts, RISK / 3)), None)


def traffic_spans(hours: Sequence[tuple[Tally, Tally]]) -> dict[StopCause, list[Counts]]:
    """From each hour's tallies, the candidate's first."""
    return {
        "failures": [Counts(ours.failed, ours.decisions, theirs.failed, theirs.decisions) for ours, theirs in hours],
        "unsure": [
            Counts(ours.unsure, ours.decisions - ours.failed, theirs.unsure, theirs.decisions - theirs.failed)
            for ours, theirs in hours
        ],
    }


def cause_to_stop(
    connection: Connection, config: InForce, workspace: Workspace, rollout: Rollout, has_new_labels: bool
) -> StopCause | None:
    resumption = workspace.switches.get(rollout.candidate_name, Switch()).resumption
    since = max(resumption.at if resumption else datetime.min.replace(tzinfo=UTC), datetime.now(UTC) - _LOOKS_BACK)
    hours = _tallies(connection, workspace.name, rollout, since)
    if resumption and (sides := hours.get(microseconds(resumption.at) // HOUR_US)):
        for variant, earlier in resumption.earlier.items():
            sides[variant] = _combined(sides[variant], earlier, -1)
    spans = traffic_spans([(sides["candidate"], sides["baseline"]) for sides in hours.values()])
    if rollout.candidate.automatic and not _borrows_thresholds(workspace, rollout):  # it begins unsure of everything
        del spans["unsure"]
    if has_new_labels:
        errors = rollout_errors(connection, config, workspace.name, rollout.name)
        spans["error"] = errors.spans(id_prefix(microseconds(since)))
    return shown_worse(spans)


def switch(
    connection: Connection, rollout: Rollout, report: RolloutReport, cause: StopCause | None, actor: str | None
) -> RolloutReport:
    """Stop it for a cause, or with None resume it. Doing either twice changes nothing."""
    now, workspace = datetime.now(UTC), report.workspace
    announce_changes(connection)  # which also waits for another replica that is doing the same
    past = change_history(connection, SWITCH, workspace, rollout.candidate_name, 1)
    stop = past[0].value.stop if past and past[0].value else None
    if (stop is None) == (cause is None):
        return replace(report, stopped=stop)
    if cause:
        change = Switch(stop=Stop(now, actor, cause))
    else:
        earlier = _tallies(connection, workspace, rollout, now).get(microseconds(now) // HOUR_US, {})
        change = Switch(resumption=Resumption(now, dict(earlier)))
    report = replace(report, stopped=change.stop)
    record_change(connection, SWITCH, workspace, rollout.candidate_name, change, actor)
    data = msgspec.to_builtins(report) | {"cause": cause or "manual"}
    record_events(connection, NewEvent("rollout.stopped" if cause else "rollout.resumed", workspace, data, actor))
    return report


def _borrows_thresholds(workspace: Workspace, rollout: Rollout) -> bool:
    """Whether the candidate is another connection to a model that has proven them."""
    standings, connection = workspace.standings, rollout.name.connection
    borrowed = {
        stream.question
        for stream in standings
        if connection and (stream.schema, stream.canary) == (rollout.candidate.label, connection)
        if (own := standings.get(stream._replace(canary=None))) and own.threshold is not None
    }
    return borrowed >= rollout.candidate.automatic


def _tallies(connection: Connection, workspace: str, rollout: Rollout, since: datetime) -> dict[int, dict[str, Tally]]:
    """By hour and variant."""
    column = traffic.c
    group = column.first_hour, column.variant, column.outcome
    query = select(*group, func.sum(column.decisions), func.sum(column.unsure)).group_by(*group)
    query = query.where(column.hours == 1, column.first_hour >= microseconds(since) // HOUR_US)
    hours: dict[int, dict[str, Tally]] = defaultdict(lambda: defaultdict(Tally))
    for hour, variant, outcome, count, unsure in connection.execute(
        query.where(column.workspace == workspace, column.rollout == rollout.identity)
    ):
        found = Tally(int(count), 0, int(unsure)) if outcome == "ok" else Tally(int(count), int(count))
        hours[hour][variant] = _combined(hours[hour][variant], found)
    return hours


def _combined(one: Tally, other: Tally, sign: int = 1) -> Tally:
    return Tally(*(max(0, ours + sign * theirs) for ours, theirs in zip(astuple(one), astuple(other), strict=True)))
