"""Where an async client's calls wait for their turn.

Left to httpx, a burst waits in its pool, which takes CPU time for every waiting call whenever one ends, and
whose wait counts against the timeout. Calls then time out without ever reaching the gateway.
"""

import time
from collections.abc import Awaitable, Callable

import anyio
import httpx

from decide_client._headers import PRIORITY_HEADER
from decide_client._waiting import is_held


class SendQueue:
    def __init__(self, max_concurrency: int, timeout: float) -> None:
        if max_concurrency < 1:
            raise ValueError("max_concurrency must be at least 1.")
        # Each priority has its own, so that a live call never waits behind a backlog.
        self._slots = {priority: anyio.Semaphore(max_concurrency) for priority in (None, "low")}
        self._timeout = timeout
        self._last_answer_at = time.monotonic()

    async def send(
        self, request: httpx.Request, send: Callable[[httpx.Request], Awaitable[httpx.Response]]
    ) -> httpx.Response:
        """A call waits for as long as the gateway keeps answering others, and gives up once it has stopped."""
        if is_held(request):  # a wait for a person must keep no decision from its turn
            return await send(request)
        queued_at = time.monotonic()
        async with self._slots[request.headers.get(PRIORITY_HEADER)]:
            if self._timeout and time.monotonic() - max(queued_at, self._last_answer_at) > self._timeout:
                raise httpx.TimeoutException("The calls ahead of this one got no answer.", request=request)
            response = await send(request)
            self._last_answer_at = time.monotonic()
            return response
