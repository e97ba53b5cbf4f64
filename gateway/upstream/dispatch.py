"""Getting an answer from a workspace's connections: wait for a turn, call, retry, fail over."""

import asyncio
from time import monotonic

from gateway.domain.shared_state import SharedState
from gateway.pipeline.decision import Decision, Result
from gateway.telemetry.log import Log
from gateway.telemetry.metrics import Metrics
from gateway.upstream.attempt import attempt
from gateway.upstream.connection import Target
from gateway.upstream.failover import Itinerary, Leg
from gateway.upstream.faults import Blame, for_caller, meaning
from gateway.upstream.gate import Turn
from gateway.upstream.wait_limits import WaitingRoom
from gateway.workspaces.budgets import Budgets
from gateway.workspaces.workspace import Workspace
from providers import Fault, ProviderError, Request


class Dispatcher:
    def __init__(self, shared: SharedState, budgets: Budgets, waiting: WaitingRoom, metrics: Metrics, log: Log) -> None:
        self._shared = shared
        self._budgets = budgets
        self._waiting = waiting
        self._metrics = metrics
        self._log = log

    async def answer(
        self, decision: Decision, workspace: Workspace, request: Request, targets: list[Target], model_is_named: bool
    ) -> Result:
        itinerary = Itinerary(workspace, await self._affordable(workspace, targets))
        leg = itinerary.legs[0]
        while (choice := itinerary.next_leg()) is not None:
            previous, (leg, share) = leg, choice
            if leg is not previous:
                self._metrics.count_failover(previous.target.connection.name)
            patience = (itinerary.last_start - monotonic()) * share
            if not await self._enter(leg, workspace, request, patience, has_tried=bool(decision.attempts)):
                continue
            connection, started = leg.target.connection, monotonic()
            try:
                if workspace.budget is not None:  # again, as the wait may have been long
                    itinerary.keep_only(await self._affordable(workspace, itinerary.targets_left()))
                if leg.finished or not _begin_try(leg):
                    continue
                seconds = (itinerary.deadline - started) * share
                made, outcome = await attempt(leg.target, request, model_is_named, seconds)
            finally:
                connection.gate.leave()
            decision.add_attempt(made)
            if isinstance(outcome, Result):
                self._note_answer(leg.target, workspace, outcome)
            else:
                self._note_failure(leg, workspace, outcome, started)
            if made.cost:
                await self._budgets.charge(workspace, made.cost)
            if isinstance(outcome, Result):
                return outcome
            if meaning(outcome.fault).blame is Blame.REQUEST:
                raise for_caller(connection.name, outcome, None)
        raise itinerary.why_it_failed(leg)

    async def _affordable(self, workspace: Workspace, targets: list[Target]) -> list[Target]:
        if workspace.budget is None or (refusal := await self._budgets.refusal(workspace)) is None:
            return targets
        if free := [target for target in targets if target.connection.prices.free]:
            return free
        raise refusal

    async def _enter(self, leg: Leg, workspace: Workspace, request: Request, patience: float, has_tried: bool) -> bool:
        """Take a place in the connection, or wait and return False so that the choice is made afresh."""
        connection, now = leg.target.connection, monotonic()
        if leg.not_before <= now and connection.gate.try_enter():
            return True
        # Or those who have joined this call could take the seat of the retry that they are waiting for.
        with self._waiting.seat(workspace, request, admitted=has_tried):
            if leg.not_before > now:
                await asyncio.sleep(leg.not_before - now)
                leg.not_before = 0.0
                return False
            turn = await connection.gate.wait_for_turn(workspace.name, patience, self._shared)
        # Those who queued behind a probe share its verdict.
        probe_failed = connection.health.benched and connection.health.has_failed(workspace.name, since=now)
        leg.finished = turn is Turn.EXPIRED or (turn is Turn.DISMISSED and probe_failed)
        return turn is Turn.GRANTED

    def _note_answer(self, target: Target, workspace: Workspace, result: Result) -> None:
        connection = target.connection
        if connection.health.benched:
            connection.gate.set_single_file(False)
            self._log.info("connection recovered", connection=connection.name)
        connection.health.succeeded(workspace.name)
        previous = connection.answering.get(target.model)
        if previous != result.model:
            connection.answering[target.model] = result.model
            if previous is not None:
                self._metrics.count_model_change(connection.name)
                self._log.warning("model changed", connection=connection.name, was=previous, now=result.model)

    def _note_failure(self, leg: Leg, workspace: Workspace, error: ProviderError, started: float) -> None:
        connection, blame = leg.target.connection, meaning(error.fault).blame
        if _follows_cooldown(leg):
            connection.retry_budget.spend()
        leg.fail(error)
        if blame is Blame.PRESSURE or (error.fault is Fault.OVERLOADED and error.retry_after):
            connection.gate.cool_down(error.retry_after, started)
        if blame is Blame.CONNECTION:
            was_benched = connection.health.benched
            connection.health.failed(workspace.name, started)
            if connection.health.benched:
                connection.gate.set_single_file(True)
                connection.gate.dismiss_queue()
                if not was_benched:
                    self._log.warning("connection benched", connection=connection.name)


def _begin_try(leg: Leg) -> bool:
    budget = leg.target.connection.retry_budget
    if not leg.tries:
        budget.earn()
    elif not budget.allows_retry():
        leg.finished = True
        return False
    elif not _follows_cooldown(leg):
        budget.spend()
    leg.tries += 1
    return True


def _follows_cooldown(leg: Leg) -> bool:
    """The gate lets such retries out gradually, so only those that fail again are charged to the budget."""
    return leg.failure is not None and meaning(leg.failure.fault).blame is Blame.PRESSURE
