"""Reading whole rows in batches of bounded size, since one record may hold megabytes."""

from collections.abc import Sequence

from sqlalchemy import Connection, func, select

from gateway.store.rows.row import Row, from_stored
from gateway.store.tables import decisions

MAX_BATCH_BYTES = 4_000_000


def leading_rows(connection: Connection, ids: Sequence[str]) -> tuple[list[Row], int]:
    """The rows of as many of the first ids as fit in a batch, and how many ids that is: at least one.

    The ids are sorted, in either direction.
    """
    if not ids:
        return [], 0
    order = decisions.c.id if ids[0] <= ids[-1] else decisions.c.id.desc()
    size = func.octet_length if connection.dialect.name == "postgresql" else func.length
    taken, total = len(ids), 0
    sizes = select(decisions.c.id, size(decisions.c.record)).where(decisions.c.id.in_(ids)).order_by(order)
    with connection.execute(sizes) as found:
        for decision_id, record_size in found:
            total += record_size
            if total >= MAX_BATCH_BYTES:
                taken = ids.index(decision_id) + 1
                break
    rows = connection.execute(select(decisions).where(decisions.c.id.in_(ids[:taken])).order_by(order))
    return [from_stored(stored) for stored in rows], taken
