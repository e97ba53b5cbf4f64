"""The right answers to a stored decision: reviewers' labels, and the application's own feedback."""

import time
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from msgspec.structs import replace
from sqlalchemy import Connection, update

from gateway.domain.errors import GatewayError, Reason, malformed, quoted
from gateway.domain.label_history import as_changes, current_labels
from gateway.domain.labels import Label, allowed_labels, flattened, read_labels
from gateway.domain.question_format import write_questions
from gateway.domain.questions import MAX_OPTIONS, QuestionSet
from gateway.domain.records import DecisionRecord, LabelChange, LabelRecord
from gateway.store.handoffs.answering import answer_with_labels
from gateway.store.reading.handoffs import update_notices
from gateway.store.reading.paging import is_decision_id
from gateway.store.reading.queries import find_questions, find_row, no_such_decision
from gateway.store.reading.search import find_shadow
from gateway.store.rows.indexing import reindex
from gateway.store.rows.rewriting import lock_rows
from gateway.store.rows.row import Row, json_text, label_history_of, to_record
from gateway.store.rows.storing import index_old_rows
from gateway.store.tables import decisions
from providers import Choice

MAX_LABEL_CHANGES = 1000


def add_feedback(
    connection: Connection, workspace: str | None, decision_id: str, value: dict[str, Any]
) -> DecisionRecord:
    """It replaces earlier feedback."""
    row, questions = _locked(connection, workspace, decision_id)
    read_labels(value, questions)
    feedback = json_text({"value": value})
    change = update(decisions).values(feedback=feedback, feedback_us=time.time_ns() // 1000)
    connection.execute(change.where(decisions.c.id == row.id))
    return _record(replace(row, feedback=feedback), questions)


def add_labels(
    connection: Connection,
    workspace: str | None,
    decision_id: str,
    value: dict[str, Any],
    author: str | None,
    blind: bool = True,
) -> DecisionRecord:
    """They replace earlier labels of the same questions, and may answer its hand-off. None means "cannot tell"."""
    row, questions = _locked(connection, workspace, decision_id)
    if row.purpose == "shadow":
        raise malformed("That decision is a shadow: label its `parent`, which scores both.")
    now, history = datetime.now(UTC), label_history_of(row)
    if len(history) > MAX_LABEL_CHANGES + len(questions.questions):
        raise GatewayError(Reason.TOO_LARGE, f"That decision's labels have been changed {MAX_LABEL_CHANGES} times.")
    labels = checked_labels(value, labellable_questions(connection, to_record(row), questions))
    added = as_changes({name: LabelRecord(label, author, now, blind) for name, label in labels.items()})
    record = _record(store_label_history(connection, row, history + added), questions)
    answer_with_labels(connection, record, questions, author)
    update_notices(connection, [record])
    return record


def labellable_questions(connection: Connection, record: DecisionRecord, questions: QuestionSet) -> QuestionSet:
    """A label scores the decision's shadow too, so it may be an option that only the shadow has."""
    shadow = find_shadow(connection, record) if record.variant == "baseline" else None
    theirs = shadow and find_questions(connection, shadow.fingerprint)
    if not theirs:
        return questions
    both = dict(questions.questions)
    for name, own in questions.questions.items():
        if isinstance(own, Choice) and isinstance(other := theirs.questions.get(name), Choice):
            added = {option: about for option, about in other.criteria.items() if option not in own.criteria}
            both[name] = replace(own, criteria=dict(islice((own.criteria | added).items(), MAX_OPTIONS)))
    return QuestionSet(both, questions.stated_scales)


def store_label_history(connection: Connection, row: Row, history: list[LabelChange]) -> Row:
    """`row` is as it is stored now, and is locked. Its labels become those that the history leaves."""
    index_old_rows(connection, [row])
    labels = current_labels(history)
    labelled = replace(row, labels=json_text(labels) if labels else None, label_history=json_text(history))
    change = update(decisions).values(labels=labelled.labels, label_history=labelled.label_history)
    connection.execute(change.where(decisions.c.id == row.id))
    reindex(connection, [row], [labelled])
    return labelled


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


def checked_labels(value: dict[str, Any], questions: QuestionSet) -> dict[str, Label | None]:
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
