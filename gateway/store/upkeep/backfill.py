"""Making the rows that release 1.0 wrote searchable, a batch at a time. Several replicas may do so at once."""

from sqlalchemy import Connection, delete, insert, select

from gateway.store.rows.batches import leading_rows
from gateway.store.rows.row import Row
from gateway.store.rows.storing import index_old_rows
from gateway.store.tables import decisions, unindexed

_ROWS_AT_ONCE = 500


def backfill(connection: Connection) -> bool:
    """Index some rows, newest first, and say whether there may be more. The caller commits."""
    newest_first = select(unindexed).order_by(unindexed.c.decision_id.desc())
    queued = connection.execute(newest_first.limit(_ROWS_AT_ONCE)).all()
    if not queued:
        return False
    if single_ids := [entry.decision_id for entry in queued if not entry.and_older]:
        rows, taken = leading_rows(connection, single_ids)
        done = unindexed.c.decision_id.in_(single_ids[:taken])
        connection.execute(delete(unindexed).where(done, ~unindexed.c.and_older))
    else:
        rows = _take_from_range(connection, queued[0].decision_id)
    index_old_rows(connection, rows)
    return True


def is_backfilling(connection: Connection) -> bool:
    return connection.execute(select(unindexed).limit(1)).first() is not None


def _take_from_range(connection: Connection, newest: str) -> list[Row]:
    this_range = delete(unindexed).where(unindexed.c.decision_id == newest, unindexed.c.and_older)
    if not connection.execute(this_range).rowcount:
        return []  # another replica took it
    older = select(decisions.c.id).where(decisions.c.id <= newest).order_by(decisions.c.id.desc())
    ids = connection.scalars(older.limit(_ROWS_AT_ONCE + 1)).all()
    rows, taken = leading_rows(connection, ids[:_ROWS_AT_ONCE])
    if taken < len(ids):
        connection.execute(insert(unindexed).values(decision_id=ids[taken], and_older=True))
    return rows
