"""Deciding a backlog's unanswered rows, or a sample of them to estimate the cost."""

from collections.abc import Callable, Iterator
from statistics import fmean

from msgspec import Struct

from gateway.batch.journal import Journal
from gateway.batch.outcome import Decider, RowOutcome, RowRequest
from gateway.batch.pending_rows import PendingRows
from gateway.batch.progress import showing
from gateway.batch.runner import Runner
from gateway.domain.errors import GatewayError, Reason
from gateway.domain.money import PICO
from gateway.quality.intervals import Interval, mean_interval

_SAMPLE_SIZE = 20
_MAX_OUTAGES_IN_A_ROW = 100
# These would meet every row that follows, so they stop the run.
_FATAL = {
    reason.label
    for reason in (
        Reason.BUDGET,
        Reason.BAD_KEY,
        Reason.SCOPE,
        Reason.PROVIDER_KEY,
        Reason.NOT_FOUND,
        Reason.UNKNOWN_MODEL,
    )
}
_OUTAGES = {reason.label for reason in (Reason.UNAVAILABLE, Reason.TIMEOUT, Reason.PROVIDER_LIMIT, Reason.INTERNAL)}


class Estimate(Struct, kw_only=True, rename="camel"):
    """For the rows that are still to be decided, the sample among them. The cost is null if the price is unknown."""

    rows: int
    sampled: int
    cost_usd: float | None
    cost_interval_usd: Interval | None


class Job:
    def __init__(self, decider: Decider, backlog: PendingRows, journal: Journal | None, at_once: int) -> None:
        self._decider = decider
        self._backlog = backlog
        self._journal = journal
        self._at_once = at_once

    async def decide_all(self) -> None:
        backlog = self._backlog
        done, outages_in_a_row = backlog.size - backlog.count_unanswered(), 0

        def advance_unless_down(outcome: RowOutcome) -> None:
            nonlocal outages_in_a_row
            advance(outcome)
            outages_in_a_row = outages_in_a_row + 1 if outcome.reason in _OUTAGES else 0
            if outages_in_a_row >= _MAX_OUTAGES_IN_A_ROW:
                raise GatewayError(
                    Reason.UNAVAILABLE, f"The last {_MAX_OUTAGES_IN_A_ROW} rows all failed. {outcome.error}"
                )

        with showing(self._decider.schema.label, backlog.size, done) as advance:
            # Rows that failed before may be at fault themselves, so they are no sign of an outage.
            await self._run(backlog.failed(), advance, use_cache=True)
            await self._run(backlog.never_asked(), advance_unless_down, use_cache=True)

    async def estimate(self) -> Estimate:
        rows, outcomes = self._backlog.count_unanswered(), list[RowOutcome]()
        if not rows:
            return Estimate(rows=0, sampled=0, cost_usd=0, cost_interval_usd=(0, 0))
        # A cache hit is free, and would make the other rows look free too.
        await self._run(self._backlog.sample(_SAMPLE_SIZE), outcomes.append, use_cache=False)
        answered = [outcome for outcome in outcomes if outcome.error is None]
        if not answered:
            raise GatewayError(Reason.UNAVAILABLE, f"No row of the sample was answered. {outcomes[0].error}")
        totals = [outcome.cost * rows / PICO for outcome in answered if outcome.cost is not None]
        if len(totals) < len(answered):
            return Estimate(rows=rows, sampled=len(answered), cost_usd=None, cost_interval_usd=None)
        return Estimate(rows=rows, sampled=len(totals), cost_usd=fmean(totals), cost_interval_usd=mean_interval(totals))

    async def _run(
        self, pending: Iterator[tuple[str, RowRequest]], on_outcome: Callable[[RowOutcome], None], *, use_cache: bool
    ) -> None:
        async def decide(request: RowRequest) -> RowOutcome:
            return await self._decider.decide(request, use_cache)

        def keep(key: str, outcome: RowOutcome) -> None:
            if self._journal:
                self._journal.add(key, outcome)
            self._backlog.keep([(key, outcome)])
            on_outcome(outcome)
            if outcome.reason in _FATAL:
                raise GatewayError(Reason.UNAVAILABLE, str(outcome.error))

        await Runner(decide, keep).run(pending, self._at_once)
