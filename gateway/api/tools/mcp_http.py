"""MCP by streamable HTTP."""

import asyncio
from importlib import import_module
from typing import Any

from msgspec.json import Decoder

from gateway.api.http.exchange import Endpoint, Exchange, decision_headers
from gateway.api.tools.toolbox import OwnToolbox
from gateway.domain.json_text import check_nesting, decode

_ANY = Decoder()


class McpOverHttp:
    def __init__(self) -> None:
        self._manager: asyncio.Future[Any] | None = None

    @property
    def endpoint(self) -> Endpoint:
        summary = "The same tools over MCP, by streamable HTTP."
        return Endpoint(
            method="POST", path="/mcp", handle=self.handle, summary=summary, body=dict[str, Any], answer=Any
        )

    async def handle(self, exchange: Exchange) -> None:
        caller = exchange.caller()
        body = await exchange.body()
        check_nesting(body, "The body", enclosing=3)
        decode(_ANY, body, "The body")
        toolbox = OwnToolbox(exchange.service.pipeline, lambda: caller, exchange.run, exchange.cache_use)
        unread = [{"type": "http.request", "body": body, "more_body": False}]

        async def receive() -> Any:
            return unread.pop() if unread else await exchange.receive()

        async def send(message: Any) -> None:
            if message["type"] == "http.response.start" and toolbox.last_decision is not None:
                message["headers"] = [*message["headers"], *decision_headers(toolbox.last_decision)]
            await exchange.send(message)

        if self._manager is None:
            self._manager = asyncio.get_running_loop().create_future()
            exchange.service.run_in_background(_run_manager(self._manager))
        manager = await self._manager
        await manager.handle_request({**exchange.scope, "toolbox": toolbox}, receive, send)


async def _run_manager(started: asyncio.Future[Any]) -> None:
    try:
        manager = (await asyncio.to_thread(import_module, "gateway.api.tools.mcp_server")).http_manager()
    except Exception as error:
        started.set_exception(error)
        return
    async with manager.run():
        started.set_result(manager)
        await asyncio.Event().wait()  # until the service stops
