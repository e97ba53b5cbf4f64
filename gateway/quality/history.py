"""How a stream's error, threshold and share automated have moved over time."""

from datetime import datetime
from itertools import pairwise
from statistics import fmean, median_low
from typing import NamedTuple

from sqlalchemy import Connection

from gateway.domain.standings import STANDING, MoveCause, Status
from gateway.quality.audits import Audit
from gateway.quality.monitor import Monitor
from gateway.store.changes import change_history

_POINTS = 40
_LEAST_ANSWERS_IN_A_POINT = 20
_CHANGES_READ = 200


class Snapshot(NamedTuple):
    """The bounds on the recent error, as of the labelled decision that was made at `time`."""

    time: datetime
    labelled: int
    error_low: float
    error_high: float
    status: Status


class Automation(NamedTuple):
    """What was done with the drawn answers up to `time`. A threshold that accepts nothing is given as 1."""

    time: datetime
    automated: float
    threshold: float


class ThresholdMove(NamedTuple):
    time: datetime
    old: float | None
    new: float | None
    cause: MoveCause | None  # None where an edit of the schema made it start again


def error_history(audit: Audit) -> list[Snapshot]:
    """Evenly spaced among the labels. The last is as things stand."""
    shown = {len(audit.counted) * step // _POINTS for step in range(1, _POINTS + 1)}
    monitor, history = Monitor(audit.target), []
    for count, answer in enumerate(audit.counted, 1):
        monitor.add(bool(answer.is_wrong))
        if count in shown:
            history.append(Snapshot(answer.time, count, *monitor.interval(), monitor.status()))
    return history


def automation_history(audit: Audit) -> list[Automation]:
    answers = audit.answers
    size = max(_LEAST_ANSWERS_IN_A_POINT, len(answers) // _POINTS)
    groups = (answers[max(0, end - size) : end] for end in reversed(range(len(answers), 0, -size)))
    return [
        Automation(
            group[-1].time,
            fmean(answer.was_accepted for answer in group),
            median_low(1.0 if answer.threshold is None else answer.threshold for answer in group),
        )
        for group in groups
    ]


def threshold_moves(connection: Connection, audit: Audit) -> list[ThresholdMove]:
    """The latest ones, newest first."""
    changes = change_history(connection, STANDING, audit.workspace, audit.stream.name, _CHANGES_READ)
    thresholds = [change.value.threshold if change.value else None for change in changes]
    if len(changes) < _CHANGES_READ:
        thresholds.append(None)
    return [
        ThresholdMove(change.time, old, new, change.value.cause if change.value else "evidence_changed")
        for change, (new, old) in zip(changes, pairwise(thresholds), strict=False)
        if new != old
    ]
