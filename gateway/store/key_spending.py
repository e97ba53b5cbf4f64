"""What each key has been charged: known costs, and estimates for the rest, as its budget counts them."""

from collections import Counter
from datetime import UTC, date, datetime

from sqlalchemy import Connection, func, select

from gateway.store.reading.paging import EPOCH, within
from gateway.store.tables import attempt_usage, daily_usage
from gateway.workspaces.budgets import KeySpending, holder


def spending_of_keys(connection: Connection, workspace: str | None = None, key_name: str | None = None) -> KeySpending:
    """Since the start of today, and of this month (UTC)."""
    today = datetime.now(UTC).date()
    return {since: _since(connection, workspace, key_name, since) for since in {today, today.replace(day=1)}}


def _since(connection: Connection, workspace: str | None, key_name: str | None, since: date) -> Counter[str]:
    spent: Counter[str] = Counter()
    for table, amount in ((daily_usage, "cost"), (attempt_usage, "estimated")):
        key = table.c.workspace, table.c.key_name
        is_wanted = table.c.key_name == key_name if key_name else table.c.key_name != ""
        conditions = table.c.day >= (since - EPOCH.date()).days, is_wanted, table.c[amount] > 0
        query = select(*key, func.sum(table.c[amount])).where(*conditions, *within(table, workspace)).group_by(*key)
        spent.update({holder(owner, name): int(total) for owner, name, total in connection.execute(query)})
    return spent
