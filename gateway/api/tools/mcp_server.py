"""The MCP server, for both transports. The SDK takes a second to import, so this is imported on first use."""

import json
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import mcp_types as types
import msgspec
from mcp import MCPError
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from gateway.api.tools.toolbox import Toolbox, ToolOutcome
from gateway.domain.errors import ErrorBody, GatewayError, Reason


async def serve_stdio(toolbox: Toolbox) -> None:
    server = _server(lambda _: toolbox)
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def http_manager() -> StreamableHTTPSessionManager:
    """Each request's scope must carry its caller's `toolbox`, and its body must already be within our limit."""
    server = _server(lambda context: context.request.scope["toolbox"])
    return StreamableHTTPSessionManager(server, stateless=True, json_response=True, max_request_body_size=2**40)


def _server(toolbox_of: Callable[[Any], Toolbox]) -> Server[Any]:
    async def list_tools(context: Any, _params: Any) -> types.ListToolsResult:
        harmless = types.ToolAnnotations(read_only_hint=True)
        tools = [
            types.Tool(
                name=tool.name,
                description=tool.description,
                input_schema=tool.input_schema,
                output_schema=tool.output_schema,
                annotations=harmless,
            )
            for tool in await toolbox_of(context).definitions()
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        # The standard encoder lets NaN and half characters through, for the pipeline to refuse by name.
        arguments = json.dumps(params.arguments or {}, ensure_ascii=False).encode(errors="backslashreplace")
        try:
            outcome = await toolbox_of(context).call(params.name, arguments, params.meta or {})
        except GatewayError as error:
            outcome = ToolOutcome(error.body())
        if isinstance(outcome.content, ErrorBody) and outcome.content.reason == Reason.NOT_FOUND.label:
            raise MCPError(types.INVALID_PARAMS, outcome.content.message)  # as the specification has an unknown tool
        failed = isinstance(outcome.content, ErrorBody)
        return types.CallToolResult(
            content=[types.TextContent(text=msgspec.json.encode(outcome.content).decode())],
            structured_content=None if failed else msgspec.to_builtins(outcome.content),
            is_error=failed,
            _meta={"id": outcome.id, "costUsd": outcome.cost_usd},
        )

    return Server(
        "decide-gateway",
        version=version("decide-gateway"),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        get_tool_input_schema=lambda _: None,  # or the SDK would list the tools before every call
    )
