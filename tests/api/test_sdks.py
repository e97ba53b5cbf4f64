"""Other people's SDKs, unmodified, moved onto the gateway by their usual variables."""

import asyncio
import json
import subprocess
from typing import Literal

import httpx2
import pytest
import typesafe_sdk as sdk

from tests.support import needs
from tests.support.site import KEY
from tests.support.upstream import Says

QUESTIONS = {
    "desk": sdk.Choice(instructions="Which desk?", criteria={"claims": None, "billing": "Money"}),
    "urgent": sdk.Noul(instructions="It is urgent"),
    "mood": sdk.Score(instructions="How upset?", criteria=["calm", "angry"]),
}
ONCE = sdk.RetryPolicy(max_retries=0)


@pytest.fixture(autouse=True)
def gateway(gateway, monkeypatch):
    monkeypatch.setenv("TYPESAFE_BASE_URL", gateway.url)
    monkeypatch.setenv("TYPESAFE_API_KEY", KEY)
    return gateway


def values(response):
    return response.choices["desk"].choice, response.nouls["urgent"].noul, response.scores["mood"].score


def test_typesafe_sdk():
    async def asynchronously():
        async with sdk.AsyncTypeSafeClient() as client:
            return await client.system_one(state="claims", questions=QUESTIONS)

    with sdk.TypeSafeClient() as client:
        assert values(client.system_one(state={"text": "urgent billing"}, questions=QUESTIONS)) == ("billing", 0.95, 1)
        assert [model.name for model in client.models.list().models] == ["jev-latest"]
    assert values(asyncio.run(asynchronously())) == ("claims", 0.1, 1)


def test_typesafe_sdk_compresses_a_large_state(upstream):
    sent, state = [], "billing " * 100_000
    with sdk.TypeSafeClient(http_client=httpx2.Client(event_hooks={"request": [sent.append]})) as client:
        assert values(client.system_one(state=state, questions=QUESTIONS))[0] == "billing"
    assert (sent[0].headers["content-encoding"], upstream.calls[0].body["state"]) == ("zstd", state)


def test_typesafe_sdk_sends_an_image_twice_and_pays_once(upstream):
    with sdk.TypeSafeClient(headers={"TypeSafe-Danger-Zone-Images": "true"}) as client:
        for _ in range(2):
            state = {"photo": sdk.Image(b"\x89PNG\r\n\x1a\n-photo")}
            assert values(client.system_one(state=state, questions=QUESTIONS))[0] == "claims"
    (call,) = upstream.calls
    assert list(call.body["assets"]) == [call.body["state"]["photo"]]


@pytest.mark.parametrize(
    ("key", "model", "step", "error"),
    [
        ("wrong", "jev-latest", None, sdk.TypeSafeAuthenticationError),
        (KEY, "gpt-2", None, sdk.TypeSafeBadRequestError),
        (KEY, "jev-latest", Says(429, headers={"retry-after": "60"}), sdk.TypeSafeRateLimitError),
        (KEY, "jev-latest", Says(403, "<html>"), sdk.TypeSafeUnprocessableEntityError),
        (KEY, "jev-latest", Says(501), sdk.TypeSafeInternalServerError),
    ],
)
def test_typesafe_sdk_raises_its_own_errors(upstream, key, model, step, error):
    upstream.otherwise = step
    with sdk.TypeSafeClient(api_key=key, retry=ONCE) as client, pytest.raises(error) as raised:
        client.system_one(state="x", questions=QUESTIONS, model=model)
    assert raised.value.request_id.startswith("dec_")


def test_langchain():
    langchain = needs.module("langchain_typesafe")
    questions = {
        "desk": langchain.Choice(instructions="Which desk?", criteria={"claims": "Damage", "billing": "Money"}),
        "urgent": langchain.Noul(instructions="It is urgent"),
        "mood": langchain.Score(instructions="How upset?", criteria=["calm", "angry"]),
    }
    result = langchain.TypeSafeClassifier().invoke({"state": "urgent billing", "questions": questions})
    assert values(result) == ("billing", 0.95, 1)


def test_pydantic_ai():
    pydantic_ai, pydantic = needs.module("pydantic_ai"), needs.module("pydantic")

    class Ticket(pydantic.BaseModel):
        urgent: bool = pydantic.Field(description="Is it urgent?")
        desk: Literal["claims", "billing"] = pydantic.Field(description="Which desk?")

    agent = pydantic_ai.Agent("typesafe:jev-latest", output_type=Ticket)
    assert asyncio.run(agent.run("urgent billing")).output == Ticket(urgent=True, desk="billing")


def test_the_npm_sdk(upstream):
    got = json.loads(subprocess.run(needs.node_script("typesafe.js"), stdout=subprocess.PIPE, check=True).stdout)
    assert (got["text"]["desk"]["choice"], got["text"]["urgent"]["noul"]) == ("billing", 0.95)
    assert got["pictured"]["desk"]["choice"] == "claims" and len(upstream.calls[1].body["assets"]) == 1
    assert "jev-latest" in json.dumps(got["models"]) and got["refusal"] == "AuthenticationError"
