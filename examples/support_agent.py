"""A support agent on LangGraph that needs no key. Start the gateway with `make run`, and then:

    pip install "./client[langgraph]" langgraph-checkpoint-sqlite
    python examples/support_agent.py "I was charged twice and I want a refund"
    python examples/support_agent.py "About my order"

A decision router picks the desk, and asks you when it is unsure. The agent then consults a decide tool.
Where the workspace hands decisions to reviewers, it pauses for one of them instead: see docs/guide-agents.md.
"""

import argparse
import json
import os
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command

from decide_client import Client, DecideError, Event, run_scope, verify_webhook
from decide_client.langgraph import add_router, decide_tools

ENDINGS = ("handoff.answered", "handoff.declined", "handoff.expired", "handoff.cancelled")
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


def build_agent(client: Client, checkpoints: SqliteSaver) -> Any:
    graph = StateGraph(MessagesState)
    desks = {"billing": "agent", "delivery": "agent", "other": "reception"}
    add_router(graph, "router", client, desks, schema="support-desk")
    graph.add_node("agent", lambda state: {"messages": [scripted_model(state["messages"])]})
    graph.add_node("tools", ToolNode(decide_tools(client)))
    graph.add_node("reception", lambda _: {"messages": [AIMessage("I can help with bills and parcels.")]})
    graph.add_edge(START, "router").add_conditional_edges("agent", tools_condition)
    graph.add_edge("tools", "agent").add_edge("reception", END)
    return graph.compile(checkpointer=checkpoints)


def start(agent: Any, message: str) -> None:
    with run_scope() as run:  # a hand-off's webhook names the run, which is why that is the thread's id
        state = agent.invoke({"messages": [("user", message)]}, thread(run), durability="sync")
        while "__interrupt__" in state and not (pause := state["__interrupt__"][0].value)["handoff"]:
            options = "".join(f"\n  {it['number']}. {it['name']}: {it['description']}" for it in pause["options"])
            state = agent.invoke(Command(resume=input(f"{pause['question']}{options}\n> ")), thread(run))
    print("Paused until a reviewer picks the desk." if "__interrupt__" in state else state["messages"][-1].text)
    print(f"See its decisions with: decide-gateway trace {run}")


def resume(agent: Any, event: Event) -> None:
    """An event may come twice, so the saved state says what is left to do."""
    if event.type not in ENDINGS or not (run := event.data.get("runId")):
        return
    handoff, saved = event.handoff(dict), agent.get_state(thread(run))
    if any(pause.value["handoff"] == handoff.id for pause in saved.interrupts):
        command = Command(resume=handoff.value["branch"] if handoff.value else "other")
    elif saved.next and not saved.interrupts:  # the process was stopped in the middle of the run
        command = None
    else:
        return
    with run_scope(run):
        state = agent.invoke(command, thread(run), durability="sync")
    print(f"{run}: {state['messages'][-1].text}", flush=True)


def listen(agent: Any, port: int, secret: str) -> None:
    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            try:
                event = verify_webhook(self.rfile.read(int(self.headers["content-length"])), self.headers, secret)
            except DecideError:
                self.send_error(401)
                return
            resume(agent, event)  # if this fails, the gateway gets no 2xx and sends the event again
            self.send_response(204)
            self.end_headers()

    HTTPServer(("127.0.0.1", port), Receiver).serve_forever()


def thread(run: str) -> RunnableConfig:
    return {"configurable": {"thread_id": run}}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("message", nargs="*")
    parser.add_argument("--listen", type=int, metavar="PORT", help="Resume paused runs from the gateway's webhooks.")
    given = parser.parse_args()
    with Client() as client, SqliteSaver.from_conn_string("support-agent.sqlite") as checkpoints:
        agent = build_agent(client, checkpoints)
        if given.listen:
            listen(agent, given.listen, os.environ["AGENT_HOOK_SECRET"])
        else:
            start(agent, " ".join(given.message) or input("Your message: "))
