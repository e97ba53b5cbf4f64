"""A slow call runs on beside another. The first valid answer wins, and every call is accounted."""

import asyncio
import math
from collections.abc import Callable, Coroutine

from gateway.domain.calls import Attempt, Bill, Result
from gateway.upstream.admission.gate import Clock
from gateway.upstream.call import Call
from gateway.upstream.calling.attempt import unanswered_attempt
from gateway.upstream.resilience.failover import FailoverPlan
from gateway.upstream.resilience.hedging import Hedging
from gateway.upstream.resilience.observer import Observer
from gateway.upstream.resilience.retries import Destination
from providers import Fault, ProviderError

Tried = tuple[Attempt | None, Result | None]  # there is no attempt if the provider was not called
Try = Callable[[Destination], Coroutine[None, None, Tried]]


class Race:
    """The tries of one call that overlap: the first, its hedge, and one more connection at each half time."""

    _newest: Destination  # of those that are not the hedge
    _newest_began: float

    def __init__(self, call: Call, plan: FailoverPlan, make_try: Try, observer: Observer, clock: Clock) -> None:
        self._call = call
        self._plan = plan
        self._make_try = make_try
        self._observer = observer
        self._clock = clock
        self._running: dict[Destination, asyncio.Task[Tried]] = {}
        self._may_start_more = True
        self._is_hedged = False

    async def run(self, first: Destination, bill: Bill) -> Result | None:
        """Returns None once every try that was started has failed."""
        result, attempts = None, list[Attempt]()
        hedging = Hedging(first, self._plan, self._call.hedge_share, self._clock())
        self._start(first)
        try:
            while self._running and result is None:
                await self._wait_for_an_end(until=min(hedging.next_look, self._half_time()))
                for destination in [destination for destination, task in self._running.items() if task.done()]:
                    made, answer = self._running.pop(destination).result()
                    if made is not None:
                        attempts.append(made)
                        if destination.is_hedge:
                            self._observer.note_hedge(self._call, won=result is None and answer is not None)
                    result = result or answer
                if result is None and self._running:
                    if hedge := hedging.hedge_if_due(self._clock()):
                        self._start(hedge)
                    self._start_next_if_due()
        finally:
            attempts += self._leave_running(bill)
            for made in sorted(attempts, key=lambda made: made.started_at):
                bill.add(made)
        for made in attempts:
            await self._call.charge(made)
        return result

    def _start(self, destination: Destination) -> None:
        self._running[destination] = asyncio.create_task(self._make_try(destination))
        if destination.is_hedge:
            self._is_hedged = True
        else:
            self._newest, self._newest_began = destination, self._clock()

    def _half_time(self) -> float:
        """When the newest try will have used half of the time that it had."""
        if not self._may_start_more:
            return math.inf
        return ((self._newest.calling_since or self._newest_began) + self._call.deadline) / 2

    async def _wait_for_an_end(self, until: float) -> None:
        seconds = None if until == math.inf else until - self._clock()
        await asyncio.wait(self._running.values(), timeout=seconds, return_when=asyncio.FIRST_COMPLETED)

    def _start_next_if_due(self) -> None:
        """One more connection is started whenever the newest try has failed, or has reached half time."""
        if self._newest not in self._running or self._half_time() <= self._clock():
            busy = [destination.target for destination in self._running]  # a hedge is a destination of its own
            idle = [option for option in self._plan.options(self._clock()) if option.target not in busy]
            self._may_start_more = bool(idle)
            if idle:
                self._start(idle[0])

    def _leave_running(self, bill: Bill) -> list[Attempt]:
        """The attempts that were overtaken. Each runs on, as cancelling it would leave its cost unknown."""
        overtaken = []
        for destination, task in self._running.items():
            if (started := destination.calling_since) is None:
                task.cancel()
                continue
            destination.overtaken = True
            destination.lane.overtaken += 1
            made = unanswered_attempt(self._call, destination.target, started, possibly_billed=True)
            made.estimate = 0  # the budget is charged when the call ends, as for any call in flight
            if destination.is_hedge:
                self._observer.note_hedge(self._call, won=False)
            elif destination is not self._newest:  # a connection that is always this slow should be passed over
                self._observer.note_failure(destination, ProviderError(Fault.TIMEOUT), started, self._clock())
            if self._is_hedged:
                made.outcome = "overtaken"
            overtaken.append(made)
            bill.running.append(asyncio.create_task(self._late_bill(task)))
        return overtaken

    async def _late_bill(self, running: asyncio.Task[Tried]) -> Attempt | None:
        made, _ = await running
        if made is None:
            return None
        await self._call.charge(made)
        if made.billed or (self._is_hedged and made.estimate):  # unhedged, it is on record as a timeout already
            return made
        if self._is_hedged:
            self._observer.note_unrecorded(self._call, made)
        return None
