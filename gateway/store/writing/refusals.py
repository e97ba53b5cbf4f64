"""A refusal costs its caller nothing, so a flood of them is counted instead of being stored one by one."""

import threading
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
    """Past a workspace's allowance, one row stands for all the refusals like it. Any thread may call."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._minute = 0
        self._seen_this_minute: Counter[str] = Counter()
        self._totals: dict[tuple[object, ...], Row] = {}
        self._due = 0.0

    def absorb(self, refusal: Row) -> bool:
        """True if it has been counted, and is not to be stored."""
        now = self._clock()
        with self._lock:
            if now // 60 != self._minute:
                self._minute = int(now // 60)
                self._seen_this_minute.clear()
            self._seen_this_minute[refusal.workspace] += 1
            if self._seen_this_minute[refusal.workspace] <= STORED_PER_MINUTE:
                return False
            if not self._totals:
                self._due = now + TOTAL_EVERY_SECONDS
            facts = facts_of(refusal)
            kind = (refusal.day, facts.series(refusal), facts.error and facts.error.reason)
            if kind not in self._totals:
                self._totals[kind] = rewritten(refusal, _forget_caller)
            total = self._totals[kind]
            total.repeats = (total.repeats or 0) + 1
        return True

    def drain(self, everything: bool = False) -> list[Row]:
        """The rows that are due to be stored."""
        with self._lock:
            if not (everything or self._clock() >= self._due):
                return []
            rows, self._totals = [*self._totals.values()], {}
        return rows


def _forget_caller(record: DecisionRecord) -> None:
    """What was true of the first refusal alone."""
    record.run = record.subject = record.trace_id = record.state_digest = None
    record.tags = {}
