"""The tools over plain HTTP."""

from collections.abc import Callable
from typing import Annotated, Any

from litestar import get
from msgspec import Meta, Struct

from gateway.api.http.decision_routes import DecisionRoute, Format, usual_error
from gateway.api.http.dependencies import Given
from gateway.api.http.exchange import Exchange
from gateway.api.http.guards import caller_with
from gateway.api.http.headers import bearer_key, cache_use
from gateway.api.http.response import Response, json_response
from gateway.api.tools.calls import ToolArguments, tool_ask, tool_result
from gateway.api.tools.definitions import WAIT, ToolDefinition, tool_definitions
from gateway.api.tools.waiting import MAX_ARGUMENT_BYTES, WaitArguments, wait_result
from gateway.domain.errors import malformed
from gateway.domain.handoffs import Handoff
from gateway.pipeline.ask import Ask
from gateway.pipeline.decision import Decision
from gateway.workspaces.principal import Caller
from gateway.workspaces.workspace import Workspace


def _function(tool: ToolDefinition, schema_key: str) -> dict[str, Any]:
    return {"name": tool.name, "description": tool.description, schema_key: tool.input_schema}


_VENDOR_FORMS: dict[str, Callable[[ToolDefinition], dict[str, Any]]] = {
    "openai": lambda tool: {"type": "function", "function": _function(tool, "parameters")},
    "openai-responses": lambda tool: {"type": "function", **_function(tool, "parameters"), "strict": False},
    "anthropic": lambda tool: _function(tool, "input_schema"),
    "gemini": lambda tool: _function(tool, "parametersJsonSchema"),
}


class ToolParams(Struct):
    format: Annotated[
        str, Meta(description="A vendor's form of the tools.", extra_json_schema={"enum": ["", *_VENDOR_FORMS]})
    ] = ""


class ToolList(Struct):
    """Each tool has `name`, `description`, `inputSchema` and `outputSchema`, unless `format` asks for another form."""

    tools: list[Any]


@get("/v1/tools", summary="The workspace's tools, ready to hand to a language model.", guards=[caller_with("decide")])
async def list_tools(caller: Given[Caller], params: Given[ToolParams]) -> ToolList:
    tools, vendor = tool_definitions(caller.workspace), params.format.lower()
    if not vendor:
        return ToolList(tools)
    if vendor not in _VENDOR_FORMS:
        raise malformed(f"`format` must be one of {', '.join(_VENDOR_FORMS)}, or be left out.")
    forms = [_VENDOR_FORMS[vendor](tool) for tool in tools]
    return ToolList([{"functionDeclarations": forms}] if vendor == "gemini" and forms else forms)


def _read(exchange: Exchange, workspace: Workspace, body: bytes) -> Ask:
    return tool_ask(workspace, exchange.name, body, cache_use(exchange.headers))


def _render(exchange: Exchange, decision: Decision) -> Response:
    return json_response(tool_result(exchange.name, decision))


async def wait_for_request(exchange: Exchange, arguments: bytes) -> dict[str, Any]:
    service, key, workspace = exchange.shared.service, bearer_key(exchange.headers), exchange.caller().workspace.name
    return await wait_result(service, lambda: service.config.keyring.identify(key, "decide", workspace), arguments)


class _WaitHandler:
    render_error = staticmethod(usual_error)

    async def handle(self, exchange: Exchange) -> None:
        exchange.caller()
        exchange.body_limit = MAX_ARGUMENT_BYTES
        await json_response(await wait_for_request(exchange, await exchange.read_body(bytes))).send(exchange.send)


_FORMAT = Format(api="tools", read=_read, render=_render, path_names_schema=False)
_SUMMARY = "Call a tool. The decision's id and cost are in the headers."

ROUTES = (
    DecisionRoute("/v1/tools/{name}", _FORMAT, _SUMMARY, ToolArguments, dict[str, Any]),
    DecisionRoute(f"/v1/tools/{WAIT}", _WaitHandler(), "The tool that waits for a hand-off.", WaitArguments, Handoff),
)
HANDLERS = (list_tools,)
