"""Hand-offs, and who holds each task of the review queue. A task's id is that of its decision."""

from collections.abc import Sequence

from sqlalchemy import BigInteger, Column, ColumnElement, Executable, Index, Table, Text, update

from gateway.domain.records import id_prefix
from gateway.store.tables.definition import SORTED_BYTEWISE, Highest, Upkeep, by_id, partial_index, table

# Queries repeat these words, since a database uses a partial index only if it sees the same condition.
IS_QUEUED = "status = 'open' AND shares IS NULL"
_IS_UNANSWERED = "review_claims.answered_us IS NULL OR review_claims.send_us IS NOT NULL"


def _is_old_and_ended(handoff: Table, since_us: int) -> ColumnElement[bool]:
    return (handoff.c.id < id_prefix(since_us)) & (handoff.c.status != "open")


def forget_match_key(handoff: Table, ids: Sequence[str]) -> Executable:
    return update(handoff).where(handoff.c.id.in_(ids)).values(match_key=None)


handoffs = table(
    "handoffs",
    Upkeep(_is_old_and_ended, Highest("ended_us", on_a_tie="excluded.match_key IS NULL"), forget_match_key),
    Column("id", SORTED_BYTEWISE, primary_key=True),
    Column("workspace", Text, nullable=False),
    Column("schema_label", Text, nullable=False),
    Column("match_key", Text),  # null if no later decision may share it
    # Set if its caller was given this id while another hand-off asked the same. It ends when that one does.
    Column("shares", SORTED_BYTEWISE),
    Column("status", Text, nullable=False),
    Column("due_us", BigInteger, nullable=False),
    Column("ended_us", BigInteger, nullable=False),  # 0 while it is open; it rises in the order of commits
    Column("value", Text),
    Column("ended_by", Text),
    Index("handoffs_by_workspace", "workspace", "id"),
    Index("handoffs_by_status", "workspace", "status", "id"),
    Index("handoffs_by_end", "ended_us"),
    partial_index("handoffs_by_match", "match_key", where="match_key IS NOT NULL"),
    partial_index("handoffs_shared", "shares", where="shares IS NOT NULL"),
    partial_index("handoffs_due", "due_us", "id", where=IS_QUEUED),
    # SQLite counts the queue from this index alone only if it has the columns of its condition too.
    partial_index("handoffs_queued", "workspace", "due_us", "id", "status", "shares", where=IS_QUEUED),
    partial_index("handoffs_queued_by_schema", "workspace", "schema_label", "due_us", "id", where=IS_QUEUED),
)

# The last claim of each task. It stays when the task is answered, to tell who answered how many, and how fast.
claims = table(
    "review_claims",
    Upkeep(by_id("id"), Highest("claimed_us", on_a_tie=_IS_UNANSWERED), None),
    Column("id", SORTED_BYTEWISE, primary_key=True),
    Column("workspace", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("reviewer", Text),
    Column("holder", Text, nullable=False),  # tells apart the people who share a key
    Column("claimed_us", BigInteger, nullable=False),
    Column("lease_ends_us", BigInteger, nullable=False),
    Column("released_by", Text, nullable=False),  # each holder who gave it back, after a space
    Column("answered_us", BigInteger),
    Column("unsent_answer", Text),  # while it can still be taken back
    Column("send_us", BigInteger),
    Index("review_claims_in_order", "workspace", "claimed_us"),
    Index("review_claims_by_answer", "workspace", "answered_us"),
    partial_index("review_claims_unsent", "send_us", where="send_us IS NOT NULL"),
)
