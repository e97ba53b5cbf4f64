"""Finding a decision that the database does not have yet."""

import msgspec

from gateway.domain.question_format import write_questions
from gateway.domain.questions import QuestionSet
from gateway.domain.records import DecisionRecord
from gateway.store.rows.row import Row, StoredQuestions, time_of, to_record
from gateway.store.writing.spool import Spool

_CLOCK_MARGIN = 2  # seconds; a file's time is coarser than a decision's


def waiting_record(spool: Spool, decision_id: str, in_memory: Row | None) -> DecisionRecord | None:
    """It has its questions only if those are near the start of the spool."""
    since = time_of(decision_id) / 1e6 - _CLOCK_MARGIN
    # A caller's text cannot pass for these keys, as its quotes are escaped in the spool.
    row = in_memory or spool.first_row_with(f'{{"id":"{decision_id}"', since)
    if row is None:
        return None
    record = to_record(row)
    if row.fingerprint:
        first = row if row.questions else spool.first_row_with(f'"fingerprint":"{row.fingerprint}","questions":', 0)
        if first and first.questions:
            stored = msgspec.json.decode(first.questions, type=StoredQuestions)
            record.questions = write_questions(QuestionSet(stored.questions, stored.scales))
    return record
