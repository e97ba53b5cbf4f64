"""Answers that need no new call: stored ones, and those of identical calls in flight."""

import asyncio
import time
from collections.abc import Awaitable, Callable

import msgspec

from gateway.domain.errors import GatewayError, internal
from gateway.domain.shared_state import SharedState
from gateway.pipeline.decision import CacheUse, Decision, Result
from gateway.upstream.connection import Target
from gateway.upstream.wait_limits import WaitingRoom
from gateway.workspaces.workspace import Workspace
from providers import Request

_RESULT = msgspec.json.Decoder(Result)


class _Flight:
    outcome: Result | GatewayError | None = None
    landed: asyncio.Event | None = None  # made by the first to join, as most flights are never joined


class Cache:
    def __init__(self, shared: SharedState, waiting: WaitingRoom) -> None:
        self._shared = shared
        self._waiting = waiting
        # A reload makes new workspaces, so nobody joins a call that was made under another config.
        self._flights: dict[tuple[Workspace, bytes], _Flight] = {}

    async def answer(
        self,
        key: bytes,
        use: CacheUse,
        decision: Decision,
        workspace: Workspace,
        request: Request,
        targets: list[Target],
        call: Callable[[], Awaitable[Result]],
    ) -> Result:
        ttl = workspace.cache_ttl
        if use != "use" or not ttl:
            decision.cache = "bypass"
            result = await call()
            if use == "refresh" and ttl:
                await self._shared.store(key, msgspec.json.encode(result), ttl)
            return result
        if (stored := _servable(await self._shared.cached(key), ttl, targets)) is not None:
            decision.cache = "hit"
            return stored
        if (flight := self._flights.get((workspace, key))) is not None:
            with self._waiting.seat(workspace, request):
                decision.cache = "joined"
                return await _join(flight)
        decision.cache = "miss"
        flight = self._flights[workspace, key] = _Flight()
        try:
            result = flight.outcome = await call()
            await self._shared.store(key, msgspec.json.encode(result), ttl)
            return result
        except GatewayError as error:
            flight.outcome = error
            raise
        finally:
            del self._flights[workspace, key]
            if flight.landed is not None:
                flight.landed.set()


async def _join(flight: _Flight) -> Result:
    flight.landed = flight.landed or asyncio.Event()
    await flight.landed.wait()
    outcome = flight.outcome or internal()
    if isinstance(outcome, GatewayError):
        raise GatewayError(outcome.reason, outcome.message, retry_after=outcome.retry_after)
    return outcome


def _servable(entry: bytes | None, ttl: float, targets: list[Target]) -> Result | None:
    """The stored answer, if it is what these connections would answer with now."""
    if entry is None:
        return None
    try:
        result = _RESULT.decode(entry)
    except msgspec.DecodeError:  # stored by another release
        return None
    if time.time() - result.answered_at >= ttl:
        return None
    for position, target in enumerate(targets):
        connection = target.connection
        if connection.identity == result.connection_identity and target.model == result.asked_model:
            if connection.answering.get(target.model, result.model) != result.model:
                return None  # the alias has moved on
            outranked = any(_offers_another_model(preferred, result) for preferred in targets[:position])
            return None if outranked else result
    return None


def _offers_another_model(preferred: Target, result: Result) -> bool:
    connection, now = preferred.connection, time.monotonic()
    if connection.health.is_shunned(now) or connection.gate.cooldown_left(now):
        return False
    canonical = connection.provider.canonical
    if (answering := connection.answering.get(preferred.model)) is not None:
        return canonical(answering) != canonical(result.model)
    return canonical(preferred.model) not in (canonical(result.asked_model), canonical(result.model))
