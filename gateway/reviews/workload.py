"""What the reviewers have done since some time, and how the hand-offs opened since then have ended."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, case, func, select

from gateway.store.reading.paging import Window, microseconds, moment_of, within
from gateway.store.tables import claims, handoffs


class ReviewerTotals(NamedTuple):
    name: str | None
    handoffs: int
    audits: int
    median_seconds: float  # from getting a task to answering it
    last_answer: datetime


def reviewer_totals(connection: Connection, workspace: str | None, since: datetime) -> list[ReviewerTotals]:
    """Busiest first."""
    row = claims.c
    took = row.answered_us - row.claimed_us
    place = func.row_number().over(partition_by=row.reviewer, order_by=took)
    count = func.count().over(partition_by=row.reviewer)
    answers = (
        select(row.reviewer, row.kind, row.answered_us, took.label("took"), (2 * place - count).label("past_middle"))
        .where(*within(claims, workspace), row.answered_us >= microseconds(since))
        .subquery()
        .c
    )
    totals = select(
        answers.reviewer,
        func.count(case((answers.kind == "handoff", 1))),
        func.count(case((answers.kind == "audit", 1))),
        func.avg(case((answers.past_middle.between(0, 2), answers.took))),  # the middle one, or the middle two
        func.max(answers.answered_us),
    )
    found = connection.execute(totals.group_by(answers.reviewer).order_by(func.count().desc(), answers.reviewer))
    return [
        ReviewerTotals(name, handed_off, audited, float(median) / 1e6, moment_of(last))
        for name, handed_off, audited, median, last in found
    ]


def handoff_statuses(connection: Connection, workspace: str | None, since: datetime) -> dict[str, dict[str, int]]:
    """How many were opened, by schema and then by their status now."""
    row = handoffs.c
    opened = (*within(handoffs, workspace), *Window(since=since).holds(row.id), row.shares.is_(None))
    counts = select(row.schema_label, row.status, func.count()).where(*opened).group_by(row.schema_label, row.status)
    ends: dict[str, dict[str, int]] = {}
    for schema, status, count in connection.execute(counts.order_by(row.schema_label)):
        ends.setdefault(schema, {})[status] = count
    return ends
