"""A decision as a row of the ledger, and back."""

from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from gateway.domain.caveats import Caveat
from gateway.domain.entries import Entry
from gateway.domain.label_history import completed
from gateway.domain.questions import QuestionSet, Scale
from gateway.domain.records import DecisionRecord, LabelChange, LabelRecord, id_prefix
from gateway.store.tables import DAY_US
from providers import Question

# An older release cannot read a record that has a warning which it does not know.
_FORMAT_1_WARNINGS = ("truncated", "possibly_billed")
_FORMAT_2_WARNINGS = (*_FORMAT_1_WARNINGS, "stated_probabilities", "escalation_failed")
_REFUSAL_CODES = ("invalid_request", "unauthorized", "rate_limited")
_TIME_IN_ID = slice(len("dec_"), len(id_prefix(0)))

_RECORD = msgspec.json.Decoder(DecisionRecord)
_WARNINGS = msgspec.json.Decoder(list[Caveat])
_LABELS = msgspec.json.Decoder(dict[str, LabelRecord])
_HISTORY = msgspec.json.Decoder(list[LabelChange])


class StoredQuestions(Struct):
    questions: dict[str, Question]
    scales: dict[str, Scale]


class Row(Struct, kw_only=True, omit_defaults=True, gc=False):
    """The columns of `decisions`. The spool keeps rows on disk, so a field that is added needs a default."""

    id: str
    workspace: str
    key_name: str
    schema_label: str
    model: str
    cost: int
    saved: int
    unpriced: int
    record: str
    run: str | None = None
    feedback: str | None = None
    purpose: str | None = None
    connection: str | None = None
    estimated: int | None = None
    repeats: int | None = None
    rollout: str | None = None
    disagreements: str | None = None
    warnings: str | None = None
    labels: str | None = None
    all_warnings: str | None = None
    label_history: str | None = None
    feedback_us: int | None = None
    # These are not columns.
    subject: str | None = None
    is_refusal: bool = False
    opens_handoff: bool = False
    fingerprint: str | None = None
    questions: str | None = None  # from `questions_text`, on a row that is to store its questions too

    @property
    def day(self) -> int:
        return time_of(self.id) // DAY_US

    @property
    def decisions(self) -> int:
        return 1 if self.repeats is None else self.repeats


def to_row(entry: Entry, with_questions: bool = True) -> Row:
    record, bill = entry.record, entry.bill
    warnings, all_warnings = _warning_columns(record.warnings) if record.warnings else (None, None)
    return Row(
        id=record.id,
        workspace=record.workspace,
        key_name=record.key or "",
        schema_label=record.schema or "",
        model=entry.counted_model,
        cost=bill.known_cost,
        saved=bill.saved,
        unpriced=int(bill.unpriced),
        record=record_text(record),
        run=record.run,
        purpose=record.purpose,
        connection=None if _was_billed_elsewhere(entry) else record.connection or "",
        estimated=bill.estimated or None,
        repeats=0 if entry.is_late_bill else None,
        rollout=entry.rollout,
        disagreements=_disagreements(entry),
        warnings=warnings,
        all_warnings=all_warnings,
        subject=record.subject,
        is_refusal=_is_refusal(record),
        opens_handoff=record.handoff is not None and record.handoff.id == record.id,
        fingerprint=record.fingerprint,
        questions=questions_text(entry.questions) if with_questions and entry.questions else None,
    )


def from_stored(stored: Any) -> Row:
    """From a whole row of `decisions`, as SQLAlchemy returns it."""
    return Row(**stored._asdict())


def to_record(row: Row) -> DecisionRecord:
    record = _RECORD.decode(row.record)
    record.feedback = msgspec.json.decode(row.feedback) if row.feedback else None
    record.labels = labels_of(row)
    record.label_history = label_history_of(row)
    record.repeats = row.repeats or 1
    if warnings := row.all_warnings or row.warnings:
        record.warnings = _WARNINGS.decode(warnings)
    return record


def labels_of(row: Row) -> dict[str, LabelRecord]:
    return _LABELS.decode(row.labels) if row.labels else {}


def label_history_of(row: Row) -> list[LabelChange]:
    if not (row.labels or row.label_history):
        return []
    return completed(_HISTORY.decode(row.label_history or "[]"), labels_of(row))


def record_text(record: DecisionRecord) -> str:
    if record.warnings:
        record = replace(record, warnings=_readable(record.warnings, _FORMAT_1_WARNINGS))
    return json_text(record)


def _warning_columns(warnings: list[Caveat]) -> tuple[str | None, str | None]:
    """The columns `warnings` and `all_warnings`. Each is set only if it has more than those before it."""
    in_format_1, in_format_2 = _readable(warnings, _FORMAT_1_WARNINGS), _readable(warnings, _FORMAT_2_WARNINGS)
    return (
        json_text(in_format_2) if in_format_2 != in_format_1 else None,
        json_text(warnings) if warnings != in_format_2 else None,
    )


def _readable(warnings: list[Caveat], codes: tuple[str, ...]) -> list[Caveat]:
    return [warning for warning in warnings if warning.code in codes]


def questions_text(questions: QuestionSet) -> str:
    return json_text(StoredQuestions(questions.questions, questions.scales))


def json_text(value: object) -> str:
    return msgspec.json.encode(value).decode()


def time_of(decision_id: str) -> int:
    """In microseconds."""
    return int(decision_id[_TIME_IN_ID], 16)


def _was_billed_elsewhere(entry: Entry) -> bool:
    """Whether some of its cost belongs to another model or connection than the record's own."""
    for attempt in entry.bill.attempts:
        if attempt.cost != 0 and (attempt.model, attempt.connection) != (entry.record.model, entry.record.connection):
            return True
    return False


def _disagreements(entry: Entry) -> str | None:
    if not (theirs := entry.parent_values):
        return None
    compared = {name: value != theirs[name] for name, value in entry.values.items() if name in theirs}
    return json_text(compared) if compared else None


def _is_refusal(record: DecisionRecord) -> bool:
    is_refused = record.error is not None and record.error.code in _REFUSAL_CODES
    return is_refused and not (record.attempts or record.handoff)
