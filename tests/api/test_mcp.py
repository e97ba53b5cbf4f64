"""The official MCP client against the gateway, by every transport."""

import asyncio
import json
import sys
from contextlib import asynccontextmanager

import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

from gateway.workspaces.keys import key_digest
from tests.support import needs
from tests.support.process import eventually
from tests.support.site import KEY
from tests.support.upstream import Says


@asynccontextmanager
async def over_http(gateway, key=KEY, **options):
    async with (
        httpx2.AsyncClient(headers={"authorization": f"Bearer {key}"}, timeout=60) as http,
        mcp.Client(streamable_http_client(f"{gateway.url}/mcp", http_client=http), **options) as client,
    ):
        yield client


def over_stdio(site, *arguments):
    needs.slow("a new process must import the gateway and the MCP SDK")
    command = ["-m", "gateway", "mcp", *map(str, arguments)]
    environment = site.environment | {"DECIDE_API_KEY": KEY}
    return mcp.Client(mcp.StdioServerParameters(command=sys.executable, args=command, env=environment))


@pytest.mark.parametrize("transport", ["newest", "older", "stdio", "stdio to a url"])
def test_listing_and_calling(site, upstream, transport):
    site.configure()
    connect = {
        "newest": lambda: over_http(site.start()),
        "older": lambda: over_http(site.start(), mode="legacy"),
        "stdio": lambda: over_stdio(site, "--config", site.config),
        "stdio to a url": lambda: over_stdio(site, "--url", site.start().url),
    }[transport]

    async def session():
        async with connect() as client:
            assert client.protocol_version == ("2025-11-25" if transport == "older" else "2026-07-28")
            tools = (await client.list_tools()).tools
            meta = {"runId": "r/1", "subject": "Zoë", "tags": {"note": "a, b=é"}}
            free = await client.call_tool("decide", {"context": "urgent", "question": "Hurry"}, meta=meta)
            pinned = await client.call_tool("decide_next-step", {"context": "human"}, meta={"runId": "r/1"})
            wrong = await client.call_tool("decide", {"text": "x"})
            with pytest.raises(mcp.MCPError, match="no tool 'absent'") as unknown:
                await client.call_tool("absent", {})
            assert unknown.value.code == -32602
            upstream.otherwise = Says(501, {"detail": "the provider's own words"})
            return tools, free, pinned, wrong, await client.call_tool("decide_triage", {"context": "x"})

    tools, free, pinned, wrong, failed = asyncio.run(session())
    assert [tool.name for tool in tools] == ["decide", "decide_next-step", "decide_triage"]
    assert all(tool.output_schema for tool in tools)  # which the client holds each result to
    assert free.structured_content == json.loads(free.content[0].text) == {"probability": 0.95}
    assert pinned.structured_content["value"] == {"step": "human", "urgent": False}
    assert wrong.is_error and "Call decide again" in wrong.content[0].text
    assert failed.is_error and "own words" not in failed.content[0].text
    steps = site.run("trace", "r/1", "--json").json()["steps"]
    assert [(it["id"], it["costUsd"]) for it in steps] == [(it.meta["id"], it.meta["costUsd"]) for it in (free, pinned)]
    assert (steps[0]["subject"], steps[0]["tags"]) == ("Zoë", {"note": "a, b=é"})


@pytest.fixture(scope="module")
def gateway(shared_site):
    others = {"pinned": {"allow_questions": False, "schemas": ["triage@1"]}}
    return shared_site.serve(others=others, top={"cors_origins": ["https://app.example"]})


def post(gateway, content='{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}', **headers):
    headers |= {"accept": "application/json, text/event-stream", "content-type": "application/json"}
    return gateway.post("/mcp", content=content, headers=headers)


def test_a_key_is_not_enough_from_an_origin_that_is_not_listed(gateway):
    statuses = [post(gateway, origin=it).status_code for it in ("https://app.example", "https://other.example", "null")]
    assert statuses == [200, 403, 403] and post(gateway).status_code == 200


@pytest.mark.parametrize(
    ("content", "code"),
    [
        ('{"jsonrpc": "2.0", ', -32700),
        ("", -32700),
        (b'{"jsonrpc": "2.0", "id": 1, "method": "\xff"}', -32700),
        ('[{"jsonrpc": "2.0", "id": 1, "method": "ping"}]', -32600),
        ('{"id": 1}', -32600),
        ("7", -32600),
    ],
)
def test_a_bad_message_gets_json_rpcs_own_error(gateway, content, code):
    response = post(gateway, content)
    assert (response.status_code, response.json()["jsonrpc"], response.json()["error"]["code"]) == (400, "2.0", code)


def test_each_caller_has_its_own_tools(gateway):
    async def session(key):
        async with over_http(gateway, key) as client:
            try:
                failure = (await client.call_tool("decide_next-step", {"context": "x"})).is_error
            except mcp.MCPError as error:
                failure = error.code
            return len((await client.list_tools()).tools), failure

    async def together():
        return await asyncio.gather(session(KEY), session("key-of-pinned"))

    assert asyncio.run(together()) == [(3, False), (1, -32602)]
    assert gateway.post("/mcp", json={}, headers={"authorization": "Bearer wrong"}).status_code == 401


def test_stdio_says_what_is_wrong_before_it_serves(site):
    needs.slow("its commands must each import the MCP SDK")
    gateway = site.serve(top={"admins": [{"name": "ops", "sha256": key_digest(b"of-an-admin")}]})
    site.environment["DECIDE_API_KEY"] = "of-an-admin"
    assert "to a workspace key" in site.run("mcp", "--url", gateway.url).stderr
    assert "No gateway answers" in site.run("mcp", "--url", "http://127.0.0.1:port").stderr
    site.environment["DECIDE_API_KEY"] = "wrong"
    for refused in (site.run("mcp"), site.run("mcp", "--url", gateway.url)):
        assert (refused.code, refused.stdout) == (1, "") and "DECIDE_API_KEY" in refused.stderr
    gateway.kill()
    assert "No gateway answers" in site.run("mcp", "--url", gateway.url).stderr


def test_the_sdks_own_warnings_are_lines_of_our_log(gateway):
    earlier = len(gateway.log())
    notice = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": ["private"]}}
    gateway.post("/mcp", json=notice, headers={"accept": "application/json, text/event-stream"})
    lines = eventually(lambda: [line for line in gateway.log()[earlier:] if "library" in line])
    assert [line["library"][:3] for line in lines] == ["mcp"] and "private" not in gateway.stderr
