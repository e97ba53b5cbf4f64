import time
from collections.abc import Mapping, Sequence
from typing import Any, Self, TypeVar, Unpack, cast

import httpx

from decide_client._calls import UNLIMITED_POOL, Calls, DecideOptions, Operation, RouteOptions, ToolFormat, Transport
from decide_client._errors import from_network
from decide_client._handoffs import Handoff
from decide_client._headers import ContextOptions
from decide_client._results import Decision, HandoffRef, Route, Step, Trace

T = TypeVar("T")


class Client:
    """`url` and `key` default to DECIDE_URL and DECIDE_API_KEY. It leaves retries to the gateway."""

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        transport: Transport = "http",
        timeout: float = 15.0,
        http: httpx.Client | None = None,
    ) -> None:
        self._calls = Calls(url, key, transport, timeout)
        self._http = http or httpx.Client(limits=UNLIMITED_POOL)

    def decide(self, shape: type[T], state: object, **options: Unpack[DecideOptions]) -> Decision[T]:
        """Answer the questions that `shape` describes. With a pinned `schema`, `shape` may be `dict`."""
        return self._run(self._calls.decide(shape, state, **options))

    def try_decide(self, shape: type[T], state: object, **options: Unpack[DecideOptions]) -> Decision[T] | None:
        """`decide`, but None if any answer is unsure or the decision fails."""
        return self._run(self._calls.try_decide(shape, state, **options))

    def route(self, messages: Sequence[object], **options: Unpack[RouteOptions]) -> Route:
        """Pick the branch that a conversation should take."""
        return self._run(self._calls.route(messages, **options))

    def tools(self, format: ToolFormat | None = None) -> list[dict[str, Any]]:
        """The workspace's tool definitions, for a language model."""
        return self._run(self._calls.tools(format))

    def call_tool(
        self, name: str, arguments: Mapping[str, Any] | str, **options: Unpack[ContextOptions]
    ) -> dict[str, Any]:
        """`arguments` may be the JSON text that a language model wrote."""
        return self._run(self._calls.call_tool(name, arguments, **options))

    def feedback(self, decision: Decision[Any] | Route | str, right: object) -> Step:
        """Record the right answer: an instance of the decision's type, or a mapping with some of its fields."""
        return self._run(self._calls.feedback(decision, right))

    def wait_for_handoff(self, shape: type[T], handoff: HandoffRef | str, timeout: float | None = None) -> Handoff[T]:
        """The hand-off once it has ended, or still open after `timeout` seconds. For a router, `shape` is `dict`."""
        return self._run(self._calls.wait_for_handoff(shape, handoff, timeout))

    def cancel_handoff(self, handoff: HandoffRef | str) -> Handoff[dict[str, Any]]:
        """Take it out of the queue. One that has ended stays as it is."""
        return self._run(self._calls.cancel_handoff(handoff))

    def trace(self, run_id: str) -> Trace:
        return self._run(self._calls.trace(run_id))

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, operation: Operation[T]) -> T:
        try:
            step = next(operation)
            while True:
                try:
                    step = operation.send(self._take(step))
                except httpx.RequestError as error:
                    step = operation.throw(from_network(error))
        except StopIteration as end:
            return cast(T, end.value)

    def _take(self, step: httpx.Request | float) -> httpx.Response | None:
        if isinstance(step, httpx.Request):
            return self._http.send(step)
        time.sleep(step)
        return None
