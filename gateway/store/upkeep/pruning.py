"""Deleting the decisions that are past their retention. Totals are kept."""

from sqlalchemy import Connection, delete, select

from gateway.domain.records import id_prefix
from gateway.store.rows.batches import leading_rows
from gateway.store.rows.indexing import reindex
from gateway.store.tables import DAY_US, decisions, upkeep_rules

_ROWS_AT_ONCE = 1000


def prune(connection: Connection, before_day: int) -> bool:
    """Delete some of what is older than a day, and say whether more is left. The caller commits."""
    since_us = max(before_day, 0) * DAY_US
    oldest = select(decisions.c.id).where(decisions.c.id < id_prefix(since_us)).order_by(decisions.c.id)
    ids = connection.scalars(oldest.limit(_ROWS_AT_ONCE)).all()
    rows, taken = leading_rows(connection, ids)
    connection.execute(delete(decisions).where(decisions.c.id.in_(ids[:taken])))
    reindex(connection, before=rows, after=[])
    if taken < len(ids) or taken == _ROWS_AT_ONCE:
        return True
    for table, upkeep in upkeep_rules():
        if upkeep.pruned:
            connection.execute(delete(table).where(upkeep.pruned(table, since_us)))
    return False
