"""A refusal costs its caller nothing, so a flood of them is counted instead of being stored one by one."""

import time
from collections import Counter
from collections.abc import Callable

from gateway.domain.records import DecisionRecord
from gateway.store.rows.facts import facts_of
from gateway.store.rows.rewriting import rewritten
from gateway.store.rows.row import Row

STORED_PER_MINUTE = 100  # for each workspace
TOTAL_EVERY_SECONDS = 10


class RefusalTotals:
    """Past a workspace's allowance, one row stands for all the refusals like it."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._minute = 0
        self._rows_this_minute: Counter[str] = Counter()  # by workspace, totals included
        self._totals: dict[tuple[object, ...], Row] = {}
        self._due = 0.0

    def absorb(self, refusal: Row) -> bool:
        """True if it has been counted, and is not to be stored."""
        now = self._clock()
        if now // 60 != self._minute:
            self._minute = int(now // 60)
            self._rows_this_minute.clear()
        if self._rows_this_minute[refusal.workspace] < STORED_PER_MINUTE:
            self._rows_this_minute[refusal.workspace] += 1
            return False
        if not self._totals:
            self._due = now + TOTAL_EVERY_SECONDS
        facts = facts_of(refusal)
        kind = (refusal.day, facts.series(refusal), facts.error and facts.error.reason)
        if kind not in self._totals:
            self._totals[kind] = rewritten(refusal, _forget_caller)
            self._rows_this_minute[refusal.workspace] += 1
        total = self._totals[kind]
        total.repeats = (total.repeats or 0) + 1
        return True

    def take_due(self) -> list[Row]:
        return self.take_all() if self._clock() >= self._due else []

    def take_for_a_read(self) -> list[Row]:
        """Totals are stored early so that a read sees them, but not so often that reading could fill the ledger."""
        used, totals = self._rows_this_minute, self._totals
        return [totals.pop(kind) for kind, row in [*totals.items()] if used[row.workspace] <= 2 * STORED_PER_MINUTE]

    def take_all(self) -> list[Row]:
        rows, self._totals = [*self._totals.values()], {}
        return rows


def _forget_caller(record: DecisionRecord) -> None:
    """What was true of the first refusal alone."""
    record.run = record.subject = record.trace_id = record.state_digest = None
    record.tags = {}
