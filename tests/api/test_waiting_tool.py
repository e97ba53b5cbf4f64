"""An agent's tool for waiting on a hand-off, by every way in."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from decide_client import Client
from tests.api.test_mcp import over_http, over_stdio
from tests.client.reviewer import answer
from tests.reviews.desk import NEXT_STEP
from tests.support.site import KEY, outcome

WAIT = "wait_for_handoff"


@pytest.fixture(scope="module")
def gateway(shared_site):
    others = {"plain": {}, "neighbour": {"handoff": {}}}
    return shared_site.serve(handoff={"schemas": ["next-step"]}, others=others)


def test_only_a_workspace_that_hands_off_has_the_tool(gateway):
    tools = {tool["name"]: tool["description"] for tool in Client(gateway.url, KEY).tools()}
    assert WAIT in tools and WAIT in tools["decide_next-step"] and WAIT not in tools["decide_triage"]
    assert WAIT not in str(Client(gateway.url, "key-of-plain").tools())
    plain = {"authorization": "Bearer key-of-plain"}
    assert gateway.post(f"/v1/tools/{WAIT}", json={"id": "dec_1"}, headers=plain).status_code == 404


def test_over_http_it_waits_for_its_own_workspaces_handoff(gateway):
    client = Client(gateway.url, KEY)
    handoff = client.call_tool("decide_next-step", {"context": "unclear"})["handoff"]["id"]
    for key, sent in [("key-of-neighbour", {"id": handoff}), (KEY, {"id": "a\0b"}), (KEY, {"context": handoff})]:
        refused = gateway.post(f"/v1/tools/{WAIT}", json=sent, headers={"authorization": f"Bearer {key}"})
        assert outcome(refused)[0] == 400 and f"Call {WAIT} again" in refused.text
    assert gateway.post(f"/v1/tools/{WAIT}", json={"id": handoff}, headers={"authorization": ""}).status_code == 401
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(client.call_tool, WAIT, {"id": handoff, "wait": 99})
        answer(gateway, handoff, NEXT_STEP)
    assert (waiting.result()["status"], waiting.result()["value"]) == ("answered", NEXT_STEP)
    assert [record["api"] for record in gateway.records()].count("tools") == 1


@pytest.mark.parametrize("transport", ["http", "stdio", "stdio to a url"])
def test_over_mcp(shared_site, gateway, transport):
    connect = {
        "http": lambda: over_http(gateway),
        "stdio": lambda: over_stdio(shared_site, "--config", shared_site.config),
        "stdio to a url": lambda: over_stdio(shared_site, "--url", gateway.url),
    }[transport]

    async def session():
        async with connect() as client:
            asked = "decide_next-step", {"context": f"unclear {transport}"}
            assert "handoff" not in (await client.call_tool(*asked, meta={"handoff": "never"})).structured_content
            handoff = (await client.call_tool(*asked)).structured_content["handoff"]["id"]
            assert (await client.call_tool(WAIT, {"id": handoff, "wait": 0})).structured_content["status"] == "open"
            assert (await client.call_tool(WAIT, {"id": "dec_1"})).is_error
            waiting = client.call_tool(WAIT, {"id": handoff, "wait": 30})
            return (await asyncio.gather(waiting, asyncio.to_thread(answer, gateway, handoff, NEXT_STEP)))[
                0
            ].structured_content

    assert asyncio.run(session())["value"] == NEXT_STEP
