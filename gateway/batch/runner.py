"""Deciding many states, a few at a time, at the pace that the gateway allows."""

import asyncio
import signal
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import suppress
from time import monotonic
from typing import Any, Generic, TypeVar

import uvloop

from gateway.batch.outcome import RowOutcome, total_cost
from gateway.domain.errors import Reason

T = TypeVar("T")
Request = TypeVar("Request")

_MAX_PROVIDER_LIMITS = 5  # for one state, each after the wait that was asked for


class Runner(Generic[Request]):
    def __init__(
        self, decide: Callable[[Request], Awaitable[RowOutcome]], keep: Callable[[str, RowOutcome], None]
    ) -> None:
        """`keep` is given each state's key and outcome. It stops the run by raising."""
        self._decide = decide
        self._keep = keep
        self._stopped = asyncio.Event()
        self._paused_until = 0.0

    async def run(self, pending: Iterator[tuple[str, Request]], at_once: int) -> None:
        workers = [asyncio.create_task(self._work(pending)) for _ in range(at_once)]
        try:
            await asyncio.wait(workers, return_when=asyncio.FIRST_EXCEPTION)
        finally:
            self._stopped.set()  # on an interruption too, the calls in flight are paid for, so they are kept
            endings = await asyncio.gather(*workers, return_exceptions=True)
        for ending in endings:
            if ending is not None:
                raise ending

    async def _work(self, pending: Iterator[tuple[str, Request]]) -> None:
        for key, request in pending:
            outcome = await self._decide_patiently(request)
            if outcome is None:
                return
            self._keep(key, outcome)

    async def _decide_patiently(self, request: Request) -> RowOutcome | None:
        """A 429 for one state makes all of them wait. None means that the run has stopped."""
        cost: int | None = 0
        provider_limits = 0
        while await self._may_go_on():
            outcome = await self._decide(request)
            cost = outcome.cost = total_cost(cost, outcome.cost)
            provider_limits += outcome.reason == Reason.PROVIDER_LIMIT.label
            if outcome.retry_after is None or provider_limits > _MAX_PROVIDER_LIMITS:
                return outcome
            self._paused_until = max(self._paused_until, monotonic() + outcome.retry_after)
        return None

    async def _may_go_on(self) -> bool:
        await asyncio.sleep(0)  # answers that need no call must not keep a signal from being handled
        while not self._stopped.is_set() and (pause := self._paused_until - monotonic()) > 0:
            with suppress(TimeoutError):
                async with asyncio.timeout(pause):
                    await self._stopped.wait()
        return not self._stopped.is_set()


def run_until_stopped(work: Coroutine[Any, Any, T]) -> T:
    """SIGTERM and a closed terminal act as Ctrl-C: the calls in flight are kept, and `KeyboardInterrupt` is raised."""
    stops = [it for it in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(it) is not signal.SIG_IGN]  # as by nohup

    async def main() -> T:
        task = asyncio.create_task(work)
        for stop in stops:
            asyncio.get_running_loop().add_signal_handler(stop, task.cancel)
        return await task

    try:
        return uvloop.run(main())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None
    finally:
        for stop in stops:
            signal.signal(stop, signal.default_int_handler)  # for the writing of the output
