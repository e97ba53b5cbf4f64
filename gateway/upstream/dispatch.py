"""Getting an answer from a workspace's connections: choose one, wait for a turn, call it, and note how it went.

`failover.py` chooses the connection, `retries.py` decides each retry, and `race.py` overlaps slow calls.
"""

import asyncio
from functools import partial
from time import monotonic

from gateway.domain.calls import Bill, Result
from gateway.domain.errors import GatewayError
from gateway.domain.shared_state import SharedState
from gateway.telemetry.log import Log
from gateway.telemetry.metrics import Metrics
from gateway.upstream.admission.gate import Clock
from gateway.upstream.admission.lane import Turn
from gateway.upstream.admission.wait_limits import WaitLimits
from gateway.upstream.call import Call
from gateway.upstream.calling.attempt import attempt, attempt_timeout
from gateway.upstream.faults import Blame, BlocksEverything, for_caller, meaning
from gateway.upstream.resilience.failover import FailoverPlan
from gateway.upstream.resilience.observer import Observer
from gateway.upstream.resilience.race import Race, Tried
from gateway.upstream.resilience.retries import Destination
from gateway.upstream.shadow_calls import ShadowCalls
from providers import Fault, ProviderError


class Dispatcher:
    def __init__(
        self, shared: SharedState, waiting: WaitLimits, metrics: Metrics, log: Log, clock: Clock = monotonic
    ) -> None:
        self._shared = shared
        self._waiting = waiting
        self._clock = clock
        self._observer = Observer(metrics, log)
        self._shadows = ShadowCalls(shared, self._observer, clock)

    async def dispatch(self, call: Call, bill: Bill) -> Result:
        """Raises `GatewayError` if no target answers in time. Every attempt is added to the bill either way."""
        plan = FailoverPlan(call, self._clock())
        if call.budget and (refusal := await call.budget.refusal()):
            plan.keep_only_free(refusal)
        if call.purpose == "shadow":
            return await self._shadows.ask(call, plan, bill)
        while options := plan.options(self._clock()):
            if len(options) > 1 or call.hedge_share:
                race = Race(call, plan, partial(self._try, call, plan), self._observer, self._clock)
                result = await race.run(options[0], bill)
            else:  # with nothing to race against, the call is spared a task and a timer
                made, result = await self._try(call, plan, options[0])
                if made is not None:
                    bill.add(made)
                    await call.charge(made)
            if result is not None:
                return result
        raise plan.why_it_failed(self._clock())

    async def _try(self, call: Call, plan: FailoverPlan, destination: Destination) -> Tried:
        """One try at one connection. A failure is not raised, but left on the destination or the plan."""
        target, gate, now = destination.target, destination.target.connection.gate, self._clock()
        must_wait = False
        if destination.is_hedge:
            if not await gate.try_enter_hedge(destination.lane, self._shared):
                return None, None
        else:
            if destination is not plan.latest:
                self._observer.note_failover(plan.latest)
                plan.latest = destination
            must_wait = destination.not_before > now or not gate.try_enter(destination.lane, now)
            if must_wait and not await self._wait(call, plan, destination):
                return None, None
        try:
            # Other calls may have used up the budget since it was first checked.
            if call.budget and (must_wait or plan.has_tried) and (refusal := await call.budget.refusal()):
                plan.keep_only_free(refusal)
                destination.finished |= not target.connection.prices.free  # a hedge is no part of the plan
            started = self._clock()
            if not destination.may_try(started):
                return None, None
            destination.begin_try(started)
            plan.has_tried = True
            made, outcome = await attempt(call, target, attempt_timeout(call, target, started), started)
        finally:
            destination.calling_since = None
            gate.leave(destination.lane)
        if call.hedge_share and not destination.is_hedge and made.outcome in ("ok", "timeout"):
            destination.lane.hedge_budget.note_call(made.seconds, call.hedge_share)
        if destination.overtaken:
            destination.lane.overtaken -= 1
            if isinstance(outcome, ProviderError) and meaning(outcome).blame is Blame.RATE_LIMIT:
                self._observer.note_failure(destination, outcome, started, self._clock())
        elif isinstance(outcome, Result):
            self._observer.note_answer(destination, started, self._clock())
            self._observer.note_model(call, target, outcome)
            return made, outcome
        elif not destination.uncount_stale_socket(outcome):
            made.outcome = meaning(self._fail(call, plan, destination, outcome, started)).outcome
        return made, None

    async def _wait(self, call: Call, plan: FailoverPlan, destination: Destination) -> bool:
        """True once the call has a slot. After any other wait, the connection is chosen afresh."""
        gate, lane = destination.target.connection.gate, destination.lane
        try:
            # A retry skips the queue limit: callers that joined this call may have filled the queue.
            with self._waiting.hold(
                call.workspace, call.wait_limit, call.request, admitted=plan.has_tried, low_priority=lane.low_priority
            ):
                if (backoff := destination.not_before - self._clock()) > 0:
                    await asyncio.sleep(backoff)
                    destination.not_before = 0.0
                    return False
                turn = await gate.wait_for_turn(lane, plan.queue_deadline(destination), self._shared)
        except GatewayError as too_many_waiting:
            plan.stop(too_many_waiting)
            return False
        if turn is Turn.GRANTED and self._clock() > plan.queue_deadline(
            destination
        ):  # answers have since become slower
            gate.leave(lane)
            turn = Turn.DENIED
        destination.finished |= turn is Turn.DENIED
        return turn is Turn.GRANTED

    def _fail(
        self, call: Call, plan: FailoverPlan, destination: Destination, error: ProviderError, started: float
    ) -> ProviderError:
        """Returns the error as it is understood in the light of the connection's other calls."""
        connection, now = destination.target.connection, self._clock()
        is_unexplained_block = error.fault is Fault.CONTENT_BLOCKED and error.inferred
        if is_unexplained_block and connection.health.blocked(call.workspace, call.request.state_json, now):
            error = BlocksEverything()
        destination.fail(error, now)
        self._observer.note_failure(destination, error, started, now)
        if meaning(error).blame is Blame.REQUEST:
            plan.stop(for_caller(connection.name, error, None))
        return error
