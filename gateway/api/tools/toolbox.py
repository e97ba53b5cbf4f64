"""One caller's tools as MCP sees them: in this process, or on a gateway elsewhere."""

from collections.abc import Callable
from typing import Any, Protocol
from urllib.parse import quote

import httpx
import msgspec
from msgspec import Struct

from gateway.api.tools.calls import tool_ask, tool_result
from gateway.api.tools.definitions import ToolDefinition, tool_definitions
from gateway.domain.errors import ErrorBody
from gateway.pipeline.ask import Arrival, Ask, CacheUse
from gateway.pipeline.context import checked_context, checked_id
from gateway.pipeline.decide import Pipeline
from gateway.pipeline.decision import Decision
from gateway.workspaces.keys import Caller
from gateway.workspaces.workspace import Workspace


class ToolOutcome(Struct):
    content: dict[str, Any] | ErrorBody
    id: str | None = None
    cost_usd: float | None = None


class Toolbox(Protocol):
    async def definitions(self) -> list[ToolDefinition]: ...

    async def call(self, name: str, arguments: bytes, run: object) -> ToolOutcome: ...


class OwnToolbox:
    def __init__(
        self, pipeline: Pipeline, identify: Callable[[], Caller], run: str = "", cache: CacheUse = "use"
    ) -> None:
        self._pipeline = pipeline
        self._identify = identify
        self._run = run
        self._cache = cache
        self.last_decision: Decision | None = None

    async def definitions(self) -> list[ToolDefinition]:
        return tool_definitions(self._identify().workspace)

    async def call(self, name: str, arguments: bytes, run: object) -> ToolOutcome:
        async def read(workspace: Workspace) -> Ask:
            return tool_ask(workspace, name, arguments, self._cache)

        arrival = Arrival("mcp", self._identify, read, lambda: checked_context(run=run or self._run))
        decision = self.last_decision = await self._pipeline.decide_detached(arrival)
        content = decision.error.body(decision.id) if decision.error else tool_result(name, decision)
        return ToolOutcome(content, decision.id, decision.bill.cost_usd)


class _Listed(Struct):
    tools: list[ToolDefinition]


class RemoteToolbox:
    def __init__(self, client: httpx.AsyncClient) -> None:
        self._client = client

    async def definitions(self) -> list[ToolDefinition]:
        response = await self._client.get("/v1/tools")
        return msgspec.json.decode(response.raise_for_status().content, type=_Listed).tools

    async def call(self, name: str, arguments: bytes, run: object) -> ToolOutcome:
        headers = {b"decide-run-id": (checked_id(run, "run id") or "").strip().encode()}
        try:
            response = await self._client.post(f"/v1/tools/{quote(name, '')}", content=arguments, headers=headers)
            content: Any = msgspec.json.decode(response.content, type=dict if response.is_success else ErrorBody)
        except (httpx.HTTPError, msgspec.DecodeError):
            return ToolOutcome(ErrorBody("upstream", "unavailable", "The gateway cannot be reached: try again."))
        cost = response.headers.get("decide-cost-usd")
        return ToolOutcome(content, response.headers.get("decide-id"), float(cost) if cost else None)
