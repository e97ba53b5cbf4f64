"""MCP by streamable HTTP."""

import asyncio
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any, Literal

import msgspec
from msgspec import Raw, Struct
from msgspec.json import Decoder

from gateway.api.http.body import decode_body
from gateway.api.http.cors import is_listed
from gateway.api.http.decision_routes import DecisionRoute
from gateway.api.http.exchange import Exchange
from gateway.api.http.headers import cache_use
from gateway.api.http.response import decision_headers
from gateway.api.tools.calls import tool_ask
from gateway.api.tools.definitions import WAIT, ToolDefinition, tool_definitions
from gateway.api.tools.http import wait_for_request
from gateway.api.tools.toolbox import Meta, ToolOutcome, call_context
from gateway.domain.errors import GatewayError, Reason, internal
from gateway.domain.json_text import decode
from gateway.pipeline.ask import Arrival, Ask
from gateway.pipeline.decision import Decision
from gateway.service import Service
from gateway.workspaces.principal import Caller
from gateway.workspaces.rate_limits import rate_limit_error
from gateway.workspaces.workspace import Workspace

_MAX_ENVELOPE_BYTES = 16 * 1024
_PARSE_ERROR, _INVALID_REQUEST = -32700, -32600
_ANY, _RAW, _FIELDS = Decoder(), Decoder(Raw), Decoder(dict[str, Raw])


class JsonRpcProblem(Struct):
    code: int
    message: str


class McpError(Struct):
    """JSON-RPC's error. A request that the gateway refuses before MCP sees it also has the usual error's fields."""

    jsonrpc: Literal["2.0"]
    error: JsonRpcProblem


class _NotJson(GatewayError):
    """JSON-RPC has a code of its own for this."""


class McpOverHttp:
    """Checks a request as on any route, and hands it to the MCP SDK, which is started at the first one."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._manager: asyncio.Future[Any] | None = None

    @property
    def route(self) -> DecisionRoute:
        summary = "The same tools over MCP, by streamable HTTP."
        return DecisionRoute("/mcp", self, summary, body=dict[str, Any], answer=Any, error=McpError)

    def render_error(self, error: GatewayError, decision: Decision | None) -> object:
        problem = JsonRpcProblem(_PARSE_ERROR if isinstance(error, _NotJson) else _INVALID_REQUEST, error.message)
        return {**msgspec.to_builtins(error.body()), "jsonrpc": "2.0", "id": None, "error": problem}

    async def handle(self, exchange: Exchange) -> None:
        _check_origin(exchange)
        caller = exchange.caller()
        body = await exchange.receive_body()
        is_costly = not exchange.has_small_body(body)  # and so must pass the rate limit before it is parsed
        if is_costly and (
            refusal := await rate_limit_error(self._service.shared, caller, exchange.context().is_low_priority)
        ):
            raise refusal
        envelope, arguments = await exchange.parse(await exchange.decompress(body), _split_message)
        toolbox = _RequestToolbox(exchange, caller, arguments, is_admitted=is_costly)
        unread = [{"type": "http.request", "body": envelope, "more_body": False}]

        async def receive() -> Any:
            return unread.pop() if unread else await exchange.receive()

        async def send(message: Any) -> None:
            if message["type"] == "http.response.start" and toolbox.decision is not None:
                message["headers"] = [*message["headers"], *decision_headers(toolbox.decision)]
            await exchange.send(message)

        if self._manager is None:
            self._manager = asyncio.get_running_loop().create_future()
            self._service.run_in_background(self._run_manager(self._manager))
        manager = await self._manager
        await manager.handle_request({**exchange.scope, "toolbox": toolbox}, receive, send)

    async def _run_manager(self, started: asyncio.Future[Any]) -> None:
        try:
            server = await asyncio.to_thread(import_module, "gateway.api.tools.mcp_server")
            manager = server.http_manager()
            async with manager.run():
                started.set_result(manager)
                await asyncio.Event().wait()  # until the service stops
        finally:
            self._manager = None  # if it failed, the next request starts another
            if not started.done():
                started.set_exception(internal())


class _RequestToolbox:
    """The tools for one HTTP request, whose arguments were kept from the SDK."""

    def __init__(self, exchange: Exchange, caller: Caller, arguments: bytes, *, is_admitted: bool) -> None:
        self._exchange = exchange
        self._caller = caller
        self._arguments = arguments
        self._is_admitted = is_admitted
        self.decision: Decision | None = None

    async def definitions(self) -> list[ToolDefinition]:
        return tool_definitions(self._caller.workspace)

    async def call(self, name: str, arguments: bytes, meta: Meta) -> ToolOutcome:
        exchange = self._exchange
        if name == WAIT:
            return ToolOutcome(await wait_for_request(exchange, self._arguments))

        def read(workspace: Workspace) -> Awaitable[Ask]:
            cache = cache_use(exchange.headers)
            return exchange.parse(self._arguments, lambda text: tool_ask(workspace, name, text, cache))

        arrival = Arrival(
            api="mcp",
            identify=lambda: self._caller,
            read=read,
            context=lambda: call_context(meta, exchange.context()),
            is_admitted=self._is_admitted,
        )
        self.decision = await exchange.shared.service.pipeline.decide_detached(arrival)
        return ToolOutcome.of(name, self.decision)


def _check_origin(exchange: Exchange) -> None:
    """MCP asks this of every server, against DNS rebinding. An open gateway has already applied the loopback rule."""
    origin = exchange.headers.get(b"origin")
    if origin is not None and exchange.config.keyring.anyone is None and not is_listed(exchange, origin):
        raise GatewayError(Reason.ORIGIN, "This `Origin` may not use MCP: add it to `cors_origins`.")


def _split_message(body: bytes) -> tuple[bytes, bytes]:
    """A message without its tool call's arguments, and those. The SDK would parse them slowly, and on the loop."""
    with _as_parse_error():
        message = decode_body(_RAW, body, enclosing=3)
    fields, arguments = decode(_FIELDS, message, "The body"), b"{}"
    if _is_object(fields.get("params")):
        params = decode(_FIELDS, fields["params"], "`params`")
        if _is_object(params.get("arguments")):
            arguments, params["arguments"] = bytes(params["arguments"]), Raw(b"{}")
            fields["params"] = Raw(msgspec.json.encode(params))
    envelope = msgspec.json.encode(fields)
    if len(envelope) > _MAX_ENVELOPE_BYTES:
        raise GatewayError(Reason.TOO_LARGE, f"Apart from `arguments`, a message may have {_MAX_ENVELOPE_BYTES} bytes.")
    with _as_parse_error():
        decode(_ANY, envelope, "The body")  # skipping over raw JSON has not checked its UTF-8
    return envelope, arguments


@contextmanager
def _as_parse_error() -> Iterator[None]:
    try:
        yield
    except GatewayError as error:
        raise _NotJson(error.reason, error.message) from None


def _is_object(raw: Raw | None) -> bool:
    return raw is not None and bytes(raw).startswith(b"{")
