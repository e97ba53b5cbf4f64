"""Answers that need no new call: stored ones, and those of identical calls in flight."""

import asyncio
import time
from itertools import takewhile

import msgspec

from gateway.domain.calls import Bill, Result
from gateway.domain.errors import GatewayError, Reason, internal
from gateway.domain.shared_state import SharedState
from gateway.pipeline.ask import CacheUse
from gateway.upstream.admission.wait_limits import WaitLimits
from gateway.upstream.call import Call, CallPurpose
from gateway.upstream.connection import Target
from gateway.upstream.dispatch import Dispatcher
from gateway.workspaces.workspace import Workspace

_RESULT = msgspec.json.Decoder(Result)


class _InFlight:
    """A call that identical requests can join."""

    outcome: Result | GatewayError | None = None
    done: asyncio.Event | None = None  # made by the first to join, as most calls are never joined


class Cache:
    """Stands before the dispatcher, and calls it only for an answer that is neither stored nor on its way."""

    def __init__(self, shared: SharedState, dispatcher: Dispatcher, waiting: WaitLimits) -> None:
        self._shared = shared
        self._dispatcher = dispatcher
        self._waiting = waiting
        # A reload makes new workspaces, so nobody joins a call that was made under another config.
        self._in_flight: dict[tuple[Workspace, bytes, CallPurpose], _InFlight] = {}

    async def answer(self, workspace: Workspace, key: bytes, use: CacheUse, call: Call, bill: Bill) -> Result:
        ttl = workspace.cache_ttl
        if use != "use" or not ttl:
            bill.note_lookup("bypass")
            result = await self._call(call, bill)
            if use == "refresh" and ttl:
                await self._shared.store(workspace.name, key, msgspec.json.encode(result), ttl)
            return result
        if (stored := _servable(await self._shared.cached(workspace.name, key), ttl, call)) is not None:
            bill.note_lookup("hit")
            bill.saved += stored.cost or 0
            return stored
        # Only calls of one purpose are joined, or a live caller would wait in a batch's place in the queue.
        identical = workspace, key, call.purpose
        if (running := self._in_flight.get(identical)) is not None:
            with self._waiting.hold(
                call.workspace, call.wait_limit, call.request, low_priority=call.purpose == "batch"
            ):
                bill.note_lookup("joined")
                joined = await _join(running)
            if joined is None:
                return await self._call(call, bill)
            bill.saved += joined.cost or 0
            return joined
        bill.note_lookup("miss")
        running = self._in_flight[identical] = _InFlight()
        try:
            result = running.outcome = await self._call(call, bill)
            await self._shared.store(workspace.name, key, msgspec.json.encode(result), ttl)
            return result
        except GatewayError as error:
            running.outcome = error
            raise
        finally:
            del self._in_flight[identical]
            if running.done is not None:
                running.done.set()

    async def _call(self, call: Call, bill: Bill) -> Result:
        result = await self._dispatcher.dispatch(call, bill)
        if call.targets[0].connection.name != result.connection:
            names = (target.connection.name for target in call.targets)
            bill.passed_over += tuple(takewhile(lambda name: name != result.connection, names))
        return result


async def _join(running: _InFlight) -> Result | None:
    """None if the call was refused for its budget, which may be that of another key."""
    running.done = running.done or asyncio.Event()
    await running.done.wait()
    outcome = running.outcome or internal()
    if isinstance(outcome, GatewayError):
        if outcome.reason is Reason.BUDGET:
            return None
        raise GatewayError(outcome.reason, outcome.message, retry_after=outcome.retry_after)
    return outcome


def _servable(entry: bytes | None, ttl: float, call: Call) -> Result | None:
    """The stored answer, if it is what these connections would answer with now."""
    if entry is None:
        return None
    try:
        result = _RESULT.decode(entry)
    except msgspec.DecodeError:  # stored by another release
        return None
    if time.time() - result.answered_at >= ttl:
        return None
    for position, target in enumerate(call.targets):
        connection = target.connection
        if connection.identity == result.connection_identity and target.model == result.asked_model:
            if connection.answering.get(target.model, result.model) != result.model:
                return None  # the alias has moved on
            preferred = call.targets[:position]
            outranked = position and any(_offers_another_model(other, call.workspace, result) for other in preferred)
            return None if outranked else result
    return None


def _offers_another_model(preferred: Target, workspace: str, result: Result) -> bool:
    connection = preferred.connection
    if connection.is_passed_over(workspace):
        return False
    canonical = connection.provider.canonical
    if (answering := connection.answering.get(preferred.model)) is not None:
        return canonical(answering) != canonical(result.model)
    return canonical(preferred.model) not in (canonical(result.asked_model), canonical(result.model))
