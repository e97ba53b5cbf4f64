"""The answers that were drawn for audit, with their labels as they are now."""

from collections.abc import Sequence
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, bindparam, case, func, select, update

from gateway.domain.label_history import completed
from gateway.domain.records import LabelChange, LabelRecord
from gateway.store.reading.paging import within
from gateway.store.rows.audited_answers import AuditedAnswer, audit_labels, audited_answers
from gateway.store.rows.row import json_text
from gateway.store.tables import audits, decisions

LABELLED = ("right", "wrong", "skipped")
MOST_READ = 20_000
_COMPLETED_AT_ONCE = 500
_ROWS_AT_ONCE = 200  # a row that release 1.1 wrote brings its whole record

_ANSWERS = msgspec.json.Decoder(list[AuditedAnswer])
_LABELS = msgspec.json.Decoder(dict[str, LabelRecord])
_HISTORY = msgspec.json.Decoder(list[LabelChange])
_HAS_LABEL = audits.c.verdict.in_(LABELLED)
_WITH_DECISIONS = audits.join(decisions, decisions.c.id == audits.c.decision_id)


def audited_questions(connection: Connection, workspace: str | None) -> Sequence[tuple[str, str, str]]:
    """The workspace, schema and id of each question that has been drawn."""
    named = select(audits.c.workspace, audits.c.schema_label, audits.c.question).where(*within(audits, workspace))
    return [(name, schema, question) for name, schema, question in connection.execute(named.distinct())]


def verdict_counts(connection: Connection, workspace: str, schema: str) -> dict[tuple[str, str, str], int]:
    """By question, model and verdict. It is far cheaper than reading the answers."""
    group = audits.c.question, audits.c.model, audits.c.verdict
    query = select(*group, func.count()).where(audits.c.workspace == workspace, audits.c.schema_label == schema)
    return {
        (question, model, verdict): count
        for question, model, verdict, count in connection.execute(query.group_by(*group))
    }


def drawn_answers(connection: Connection, workspace: str, schema: str, question: str) -> list[AuditedAnswer]:
    """Oldest first: the latest `MOST_READ` labelled ones, and as many again among them and after them."""
    column = audits.c
    own = [column.workspace == workspace, column.schema_label == schema, column.question == question]
    own.append(column.verdict != "erased")  # erasure does not go by the answer, so the rest stay a random sample
    labelled = _newest(connection, question, *own, _HAS_LABEL)
    last = labelled[0].decision_id if labelled else ""
    first = labelled[-1].decision_id if len(labelled) >= MOST_READ else ""
    among = _newest(connection, question, *own, ~_HAS_LABEL, column.decision_id >= first, column.decision_id <= last)
    after = _newest(connection, question, *own, ~_HAS_LABEL, column.decision_id > last)
    return sorted(labelled + among + after, key=lambda answer: answer.decision_id)


def complete_old_rows(connection: Connection, workspace: str) -> bool:
    """Add their answers to some of the rows that release 1.1 wrote, and say whether there were any."""
    column = audits.c
    query = select(column.decision_id, column.question, decisions.c.record, decisions.c.rollout)
    query = query.select_from(_WITH_DECISIONS).where(column.workspace == workspace, column.answers.is_(None))
    rows = [
        {"id": decision_id, "name": question, "text": json_text(audited_answers(record, rollout).get(question, []))}
        for decision_id, question, record, rollout in connection.execute(query.limit(_COMPLETED_AT_ONCE))
    ]
    if rows:
        row = update(audits).where(column.decision_id == bindparam("id"), column.question == bindparam("name"))
        connection.execute(row.values(answers=bindparam("text")), rows)
    return bool(rows)


def _label(current: dict[str, LabelRecord], history: str | None, question: str) -> LabelRecord | None:
    if question not in current or current[question].blind:
        return current.get(question)
    return audit_labels(completed(_HISTORY.decode(history or "[]"), current)).get(question)


def _newest(connection: Connection, question: str, *conditions: ColumnElement[bool]) -> list[AuditedAnswer]:
    newest = select(audits).where(*conditions).order_by(audits.c.decision_id.desc()).limit(MOST_READ).subquery()
    record = case((newest.c.answers.is_(None), decisions.c.record))
    query: Any = select(
        newest.c.decision_id,
        newest.c.verdict,
        newest.c.answers,
        record,
        *decisions.c["rollout", "labels", "label_history"],
    ).join(decisions, decisions.c.id == newest.c.decision_id)
    found = []
    with connection.execute(query.execution_options(yield_per=_ROWS_AT_ONCE)) as rows:
        for decision_id, verdict, stored, text, rollout, labels, history in rows:
            current = _LABELS.decode(labels) if labels else {}
            label = _label(current, history, question) if current else None
            for answer in _ANSWERS.decode(stored) if stored else audited_answers(text, rollout).get(question, []):
                answer.decision_id, answer.label, answer.is_waiting = decision_id, label, verdict == "waiting"
                answer.latest_label = current.get(question)
                found.append(answer)
    return sorted(found, key=lambda answer: answer.decision_id, reverse=True)
