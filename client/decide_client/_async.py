from collections.abc import Mapping, Sequence
from typing import Any, Self, TypeVar, Unpack, cast

import anyio
import httpx

from decide_client._calls import UNLIMITED_POOL, Calls, DecideOptions, Operation, RouteOptions, ToolFormat, Transport
from decide_client._errors import from_network
from decide_client._handoffs import Handoff
from decide_client._headers import ContextOptions
from decide_client._queue import SendQueue
from decide_client._results import Decision, HandoffRef, Route, Step, Trace

T = TypeVar("T")


class AsyncClient:
    """`Client`, for asyncio. Calls past `max_concurrency` wait their turn."""

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        transport: Transport = "http",
        timeout: float = 15.0,
        http: httpx.AsyncClient | None = None,
        max_concurrency: int = 100,
    ) -> None:
        self._calls = Calls(url, key, transport, timeout)
        self._http = http or httpx.AsyncClient(limits=UNLIMITED_POOL)
        self._queue = SendQueue(max_concurrency, timeout)

    async def decide(self, shape: type[T], state: object, **options: Unpack[DecideOptions]) -> Decision[T]:
        return await self._run(self._calls.decide(shape, state, **options))

    async def try_decide(self, shape: type[T], state: object, **options: Unpack[DecideOptions]) -> Decision[T] | None:
        return await self._run(self._calls.try_decide(shape, state, **options))

    async def route(self, messages: Sequence[object], **options: Unpack[RouteOptions]) -> Route:
        return await self._run(self._calls.route(messages, **options))

    async def tools(self, format: ToolFormat | None = None) -> list[dict[str, Any]]:
        return await self._run(self._calls.tools(format))

    async def call_tool(
        self, name: str, arguments: Mapping[str, Any] | str, **options: Unpack[ContextOptions]
    ) -> dict[str, Any]:
        """`arguments` may be the JSON text that a language model wrote."""
        return await self._run(self._calls.call_tool(name, arguments, **options))

    async def feedback(self, decision: Decision[Any] | Route | str, right: object) -> Step:
        return await self._run(self._calls.feedback(decision, right))

    async def wait_for_handoff(
        self,
        shape: type[T],
        handoff: HandoffRef | str,
        timeout: float | None = None,  # noqa: ASYNC109 (it returns the open hand-off, and raises nothing)
    ) -> Handoff[T]:
        return await self._run(self._calls.wait_for_handoff(shape, handoff, timeout))

    async def cancel_handoff(self, handoff: HandoffRef | str) -> Handoff[dict[str, Any]]:
        return await self._run(self._calls.cancel_handoff(handoff))

    async def trace(self, run_id: str) -> Trace:
        return await self._run(self._calls.trace(run_id))

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _run(self, operation: Operation[T]) -> T:
        try:
            step = next(operation)
            while True:
                try:
                    step = operation.send(await self._take(step))
                except httpx.RequestError as error:
                    step = operation.throw(from_network(error))
        except StopIteration as end:
            return cast(T, end.value)

    async def _take(self, step: httpx.Request | float) -> httpx.Response | None:
        if isinstance(step, httpx.Request):
            return await self._queue.send(step, self._http.send)
        await anyio.sleep(step)
        return None
