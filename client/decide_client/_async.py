from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self, TypeVar, Unpack, cast

import httpx

from decide_client._calls import Calls, Conversation, DecideOptions, RouteOptions, Transport
from decide_client._errors import from_network
from decide_client._results import Decision, Route, Step, Trace

T = TypeVar("T")


class AsyncClient:
    """`Client`, for asyncio."""

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        transport: Transport = "http",
        timeout: float = 15.0,
        http: httpx.AsyncClient | None = None,
    ) -> None:
        self._calls = Calls(url, key, transport, timeout)
        self._http = http or httpx.AsyncClient()

    async def decide(self, shape: type[T], state: object, **options: Unpack[DecideOptions]) -> Decision[T]:
        return await self._run(self._calls.decide(shape, state, **options))

    async def try_decide(self, shape: type[T], state: object, **options: Unpack[DecideOptions]) -> Decision[T] | None:
        return await self._run(self._calls.try_decide(shape, state, **options))

    async def route(self, messages: Sequence[object], **options: Unpack[RouteOptions]) -> Route:
        return await self._run(self._calls.route(messages, **options))

    async def tools(self, format: Literal["openai", "anthropic"] | None = None) -> list[dict[str, Any]]:
        return await self._run(self._calls.tools(format))

    async def call_tool(self, name: str, arguments: Mapping[str, Any] | str) -> dict[str, Any]:
        """`arguments` may be the JSON text that a language model wrote."""
        return await self._run(self._calls.call_tool(name, arguments))

    async def feedback(self, decision: Decision[Any] | Route | str, right: object) -> Step:
        return await self._run(self._calls.feedback(decision, right))

    async def trace(self, run_id: str) -> Trace:
        return await self._run(self._calls.trace(run_id))

    async def aclose(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _run(self, conversation: Conversation[T]) -> T:
        try:
            request = next(conversation)
            while True:
                try:
                    request = conversation.send(await self._http.send(request))
                except httpx.RequestError as error:
                    request = conversation.throw(from_network(error))
        except StopIteration as end:
            return cast(T, end.value)
