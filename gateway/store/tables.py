"""The ledger's tables as they are now. A change here needs a migration and a new `REVISION`.

Money is in pico-dollars and days count from 1970 (UTC). JSON is kept as text, which keeps its order.
"""

from sqlalchemy import BigInteger, Column, Index, Integer, MetaData, Table, Text, text

REVISION = "1"
DAY_US = 86_400_000_000

_SORTED_BYTEWISE = Text().with_variant(Text(collation="C"), "postgresql")

metadata = MetaData()

decisions = Table(
    "decisions",
    metadata,
    Column("id", _SORTED_BYTEWISE, primary_key=True),
    Column("workspace", Text, nullable=False),
    Column("key_name", Text, nullable=False),  # these three are "" where the record has null
    Column("schema_label", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("cost", BigInteger, nullable=False),
    Column("saved", BigInteger, nullable=False),
    Column("unpriced", Integer, nullable=False),
    Column("run", Text),
    Column("record", Text, nullable=False),
    Column("feedback", Text),
    Index("decisions_by_workspace", "workspace", "id"),
    Index(
        "decisions_by_run",
        "run",
        "workspace",
        "id",
        sqlite_where=text("run IS NOT NULL"),
        postgresql_where=text("run IS NOT NULL"),
    ),
    Index(
        "decisions_with_feedback",
        "schema_label",
        sqlite_where=text("feedback IS NOT NULL"),
        postgresql_where=text("feedback IS NOT NULL"),
    ),
)

# Totals, kept in the same transaction as the decisions, so that reading a month does not read its rows.
daily_usage = Table(
    "daily_usage",
    metadata,
    Column("day", Integer, primary_key=True),
    Column("workspace", Text, primary_key=True),
    Column("key_name", Text, primary_key=True),
    Column("schema_label", Text, primary_key=True),
    Column("model", Text, primary_key=True),
    Column("decisions", BigInteger, nullable=False),
    Column("cost", BigInteger, nullable=False),
    Column("saved", BigInteger, nullable=False),
    Column("unpriced", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

runs = Table(
    "runs",
    metadata,
    Column("run", Text, primary_key=True),
    Column("workspace", Text, primary_key=True),
    Column("first_id", _SORTED_BYTEWISE, nullable=False),
    Column("decisions", BigInteger, nullable=False),
    Column("cost", BigInteger, nullable=False),
    Column("unpriced", BigInteger, nullable=False),
    Index("runs_by_workspace", "workspace", "first_id"),
    Index("runs_by_time", "first_id"),
)

question_sets = Table(
    "question_sets",
    metadata,
    Column("fingerprint", Text, primary_key=True),
    Column("schema_label", Text, primary_key=True),
    Column("last_day", Integer, nullable=False),
    Column("body", Text, nullable=False),
    Index("question_sets_by_schema", "schema_label", "last_day"),
)
