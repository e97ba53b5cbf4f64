"""The gateway's tools and routers for LangGraph. Needs the extra: `decide-client[langgraph]`."""

import asyncio
from collections.abc import Mapping
from typing import Any, Unpack

import msgspec
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langgraph.func import task
from langgraph.graph import StateGraph
from langgraph.types import Command, interrupt

from decide_client._calls import RouteOptions
from decide_client._errors import DecideError
from decide_client._results import Route
from decide_client._sync import Client

__all__ = ["add_router", "decide_tools"]


def decide_tools(client: Client) -> list[BaseTool]:
    """The workspace's tools. A failed call goes back to the language model as a message that it can act on."""
    return [_tool(client, definition) for definition in client.tools()]


def add_router(
    graph: StateGraph[Any, Any, Any, Any],
    name: str,
    client: Client,
    destinations: Mapping[str, str],
    **options: Unpack[RouteOptions],
) -> None:
    """Add a node that routes on the state's `messages`. `destinations` maps each branch to a node.

    When the router asks for a person, the graph is interrupted with the options, until it is resumed
    with one's name or number. The interrupt's `handoff` is the id of the hand-off, if the gateway opened one.
    Add no other edge out of this node: it would be followed as well.
    """
    expected = {*options.get("branches", ()), *filter(None, [options.get("default")])}
    if missing := expected - destinations.keys():
        raise ValueError(f"The router {name} has no destination for {sorted(missing)}.")

    def pick(messages: list[Any]) -> Any:
        route = client.route(messages, **options)
        # A person has answered the same before, so no webhook would come to end a pause.
        if route.handoff and route.handoff.status == "answered":
            answer = client.wait_for_handoff(dict, route.handoff).value
            route = msgspec.structs.replace(route, branch=answer and answer["branch"])
        return msgspec.to_builtins(route)

    # A node runs again from its first line at each resume. A task's result is saved, so the model is asked once.
    @task
    def pick_once(messages: list[Any]) -> Any:
        return pick(messages)

    @task
    async def apick_once(messages: list[Any]) -> Any:
        return await asyncio.to_thread(pick, messages)

    def follow(picked: Any) -> Command[Any]:
        route = msgspec.convert(picked, Route)
        branch, question = route.branch, "Which of these is it?"
        pause = {"options": picked["options"], "id": route.id, "handoff": route.handoff and route.handoff.id}
        while branch is None:
            branch = route.resolve(interrupt({"question": question, **pause}))
            question = "That is not one of the options. Reply with a name or a number."
        if branch not in destinations:  # LangGraph would only log this, and end the run
            raise ValueError(f"The router {name} has no destination for {branch!r}.")
        return Command(goto=destinations[branch])

    def node(state: Any) -> Command[Any]:
        return follow(pick_once(_messages(state)).result())

    async def anode(state: Any) -> Command[Any]:
        return follow(await apick_once(_messages(state)))

    graph.add_node(name, RunnableLambda(node, anode), destinations=tuple(dict.fromkeys(destinations.values())))


def _messages(state: Any) -> list[Any]:
    return list(state["messages"] if isinstance(state, Mapping) else state.messages)


def _tool(client: Client, definition: dict[str, Any]) -> BaseTool:
    def call(**arguments: Any) -> str:
        try:
            return msgspec.json.encode(client.call_tool(definition["name"], arguments)).decode()
        except DecideError as error:
            asked = f" A person was asked instead: the hand-off's id is {error.handoff}." if error.handoff else ""
            raise ToolException(f"{error}{asked}") from None

    return StructuredTool(
        name=definition["name"],
        description=definition["description"],
        args_schema=definition["inputSchema"],
        func=call,
        handle_tool_error=True,
    )
