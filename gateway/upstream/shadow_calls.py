"""A shadow call gets one attempt, in an idle slot that any other call may take back.

It never queues, and its failures reach no breaker or cooldown, so a bad candidate cannot hurt live calls.
"""

from gateway.domain.calls import Bill, Result
from gateway.domain.errors import GatewayError, Reason
from gateway.domain.shared_state import SharedState
from gateway.upstream.admission.gate import Clock
from gateway.upstream.admission.wait_limits import WaitLimits
from gateway.upstream.call import Call
from gateway.upstream.calling.attempt import attempt, attempt_timeout
from gateway.upstream.connection import Target
from gateway.upstream.faults import for_caller
from gateway.upstream.resilience.failover import FailoverPlan
from gateway.upstream.resilience.observer import Observer
from providers import ProviderError


class ShadowCalls:
    def __init__(self, shared: SharedState, observer: Observer, clock: Clock) -> None:
        self._shared = shared
        self._observer = observer
        self._clock = clock
        self._in_flight = WaitLimits()  # no caller waits for a shadow, so nothing else bounds their memory

    async def ask(self, call: Call, plan: FailoverPlan, bill: Bill) -> Result:
        with self._in_flight.hold(call.workspace, call.wait_limit, call.request, low_priority=True):
            for destination in plan.options(self._clock()):
                if await destination.target.connection.gate.admits_shadow(call.workspace, self._shared):
                    return await self._attempt(call, destination.target, bill)
        raise GatewayError(Reason.OVERLOADED, "No connection has room for a shadow call.")

    async def _attempt(self, call: Call, target: Target, bill: Bill) -> Result:
        slots, started = target.connection.gate.slots, self._clock()
        timeout = attempt_timeout(call, target, started)
        slots.lend(call.workspace, timeout)
        try:
            made, outcome = await attempt(call, target, timeout, started)
        finally:
            kept_its_slot = slots.take_back(timeout)
        bill.add(made)
        await call.charge(made)
        if isinstance(outcome, ProviderError):
            if not kept_its_slot:
                raise GatewayError(Reason.OVERLOADED, "The shadow call gave its place to a caller's.")
            raise for_caller(target.connection.name, outcome, None)
        self._observer.note_model(call, target, outcome)
        return outcome
