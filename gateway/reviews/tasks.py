"""What a reviewer is asked about one decision, and what they may see of it."""

from datetime import datetime
from typing import Any, Literal

from msgspec import UNSET, Raw, Struct, UnsetType
from sqlalchemy import Connection, select

from gateway.domain.errors import malformed
from gateway.domain.labels import Label, spelt_out
from gateway.domain.question_format import WrittenQuestion, write_questions
from gateway.domain.questions import QuestionSet
from gateway.domain.records import DecisionRecord
from gateway.store.handoffs.answering import asked_questions
from gateway.store.labels import checked_labels, labellable_questions
from gateway.store.reading.handoffs import find_handoff_row
from gateway.store.reading.paging import moment_of
from gateway.store.reading.queries import find_questions, find_row
from gateway.store.rows.row import to_record
from gateway.store.tables import audits

TaskKind = Literal["handoff", "audit"]

_SUGGESTIONS = 5


class Task(Struct, kw_only=True, rename="camel"):
    """`suggested` has the model's likeliest answers to each question, best first. A blind task has none."""

    id: str
    kind: TaskKind
    schema: str
    state: Raw
    questions: dict[str, WrittenQuestion]
    suggested: dict[str, list[Label]] | UnsetType = UNSET
    lease_ends_at: datetime


class WaitingTask(Struct, kw_only=True):
    """A task as the gateway knows it. Show a reviewer only `shown`, as `record` has the model's answer."""

    record: DecisionRecord
    state: Raw
    questions: QuestionSet  # all of the decision's, with the options that may be chosen
    asked: list[str]
    due_at: datetime | None  # None for an audit

    @property
    def kind(self) -> TaskKind:
        return "handoff" if self.due_at else "audit"

    @property
    def is_blind(self) -> bool:
        return self.record.audit

    def shown(self, lease_ends_us: int) -> Task:
        return Task(
            id=self.record.id,
            kind=self.kind,
            schema=self.record.schema or "",
            state=self.state,
            questions=write_questions(self.questions.only(self.asked)),
            suggested=UNSET if self.is_blind else {name: self._likeliest(name) for name in self.asked},
            lease_ends_at=moment_of(lease_ends_us),
        )

    def checked_answer(self, value: dict[str, Any]) -> dict[str, Label | None]:
        labels = checked_labels(value, self.questions)
        if missing := [name for name in self.asked if name not in labels]:
            raise malformed(f"Answer {spelt_out([*missing])} too, with null if you cannot tell.")
        return labels

    def _likeliest(self, name: str) -> list[Label]:
        meta = (self.record.meta or {}).get(name)
        if meta is None:
            return []
        if meta.probability is not None:
            return [meta.probability >= 0.5, meta.probability < 0.5]
        chances, scale = meta.probabilities or {}, self.questions.scales.get(name)
        options = sorted(chances, key=lambda option: -chances[option])[:_SUGGESTIONS]
        return [scale[option] if scale else option for option in options]


def waiting_task(connection: Connection, workspace: str | None, task_id: str) -> WaitingTask | None:
    """None if nobody needs an answer, or there is no state left to read."""
    row = find_row(connection, workspace, task_id)
    record = row and to_record(row)
    questions = record and find_questions(connection, record.fingerprint)
    if not (record and questions) or record.state is UNSET:
        return None
    audited = select(audits.c.question, audits.c.verdict).where(audits.c.decision_id == task_id)
    asked = {name for name, verdict in connection.execute(audited) if verdict == "waiting"}
    handoff, due_at = find_handoff_row(connection, workspace, task_id), None
    if handoff and handoff.status == "open" and not handoff.shares:
        asked, due_at = asked.union(asked_questions(record, questions)), moment_of(handoff.due_us)
    else:  # a hand-off's answer goes to its caller, who knows only the decision's own options
        questions = labellable_questions(connection, record, questions)
    in_order = [name for name in questions.questions if name in asked]
    task = WaitingTask(record=record, state=record.state, questions=questions, asked=in_order, due_at=due_at)
    return task if asked else None
