"""Hand-offs through the client, against a real gateway."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from decide_client import AsyncClient, Client, DecideError, run_scope, verify_webhook
from decide_client.langgraph import add_router
from tests.batch.test_batch import arguments, through
from tests.client.reviewer import answer
from tests.client.test_client import Tone, Topic, Triage
from tests.support import needs
from tests.support.process import eventually
from tests.support.receiver import SECRET, Receiver
from tests.support.servers import free_port
from tests.support.site import KEY
from tests.support.upstream import Says

RIGHT = Triage(Topic.ACCOUNT, Tone(3, True))  # the model is sure of the anger


@pytest.fixture(scope="module")
def receiver():
    made = Receiver()
    yield made
    made.close()


@pytest.fixture(scope="module")
def gateway(shared_site, receiver):
    webhook = receiver.entry(shared_site, events=["handoff.answered"])
    return shared_site.serve(handoff={"on_failure": True}, webhooks=[webhook])


@pytest.fixture(scope="module")
def client(gateway):
    return Client(gateway.url, KEY)


def test_a_persons_answer_has_the_decisions_type_in_a_wait_and_in_a_webhook(gateway, client, receiver):
    handoff = client.decide(Triage, "unclear", schema="triage", min_confidence=1, subject="ana").handoff
    assert client.wait_for_handoff(Triage, handoff, timeout=0.05).status == handoff.status == "open"

    async def wait():
        async with AsyncClient(gateway.url, KEY) as waiting:
            return await waiting.wait_for_handoff(Triage, handoff.id)

    with ThreadPoolExecutor() as pool:
        waits = [pool.submit(client.wait_for_handoff, Triage, handoff), pool.submit(asyncio.run, wait())]
        answer(gateway, handoff.id, {"topic": "account", "tone": {"leaving": True}})
    sent = eventually(lambda: next((it for it in receiver.requests if it.event["data"]["id"] == handoff.id), None))
    event = verify_webhook(sent.body, sent.headers, SECRET)
    ended = event.handoff(Triage)
    assert [it.result() for it in waits] == [ended, ended]
    assert (ended.status, ended.value, event.data["subject"]) == ("answered", RIGHT, "ana")
    assert client.cancel_handoff(handoff).status == "answered"


@pytest.mark.parametrize("transport", ["http", "ag-ui"])
def test_an_unsure_answer_and_a_failure_name_their_handoffs(shared_site, gateway, transport):
    client = Client(gateway.url, KEY, transport=transport)
    assert client.decide(dict, "unclear", schema="next-step", handoff=False).handoff is None
    assert client.try_decide(dict, "unclear", schema="next-step") is None
    assert gateway.records()[0].get("handoff") is None
    unsure = client.decide(dict, f"unclear {transport}", schema="next-step")
    shared_site.upstream.choose = lambda call: Says(200, {}) if "broken" in call.text else None
    with pytest.raises(DecideError) as failed:
        client.decide(dict, f"broken {transport}", schema="next-step")
    for handoff in (unsure.handoff, failed.value.handoff):
        assert client.cancel_handoff(handoff).status == client.wait_for_handoff(dict, handoff).status == "cancelled"


def test_a_router_does_not_pause_for_what_a_person_has_answered(gateway, client):
    graph = StateGraph(MessagesState).add_edge(START, "router")
    add_router(graph, "router", client, {"delivery": "transport"}, schema="support-desk")
    graph.add_node("transport", lambda _: {"messages": [AIMessage("transport")]})
    agent, given = graph.compile(checkpointer=InMemorySaver()), {"messages": [("user", "unclear")]}
    with run_scope():
        (pause,) = agent.invoke(given, {"configurable": {"thread_id": "1"}})["__interrupt__"]
        answer(gateway, pause.value["handoff"], {"branch": "delivery"})
        assert agent.invoke(given, {"configurable": {"thread_id": "2"}})["messages"][-1].text == "transport"


def test_a_batch_asks_no_person(shared_site, gateway):
    needs.slow("it runs a command")
    before = gateway.get("/v1/handoffs").json()
    done = through(shared_site, gateway, *arguments(shared_site, "state\nunclear row\n", "--json"))
    assert done.json()["unsure"] == 1 and gateway.get("/v1/handoffs").json() == before


def test_a_wait_outlasts_a_kill_of_the_gateway(site):
    needs.slow("it pauses between tries")
    command = ["--config", site.configure(handoff={}).config, "--port", free_port()]
    first = site.start(*command)
    client = Client(first.url, KEY)
    handoff = client.route(["unclear"], schema="support-desk").handoff
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(client.wait_for_handoff, dict, handoff, 60)
        first.kill()
        answer(site.start(*command), handoff.id, {"branch": "delivery"})
    assert waiting.result().value == {"branch": "delivery"}
