"""What moves while the gateway runs: changes to the config in force, events, and who holds each job."""

from sqlalchemy import BigInteger, Column, ColumnElement, Index, Table, Text, exists

from gateway.store.tables.definition import SORTED_BYTEWISE, Highest, Upkeep, by_time, partial_index, table


def _is_superseded(change: Table, since_us: int) -> ColumnElement[bool]:
    later = change.alias("later")
    same = [later.c[name] == change.c[name] for name in ("kind", "workspace", "name")]
    return (change.c.number < since_us) & exists().where(*same, later.c.number > change.c.number)


counters = table(
    "counters",
    Upkeep(None, Highest("last"), None),
    Column("name", Text, primary_key=True),
    Column("last", BigInteger, nullable=False),
)

# Rows are only appended. The latest of each kind, workspace and name is in force.
changes = table(
    "changes",
    Upkeep(_is_superseded, "if_missing", None),
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    *(Column(name, Text, nullable=False) for name in ("kind", "workspace", "name")),
    Column("value", Text),  # null takes the earlier value away
    Column("actor", Text),
    Index("changes_by_name", "kind", "workspace", "name", "number"),
)

# An event names a decision in place of its subject, run and tags, so erasing those in the record is enough.
events = table(
    "events",
    Upkeep(by_time("number"), "if_missing", None),
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    Column("type", Text, nullable=False),
    Column("workspace", Text),  # null for the gateway's own
    Column("actor", Text),
    Column("data", Text, nullable=False),
    Column("decision_id", SORTED_BYTEWISE),
    Column("once", Text),  # the same on every replica that sees the same thing happen
    Index("events_by_workspace", "workspace", "number"),
    Index("events_by_type", "type", "number"),
    partial_index("events_once", "once", where="once IS NOT NULL", unique=True),
)

jobs = table(
    "jobs",
    Upkeep(None, "never", None),
    Column("name", Text, primary_key=True),
    Column("holder", Text, nullable=False),
    Column("lease_ends_us", BigInteger, nullable=False),
)
