"""When each key last asked for a decision."""

from datetime import date, timedelta

from sqlalchemy import Connection, func, select

from gateway.store.reading.paging import EPOCH, within
from gateway.store.tables import daily_usage

LastDays = dict[str, dict[str, date]]  # by the key's name, and then by workspace


def last_days(connection: Connection, workspace: str | None) -> LastDays:
    key = daily_usage.c.key_name, daily_usage.c.workspace
    query = select(*key, func.max(daily_usage.c.day)).where(*within(daily_usage, workspace)).group_by(*key)
    found: LastDays = {}
    for key_name, workspace_name, day in connection.execute(query):
        found.setdefault(key_name, {})[workspace_name] = EPOCH.date() + timedelta(days=day)
    return found
