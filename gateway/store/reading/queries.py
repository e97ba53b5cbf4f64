"""Reading single decisions, runs and questions. `workspace=None` reads every workspace."""

from datetime import datetime, timedelta
from typing import Any

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, select

from gateway.domain.errors import GatewayError, Reason
from gateway.domain.money import to_usd
from gateway.domain.question_format import write_questions
from gateway.domain.questions import QuestionSet
from gateway.domain.records import DecisionRecord, id_prefix
from gateway.store.reading.handoffs import update_notices
from gateway.store.reading.paging import EPOCH, MAX_PAGE, Page, Window, checked_cursor, is_decision_id, within
from gateway.store.rows.batches import MAX_BATCH_BYTES, leading_rows
from gateway.store.rows.row import Row, StoredQuestions, from_stored, time_of, to_record
from gateway.store.tables import decisions, question_sets, runs


class RunSummary(Struct, rename="camel"):
    id: str
    workspace: str
    time: datetime
    decisions: int
    cost_usd: float | None


class Run(RunSummary, rename="camel"):
    """`steps` are oldest first. `next` is the cursor for more of them, in a run too long or large for one page."""

    steps: list[DecisionRecord]
    next: str | None


def find_row(connection: Connection, workspace: str | None, decision_id: str) -> Row | None:
    query = select(decisions).where(decisions.c.id == decision_id, *within(decisions, workspace))
    stored = connection.execute(query).first() if is_decision_id(decision_id) else None
    return from_stored(stored) if stored else None


def is_stored(connection: Connection, decision_id: str) -> bool:
    return connection.scalar(select(decisions.c.id).where(decisions.c.id == decision_id)) is not None


def find_decision(connection: Connection, workspace: str | None, decision_id: str) -> DecisionRecord | None:
    row = find_row(connection, workspace, decision_id)
    return _with_questions(connection, [row])[0] if row else None


def no_such_decision() -> GatewayError:
    return GatewayError(Reason.NOT_FOUND, "This workspace has no decision with that id.")


def list_runs(connection: Connection, workspace: str | None, window: Window) -> Page[RunSummary]:
    limit = min(window.limit, MAX_PAGE)
    query = select(runs).where(*within(runs, workspace), *window.holds(runs.c.first_id))
    found = connection.execute(query.order_by(runs.c.first_id.desc()).limit(limit + 1)).all()
    cursor = found[limit - 1].first_id if len(found) > limit else None
    return Page([RunSummary(*_summary(run)) for run in found[:limit]], cursor)


def workspaces_with_run(connection: Connection, workspace: str | None, run: str) -> list[str]:
    query = select(runs.c.workspace).where(runs.c.run == run, *within(runs, workspace))
    return sorted(connection.scalars(query))


def find_run(connection: Connection, workspace: str, run: str, window: Window) -> Run | None:
    summary = connection.execute(select(runs).where(runs.c.run == run, runs.c.workspace == workspace)).first()
    if summary is None:
        return None
    limit, after = min(window.limit, MAX_PAGE), checked_cursor(window.cursor or id_prefix(0))
    query = select(decisions.c.id).where(decisions.c.run == run, *within(decisions, workspace), decisions.c.id > after)
    ids = connection.scalars(query.order_by(decisions.c.id).limit(limit + 1)).all()
    steps = _with_questions(connection, leading_rows(connection, ids[:limit])[0])
    return Run(*_summary(summary), steps, steps[-1].id if steps and steps[-1].id != ids[-1] else None)


def find_questions(connection: Connection, fingerprint: str | None) -> QuestionSet | None:
    body = connection.scalar(select(question_sets.c.body).where(question_sets.c.fingerprint == fingerprint).limit(1))
    if body is None:
        return None
    stored = msgspec.json.decode(body, type=StoredQuestions)
    return QuestionSet(stored.questions, stored.scales)


def served_fingerprints(connection: Connection, labels: list[str]) -> list[tuple[str, str]]:
    query = select(question_sets.c.schema_label, question_sets.c.fingerprint)
    return [(row[0], row[1]) for row in connection.execute(query.where(question_sets.c.schema_label.in_(labels)))]


def decisions_with_feedback(connection: Connection, workspace: str | None, label: str) -> list[DecisionRecord]:
    """Oldest first."""
    query = select(decisions).where(decisions.c.schema_label == label, decisions.c.feedback.is_not(None))
    # Filtered and sorted here, so that the database uses the small index of decisions with feedback.
    rows = [from_stored(stored) for stored in connection.execute(query) if workspace in (None, stored.workspace)]
    return [to_record(row) for row in sorted(rows, key=lambda row: row.id)]


def _summary(run: Any) -> tuple[str, str, datetime, int, float | None]:
    started = EPOCH + timedelta(microseconds=time_of(run.first_id))
    return run.run, run.workspace, started, run.decisions, None if run.unpriced else to_usd(run.cost)


def _with_questions(connection: Connection, rows: list[Row]) -> list[DecisionRecord]:
    """As many of the first rows as fit in a batch, given that each repeats its questions."""
    records, total = [], 0
    written: dict[str | None, tuple[dict[str, Any] | None, int]] = {}
    for row in rows:
        record = to_record(row)
        if record.fingerprint not in written:
            questions = find_questions(connection, record.fingerprint)
            written[record.fingerprint] = (write_questions(questions), len(questions.json)) if questions else (None, 0)
        record.questions, size = written[record.fingerprint]
        records.append(record)
        total += len(row.record) + size
        if total >= MAX_BATCH_BYTES:
            break
    update_notices(connection, records)
    return records
