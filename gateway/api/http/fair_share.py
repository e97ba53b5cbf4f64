"""Each workspace's share of the memory and the processor that request bodies take."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from time import thread_time
from typing import TypeVar

from gateway.domain.errors import GatewayError, Reason

T = TypeVar("T")


class BodyMemory:
    """Counts the bytes that each workspace's requests hold, from their first byte to their response."""

    def __init__(self) -> None:
        self._held: Counter[str] = Counter()

    def grow(self, workspace: str, before: int, after: int, limit: int) -> None:
        """A request that is alone is never refused, so any body within its own limit can be served."""
        by_others = self._held[workspace] - before
        if by_others and by_others + after > limit:
            message = "This workspace's requests in flight hold too many bytes (`limits.waiting_bytes`): slow down."
            raise GatewayError(Reason.OVERLOADED, message)
        self._held[workspace] = by_others + after

    def release(self, workspace: str, size: int) -> None:
        self._held[workspace] -= size


class ParsingThread:
    """Parses large bodies off the event loop, one at a time, with the workspaces taking turns."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "parsing")
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def run(self, workspace: str, parse: Callable[[], T]) -> T:
        loop, turn, seconds = asyncio.get_running_loop(), self._turns[workspace], 0.0

        def timed() -> T:
            nonlocal seconds
            started = thread_time()
            try:
                return parse()
            finally:
                seconds = thread_time() - started

        await turn.acquire()
        try:
            return await loop.run_in_executor(self._thread, timed)
        finally:
            # The thread shares the interpreter's lock with the loop, so a workspace rests for as long as it worked.
            loop.call_later(seconds, turn.release)
