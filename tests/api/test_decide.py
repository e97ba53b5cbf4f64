import json

import httpx
import jsonschema
import pytest

from tests.support import needs
from tests.support.site import KEY, outcome
from tests.support.upstream import answers

YES_NO = {"type": "yesNo", "instructions": "It is so"}


def choice(*options):
    return {"type": "choice", "instructions": "Which?", "options": dict.fromkeys(options)}


def score(*levels):
    return {"type": "score", "instructions": "How much?", "levels": {level: f"level {level}" for level in levels}}


def test_a_pinned_schema_answers_in_full(gateway, upstream):
    response = gateway.decide("I want a refund")
    body, tokens = response.json(), upstream.billed_nano // 42
    assert body == {
        "kind": "hashbrown.decision",
        "version": 1,
        "value": {"step": "refund", "urgent": False},
        "meta": {
            "step": {
                "confidence": 0.88,
                "probabilities": {"refund": 0.91, "lookup": 0.03, "answer": 0.03, "human": 0.03},
            },
            "urgent": {"probability": 0.1},
        },
        "unsure": [],
        "usage": {"inputTokens": tokens, "outputTokens": 20},
        "costUsd": upstream.billed_nano / 1e9,
        "cache": "miss",
        "id": response.headers["decide-id"],
        "schema": "next-step@1",
        "connection": "main",
        "model": "jev-1.14.0",
    }
    assert float(response.headers["decide-cost-usd"]) == body["costUsd"]
    assert (response.headers["decide-cache"], response.headers["decide-connection"]) == ("miss", "main")
    (line,) = gateway.log("decision")
    assert (line["id"], line["workspace"], line["costUsd"]) == (body["id"], "support", body["costUsd"])


def test_dotted_ids_nest_in_value_and_stay_flat_in_meta(shared_gateway):
    body = shared_gateway.decide("a bug", "triage").json()
    assert body["value"] == {"topic": "bug", "tone": {"anger": 3, "leaving": False}}
    assert list(body["meta"]) == ["topic", "tone.anger", "tone.leaving"]


@pytest.mark.parametrize(
    ("levels", "index", "shares", "value", "interpolated"),
    [
        (("10", "0", "5"), 1.4, (0, 0.6, 0.4), 5, 7),
        (("0.5", "-1", "-10"), 0.5, (0.5, 0.5, 0), -1, -5.5),  # half goes up, and levels sort as numbers
        (("0.5", "-1", "-10"), 2, (0, 0, 1), 0.5, 0.5),
    ],
)
def test_scores_come_back_on_the_callers_scale(
    shared_gateway, shared_upstream, levels, index, shares, value, interpolated
):
    by_index = dict(zip("012", shares, strict=True))
    shared_upstream.script.append(
        answers({"q": {"type": "score", "score": index, "confidence": 0.5, "probabilities": by_index}})
    )
    body, ordered = shared_gateway.decide(questions={"q": score(*levels)}).json(), sorted(levels, key=float)
    assert shared_upstream.calls[0].body["questions"]["q"]["criteria"] == [f"level {level}" for level in ordered]
    assert (body["value"]["q"], body["meta"]["q"]["score"]) == (value, interpolated)
    assert body["meta"]["q"]["probabilities"] == dict(zip(ordered, shares, strict=True))


@pytest.mark.parametrize(
    ("probability", "threshold", "unsure"), [(0.3, None, []), (0.31, None, ["q"]), (0.07, 0.93, []), (0.55, 0, [])]
)
def test_unsure_is_strictly_below_the_threshold(shared_gateway, shared_upstream, probability, threshold, unsure):
    shared_upstream.script.append(answers({"q": {"type": "noul", "noul": probability}}))
    assert shared_gateway.decide(questions={"q": YES_NO}, minConfidence=threshold).json()["unsure"] == unsure


def test_a_request_can_raise_a_pinned_threshold_but_not_lower_it(gateway):
    assert gateway.decide("unclear", minConfidence=0).json()["unsure"] == ["step", "urgent"]
    assert gateway.decide("plain").json()["unsure"] == []
    raised = gateway.decide("plain", minConfidence=0.89).json()
    assert (raised["unsure"], raised["cache"]) == (["step"], "hit")


@pytest.mark.parametrize(
    ("state", "sent"),
    [
        ('{"z": 1.10, "a": [123456789012345678901234567890]}', '{"z":1.10,"a":[123456789012345678901234567890]}'),
        ("42", '"42"'),
        ("null", '"null"'),
        ('"a  b \\ud83d\\ude00"', '"a  b \\ud83d\\ude00"'),
        ("[" * 64 + '"[[{"' + "]" * 64, "[" * 64 + '"[[{"' + "]" * 64),
    ],
)
def test_the_state_reaches_the_provider_as_sent(shared_gateway, shared_upstream, state, sent):
    assert shared_gateway.post("/v1/decide/next-step", content=f'{{"state": {state} }}').status_code == 200
    assert f'"state":{sent},' in shared_upstream.calls[0].text


def test_long_context_becomes_the_providers_header(shared_gateway, shared_upstream):
    shared_gateway.decide(options={"longContext": True})
    shared_gateway.decide()
    assert [call.headers.get("typesafe-danger-zone-long-context") for call in shared_upstream.calls] == ["true", None]


@pytest.mark.parametrize(
    ("questions", "named"),
    [
        ({"many": score(*map(str, range(11)))}, "'many' has 11 levels"),
        ({"one": score("1")}, "'one' has 1 levels"),
        ({"wide": choice(*map(str, range(256)))}, "'wide' has 256 options"),
        ({"": YES_NO}, "empty id"),
        ({"gap": score("1", "2") | {"levels": {"1": None, "2": "b"}}}, "'gap'"),
        ({"word": score("low", "2")}, "'low'"),
        ({"twice": score("1", "1.0")}, "same number"),
        ({"twice": choice() | {"options": ["a", "a"]}}, "option twice"),
        ({"a": YES_NO, "a.b": YES_NO}, "'a' and 'a.b' collide"),
        ({"kind": {"type": "noul", "instructions": "x"}}, "'kind'"),
        ({"mute": {"type": "yesNo"}}, "instructions"),
        ({"a." * 2000 + "b": YES_NO}, "64 levels"),
        ({}, "empty"),
        ({str(number): YES_NO for number in range(1001)}, "at most 1000"),
    ],
)
def test_bad_questions_are_refused_by_name(shared_gateway, shared_upstream, questions, named):
    response = shared_gateway.decide(questions=questions)
    assert outcome(response) == (400, "invalid_request", "malformed")
    assert named in response.json()["message"]
    assert not shared_upstream.calls


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"state": {"secret": Infinity}}', "Infinity"),
        (b'{"state": {"secret": 1e999}}', "out of range"),
        (rb'{"state": "secret \ud83d"}', "half a character"),
        (rb'{"state": "secret \ude00 and more"}', "half a character"),
        (b'{"state": "secret \xff"}', "UTF-8"),
        (b'{"state": ' + b"[" * 65 + b"]" * 65 + b"}", "64 levels"),
        (b'{"state": ' + b"[" * 100_000, "64 levels"),
        (b'{"secret": 1}', "`state`"),
        (b'{"state": "secret", "minConfidence": "0.5"}', "minConfidence"),
        (b"", "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_bodies_are_refused_with_the_cause(shared_gateway, shared_upstream, body, cause):
    response = shared_gateway.post("/v1/decide/next-step", content=body)
    assert outcome(response) == (400, "invalid_request", "malformed")
    assert cause in response.json()["message"] and "secret" not in response.text
    assert not shared_upstream.calls


def test_keys(shared_gateway):
    assert outcome(shared_gateway.decide(key="wrong")) == (401, "unauthorized", "bad_key")
    assert outcome(httpx.post(f"{shared_gateway.url}/v1/decide/next-step")) == (401, "unauthorized", "bad_key")
    assert shared_gateway.decide(headers={"authorization": f"bearer  {KEY}"}).status_code == 200


def test_unknown_routes_and_methods_get_our_errors(shared_gateway):
    assert outcome(shared_gateway.get("/v2/nothing")) == (404, "invalid_request", "not_found")
    response = shared_gateway.get("/v1/decide")
    assert (response.status_code, response.headers["allow"]) == (405, "POST")


class TestPinning:
    def pinned_questions(self, gateway, name="next-step"):
        return gateway.get(f"/v1/schemas/{name}").json()["questions"]

    def test_questions_in_the_body_of_a_pinned_route_are_ignored(self, shared_gateway):
        response = shared_gateway.post("/v1/decide/next-step@1", json={"state": "x", "questions": 7})
        assert list(response.json()["value"]) == ["step", "urgent"]

    def test_equal_questions_in_any_order_are_the_schema(self, shared_gateway, shared_upstream):
        questions = self.pinned_questions(shared_gateway)
        questions["step"]["options"] = dict(reversed(questions["step"]["options"].items()))
        response = shared_gateway.decide(questions=dict(reversed(questions.items())), key="key-of-pinned")
        assert response.json()["schema"] == "next-step@1"
        assert next(iter(shared_upstream.calls[0].body["questions"]["step"]["criteria"])) == "refund"

    def test_other_questions_are_refused_with_the_first_difference(self, shared_gateway):
        questions = self.pinned_questions(shared_gateway)
        questions["step"]["options"]["lookup"] = "Something else"
        response = shared_gateway.decide(questions=questions, key="key-of-pinned")
        assert outcome(response) == (403, "unauthorized", "questions_not_allowed")
        assert "next-step@1, where 'step' differs in the option 'lookup'" in response.json()["message"]

    def test_the_same_levels_on_another_scale_are_other_questions(self, shared_gateway):
        questions = self.pinned_questions(shared_gateway, "triage")
        levels = questions["tone.anger"]["levels"]
        questions["tone.anger"]["levels"] = {f"{label}0": text for label, text in levels.items()}
        body = shared_gateway.decide(questions=questions).json()
        assert (body["schema"], body["value"]["tone"]["anger"]) == (None, 30)

    def test_a_bare_name_is_the_highest_version_listed(self, site):
        for version in (2, 10, 11):
            text = json.dumps({"questions": {f"v{version}": YES_NO}})
            (site.schemas / f"next-step.v{version}.yaml").write_text(text)
        gateway = site.serve(schemas=["next-step@10", "next-step@2"], others={"other": {}})
        assert gateway.decide().json()["value"] == {"v10": False}
        assert gateway.decide(schema="next-step@2").json()["value"] == {"v2": False}
        assert [it["schema"] for it in gateway.get("/v1/schemas").json()["schemas"]] == ["next-step@10", "next-step@2"]
        for unlisted in ("next-step@11", "triage"):
            assert outcome(gateway.decide(schema=unlisted)) == (404, "invalid_request", "not_found")
            assert gateway.get(f"/v1/schemas/{unlisted}").status_code == 404


def test_junk_makes_no_new_metric_series(gateway):
    needs.slow("it makes two thousand calls")

    def send_junk(numbers):
        for number in numbers:
            gateway.get(f"/junk/{number}")
            gateway.decide(schema=f"junk-{number}")
            gateway.decide(model=f"jev-9.{number}.0", questions={f"q{number}": choice(f"o{number}", "b")})
        gateway.decide(f"state {number}", questions={f"q{number}": choice(f"o{number}", "b")})
        return {(it.name, *it.labels.items()) for it in gateway.samples()}

    assert send_junk([0]) == send_junk(range(1, 501))


def test_the_api_docs_describe_real_requests_and_answers(shared_gateway):
    document = shared_gateway.get("/openapi.json").json()
    operation = document["paths"]["/v1/decide"]["post"]

    def validator(part):
        schema = part["content"]["application/json"]["schema"]
        return jsonschema.Draft202012Validator(schema | {"components": document["components"]})

    request = {"state": [1], "questions": {"a": YES_NO, "b": choice("x", "y"), "c": score("1", "2")}}
    validator(operation["requestBody"]).validate(request)
    validator(operation["responses"]["200"]).validate(shared_gateway.post("/v1/decide", json=request).json())
    validator(operation["responses"]["400"]).validate(shared_gateway.post("/v1/decide", json={}).json())
    assert not validator(operation["requestBody"]).is_valid({"state": 1, "questions": {"a": {"type": "choice"}}})
    page = shared_gateway.get("/docs").text
    assert "POST /v1/decide/{schema}" in page and 'id="ChoiceQuestion"' in page and "<script" not in page
