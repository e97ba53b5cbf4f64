"""What happens to the queue as time passes, and its metrics."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from time import monotonic
from typing import get_args

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import Connection, exists, insert, select, text, update

from gateway.domain.errors import GatewayError
from gateway.reviews.claims import answers_due, send_answer
from gateway.reviews.queue import Backlog, backlogs
from gateway.reviews.tasks import TaskKind
from gateway.store.counters import take_turn
from gateway.store.database import database_time_us
from gateway.store.handoffs.ending import end_handoffs
from gateway.store.ledger import Ledger
from gateway.store.reading.handoffs import ended_after, last_end
from gateway.store.tables import IS_QUEUED, claims, counters, handoffs
from gateway.telemetry.metrics import Metrics
from gateway.workspaces.workspace import Workspace

_EXPIRED_AT_ONCE = 200
_COUNTED = "handoffs_counted"  # the last end that some replica's metric has
_SHORTEST_PAUSE = 1
_PAUSE_PER_SECOND_OF_WORK = 50  # a long queue is counted less often
_LONGEST_PAUSE = 10


async def advance_queue(ledger: Ledger, metrics: Metrics) -> bool:
    """Send the answers that can no longer be taken back, and expire what is overdue. True if there is more."""
    unsent, overdue, has_uncounted = await ledger.poll(_work)
    for task_id in unsent:
        with suppress(GatewayError):  # one task must not hold up the others
            await ledger.write(send_answer, task_id)
    if overdue:
        await ledger.write(_expire)
    if has_uncounted or unsent or overdue:
        for (workspace, schema, status), count in (await ledger.write(_take_uncounted)).items():
            metrics.count_handoffs(workspace, schema, status, count)
    return len(overdue) == _EXPIRED_AT_ONCE


class BacklogGauges(Collector):
    """Kept fresh in the background, so that a scrape never waits for the ledger."""

    def __init__(self, ledger: Ledger, workspaces: Callable[[], Mapping[str, Workspace]]) -> None:
        self._ledger = ledger
        self._workspaces = workspaces
        self._backlogs: dict[tuple[str, str], Backlog] = {}

    async def run(self) -> None:
        while True:
            started = monotonic()
            if self._reviewed_workspaces():
                with suppress(GatewayError):  # while the ledger is away, the last figures stand
                    self._backlogs = {(it.workspace, it.kind): it for it in await self._ledger.poll(backlogs, None)}
            pause = (monotonic() - started) * _PAUSE_PER_SECOND_OF_WORK
            await asyncio.sleep(min(max(pause, _SHORTEST_PAUSE), _LONGEST_PAUSE))

    def collect(self) -> Iterator[Metric]:
        labels, now = ("workspace", "kind"), datetime.now(UTC)
        waiting = GaugeMetricFamily("decide_reviews_waiting", "Tasks that need a reviewer", labels=labels)
        oldest = GaugeMetricFamily("decide_review_oldest_seconds", "Age of the oldest of them", labels=labels)
        for queue in ((name, kind) for name in self._reviewed_workspaces() for kind in get_args(TaskKind)):
            backlog = self._backlogs.get(queue)
            waiting.add_metric(queue, backlog.waiting if backlog else 0)
            oldest.add_metric(queue, (now - backlog.oldest).total_seconds() if backlog else 0)
        yield from (waiting, oldest)

    def _reviewed_workspaces(self) -> list[str]:
        return [name for name, workspace in self._workspaces().items() if workspace.handoff or workspace.audit_rate]


def _work(connection: Connection) -> tuple[list[str], list[str], bool]:
    return answers_due(connection), _overdue(connection), last_end(connection) > _last_counted(connection)


def _overdue(connection: Connection) -> list[str]:
    """An answer that was given in time is sent, even if it could be taken back until later."""
    is_answered = exists().where(claims.c.id == handoffs.c.id, claims.c.send_us.is_not(None))
    is_overdue = (text(IS_QUEUED), handoffs.c.due_us <= database_time_us(connection), ~is_answered)
    return list(connection.scalars(select(handoffs.c.id).where(*is_overdue).order_by("due_us").limit(_EXPIRED_AT_ONCE)))


def _expire(connection: Connection) -> None:
    take_turn(connection, "claims")
    end_handoffs(connection, _overdue(connection), "expired")


def _last_counted(connection: Connection) -> int:
    return connection.scalar(select(counters.c.last).where(counters.c.name == _COUNTED)) or 0


def _take_uncounted(connection: Connection) -> Counter[tuple[str, str, str]]:
    """A hand-off can end in many ways, and on any replica, so its end is counted here, once."""
    last = _last_counted(connection)
    if rows := ended_after(connection, last):
        change = update(counters).filter_by(name=_COUNTED) if last else insert(counters).values(name=_COUNTED)
        connection.execute(change.values(last=rows[-1].ended_us))
    return Counter((row.workspace, row.schema_label, row.status) for row in rows if not row.shares)
