"""Who has answered how much of the review queue."""

from sqlalchemy import Connection, func, select

from gateway.store.reading.paging import within
from gateway.store.tables import claims


def answers_by_reviewer(connection: Connection, workspace: str | None) -> dict[str, int]:
    row = claims.c
    answered = row.answered_us.is_not(None), row.reviewer.is_not(None), *within(claims, workspace)
    counted = select(row.reviewer, func.count()).where(*answered).group_by(row.reviewer)
    return dict(connection.execute(counted).all())
