"""Real exchanges with the providers, replayed through the gateway."""

import base64
import json
from decimal import Decimal

import pytest

from tests.support import needs
from tests.support.site import connection
from tests.support.upstream import Says

USD_PER_MILLION = {"typesafe": Decimal("0.042"), "openrouter": Decimal("0.042"), "openai": Decimal("0.1")}
FAILURES = {
    "typesafe-401-invalid-key": (502, "provider_key"),
    "openrouter-400-chat-endpoint": (400, "malformed"),
    "openrouter-400-max-tokens": (413, "too_large"),
    "openrouter-400-schema-issue-list": (400, "malformed"),
    "openrouter-400-too-many-choices": (400, "malformed"),
    "openrouter-401-bad-key": (502, "provider_key"),
    "openai-400-too-many-levels": (400, "malformed"),
    "openai-403-not-enabled": (502, "provider_key"),
    "openai-404-unknown-model": (400, "unknown_model"),
}


@pytest.mark.parametrize("provider", USD_PER_MILLION)
def test_every_recording_replays(site, upstream, provider):
    paths = sorted(needs.data("recorded").glob(f"{provider}-*.json"))
    gateway = site.serve({"main": connection(upstream, provider)}, cache={"ttl": 0})
    assert paths
    for path in paths:
        recording = json.loads(path.read_text())
        upstream.otherwise = Says(recording["status"], json.dumps(recording["response"]))
        if path.stem in FAILURES:
            response = gateway.decide()
            assert (response.status_code, response.json()["reason"]) == FAILURES[path.stem], path.stem
            continue
        request, expected = (_from_openai if provider == "openai" else _from_typesafe)(recording)
        response = gateway.post("/v1/systemone", json=request, headers={"typesafe-danger-zone-images": "true"})
        tokens = recording["response"]["usage"]["input_tokens"]
        assert Decimal(response.headers["decide-cost-usd"]) == tokens * USD_PER_MILLION[provider] / 10**6, path.stem
        if {"type": "refusal"} in expected.values():
            assert (response.status_code, response.json()["detail"]["error_type"]) == (422, "refused")
            continue
        assert (response.json()["answers"], response.json()["model"]) == (expected, recording["response"]["model"])
        sent, recorded = upstream.calls[-1].body, recording["request"]
        for field in ("model", "state", "questions") if recorded else ():
            assert sent.get(field) == recorded.get(field), path.stem


def _from_typesafe(recording):
    answers = recording["response"]["answers"]
    request = recording["request"] or {
        "state": "x",
        "questions": {name: _asked(answer) for name, answer in answers.items()},
    }
    image = {"format": "png", "data_base64": base64.b64encode(b"left out of the recording").decode()}
    return request | ({"assets": dict.fromkeys(request["assets"], image)} if "assets" in request else {}), answers


def _asked(answer):
    criteria = {"choice": dict.fromkeys(answer.get("probabilities", ())), "score": [*answer.get("legend", {}).values()]}
    return {"type": answer["type"], "instructions": "?", "criteria": criteria.get(answer["type"])}


def _from_openai(recording):
    questions, answers = {}, {}
    for asked, answered in zip(recording["request"]["questions"], recording["response"]["answers"], strict=True):
        name = answered.pop("name")
        questions[name] = {"type": asked["type"].replace("predicate", "noul"), "instructions": asked["instructions"]}
        answers[name] = {"type": "noul", "noul": answered["probability"]} if "probability" in answered else answered
        if "probabilities" in answered:
            answered["probabilities"] = {str(item["value"]): item["probability"] for item in answered["probabilities"]}
        if "choices" in asked:
            questions[name]["criteria"] = {item["value"]: item.get("description") for item in asked["choices"]}
        if "levels" in asked:
            questions[name]["criteria"] = [item["description"] for item in asked["levels"]]
            answered["legend"] = {item["label"]: item["description"] for item in asked["levels"]}
    return {"state": recording["request"]["input"], "questions": questions}, answers
