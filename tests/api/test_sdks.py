"""Other people's SDKs, unmodified, moved onto the gateway by their usual settings."""

import asyncio
import json
import subprocess
from typing import Literal

import httpx2
import pytest
import typesafe_sdk as sdk

from tests.api import ways_in
from tests.support import needs
from tests.support.site import KEY, connection
from tests.support.upstream import Says

QUESTIONS = {
    "desk": sdk.Choice(instructions="Which desk?", criteria={"claims": None, "billing": "Money"}),
    "urgent": sdk.Noul(instructions="It is urgent"),
    "mood": sdk.Score(instructions="How upset?", criteria=["calm", "angry"]),
}
ONCE = sdk.RetryPolicy(max_retries=0)


@pytest.fixture(scope="module")
def gateway(shared_site):
    """The workspace `limited` has used up its rate limit. Each of the others has a connection to itself."""
    names = ["support", "limited", "429", "403", "501"]
    others = {name: {"connections": [name]} for name in names}
    others["limited"] |= {"rate_limit": {"requests_per_second": 0.001, "burst": 1}}
    gateway = shared_site.serve(dict.fromkeys(names, connection(shared_site.upstream)), others=others)
    gateway.decide(key="key-of-limited").raise_for_status()
    return gateway


@pytest.fixture(autouse=True)
def upstream(gateway, shared_upstream, monkeypatch):
    monkeypatch.setenv("TYPESAFE_BASE_URL", gateway.url)
    monkeypatch.setenv("TYPESAFE_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{gateway.url}/v1")
    shared_upstream.otherwise = None
    return shared_upstream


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
        ("key-of-429", "jev-latest", Says(429, headers={"retry-after": "60"}), sdk.TypeSafeRateLimitError),
        ("key-of-403", "jev-latest", Says(403, "<html>"), sdk.TypeSafeUnprocessableEntityError),
        ("key-of-501", "jev-latest", Says(501), sdk.TypeSafeInternalServerError),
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


def test_openai():
    openai, body = needs.module("openai"), ways_in.request("openai", "urgent billing")[1]
    client = openai.OpenAI(api_key=KEY, max_retries=0)
    decision = client.decisions.create(**body)
    urgent, desk, mood = type(decision).model_validate(decision.to_dict()).answers  # the SDK itself checks nothing
    assert (urgent.probability, desk.choice, mood.score) == (0.95, "billing", 1)
    assert decision._request_id.startswith("dec_") and [model.id for model in client.models.list()] == ["jev-latest"]
    for key, questions, error in [
        (KEY, [], openai.BadRequestError),
        ("wrong", body["questions"], openai.AuthenticationError),
        ("key-of-limited", body["questions"], openai.RateLimitError),
    ]:
        with pytest.raises(error) as raised:
            client.with_options(api_key=key).decisions.create(**body | {"questions": questions})
        assert raised.value.code in ("malformed", "bad_key", "workspace")


@pytest.mark.parametrize("route", ["decisions", "systemone"])
def test_openrouter(gateway, route):
    openrouter, errors = needs.module("openrouter"), needs.module("openrouter.errors")

    def client(key=KEY):
        return openrouter.OpenRouter(api_key=key, server_url=f"{gateway.url}/api/v1", retry_config=None)

    def create(key=KEY, **fields):
        body = ways_in.request("openrouter", "urgent billing")[1] | fields
        if route == "systemone":
            return client(key).system_one.create(**body)
        return client(key).alpha.decisions.create(**body, server_url=gateway.url)

    reply = create(user="ann")
    urgent, desk, mood = reply.answers.values()
    assert (urgent.noul, desk.choice, mood.score, mood.legend["1"]) == (0.95, "billing", 1, "angry")
    assert reply.id.startswith("dec_") and reply.usage.cost is not None
    assets = {"<photo>": {"format_": "png", "data_base64": "iVBORw=="}}
    boxed = create(state="<photo>", assets=assets, questions={"dent": {"type": "box", "instructions": "The dent"}})
    assert boxed.answers["dent"].box.top == 0.1
    assert [model.id for model in client().models.list().result.data] == ["jev-latest"]
    for attempt, error in [
        (lambda: create(provider={"zdr": True}), errors.BadRequestResponseError),
        (lambda: create("wrong"), errors.UnauthorizedResponseError),
        (lambda: client("wrong").models.list(), errors.UnauthorizedResponseError),
        (lambda: create("key-of-limited"), errors.TooManyRequestsResponseError),
    ]:
        with pytest.raises(error):
            attempt()


@pytest.fixture(scope="module")
def npm_results(gateway):
    needs.slow("these SDKs take seconds to load")
    command = [*needs.node_script("vendors.js"), gateway.url]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


@pytest.mark.parametrize(
    ("package", "errors"),
    [
        ("openai", ["BadRequestError", "AuthenticationError", "RateLimitError"]),
        ("@openrouter/sdk", ["BadRequestResponseError", "UnauthorizedResponseError", "TooManyRequestsResponseError"]),
        ("@openrouter/ai-sdk-provider", ["APICallError"] * 3),
        ("@ai-sdk/openai", ["APICallError"] * 3),
        ("@ai-sdk/typesafe-ai", ["APICallError"] * 3),
        ("ai", ["GatewayInvalidRequestError", "GatewayAuthenticationError", "GatewayRateLimitError"]),
    ],
)
def test_other_vendors_npm_sdks(npm_results, package, errors):
    result = npm_results[package]
    assert result["values"] == [0.95, "billing", 1]
    assert [(error["name"], error["status"]) for error in result["errors"]] == [
        *zip(errors, [400, 401, 429], strict=True)
    ]
    assert "printable characters" in result["errors"][0]["message"]


def test_npm_sdks_list_models_and_send_images(npm_results):
    assert npm_results["models"] == [["jev-latest"]] * 2
    assert npm_results["pictured"] == ["billing"] * 3
