"""A support agent on LangGraph that needs no key. Start the gateway with `make run`, and then:

    pip install "./client[langgraph]"
    python examples/support_agent.py "I was charged twice and I want a refund"
    python examples/support_agent.py "About my order"

A decision router picks the desk, and asks you when it is unsure. The agent then consults a decide tool.
"""

import json
import sys
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command

from decide_client import Client, run_scope
from decide_client.langgraph import add_router, decide_tools

REPLIES = {
    "refund": "I have started your refund.",
    "lookup": "I am looking up your order.",
    "answer": "Our help pages have the answer to that.",
    "human": "A colleague will be with you shortly.",
}


def scripted_model(messages: list[BaseMessage]) -> AIMessage:
    """Stands in for `your_chat_model.bind_tools(tools).invoke`: it calls one tool, and then replies."""
    last = messages[-1]
    if not isinstance(last, ToolMessage):
        return AIMessage("", tool_calls=[{"id": "1", "name": "decide_next-step", "args": {"context": last.text}}])
    result = json.loads(last.text) if last.status == "success" else None
    return AIMessage(REPLIES[result["value"]["step"] if result and "step" not in result["unsure"] else "human"])


def build_agent(client: Client) -> Any:
    graph = StateGraph(MessagesState)
    desks = {"billing": "agent", "delivery": "agent", "other": "reception"}
    add_router(graph, "router", client, desks, schema="support-desk")
    graph.add_node("agent", lambda state: {"messages": [scripted_model(state["messages"])]})
    graph.add_node("tools", ToolNode(decide_tools(client)))
    graph.add_node("reception", lambda _: {"messages": [AIMessage("I can help with bills and parcels.")]})
    graph.add_edge(START, "router").add_conditional_edges("agent", tools_condition)
    graph.add_edge("tools", "agent").add_edge("reception", END)
    return graph.compile(checkpointer=InMemorySaver())


def main(message: str) -> None:
    with Client() as client, run_scope() as run:
        agent, thread = build_agent(client), RunnableConfig(configurable={"thread_id": run})
        state = agent.invoke({"messages": [("user", message)]}, thread)
        while "__interrupt__" in state:
            pause = state["__interrupt__"][0].value
            options = "".join(f"\n  {it['number']}. {it['name']}: {it['description']}" for it in pause["options"])
            state = agent.invoke(Command(resume=input(f"{pause['question']}{options}\n> ")), thread)
        print(state["messages"][-1].text)
        print(f"See its decisions with: decide-gateway trace {run}")


if __name__ == "__main__":
    main(" ".join(sys.argv[1:]) or input("Your message: "))
