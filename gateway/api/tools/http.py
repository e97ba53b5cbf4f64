"""The tools over plain HTTP."""

from typing import Any

from msgspec import Struct

from gateway.api.http.exchange import Endpoint, Exchange, Response, error_response, json_response
from gateway.api.tools.calls import ToolArguments, tool_ask, tool_result
from gateway.api.tools.definitions import ToolDefinition, tool_definitions
from gateway.domain.errors import malformed
from gateway.pipeline.ask import Ask
from gateway.workspaces.workspace import Workspace


class ToolList(Struct):
    """Each tool has `name`, `description` and `inputSchema`, unless `format` asks for a vendor's form."""

    tools: list[Any]


async def list_tools(exchange: Exchange) -> Response:
    tools = tool_definitions(exchange.caller().workspace)
    match exchange.query().get("format", "").lower():
        case "":
            return json_response(ToolList(tools))
        case "openai":
            functions = [_definition(tool, "parameters") for tool in tools]
            return json_response(ToolList([{"type": "function", "function": it} for it in functions]))
        case "anthropic":
            return json_response(ToolList([_definition(tool, "input_schema") for tool in tools]))
    raise malformed("`format` must be openai or anthropic, or be left out.")


async def call_tool(exchange: Exchange) -> Response:
    name = exchange.path("name")

    async def read(workspace: Workspace) -> Ask:
        return tool_ask(workspace, name, await exchange.body(), exchange.cache_use)

    decision = await exchange.decide("tools", read)
    if decision.error:
        return error_response(decision.error, decision)
    return json_response(tool_result(name, decision), decision)


def _definition(tool: ToolDefinition, schema_key: str) -> dict[str, Any]:
    return {"name": tool.name, "description": tool.description, schema_key: tool.input_schema}


ENDPOINTS = (
    Endpoint(
        method="GET",
        path="/v1/tools",
        handle=list_tools,
        summary="The workspace's tools, ready to hand to a language model.",
        answer=ToolList,
        query={"format": "openai or anthropic"},
    ),
    Endpoint(
        method="POST",
        path="/v1/tools/{name}",
        handle=call_tool,
        summary="Call a tool. The decision's id and cost are in the headers.",
        body=ToolArguments,
        answer=dict[str, Any],
    ),
)
