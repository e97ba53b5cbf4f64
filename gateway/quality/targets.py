"""Each question's error on live traffic against its target, from the labels on decisions drawn for audit."""

from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import NamedTuple

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, func, select

from gateway.domain.schemas import Schema
from gateway.quality.monitor import Monitor, Status
from gateway.store.reading.paging import within
from gateway.store.rows.row import time_of
from gateway.store.tables import audits

_SNAPSHOTS = 40
_ANSWERS_TO_RETIRE = 200
_SILENCES_TO_RETIRE = 10
_IS_LABELLED = audits.c.verdict.in_(("right", "wrong"))
_IS_WRONG = audits.c.verdict == "wrong"


class Stream(NamedTuple):
    """One model's answers to one question of one schema version, in one workspace."""

    workspace: str
    schema: str
    question: str
    model: str


class Quality(Struct, kw_only=True, rename="camel"):
    """The counts are of drawn answers that were accepted. `skipped` ones were labelled "cannot tell".

    `errorLow` and `errorHigh` are 95% bounds, from the latest `recent` labels. `moreLabels` is about how many would
    settle an `unknown` status, and null if the error is too near the target to tell. A model is `retired` once it has
    stopped answering the question, and others have taken over.
    """

    workspace: str
    schema: str
    question: str
    model: str
    max_error: float | None
    labelled: int
    wrong: int
    waiting: int
    skipped: int
    recent: int
    error_low: float
    error_high: float
    status: Status
    more_labels: int | None
    retired: bool


class QualityList(Struct):
    items: list[Quality]


class Snapshot(NamedTuple):
    """The bounds on the recent error, as of the labelled decision that was made at `time`."""

    time: datetime
    labelled: int
    error_low: float
    error_high: float
    status: Status


class _Drawn(NamedTuple):
    waiting: int
    skipped: int
    has_other_models: bool


def list_quality(connection: Connection, workspace: str | None, schemas: Mapping[str, Schema]) -> QualityList:
    """`schemas` is keyed by name@version, and gives the targets."""
    found = _streams(connection, within(audits, workspace))
    return QualityList([_replay(connection, stream, drawn, schemas, snapshots=0)[0] for stream, drawn in found.items()])


def quality_of(
    connection: Connection, stream: Stream, schemas: Mapping[str, Schema]
) -> tuple[Quality, list[Snapshot]] | None:
    """With evenly spaced snapshots, of which the last is as things stand. None if nothing has been drawn."""
    drawn = _streams(connection, _answers_to(stream)).get(stream)
    return None if drawn is None else _replay(connection, stream, drawn, schemas, _SNAPSHOTS)


def _streams(connection: Connection, conditions: list[ColumnElement[bool]]) -> dict[Stream, _Drawn]:
    stream = (audits.c.workspace, audits.c.schema_label, audits.c.question, audits.c.model)
    unlabelled = [func.count().filter(audits.c.accepted, audits.c.verdict == kind) for kind in ("waiting", "skipped")]
    rows = connection.execute(select(*stream, *unlabelled).where(*conditions).group_by(*stream).order_by(*stream)).all()
    models_per_question = Counter(row[:3] for row in rows)
    return {Stream(*row[:4]): _Drawn(row[4], row[5], models_per_question[row[:3]] > 1) for row in rows}


def _replay(
    connection: Connection, stream: Stream, drawn: _Drawn, schemas: Mapping[str, Schema], snapshots: int
) -> tuple[Quality, list[Snapshot]]:
    target = schemas[stream.schema].max_errors.get(stream.question) if stream.schema in schemas else None
    query = select(audits.c.decision_id, _IS_WRONG).where(*_labels_in(stream)).order_by(audits.c.decision_id)
    labels = connection.execute(query).all()
    shown = {len(labels) * step // snapshots for step in range(1, snapshots + 1)}
    monitor, history = Monitor(target), []
    for count, (decision_id, wrong) in enumerate(labels, 1):
        monitor.add(wrong)
        if count in shown:
            time = datetime.fromtimestamp(time_of(decision_id) / 1e6, UTC)
            history.append(Snapshot(time, count, *monitor.interval(), monitor.status()))
    low, high = monitor.interval()
    quality = Quality(
        **stream._asdict(),
        max_error=target,
        labelled=monitor.labelled,
        wrong=monitor.wrong,
        waiting=drawn.waiting,
        skipped=drawn.skipped,
        recent=monitor.recent()[1],
        error_low=low,
        error_high=high,
        status=monitor.status(),
        more_labels=monitor.labels_to_settle(),
        retired=drawn.has_other_models and _is_retired(connection, stream),
    )
    return quality, history


def _answers_to(stream: Stream) -> list[ColumnElement[bool]]:
    column = audits.c
    return [
        column.workspace == stream.workspace,
        column.schema_label == stream.schema,
        column.question == stream.question,
    ]


def _labels_in(stream: Stream) -> list[ColumnElement[bool]]:
    return [*_answers_to(stream), audits.c.model == stream.model, audits.c.accepted, _IS_LABELLED]


def _is_retired(connection: Connection, stream: Stream) -> bool:
    """A model that answers only escalations, or a small canary, is often silent for long and yet is still in use."""
    own = select(func.count(), func.min(audits.c.decision_id), func.max(audits.c.decision_id))
    answers, first_id, last_id = connection.execute(
        own.where(*_answers_to(stream), audits.c.model == stream.model)
    ).one()
    of_others = select(func.count(), func.count().filter(audits.c.decision_id > last_id))
    others = (audits.c.model != stream.model, audits.c.decision_id > first_id)
    since_first, since_last = connection.execute(of_others.where(*_answers_to(stream), *others)).one()
    usual_silence = (since_first - since_last) / answers
    return bool(since_last >= max(_ANSWERS_TO_RETIRE, _SILENCES_TO_RETIRE * usual_silence))
