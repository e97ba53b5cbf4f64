"""Waiting for the database without blocking the event loop."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def in_thread(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> asyncio.Future[T]:
    """Like `asyncio.to_thread`, but a thread that is stuck on a hung database does not keep the process from ending."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work(*args, **kwargs))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(outcome)


async def result_within(seconds: float, work: Awaitable[T]) -> T:
    """Unlike `asyncio.timeout`, it accepts work that ended while the event loop was busy past the time limit."""
    running = asyncio.ensure_future(work)
    try:
        await asyncio.wait([running], timeout=seconds)
        if not running.done():
            raise TimeoutError
        return running.result()
    finally:
        running.cancel()
