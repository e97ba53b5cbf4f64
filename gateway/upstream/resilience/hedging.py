"""A slow call runs on beside the next connection's. The first valid answer wins, and both calls are accounted."""

import asyncio
from collections.abc import Callable, Coroutine

from gateway.domain.calls import Attempt, Bill, Result
from gateway.upstream.admission.gate import Clock
from gateway.upstream.call import Call
from gateway.upstream.calling.attempt import unanswered_attempt
from gateway.upstream.resilience.failover import FailoverPlan
from gateway.upstream.resilience.observer import Observer
from gateway.upstream.resilience.retries import Destination
from providers import Fault, ProviderError

Tried = tuple[Attempt | None, Result | None]  # there is no attempt if the provider was not called
Try = Callable[[Destination], Coroutine[None, None, Tried]]


class Hedge:
    """The tries of one call that has several connections to choose from."""

    _newest: Destination
    _newest_began: float

    def __init__(self, call: Call, plan: FailoverPlan, make_try: Try, observer: Observer, clock: Clock) -> None:
        self._call = call
        self._plan = plan
        self._make_try = make_try
        self._observer = observer
        self._clock = clock
        self._running: dict[Destination, asyncio.Task[Tried]] = {}
        self._may_start_more = True

    async def run(self, first: Destination, bill: Bill) -> Result | None:
        """Returns None once every try that was started has failed."""
        result, attempts = None, list[Attempt]()
        self._start(first)
        try:
            while self._running and result is None:
                await self._wait_for_an_end_or_half_time()
                for destination in [destination for destination, task in self._running.items() if task.done()]:
                    made, answer = self._running.pop(destination).result()
                    result = result or answer
                    if made is not None:
                        attempts.append(made)
                if result is None and self._running:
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
        self._newest, self._newest_began = destination, self._clock()

    def _until_half_time(self) -> float:
        """The seconds until the newest try has used half of the time that it had."""
        return ((self._newest.calling_since or self._newest_began) + self._call.deadline) / 2 - self._clock()

    async def _wait_for_an_end_or_half_time(self) -> None:
        seconds = self._until_half_time() if self._may_start_more else None
        await asyncio.wait(self._running.values(), timeout=seconds, return_when=asyncio.FIRST_COMPLETED)

    def _start_next_if_due(self) -> None:
        """One more connection is started whenever the newest try has failed, or has reached half time."""
        if self._newest not in self._running or self._until_half_time() <= 0:
            idle = [option for option in self._plan.options(self._clock()) if option not in self._running]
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
            if destination is not self._newest:  # a connection that is always this slow should be passed over
                self._observer.note_failure(destination, ProviderError(Fault.TIMEOUT), started, self._clock())
            overtaken.append(unanswered_attempt(self._call, destination.target, started, possibly_billed=True))
            overtaken[-1].estimate = 0  # the budget is charged when the call ends, as for any call in flight
            bill.running.append(asyncio.create_task(self._late_bill(task)))
        return overtaken

    async def _late_bill(self, running: asyncio.Task[Tried]) -> Attempt | None:
        made, _ = await running
        if made is None:
            return None
        await self._call.charge(made)
        return made if made.billed else None
