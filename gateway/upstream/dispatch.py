"""Getting an answer from a workspace's connections: wait for a turn, call, retry, fail over."""

import asyncio
from time import monotonic

from gateway.domain.calls import Bill, Result
from gateway.domain.shared_state import SharedState
from gateway.telemetry.log import Log
from gateway.telemetry.metrics import Metrics
from gateway.upstream.attempt import attempt
from gateway.upstream.call import Call
from gateway.upstream.connection import Target
from gateway.upstream.failover import Candidate, FailoverPlan
from gateway.upstream.faults import Blame, for_caller, meaning
from gateway.upstream.gate import Turn
from gateway.upstream.wait_limits import WaitLimits
from providers import Fault, ProviderError


class Dispatcher:
    def __init__(self, shared: SharedState, waiting: WaitLimits, metrics: Metrics, log: Log) -> None:
        self._shared = shared
        self._waiting = waiting
        self._metrics = metrics
        self._log = log

    async def dispatch(self, call: Call, bill: Bill) -> Result:
        """Raises `GatewayError` if no target answers in time. Every attempt is added to the bill either way."""
        plan = FailoverPlan(call.workspace, await _affordable(call, call.targets), call.deadline)
        has_tried = False
        candidate = plan.candidates[0]
        while (choice := plan.next_candidate()) is not None:
            previous, (candidate, share) = candidate, choice
            if candidate is not previous:
                self._metrics.count_failover(previous.target.connection.name)
            patience = (plan.last_start - monotonic()) * share
            if not await self._enter(candidate, call, patience, has_tried):
                continue
            connection, started = candidate.target.connection, monotonic()
            try:
                if call.budget is not None:  # again, as the wait may have been long
                    plan.keep_only(await _affordable(call, plan.targets_left()))
                if candidate.finished or not _begin_try(candidate):
                    continue
                seconds = (plan.deadline - started) * share
                made, outcome = await attempt(candidate.target, call.request, call.model_is_named, seconds)
            finally:
                connection.gate.leave()
            bill.add(made)
            has_tried = True
            if isinstance(outcome, Result):
                self._note_answer(candidate.target, call.workspace, outcome)
            else:
                self._note_failure(candidate, call.workspace, outcome, started)
            if made.cost and call.budget is not None:
                await call.budget.charge(made.cost)
            if isinstance(outcome, Result):
                return outcome
            if meaning(outcome.fault).blame is Blame.REQUEST:
                raise for_caller(connection.name, outcome, None)
        raise plan.why_it_failed(candidate)

    async def _enter(self, candidate: Candidate, call: Call, patience: float, has_tried: bool) -> bool:
        """Take a place in the connection, or wait and return False so that the choice is made afresh."""
        connection, now = candidate.target.connection, monotonic()
        if candidate.not_before <= now and connection.gate.try_enter():
            return True
        # A retry skips the queue limit: callers that joined this call may have filled the queue.
        with self._waiting.hold(call.workspace, call.wait_limit, call.request, admitted=has_tried):
            if candidate.not_before > now:
                await asyncio.sleep(candidate.not_before - now)
                candidate.not_before = 0.0
                return False
            turn = await connection.gate.wait_for_turn(call.workspace, patience, self._shared)
        # Those who queued behind a probe share its verdict.
        probe_failed = connection.health.benched and connection.health.has_failed(call.workspace, since=now)
        candidate.finished = turn is Turn.EXPIRED or (turn is Turn.DISMISSED and probe_failed)
        return turn is Turn.GRANTED

    def _note_answer(self, target: Target, workspace: str, result: Result) -> None:
        connection = target.connection
        if connection.health.benched:
            connection.gate.set_single_file(False)
            self._log.info("connection recovered", connection=connection.name)
        connection.health.succeeded(workspace)
        previous = connection.answering.get(target.model)
        if previous != result.model:
            connection.answering[target.model] = result.model
            if previous is not None:
                self._metrics.count_model_change(connection.name)
                self._log.warning("model changed", connection=connection.name, was=previous, now=result.model)

    def _note_failure(self, candidate: Candidate, workspace: str, error: ProviderError, started: float) -> None:
        connection, blame = candidate.target.connection, meaning(error.fault).blame
        if _follows_cooldown(candidate):
            connection.retry_budget.spend()
        candidate.fail(error)
        if blame is Blame.PRESSURE or (error.fault is Fault.OVERLOADED and error.retry_after):
            connection.gate.cool_down(error.retry_after, started)
        if blame is Blame.CONNECTION:
            was_benched = connection.health.benched
            connection.health.failed(workspace, started)
            if connection.health.benched:
                connection.gate.set_single_file(True)
                connection.gate.dismiss_queue()
                if not was_benched:
                    self._log.warning("connection benched", connection=connection.name)


async def _affordable(call: Call, targets: list[Target]) -> list[Target]:
    if call.budget is None or (refusal := await call.budget.refusal()) is None:
        return targets
    if free := [target for target in targets if target.connection.prices.free]:
        return free
    raise refusal


def _begin_try(candidate: Candidate) -> bool:
    budget = candidate.target.connection.retry_budget
    if not candidate.tries:
        budget.earn()
    elif not budget.allows_retry():
        candidate.finished = True
        return False
    elif not _follows_cooldown(candidate):
        budget.spend()
    candidate.tries += 1
    return True


def _follows_cooldown(candidate: Candidate) -> bool:
    """The gate lets such retries out gradually, so only those that fail again are charged to the budget."""
    return candidate.failure is not None and meaning(candidate.failure.fault).blame is Blame.PRESSURE
