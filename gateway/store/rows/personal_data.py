"""What in a record is personal, and keeping an erased subject out of the records that are stored later."""

import hashlib
from collections.abc import Sequence

from msgspec import UNSET
from sqlalchemy import Connection, select

from gateway.domain.records import DecisionRecord
from gateway.store.database import Lock, lock
from gateway.store.rows.facts import facts_of
from gateway.store.rows.rewriting import rewritten
from gateway.store.rows.row import Row
from gateway.store.tables import erasures

ALL_WORKSPACES = ""


def remove_state(record: DecisionRecord) -> None:
    record.state = UNSET


def remove_personal_data(record: DecisionRecord) -> None:
    record.state, record.tags = UNSET, {}
    record.state_digest = record.run = record.subject = None
    record.ignored_fields = []
    if record.error:  # release 1.1 stored messages that quote the request
        record.error.message = "The message was erased with its subject."


def without_erased(connection: Connection, rows: Sequence[Row]) -> Sequence[Row]:
    """The rows as they may be stored. It must be the first thing that the transaction does."""
    named = [_asked_as(row) for row in rows if row.subject]
    if not named:
        return rows
    lock(connection, Lock.ERASURE, shared=True)
    later = connection.execute(select(erasures).where(erasures.c.before_id > min(named)).order_by("before_id"))
    erased_before = {(erasure.workspace, erasure.subject_digest): erasure.before_id for erasure in later}

    def is_erased(row: Row, subject: str) -> bool:
        digest, asked_as = subject_digest(subject), _asked_as(row)
        return any(asked_as < erased_before.get((scope, digest), "") for scope in (row.workspace, ALL_WORKSPACES))

    return [
        rewritten(row, remove_personal_data) if erased_before and row.subject and is_erased(row, row.subject) else row
        for row in rows
    ]


def _asked_as(row: Row) -> str:
    """The id of the decision that the caller asked for. A shadow or a late bill may begin after an erasure."""
    has_parent = row.purpose == "shadow" or row.repeats == 0
    return (has_parent and facts_of(row).parent) or row.id


def subject_digest(subject: str) -> str:
    return hashlib.sha256(subject.encode()).hexdigest()
