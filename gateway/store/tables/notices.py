"""The events that webhooks have yet to take, and the faults that events have told of."""

from sqlalchemy import BigInteger, Column, Index, Integer, Text

from gateway.store.tables.definition import Upkeep, by_time, table

# A row goes once it is delivered. Its body is made anew for each attempt, so an erasure need not reach it.
deliveries = table(
    "webhook_deliveries",
    Upkeep(by_time("event_number"), "if_missing", None),
    Column("webhook", Text, primary_key=True),
    Column("event_number", BigInteger, primary_key=True),
    Column("due_us", BigInteger),  # null once it is abandoned
    Column("attempts", Integer, nullable=False),
    Column("problem", Text),
    Index("webhook_deliveries_due", "webhook", "due_us"),
)

# What was last reported of a connection or the config, so that replicas which see the same change report it once.
reported_faults = table(
    "reported_faults",
    Upkeep(None, "if_missing", None),
    Column("part", Text, primary_key=True),
    Column("fault", Text, nullable=False),  # "" while all is well
)
