"""Deleting the decisions that are past their retention. Totals are kept."""

from sqlalchemy import Connection, delete, exists, select

from gateway.domain.records import id_prefix
from gateway.store.rows.batches import leading_rows
from gateway.store.rows.indexing import reindex
from gateway.store.tables import DAY_US, audits, decisions, erasures, question_sets, runs

_ROWS_AT_ONCE = 1000


def prune(connection: Connection, before_day: int) -> bool:
    """Delete some of what is older than a day, and say whether more is left. The caller commits."""
    before = id_prefix(max(before_day, 0) * DAY_US)
    oldest = select(decisions.c.id).where(decisions.c.id < before).order_by(decisions.c.id)
    ids = connection.scalars(oldest.limit(_ROWS_AT_ONCE)).all()
    rows, taken = leading_rows(connection, ids)
    connection.execute(delete(decisions).where(decisions.c.id.in_(ids[:taken])))
    reindex(connection, before=rows, after=[])
    if taken < len(ids) or taken == _ROWS_AT_ONCE:
        return True
    has_steps = exists().where(decisions.c.run == runs.c.run, decisions.c.workspace == runs.c.workspace)
    connection.execute(delete(audits).where(audits.c.decision_id < before))
    connection.execute(delete(erasures).where(erasures.c.before_id < before))
    connection.execute(delete(runs).where(runs.c.first_id < before, ~has_steps))
    connection.execute(delete(question_sets).where(question_sets.c.last_day < before_day))
    return False
