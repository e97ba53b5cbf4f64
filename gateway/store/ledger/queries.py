"""Reading decisions and runs. `workspace=None` reads all of them, which only commands do."""

from datetime import UTC, datetime, timedelta
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, Table, select, update

from gateway.domain.errors import malformed
from gateway.domain.money import to_usd
from gateway.domain.question_format import write_questions
from gateway.domain.questions import QuestionSet
from gateway.domain.records import DecisionRecord, id_prefix
from gateway.store.ledger.rows import StoredQuestions
from gateway.store.tables import decisions, question_sets, runs

T = TypeVar("T")

MAX_PAGE = 1000
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_RECORD = msgspec.json.Decoder(DecisionRecord)


class Window(Struct, frozen=True):
    """Which part of a list: `until` is excluded, and `cursor` is an earlier page's `next`."""

    limit: int = 100
    cursor: str | None = None
    since: datetime | None = None
    until: datetime | None = None


class Page(Struct, Generic[T]):
    items: list[T]
    next: str | None


class RunSummary(Struct, rename="camel"):
    id: str
    workspace: str
    time: datetime
    decisions: int
    cost_usd: float | None


class Run(RunSummary, rename="camel"):
    """`steps` are oldest first. `next` is the cursor for more of them, in a run longer than `limit`."""

    steps: list[DecisionRecord]
    next: str | None


def list_decisions(connection: Connection, workspace: str | None, window: Window) -> Page[DecisionRecord]:
    rows, cursor = _newest_first(connection, decisions, decisions.c.id, workspace, window)
    return Page([to_record(row.record, row.feedback) for row in rows], cursor)


def list_runs(connection: Connection, workspace: str | None, window: Window) -> Page[RunSummary]:
    rows, cursor = _newest_first(connection, runs, runs.c.first_id, workspace, window)
    return Page([RunSummary(*_summary(row)) for row in rows], cursor)


def find_decision(connection: Connection, workspace: str, decision_id: str) -> DecisionRecord | None:
    query = select(decisions).where(decisions.c.id == decision_id, decisions.c.workspace == workspace)
    row = connection.execute(query).first()
    return _with_questions(connection, [to_record(row.record, row.feedback)])[0] if row else None


def find_runs(connection: Connection, workspace: str | None, run: str, window: Window) -> list[Run]:
    """The runs of this id: at most one in each workspace."""
    found = []
    for summary in connection.execute(select(runs).where(runs.c.run == run, *within(runs, workspace))).all():
        steps = select(decisions).where(
            decisions.c.run == run,
            decisions.c.workspace == summary.workspace,
            decisions.c.id > _id_cursor(window.cursor or id_prefix(0)),
        )
        rows = connection.execute(steps.order_by(decisions.c.id).limit(window.limit + 1)).all()
        records = _with_questions(connection, [to_record(row.record, row.feedback) for row in rows[: window.limit]])
        found.append(Run(*_summary(summary), records, records[-1].id if len(rows) > window.limit else None))
    return found


def find_questions(connection: Connection, fingerprint: str | None) -> QuestionSet | None:
    body = connection.scalar(select(question_sets.c.body).where(question_sets.c.fingerprint == fingerprint).limit(1))
    if body is None:
        return None
    stored = msgspec.json.decode(body, type=StoredQuestions)
    return QuestionSet(stored.questions, stored.scales)


def served_fingerprints(connection: Connection, labels: list[str]) -> list[tuple[str, str]]:
    query = select(question_sets.c.schema_label, question_sets.c.fingerprint)
    return [(row[0], row[1]) for row in connection.execute(query.where(question_sets.c.schema_label.in_(labels)))]


def set_feedback(connection: Connection, decision_id: str, feedback: dict[str, Any]) -> None:
    text = msgspec.json.encode(feedback).decode()
    connection.execute(update(decisions).where(decisions.c.id == decision_id).values(feedback=text))
    connection.commit()


def decisions_with_feedback(connection: Connection, workspace: str | None, label: str) -> list[DecisionRecord]:
    query = select(decisions).where(decisions.c.schema_label == label, decisions.c.feedback.is_not(None))
    rows = [row for row in connection.execute(query) if workspace in (None, row.workspace)]
    return [to_record(row.record, row.feedback) for row in sorted(rows, key=lambda row: row.id)]


def to_record(text: str, feedback: str | None = None) -> DecisionRecord:
    record = _RECORD.decode(text)
    record.feedback = msgspec.json.decode(feedback) if feedback else None
    return record


def parse_time(text: str, name: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise malformed(f"`{name}` must be a date or a time, such as 2026-12-01 or 2026-12-01T09:30:00Z.") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def microseconds(moment: datetime) -> int:
    return max(0, (moment - EPOCH) // timedelta(microseconds=1))


def within(table: Table, workspace: str | None) -> list[ColumnElement[bool]]:
    return [] if workspace is None else [table.c.workspace == workspace]


def _newest_first(
    connection: Connection, table: Table, order: ColumnElement[str], workspace: str | None, window: Window
) -> tuple[list[Any], str | None]:
    query = select(table).where(*within(table, workspace)).order_by(order.desc()).limit(window.limit + 1)
    if window.since:
        query = query.where(order >= id_prefix(microseconds(window.since)))
    ends = [id_prefix(microseconds(window.until))] if window.until else []
    ends += [_id_cursor(window.cursor)] if window.cursor else []
    rows = list(connection.execute(query.where(order < min(ends)) if ends else query))
    return rows[: window.limit], rows[window.limit - 1]._mapping[order] if len(rows) > window.limit else None


def _id_cursor(cursor: str) -> str:
    if not (cursor.startswith("dec_") and cursor[4:].isalnum()):
        raise malformed("`cursor` must be the `next` of an earlier page.")
    return cursor


def _summary(row: Any) -> tuple[str, str, datetime, int, float | None]:
    started = EPOCH + timedelta(microseconds=int(row.first_id[4 : len(id_prefix(0))], 16))
    return row.run, row.workspace, started, row.decisions, None if row.unpriced else to_usd(row.cost)


def _with_questions(connection: Connection, records: list[DecisionRecord]) -> list[DecisionRecord]:
    found = {it: find_questions(connection, it) for it in {record.fingerprint for record in records}}
    written = {fingerprint: write_questions(questions) for fingerprint, questions in found.items() if questions}
    for record in records:
        record.questions = written.get(record.fingerprint)
    return records
