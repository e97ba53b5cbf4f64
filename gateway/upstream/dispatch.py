"""Getting an answer from a workspace's connections: try the best, then retry, fail over or hedge."""

import asyncio
from time import monotonic

from gateway.domain.calls import Attempt, Bill, Result
from gateway.domain.errors import GatewayError, Reason
from gateway.domain.shared_state import SharedState
from gateway.telemetry.log import Log
from gateway.telemetry.metrics import Metrics
from gateway.upstream.attempt import attempt, attempt_timeout, unanswered_attempt
from gateway.upstream.call import Call
from gateway.upstream.failover import Candidate, FailoverPlan
from gateway.upstream.faults import for_caller
from gateway.upstream.gate import Clock
from gateway.upstream.observer import Observer
from gateway.upstream.tries import Tried, Tries
from gateway.upstream.wait_limits import WaitLimits
from providers import Fault, ProviderError

_Running = dict[Candidate, asyncio.Task[Tried]]


class Dispatcher:
    def __init__(
        self, shared: SharedState, waiting: WaitLimits, metrics: Metrics, log: Log, clock: Clock = monotonic
    ) -> None:
        self._shared = shared
        self._clock = clock
        self._observer = Observer(metrics, log)
        self._tries = Tries(shared, waiting, self._observer)
        self._shadows = WaitLimits()  # no caller waits for a shadow, so nothing else bounds their memory

    async def dispatch(self, call: Call, bill: Bill) -> Result:
        """Raises `GatewayError` if no target answers in time. Every attempt is added to the bill either way."""
        plan = FailoverPlan(call, self._clock())
        if call.budget is not None and (refusal := await call.budget.refusal()):
            plan.keep_only_free(refusal)
        if call.purpose == "shadow":
            return await self._shadow(call, plan, bill)
        result = None
        while result is None:
            options = plan.options(self._clock())
            if not options:
                raise plan.why_it_failed(self._clock())
            if len(options) > 1:
                result = await self._hedge(call, plan, options[0], bill)
            else:  # with nothing to hedge with, the call is spared a task and a timer
                made, result = await self._tries.make(call, plan, options[0])
                if made is not None:
                    bill.add(made)
                    await _charge(call, made)
        return result

    async def _hedge(self, call: Call, plan: FailoverPlan, newest: Candidate, bill: Bill) -> Result | None:
        """Start one more connection whenever the newest try has failed, or has used half the time that it had.

        Earlier tries run on, and the first valid answer wins. Returns None once they have all failed.
        """
        running: _Running = {newest: asyncio.create_task(self._tries.make(call, plan, newest))}
        began = now = self._clock()
        result, ended = None, list[Attempt]()
        try:
            while running and result is None:
                half_time = ((newest.calling_since or began) + call.deadline) / 2
                is_due = newest not in running or now >= half_time
                if is_due and (idle := [option for option in plan.options(now) if option not in running]):
                    newest, began, half_time = idle[0], now, (now + call.deadline) / 2
                    running[newest] = asyncio.create_task(self._tries.make(call, plan, newest))
                seconds = half_time - now if half_time > now else None
                await asyncio.wait(running.values(), timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
                for candidate in [candidate for candidate, task in running.items() if task.done()]:
                    made, answer = running.pop(candidate).result()
                    result = result or answer
                    ended += [made] if made else []
                now = self._clock()
        finally:
            ended += self._leave_behind(call, running, newest, bill)
            for made in sorted(ended, key=lambda made: made.started_at):
                bill.add(made)
        for made in ended:
            await _charge(call, made)
        return result

    def _leave_behind(self, call: Call, running: _Running, newest: Candidate, bill: Bill) -> list[Attempt]:
        """The attempts that have lost. Each runs on, as cancelling it would leave its cost unknown."""
        lost = []
        for candidate, task in running.items():
            if (started := candidate.calling_since) is None:
                task.cancel()
                continue
            candidate.unawaited = True
            candidate.flow.unawaited += 1
            if candidate is not newest:  # a connection that is always this slow should be benched
                self._observer.note_failure(candidate, ProviderError(Fault.TIMEOUT), started, self._clock())
            lost.append(unanswered_attempt(call, candidate.target, started, possibly_billed=True))
            bill.running.append(asyncio.create_task(_late_bill(call, task, lost[-1].estimate)))
        return lost

    async def _shadow(self, call: Call, plan: FailoverPlan, bill: Bill) -> Result:
        """One attempt, in an idle slot that any other call may take back. It tells nothing to breaker or cooldown."""
        with self._shadows.hold(call.workspace, call.wait_limit, call.request, low_priority=True):
            for candidate in plan.options(self._clock()):
                target, gate = candidate.target, candidate.target.connection.gate
                if not await gate.admits_shadow(call.workspace, self._shared):
                    continue
                started = self._clock()
                limit = attempt_timeout(call, target, started)
                gate.slots.lend(call.workspace, limit)
                try:
                    made, outcome = await attempt(call, target, limit, started)
                finally:
                    gate.slots.take_back(limit)
                bill.add(made)
                await _charge(call, made)
                if isinstance(outcome, ProviderError):
                    raise for_caller(target.connection.name, outcome, None)
                self._observer.note_model(call, target, outcome)
                return outcome
        raise GatewayError(Reason.OVERLOADED, "No connection has room for a shadow call.")


async def _charge(call: Call, made: Attempt) -> None:
    if call.budget is not None and (amount := (made.cost or 0) + made.estimate):
        await call.budget.charge(amount)


async def _late_bill(call: Call, running: asyncio.Task[Tried], estimated: int) -> Attempt | None:
    made, _ = await running
    if made is None or not made.billed:
        return None
    made.estimate -= estimated  # the budget has been charged that for this call already
    await _charge(call, made)
    return made
