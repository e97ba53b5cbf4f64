"""How many reads of the ledger may run at once, and for whom."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from typing import TypeVar

from gateway.store.threads import in_thread

T = TypeVar("T")


class ReadSlots:
    """A reader that has used up its own slots waits behind itself, and holds none of those that are shared."""

    def __init__(self, in_all: int, per_reader: int) -> None:
        self._shared = asyncio.Semaphore(in_all)
        self._own: dict[str | None, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(per_reader))

    async def run(self, reader: str | None, work: Callable[[], T]) -> T:
        """The slots are held until the thread ends, even if the caller has stopped waiting."""
        own = self._own[reader]
        await own.acquire()
        try:
            await self._shared.acquire()
        except asyncio.CancelledError:
            own.release()
            raise
        running = in_thread(work)

        def release(_: object) -> None:
            own.release()
            self._shared.release()
            running.exception()  # marks it as seen, in case nobody is waiting

        running.add_done_callback(release)
        await asyncio.wait([running])
        return running.result()
