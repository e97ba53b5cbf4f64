"""Ledger format 1."""

from alembic import op
from sqlalchemy import BigInteger, Column, Integer, Text, text

revision = "1"
down_revision = None


def upgrade() -> None:
    sortable = Text().with_variant(Text(collation="C"), "postgresql")
    op.create_table(
        "decisions",
        Column("id", sortable, primary_key=True),
        *(Column(name, Text, nullable=False) for name in ("workspace", "key_name", "schema_label", "model")),
        *(Column(name, BigInteger, nullable=False) for name in ("cost", "saved")),
        Column("unpriced", Integer, nullable=False),
        Column("run", Text),
        Column("record", Text, nullable=False),
        Column("feedback", Text),
    )
    op.create_index("decisions_by_workspace", "decisions", ["workspace", "id"])
    for name, columns, where in (
        ("decisions_by_run", ["run", "workspace", "id"], text("run IS NOT NULL")),
        ("decisions_with_feedback", ["schema_label"], text("feedback IS NOT NULL")),
    ):
        op.create_index(name, "decisions", columns, sqlite_where=where, postgresql_where=where)
    op.create_table(
        "daily_usage",
        Column("day", Integer, primary_key=True),
        *(Column(name, Text, primary_key=True) for name in ("workspace", "key_name", "schema_label", "model")),
        *(Column(name, BigInteger, nullable=False) for name in ("decisions", "cost", "saved", "unpriced")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "runs",
        *(Column(name, Text, primary_key=True) for name in ("run", "workspace")),
        Column("first_id", sortable, nullable=False),
        *(Column(name, BigInteger, nullable=False) for name in ("decisions", "cost", "unpriced")),
    )
    op.create_index("runs_by_workspace", "runs", ["workspace", "first_id"])
    op.create_index("runs_by_time", "runs", ["first_id"])
    op.create_table(
        "question_sets",
        *(Column(name, Text, primary_key=True) for name in ("fingerprint", "schema_label")),
        Column("last_day", Integer, nullable=False),
        Column("body", Text, nullable=False),
    )
    op.create_index("question_sets_by_schema", "question_sets", ["schema_label", "last_day"])
