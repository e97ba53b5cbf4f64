"""Ledger format 2. It only adds, so release 1.0 works on, and it reads no old row, so it is quick at any size."""

from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Integer, Text, text

from gateway.store.tables import format_1_trigger

revision = "2"
down_revision = "1"

_SORTABLE = Text().with_variant(Text(collation="C"), "postgresql")
_LATENCY_BOUNDS_MS = (1, 3, 10, 25, 50, 75, 100, 150, 200, 300, 500, 750, 1000, 2000, 4000, 8000, 20_000, 60_000)


def upgrade() -> None:
    for name in ("purpose", "connection", "rollout", "disagreements", "warnings", "labels"):
        op.add_column("decisions", Column(name, Text))
    op.add_column("decisions", Column("estimated", BigInteger))
    op.add_column("decisions", Column("repeats", Integer))
    _create_search_tables()
    _create_totals()
    _create_audits()
    op.create_table("erasures", *_keys(_SORTABLE, "before_id"), *_keys(Text, "subject_digest", "workspace"))
    op.create_table("key_use", *_keys(Text, "key_id"), *_required(Integer, "day"))
    op.create_table("console_secret", *_keys(Integer, "id"), *_required(Text, "secret"))
    op.create_table("console_sign_outs", *_keys(Text, "session"), *_required(BigInteger, "expires"))
    _queue_format_1_rows()


def _create_search_tables() -> None:
    op.create_table(
        "decision_series",
        *_keys(BigInteger, "id"),
        *_required(Text, "workspace", "key_name", "schema_label", "model", "api"),
        *_required(Text, "outcome", "connection", "purpose", "variant"),
        *_required(Boolean, "unsure", "escalated", "audit"),
    )
    op.create_table(
        "search_index",
        *_keys(BigInteger, "term"),
        *_keys(_SORTABLE, "decision_id"),
        *_required(BigInteger, "series"),
        sqlite_with_rowid=False,
    )
    op.create_table("unindexed_decisions", *_keys(_SORTABLE, "decision_id"), *_keys(Boolean, "and_older"))


def _create_totals() -> None:
    op.create_table(
        "attempt_usage",
        *_keys(Integer, "day"),
        *_keys(Text, "workspace", "key_name", "schema_label", "model", "connection", "purpose", "decision_model"),
        *_required(BigInteger, "decisions", "cost", "saved", "unpriced", "estimated"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "traffic_totals",
        *_keys(Integer, "hours", "first_hour"),
        *_keys(Text, "workspace", "schema_label", "purpose", "outcome", "rollout", "variant"),
        *_required(BigInteger, "decisions", "unsure", "escalated", "cached", "cost", "saved", "unpriced"),
        *_required(BigInteger, *(f"up_to_{bound}_ms" for bound in _LATENCY_BOUNDS_MS)),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "shadow_agreement",
        *_keys(Text, "workspace", "schema_label", "rollout", "question"),
        *_required(BigInteger, "compared", "agreed"),
        sqlite_with_rowid=False,
    )


def _create_audits() -> None:
    op.create_table(
        "audits",
        *_keys(_SORTABLE, "decision_id"),
        *_keys(Text, "question"),
        *_required(Text, "workspace", "schema_label", "model"),
        *_required(Boolean, "accepted"),
        *_required(Text, "verdict"),
        sqlite_with_rowid=False,
    )
    op.create_index("audits_in_order", "audits", ["workspace", "schema_label", "question", "model", "decision_id"])
    where = text("verdict = 'waiting'")
    op.create_index(
        "audits_waiting", "audits", ["workspace", "decision_id"], sqlite_where=where, postgresql_where=where
    )


def _queue_format_1_rows() -> None:
    """Those that are there now, and through a trigger those that release 1.0 writes later."""
    op.execute("INSERT INTO unindexed_decisions SELECT id, true FROM decisions ORDER BY id DESC LIMIT 1")
    for statement in format_1_trigger(op.get_bind().dialect.name):
        op.execute(statement)


def _keys(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind, primary_key=True, autoincrement=False) for name in names]


def _required(kind: Any, *names: str) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False) for name in names]
