"""Finding a decision that the database does not have yet."""

import msgspec

from gateway.domain.question_format import write_questions
from gateway.domain.questions import QuestionSet
from gateway.domain.records import DecisionRecord
from gateway.store.rows.row import Row, StoredQuestions, time_of, to_record
from gateway.store.writing.spool import Spool

_CLOCK_MARGIN = 2  # seconds; a file's time is coarser than a decision's


def waiting_record(spool: Spool, decision_id: str, in_memory: Row | None) -> DecisionRecord | None:
    """It has its questions only if those are waiting too."""
    since = time_of(decision_id) / 1e6 - _CLOCK_MARGIN
    row = in_memory or next((row for row in spool.rows_with(decision_id, since) if row.id == decision_id), None)
    if row is None:
        return None
    record = to_record(row)
    if row.fingerprint:
        alike = (other for other in spool.rows_with(row.fingerprint, 0) if other.fingerprint == row.fingerprint)
        if text := row.questions or next((other.questions for other in alike if other.questions), None):
            stored = msgspec.json.decode(text, type=StoredQuestions)
            record.questions = write_questions(QuestionSet(stored.questions, stored.scales))
    return record
