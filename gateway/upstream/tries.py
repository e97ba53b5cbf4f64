"""One try at one connection: wait for a turn, call, and note how it went."""

import asyncio

from gateway.domain.calls import Attempt, Result
from gateway.domain.errors import GatewayError
from gateway.domain.shared_state import SharedState
from gateway.upstream.attempt import attempt, attempt_timeout
from gateway.upstream.call import Call
from gateway.upstream.failover import Candidate, FailoverPlan
from gateway.upstream.faults import Blame, BlocksEverything, for_caller, meaning
from gateway.upstream.flow import Turn
from gateway.upstream.observer import Observer
from gateway.upstream.wait_limits import WaitLimits
from providers import Fault, ProviderError

Tried = tuple[Attempt | None, Result | None]  # there is no attempt if the provider was not called


class Tries:
    def __init__(self, shared: SharedState, waiting: WaitLimits, observer: Observer) -> None:
        self._shared = shared
        self._waiting = waiting
        self._observer = observer

    async def make(self, call: Call, plan: FailoverPlan, candidate: Candidate) -> Tried:
        """A failure is not raised, but left on the candidate or the plan."""
        if candidate is not plan.latest:
            self._observer.note_failover(plan.latest)
            plan.latest = candidate
        target, gate = candidate.target, candidate.target.connection.gate
        now = gate.clock()
        must_wait = candidate.not_before > now or not gate.try_enter(candidate.flow, now)
        if must_wait and not await self._wait(call, plan, candidate):
            return None, None
        try:
            # Other calls may have used up the budget since it was first checked.
            if call.budget and (must_wait or plan.has_tried) and (refusal := await call.budget.refusal()):
                plan.keep_only_free(refusal)
            started = gate.clock()
            if candidate.finished or not candidate.begin_try(started):
                return None, None
            plan.has_tried, candidate.calling_since = True, started
            made, outcome = await attempt(call, target, attempt_timeout(call, target, started), started)
        finally:
            candidate.calling_since = None
            gate.leave(candidate.flow)
        if candidate.unawaited:
            candidate.flow.unawaited -= 1
            return made, None
        if isinstance(outcome, Result):
            self._observer.note_answer(candidate, gate.clock())
            self._observer.note_model(call, target, outcome)
            return made, outcome
        if not candidate.excuse(outcome):
            made.outcome = meaning(self._fail(call, plan, candidate, outcome, started)).outcome
        return made, None

    async def _wait(self, call: Call, plan: FailoverPlan, candidate: Candidate) -> bool:
        """True once the call has a slot. After any other wait, the connection is chosen afresh."""
        gate, flow = candidate.target.connection.gate, candidate.flow
        try:
            # A retry skips the queue limit: callers that joined this call may have filled the queue.
            with self._waiting.hold(
                call.workspace, call.wait_limit, call.request, admitted=plan.has_tried, low_priority=flow.low_priority
            ):
                if (backoff := candidate.not_before - gate.clock()) > 0:
                    await asyncio.sleep(backoff)
                    candidate.not_before = 0.0
                    return False
                turn = await gate.wait_for_turn(flow, plan.last_start, self._shared)
        except GatewayError as too_many_waiting:
            plan.stop(too_many_waiting)
            return False
        candidate.finished |= turn is Turn.DENIED
        return turn is Turn.GRANTED

    def _fail(
        self, call: Call, plan: FailoverPlan, candidate: Candidate, error: ProviderError, started: float
    ) -> ProviderError:
        """Returns the error as it is understood in the light of the connection's other calls."""
        connection = candidate.target.connection
        now, state = connection.gate.clock(), call.request.state_json
        if error.fault is Fault.CONTENT_BLOCKED and connection.health.blocked(call.workspace, state, now):
            error = BlocksEverything()
        candidate.fail(error, now)
        self._observer.note_failure(candidate, error, started, now)
        if meaning(error).blame is Blame.REQUEST:
            plan.stop(for_caller(connection.name, error, None))
        return error
