"""What a replica remembers beside the sessions in the ledger: wrong guesses, and sign-outs that are not stored yet."""

import asyncio
import math
import time
from contextlib import suppress

from cachetools import TTLCache

from gateway.domain.errors import GatewayError
from gateway.service import Service
from gateway.store.console_sessions import end_session

_FREE_GUESSES = 5
_SECONDS_PER_GUESS = 5
_RETRY_SECONDS = 1


class Guesses:
    """Makes an address wait after a few wrong keys. Even the right key waits, or guessing would be no slower."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._blocked_until: TTLCache[str, float] = TTLCache(10_000, _SECONDS_PER_GUESS)

    def seconds_to_wait(self, address: str) -> int:
        return max(0, math.ceil(self._blocked_until.get(address, 0) - time.monotonic()))

    async def count_wrong(self, address: str) -> None:
        if await self._service.shared.take(f"sign-in:{address}", _SECONDS_PER_GUESS, _FREE_GUESSES):
            self._blocked_until[address] = time.monotonic() + _SECONDS_PER_GUESS


class SignOuts:
    """A ledger that takes no writes may still be read, so a sign-out holds here until it has been stored."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self.unstored: set[str] = set()

    async def end(self, session_id: str) -> None:
        if session_id in self.unstored:
            return
        self.unstored.add(session_id)
        if not (self._service.ledger.writer.up and await self._store(session_id)):
            self._service.run_in_background(self._keep_trying(session_id))

    async def _keep_trying(self, session_id: str) -> None:
        while not await self._store(session_id):  # noqa: ASYNC110
            await asyncio.sleep(_RETRY_SECONDS)

    async def _store(self, session_id: str) -> bool:
        with suppress(GatewayError):
            await self._service.ledger.write(end_session, session_id)
            self.unstored.remove(session_id)
        return session_id not in self.unstored
