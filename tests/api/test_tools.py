import copy

import jsonschema
import pytest

from tests.support import needs
from tests.support.site import outcome

PINNED = {"authorization": "Bearer key-of-pinned"}


def test_definitions_in_each_format_describe_calls_that_work(shared_gateway):
    plain, openai, anthropic = (
        shared_gateway.get("/v1/tools", params={"format": it}).json()["tools"] for it in ("", "openai", "anthropic")
    )
    assert [tool["name"] for tool in plain] == ["decide", "decide_next-step", "decide_triage"]
    assert "refund, lookup, answer, human" in plain[1]["description"]
    assert [it["function"]["parameters"] for it in openai] == [it["input_schema"] for it in anthropic]
    for tool in plain:
        arguments = dict.fromkeys(tool["inputSchema"]["required"], "some text")
        jsonschema.validate(arguments, tool["inputSchema"])
        result = shared_gateway.post(f"/v1/tools/{tool['name']}", json=arguments).raise_for_status()
        jsonschema.validate(result.json(), tool["outputSchema"])


def test_the_formats_of_gemini_and_the_responses_api(shared_gateway):
    plain, responses, (gemini,) = (
        shared_gateway.get("/v1/tools", params={"format": it}).json()["tools"]
        for it in ("", "openai-responses", "gemini")
    )
    expected = [(tool["name"], tool["inputSchema"]) for tool in plain]
    assert [(it["name"], it["parameters"]) for it in responses if it["type"] == "function"] == expected
    assert [(it["name"], it["parametersJsonSchema"]) for it in gemini["functionDeclarations"]] == expected
    assert "openai-responses" in shared_gateway.get("/v1/tools", params={"format": "cohere"}).json()["message"]


@pytest.mark.parametrize(
    ("module", "function"), [("agents.strict_schema", "ensure_strict_json_schema"), ("anthropic", "transform_schema")]
)
def test_strict_modes_leave_each_tools_meaning_unchanged(shared_gateway, module, function):
    needs.slow("these SDKs take seconds to import")
    convert = getattr(needs.module(module), function)
    schemas = [tool["inputSchema"] for tool in shared_gateway.get("/v1/tools").json()["tools"]]
    converted = [convert(copy.deepcopy(schema)) for schema in schemas]
    # OpenAI's makes every argument required, which loses nothing, as empty options mean none.
    assert [it | {"required": []} for it in converted] == [it | {"required": []} for it in schemas]
    described = [{"name": "acme", "description": "Anvils"}, {"name": "zenith", "description": ""}]
    for options, field in (([], "probability"), (described, "choice")):
        arguments = {"context": "zenith", "question": "Who?", "options": options}
        jsonschema.validate(arguments, converted[0])
        assert field in shared_gateway.post("/v1/tools/decide", json=arguments).json()


@pytest.mark.parametrize("nothing", [{}, {"options": None}, {"options": []}])
def test_a_statement_gets_a_probability(shared_gateway, nothing):
    response = shared_gateway.post("/v1/tools/decide", json={"context": "urgent", "question": "Hurry", **nothing})
    assert response.json() == {"probability": 0.95}
    assert response.headers["decide-id"].startswith("dec_") and float(response.headers["decide-cost-usd"]) > 0


@pytest.mark.parametrize(
    ("options", "sent"),
    [
        (["acme", "zenith"], {"acme": None, "zenith": None}),
        ({"acme": "Anvils", "zenith": None}, {"acme": "Anvils", "zenith": None}),
        ([{"name": "acme", "description": "Anvils"}, "zenith"], {"acme": "Anvils", "zenith": None}),
    ],
)
def test_options_get_a_choice(shared_gateway, shared_upstream, options, sent):
    result = shared_gateway.post("/v1/tools/decide", json={"context": "zenith", "question": "Who?", "options": options})
    assert result.json() == {"choice": "zenith", "confidence": 0.88, "probabilities": {"acme": 0.06, "zenith": 0.94}}
    assert shared_upstream.calls[0].body["questions"]["answer"]["criteria"] == sent


def test_a_schemas_tool(shared_gateway):
    result = shared_gateway.post("/v1/tools/decide_next-step", json={"context": "lookup, unclear"}).json()
    assert result.keys() == {"value", "meta", "unsure"}
    assert (result["value"]["step"], result["unsure"]) == ("lookup", ["step", "urgent"])


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"text": "x", "question": "q"}, "text"),
        ({"context": "x"}, "question"),
        ({"context": "", "question": "q"}, "context"),
        ({"context": "x", "question": "q", "options": "a, b"}, "options"),
        ({"context": "x", "question": "q", "options": ["a"]}, "at least two"),
        ({"context": "x", "question": "q", "options": ["a", "a"]}, "twice"),
    ],
)
def test_wrong_arguments_are_told_how_to_call_again(shared_gateway, arguments, named):
    response = shared_gateway.post("/v1/tools/decide", json=arguments)
    problem, advice = response.json()["message"].split("Call decide again with ")
    assert response.status_code == 400 and named in problem and advice.startswith('{"context"')


def test_a_workspace_neither_lists_nor_calls_anothers_tools(site):
    gateway = site.serve(others={"pinned": {"allow_questions": False, "schemas": ["triage@1"]}})
    assert [tool["name"] for tool in gateway.get("/v1/tools", headers=PINNED).json()["tools"]] == ["decide_triage"]
    for name in ("decide", "decide_next-step"):
        refused = gateway.post(f"/v1/tools/{name}", json={"context": "x", "question": "q"}, headers=PINNED)
        assert outcome(refused) == (404, "invalid_request", "not_found")
        assert refused.json()["message"].endswith("The tools are: decide_triage.")
        assert ("`decide_tool: true`" in refused.json()["message"]) == (name == "decide")


def test_every_way_in_shares_one_cache(gateway, upstream):
    gateway.decide("refund")
    run = {"threadId": "t", "runId": "r", "forwardedProps": {"hashbrown": {"decision": {"state": "refund"}}}}
    responses = [
        gateway.post("/v1/tools/decide_next-step", json={"context": "refund"}),
        gateway.post("/v1/ag-ui/next-step", json=run),
        gateway.post("/v1/systemone", json=upstream.calls[0].body),
    ]
    assert [it.headers["decide-cache"] for it in responses] == ["hit"] * 3
    for api in ("decide", "tools", "ag_ui", "systemone"):
        assert gateway.metric("decide_requests_total", api=api, schema="next-step@1", outcome="ok") == 1
