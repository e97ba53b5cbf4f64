import asyncio

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command

from decide_client import Client, run_scope
from decide_client.langgraph import add_router, decide_tools
from tests.support.site import KEY

DESKS = {"billing": "accounts", "delivery": "transport", "other": "reception"}
THREAD = {"configurable": {"thread_id": "1"}}


@pytest.fixture
def client(shared_gateway):
    return Client(shared_gateway.url, KEY)


@pytest.fixture(params=["sync", "async"])
def invoke(request, client):
    graph = StateGraph(MessagesState).add_edge(START, "router")
    add_router(graph, "router", client, DESKS, schema="support-desk")
    for desk in DESKS.values():
        graph.add_node(desk, lambda _, desk=desk: {"messages": [AIMessage(desk)]})
    app = graph.compile(checkpointer=InMemorySaver())
    if request.param == "sync":
        return lambda given: app.invoke(given, THREAD)
    return lambda given: asyncio.run(app.ainvoke(given, THREAD))


def test_a_router_follows_its_pick_within_the_run(invoke, client):
    with run_scope() as run:
        assert invoke({"messages": [("user", "delivery")]})["messages"][-1].content == "transport"
    assert [step.branch for step in client.trace(run).steps] == ["delivery"]


def test_a_router_pauses_for_a_person_and_asks_the_model_once(invoke, shared_upstream):
    (pause,) = invoke({"messages": [("user", "unclear")]})["__interrupt__"]
    assert [option["name"] for option in pause.value["options"]] == [*DESKS]
    (again,) = invoke(Command(resume="the moon"))["__interrupt__"]
    assert "not one of the options" in again.value["question"]
    assert invoke(Command(resume=" 2 "))["messages"][-1].content == "transport"
    assert len(shared_upstream.calls) == 1
    assert invoke({"messages": [("user", "billing")]})["messages"][-1].content == "accounts"


def test_a_branch_with_no_destination_is_found_when_the_graph_is_built(client):
    with pytest.raises(ValueError, match="sales"):
        add_router(StateGraph(MessagesState), "router", client, DESKS, branches=["sales"], default="other")


def test_tools_answer_and_correct_a_language_model(client):
    graph = StateGraph(MessagesState).add_node("tools", ToolNode(decide_tools(client))).add_edge(START, "tools")
    calls = [
        {"id": "1", "name": "decide", "args": {"context": "urgent", "question": "Hurry"}},
        {"id": "2", "name": "decide_next-step", "args": {"text": "x"}},
    ]
    _, right, wrong = graph.compile().invoke({"messages": [AIMessage("", tool_calls=calls)]})["messages"]
    assert right.content == '{"probability":0.95}'
    assert wrong.status == "error" and "Call decide_next-step again" in wrong.content
