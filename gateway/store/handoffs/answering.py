"""Answering a hand-off with the labels that a person gave."""

import msgspec
from sqlalchemy import Connection

from gateway.domain.labels import allowed_labels
from gateway.domain.questions import QuestionSet
from gateway.domain.records import DecisionRecord
from gateway.store.handoffs.ending import end_handoffs, stop_sharing
from gateway.store.reading.handoffs import find_asked_row
from gateway.store.reading.queries import find_row
from gateway.store.rows.facts import flat_values
from gateway.store.rows.row import to_record


def asked_questions(record: DecisionRecord, questions: QuestionSet) -> list[str]:
    """Those that the hand-off of this decision needs a person for."""
    return record.unsure if record.value else [*questions.questions]


def answer_with_labels(
    connection: Connection, labelled: DecisionRecord, questions: QuestionSet, author: str | None
) -> None:
    """If the decision has an open hand-off, and its labels cover what that asks. An answer that was sent stays."""
    row = find_asked_row(connection, labelled.workspace, labelled.handoff.id if labelled.handoff else labelled.id)
    if row and row.status == "answered":
        sent = flat_values(msgspec.json.decode(row.value), labelled.labels)
        differing = {name: label.value for name, label in labelled.labels.items() if label.value != sent[name]}
        if any(value is not None or name in asked_questions(labelled, questions) for name, value in differing.items()):
            stop_sharing(connection, [row.id])
    opener = row and row.status == "open" and find_row(connection, row.workspace, row.id)
    if not opener:
        return
    record = to_record(opener)
    labels = record.labels | labelled.labels
    asked = asked_questions(record, questions)
    # A label may be an option that only a shadow has, which the caller would not know.
    if not all(name in labels and labels[name].value in (None, *allowed_labels(name, questions)) for name in asked):
        return
    if any(labels[name].value is None for name in asked):
        end_handoffs(connection, [row.id], "declined", author)
        return
    value = record.value or {}
    for name in asked:
        questions.place(value, name, labels[name].value)
    end_handoffs(connection, [row.id], "answered", author, value)
