import random
import statistics
from datetime import UTC, datetime

from sqlalchemy import create_engine, insert

from gateway.reviews.workload import reviewer_totals
from gateway.store.tables import claims


def test_each_reviewers_median_is_that_of_their_answers_in_the_period():
    chance, since = random.Random(1), datetime.fromtimestamp(1000, UTC)
    times = {f"reviewer-{count}": [chance.randrange(1, 300) for _ in range(count)] for count in range(6, 0, -1)}
    rows = [(name, "support", 2000, seconds) for name, own in times.items() for seconds in own]
    rows += [("reviewer-1", "other", 2000, 9), ("reviewer-1", "support", 1, 9)]
    with create_engine("sqlite://").begin() as connection:
        claims.create(connection)
        for number, (name, workspace, at, seconds) in enumerate(rows):
            when = {"claimed_us": at * 10**6, "answered_us": (at + seconds) * 10**6, "lease_ends_us": 0}
            who = {"reviewer": name, "holder": name, "released_by": "", "workspace": workspace}
            connection.execute(insert(claims).values(id=f"dec_{number}", kind="handoff", **who, **when))
        totals = reviewer_totals(connection, "support", since)
    assert [it[:4] for it in totals] == [(name, len(own), 0, statistics.median(own)) for name, own in times.items()]
