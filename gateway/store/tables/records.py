"""The decisions, with their search index and totals. The code in `rows` lists values in the order of the columns."""

from sqlalchemy import BigInteger, Boolean, Column, ColumnElement, Index, Integer, Table, Text, exists

from gateway.domain.records import id_prefix
from gateway.store.tables.definition import (
    DAY_US,
    SORTED_BYTEWISE,
    WITH_DECISIONS,
    Highest,
    Upkeep,
    by_id,
    partial_index,
    table,
)

# The upper bounds of the latency histogram's buckets. The last also takes whatever is slower.
LATENCY_BOUNDS_MS = (1, 3, 10, 25, 50, 75, 100, 150, 200, 300, 500, 750, 1000, 2000, 4000, 8000, 20_000, 60_000)
LATENCY_COLUMNS = tuple(f"up_to_{bound}_ms" for bound in LATENCY_BOUNDS_MS)


def _total(measure: str) -> Upkeep:
    return Upkeep(None, Highest(measure, is_total=True), None)


def _has_no_steps_left(run: Table, since_us: int) -> ColumnElement[bool]:
    has_steps = exists().where(decisions.c.run == run.c.run, decisions.c.workspace == run.c.workspace)
    return (run.c.first_id < id_prefix(since_us)) & ~has_steps


decisions = table(
    "decisions",
    WITH_DECISIONS,
    Column("id", SORTED_BYTEWISE, primary_key=True),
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
    # Release 1.0 neither writes nor reads the columns from here on.
    Column("purpose", Text),  # null only in the rows that it wrote
    Column("connection", Text),  # null if the cost is split between models or connections
    Column("estimated", BigInteger),  # what the budget was charged beyond `cost`
    Column("repeats", Integer),  # the decisions that it counts as, if not 1: many refusals, or 0 for a late bill
    Column("rollout", Text),
    Column("disagreements", Text),  # of a shadow: by question, whether its parent answered otherwise
    Column("warnings", Text),  # all of them, if `record` leaves out some that release 1.0 cannot read
    Column("labels", Text),
    # Nor does release 1.1 those from here on.
    Column("all_warnings", Text),  # if `warnings` leaves out some that it cannot read
    Column("label_history", Text),
    Column("feedback_us", BigInteger),  # when it was given, so that a copy keeps the newer
    Index("decisions_by_workspace", "workspace", "id"),
    partial_index("decisions_by_run", "run", "workspace", "id", where="run IS NOT NULL"),
    partial_index("decisions_with_feedback", "schema_label", where="feedback IS NOT NULL"),
)

# Totals, kept in the same transaction as the decisions, so that reading a month does not read its rows.
daily_usage = table(
    "daily_usage",
    _total("decisions"),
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

runs = table(
    "runs",
    Upkeep(_has_no_steps_left, "never", None),
    Column("run", Text, primary_key=True),
    Column("workspace", Text, primary_key=True),
    Column("first_id", SORTED_BYTEWISE, nullable=False),
    Column("decisions", BigInteger, nullable=False),
    Column("cost", BigInteger, nullable=False),
    Column("unpriced", BigInteger, nullable=False),
    Index("runs_by_workspace", "workspace", "first_id"),
    Index("runs_by_time", "first_id"),
)

question_sets = table(
    "question_sets",
    Upkeep(lambda sets, since_us: sets.c.last_day < since_us // DAY_US, Highest("last_day"), None),
    Column("fingerprint", Text, primary_key=True),
    Column("schema_label", Text, primary_key=True),
    Column("last_day", Integer, nullable=False),
    Column("body", Text, nullable=False),
    Index("question_sets_by_schema", "schema_label", "last_day"),
)

# Each combination of the few-valued fields that has occurred. Its decisions are in `search_index` under its id.
series = table(
    "decision_series",
    WITH_DECISIONS,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    *(Column(name, Text, nullable=False) for name in ("workspace", "key_name", "schema_label", "model", "api")),
    *(Column(name, Text, nullable=False) for name in ("outcome", "connection", "purpose", "variant")),
    *(Column(name, Boolean, nullable=False) for name in ("unsure", "escalated", "audit")),
)

# An inverted index. A term is a series' id, or the hash of something to search for, such as one tag with its value.
search_index = table(
    "search_index",
    WITH_DECISIONS,
    Column("term", BigInteger, primary_key=True),
    Column("decision_id", SORTED_BYTEWISE, primary_key=True),
    Column("series", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

# Decisions that release 1.0 wrote and that are not indexed yet. A trigger on `decisions` adds them.
unindexed = table(
    "unindexed_decisions",
    WITH_DECISIONS,
    Column("decision_id", SORTED_BYTEWISE, primary_key=True),
    Column("and_older", Boolean, primary_key=True),
)

# `daily_usage` again, for the indexed decisions, with each attempt's cost under its own model and connection.
attempt_usage = table(
    "attempt_usage",
    _total("decisions"),
    Column("day", Integer, primary_key=True),
    *(
        Column(name, Text, primary_key=True)
        for name in ("workspace", "key_name", "schema_label", "model", "connection", "purpose")
    ),
    Column("decision_model", Text, primary_key=True),  # the model under which `daily_usage` has the same amounts
    *(Column(name, BigInteger, nullable=False) for name in ("decisions", "cost", "saved", "unpriced", "estimated")),
    sqlite_with_rowid=False,
)

# What charts are drawn from. Each decision counts twice: in its hour, and in its day.
traffic = table(
    "traffic_totals",
    _total("decisions"),
    Column("hours", Integer, primary_key=True),  # 1 or 24
    Column("first_hour", Integer, primary_key=True),
    *(
        Column(name, Text, primary_key=True)
        for name in ("workspace", "schema_label", "purpose", "outcome", "rollout", "variant")
    ),
    *(
        Column(name, BigInteger, nullable=False)
        for name in ("decisions", "unsure", "escalated", "cached", "cost", "saved", "unpriced", *LATENCY_COLUMNS)
    ),
    sqlite_with_rowid=False,
)

shadow_agreement = table(
    "shadow_agreement",
    _total("compared"),
    *(Column(name, Text, primary_key=True) for name in ("workspace", "schema_label", "rollout", "question")),
    *(Column(name, BigInteger, nullable=False) for name in ("compared", "agreed")),
    sqlite_with_rowid=False,
)

# Each answer of each decision that was drawn for audit. With a blind label its verdict is right, wrong, or skipped for
# "cannot tell". Without one it is waiting, or stateless or erased if there is no state left to show a reviewer.
audits = table(
    "audits",
    Upkeep(by_id("decision_id"), "never", None),
    Column("decision_id", SORTED_BYTEWISE, primary_key=True),
    Column("question", Text, primary_key=True),
    Column("workspace", Text, nullable=False),
    Column("schema_label", Text, nullable=False),
    Column("model", Text, nullable=False),  # the one that gave this answer
    Column("accepted", Boolean, nullable=False),  # not unsure
    Column("verdict", Text, nullable=False),
    Column("answers", Text),  # a list of `AuditedAnswer`; null where release 1.1 wrote the row
    Index("audits_in_order", "workspace", "schema_label", "question", "model", "decision_id"),
    partial_index("audits_waiting", "workspace", "decision_id", where="verdict = 'waiting'"),
    partial_index("audits_waiting_by_schema", "workspace", "schema_label", "decision_id", where="verdict = 'waiting'"),
    sqlite_with_rowid=False,
)

# Erased subjects, so that a record that was still waiting in some replica's spool cannot bring one back.
erasures = table(
    "erasures",
    Upkeep(by_id("before_id"), "if_missing", None),
    Column("before_id", SORTED_BYTEWISE, primary_key=True),
    Column("subject_digest", Text, primary_key=True),
    Column("workspace", Text, primary_key=True),
)


def format_1_trigger(dialect: str) -> list[str]:
    """The statements that create the trigger which adds release 1.0's new rows to `unindexed_decisions`."""
    add = "INSERT INTO unindexed_decisions (decision_id, and_older) VALUES (NEW.id, false) ON CONFLICT DO NOTHING;"
    trigger = "CREATE TRIGGER queue_format_1_row AFTER INSERT ON decisions FOR EACH ROW WHEN (NEW.purpose IS NULL)"
    if dialect == "sqlite":
        return [f"{trigger} BEGIN {add} END"]
    body = f"BEGIN {add} RETURN NULL; END"
    return [
        f"CREATE OR REPLACE FUNCTION queue_format_1_row() RETURNS trigger LANGUAGE plpgsql AS '{body}'",
        f"{trigger} EXECUTE FUNCTION queue_format_1_row()",
    ]
