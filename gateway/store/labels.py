"""The right answers to a stored decision: reviewers' labels, and the application's own feedback."""

from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace
from sqlalchemy import Connection, update

from gateway.domain.errors import GatewayError, Reason, malformed, quoted
from gateway.domain.labels import Label, allowed_labels, flattened, read_labels
from gateway.domain.question_format import write_questions
from gateway.domain.questions import QuestionSet
from gateway.domain.records import DecisionRecord, LabelRecord
from gateway.store.reading.paging import is_decision_id
from gateway.store.reading.queries import find_questions, find_row, no_such_decision
from gateway.store.rows.indexing import reindex
from gateway.store.rows.rewriting import lock_rows
from gateway.store.rows.row import Row, json_text, labels_of, to_record
from gateway.store.rows.storing import index_old_rows
from gateway.store.tables import decisions


def add_feedback(
    connection: Connection, workspace: str | None, decision_id: str, value: dict[str, Any]
) -> DecisionRecord:
    """It replaces earlier feedback."""
    row, questions = _locked(connection, workspace, decision_id)
    read_labels(value, questions)
    feedback = json_text({"value": value})
    connection.execute(update(decisions).where(decisions.c.id == row.id).values(feedback=feedback))
    return _record(replace(row, feedback=feedback), questions)


def add_labels(
    connection: Connection, workspace: str | None, decision_id: str, value: dict[str, Any], author: str | None
) -> DecisionRecord:
    """They replace earlier labels of the same questions. None means "cannot tell"."""
    row, questions = _locked(connection, workspace, decision_id)
    if row.purpose == "shadow":
        raise malformed("That decision is a shadow: label its `parent`, which scores both.")
    now = datetime.now(UTC)
    added = {name: LabelRecord(label, author, now) for name, label in _checked_labels(value, questions).items()}
    return _record(_store_labels(connection, row, labels_of(row) | added), questions)


def remove_labels(connection: Connection, workspace: str | None, decision_id: str, names: list[str]) -> DecisionRecord:
    row, questions = _locked(connection, workspace, decision_id)
    kept = {name: label for name, label in labels_of(row).items() if name not in names}
    return _record(_store_labels(connection, row, kept), questions)


def replace_labels(connection: Connection, row: Row, labels: str | None) -> Row:
    """`row` is as it is stored now, and `labels` is its column's new text. The caller commits."""
    index_old_rows(connection, [row])
    connection.execute(update(decisions).where(decisions.c.id == row.id).values(labels=labels))
    labelled = replace(row, labels=labels)
    reindex(connection, [row], [labelled])
    return labelled


def _store_labels(connection: Connection, row: Row, labels: dict[str, LabelRecord]) -> Row:
    return replace_labels(connection, row, json_text(labels) if labels else None)


def _locked(connection: Connection, workspace: str | None, decision_id: str) -> tuple[Row, QuestionSet]:
    """Locked before it is read, so that two reviewers who label at once both keep their labels."""
    if is_decision_id(decision_id):
        lock_rows(connection, [decision_id])
    row = find_row(connection, workspace, decision_id)
    if row is None:
        raise no_such_decision()
    questions = find_questions(connection, to_record(row).fingerprint)
    if questions is None:
        raise GatewayError(Reason.MALFORMED, "That request was refused before it had questions to answer.")
    return row, questions


def _checked_labels(value: dict[str, Any], questions: QuestionSet) -> dict[str, Label | None]:
    given: dict[str, Any] = {}
    for name, label in flattened(value, questions):
        if name in given:
            raise malformed(f"{quoted(name)} is given twice.")
        allowed_labels(name, questions)  # refuses what is not a question
        given[name] = label
    known = {name: label for name, label in given.items() if label is not None}
    return given | read_labels(known, questions) if known or not given else given


def _record(row: Row, questions: QuestionSet) -> DecisionRecord:
    return replace(to_record(row), questions=write_questions(questions))
