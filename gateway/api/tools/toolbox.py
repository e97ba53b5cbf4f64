"""One caller's tools as MCP sees them: in this process, or on a gateway elsewhere."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol
from urllib.parse import quote

import httpx
import msgspec
from msgspec import Struct

from gateway.api.http.decision_routes import usual_error
from gateway.api.tools.calls import tool_ask, tool_result
from gateway.api.tools.definitions import WAIT, ToolDefinition, tool_definitions
from gateway.api.tools.waiting import wait_result
from gateway.domain.errors import ErrorBody
from gateway.pipeline.ask import Arrival, Ask
from gateway.pipeline.context import Context, checked_context
from gateway.pipeline.decision import Decision
from gateway.service import Service
from gateway.workspaces.principal import Caller
from gateway.workspaces.workspace import Workspace

Meta = Mapping[str, Any]  # a call's `_meta`


class ToolOutcome(Struct):
    content: dict[str, Any] | ErrorBody
    id: str | None = None
    cost_usd: float | None = None

    @classmethod
    def of(cls, name: str, decision: Decision) -> "ToolOutcome":
        content = usual_error(decision.error, decision) if decision.error else tool_result(name, decision)
        return cls(content, decision.id, decision.bill.cost_usd)


class Toolbox(Protocol):
    async def definitions(self) -> list[ToolDefinition]: ...

    async def call(self, name: str, arguments: bytes, meta: Meta) -> ToolOutcome: ...


def call_context(meta: Meta, of_request: Context) -> Context:
    """What `_meta` says goes before what the request's headers say."""
    trace = meta if isinstance(meta.get("traceparent"), str) else msgspec.structs.asdict(of_request)
    return checked_context(
        run=meta.get("runId") or of_request.run,
        subject=meta.get("subject", of_request.subject),
        tags=meta.get("tags", of_request.tags),
        purpose=of_request.purpose,
        handoff=meta.get("handoff") if of_request.may_hand_off else "never",
        traceparent=trace["traceparent"],
        tracestate=state if isinstance(state := trace.get("tracestate"), str) else None,
    )


class OwnToolbox:
    """Decides in this process."""

    def __init__(self, service: Service, identify: Callable[[], Caller]) -> None:
        self._service = service
        self._identify = identify

    async def definitions(self) -> list[ToolDefinition]:
        return tool_definitions(self._identify().workspace)

    async def call(self, name: str, arguments: bytes, meta: Meta) -> ToolOutcome:
        if name == WAIT:
            return ToolOutcome(await wait_result(self._service, self._identify, arguments))

        async def read(workspace: Workspace) -> Ask:
            return tool_ask(workspace, name, arguments)

        arrival = Arrival("mcp", self._identify, read, lambda: call_context(meta, Context()))
        return ToolOutcome.of(name, await self._service.pipeline.decide_detached(arrival))


class _Listed(Struct):
    tools: list[ToolDefinition]


class RemoteToolbox:
    """Passes calls on to a running gateway."""

    def __init__(self, client: httpx.AsyncClient) -> None:
        self._client = client

    async def definitions(self) -> list[ToolDefinition]:
        response = await self._client.get("/v1/tools")
        return msgspec.json.decode(response.raise_for_status().content, type=_Listed).tools

    async def call(self, name: str, arguments: bytes, meta: Meta) -> ToolOutcome:
        headers = _as_headers(call_context(meta, Context()))
        try:
            response = await self._client.post(f"/v1/tools/{quote(name, '')}", content=arguments, headers=headers)
            content: Any = msgspec.json.decode(response.content, type=dict if response.is_success else ErrorBody)
        except (httpx.HTTPError, msgspec.DecodeError):
            return ToolOutcome(ErrorBody("upstream", "unavailable", "The gateway cannot be reached: try again."))
        cost = response.headers.get("decide-cost-usd")
        return ToolOutcome(content, response.headers.get("decide-id"), float(cost) if cost else None)


def _as_headers(context: Context) -> dict[bytes, bytes]:
    values = {
        b"decide-run-id": context.run,
        b"decide-subject": context.subject,
        b"decide-tags": ",".join(f"{quote(name)}={quote(value)}" for name, value in context.tags.items()),
        b"decide-handoff": None if context.may_hand_off else "never",
        b"traceparent": context.traceparent,
        b"tracestate": context.tracestate,
    }
    return {name: value.strip().encode() for name, value in values.items() if value and value.isprintable()}
