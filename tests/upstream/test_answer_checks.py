import json
import re
from urllib.parse import quote

import pytest

from tests.support.site import outcome
from tests.support.upstream import HTML, Says, answers

YES_NO = {"q": {"type": "yesNo", "instructions": "It is so"}}
CHOICE = {"q": {"type": "choice", "instructions": "Which?", "options": ["a", "b", "c"]}}
WIDE = {"q": {"type": "choice", "instructions": "Which?", "options": ["a", *map(str, range(199))]}}
SCORE = {"q": {"type": "score", "instructions": "How much?", "levels": {"1": "low", "2": "high"}}}


def chose(choice="a", confidence=0.5, **probabilities):
    return {"q": {"type": "choice", "choice": choice, "confidence": confidence, "probabilities": probabilities}}


def scored(score=1.0, **changes):
    sound = {"confidence": 1, "legend": {"0": "low", "1": "high"}, "probabilities": {"0": 0, "1": 1}}
    return {"q": {"type": "score", "score": score, **sound, **changes}}


@pytest.mark.parametrize(
    "given",
    [chose(a=0.33, b=0.33, c=0.33, confidence=0), chose(a=0.49, b=0.50, c=0.01), chose(c=0, b=0, a=1, confidence=1)],
)
def test_rounded_answers_pass_unchanged(shared_gateway, shared_upstream, given):
    shared_upstream.script.append(answers(given))
    body = shared_gateway.decide(questions=CHOICE).json()
    assert body["value"] == {"q": "a"}
    assert body["meta"]["q"] == {name: given["q"][name] for name in ("confidence", "probabilities")}


WRONG = {
    "a probability out of range": (YES_NO, {"q": {"type": "noul", "noul": 1.7}}),
    "a probability as text": (YES_NO, {"q": {"type": "noul", "noul": "0.9"}}),
    "a boolean for a probability": (YES_NO, {"q": {"type": "noul", "noul": True}}),
    "a list of answers": (YES_NO, []),
    "a missing answer": (YES_NO | {"r": YES_NO["q"]}, {"q": {"type": "noul", "noul": 0.9}}),
    "an extra answer": (YES_NO, {name: {"type": "noul", "noul": 0.9} for name in "qr"}),
    "the wrong type": (YES_NO, chose(a=1)),
    "an unknown type": (YES_NO, {"q": {"type": "maybe"}}),
    "an option not offered": (CHOICE, chose("z", a=1, b=0, c=0)),
    "an unlikely choice": (CHOICE, chose(a=0.1, b=0.9, c=0)),
    "a missing probability": (CHOICE, chose(a=0.6, b=0.4)),
    "an extra probability": (CHOICE, chose(a=1, b=0, c=0, z=0)),
    "a sum too high": (CHOICE, chose(a=0.9, b=0.9, c=0)),
    "a sum too low": (CHOICE, chose(a=0.5, b=0.1, c=0)),
    "a negative probability": (CHOICE, chose(a=1, b=0.2, c=-0.2)),
    "no confidence": (CHOICE, chose(confidence=None, a=1, b=0, c=0)),
    "all zeros": (WIDE, chose(**dict.fromkeys(WIDE["q"]["options"], 0))),
    "two certainties": (WIDE, chose(**dict.fromkeys(WIDE["q"]["options"], 0) | {"a": 1, "0": 1})),
    "a score off the scale": (SCORE, scored(2)),
    "a score against its distribution": (SCORE, scored(0.2)),
    "a legend in another order": (SCORE, scored(legend={"0": "high", "1": "low"})),
}


@pytest.mark.parametrize("fault", WRONG)
def test_a_wrong_answer_is_billed_but_never_passed_on_or_cached(shared_site, shared_upstream, caching_gateway, fault):
    questions, given = WRONG[fault]
    billed_before = shared_upstream.billed_nano
    shared_upstream.script.append(answers(given))
    response = caching_gateway.decide(fault, questions=questions)
    assert outcome(response)[:2] == (502, "invalid_response")
    assert len(shared_upstream.calls) == 1
    assert float(response.headers["decide-cost-usd"]) == (shared_upstream.billed_nano - billed_before) / 1e9
    caching_gateway.decide(fault, questions=questions)
    assert len(shared_upstream.calls) == 2


@pytest.fixture(scope="module")
def caching_gateway(shared_site, shared_gateway):
    return shared_site.serve(others={"pinned": {}})


def test_a_web_page_hints_at_base_url(shared_gateway, shared_upstream):
    shared_upstream.script.append(HTML)
    response = shared_gateway.decide()
    assert outcome(response) == (502, "invalid_response", "malformed")
    assert "base_url" in response.json()["message"]


def test_a_named_model_is_never_answered_by_another(shared_gateway, shared_upstream):
    shared_upstream.script.append(lambda reply: reply | {"model": "jev-1.14.0"})
    assert outcome(shared_gateway.decide(model="jev-1.13.0")) == (502, "invalid_response", "mismatch")


def test_a_providers_words_reach_only_the_log_and_without_the_state(shared_gateway, shared_upstream):
    gateway, upstream = shared_gateway, shared_upstream
    state = {"card": "4111 1111", "note": "Zoë's pässword"}
    echo = "Cannot read 4111 1111 or Zo\\u00eb's pässword using provider-key-1234"
    upstream.script.append(Says(400, {"detail": echo}))
    upstream.script.append(Says(422, {"detail": [{"loc": ["body"], "msg": "Field required", "input": state}]}))
    shown = gateway.decide(state).text + gateway.decide(state).text
    assert "Cannot" not in shown and "required" not in shown
    everything = shown + gateway.stderr + gateway.get("/metrics").text + gateway.get("/v1/decisions").text
    for secret in ("4111 1111", "Zo", "ssword", "provider-key-1234", "key-of-support"):
        assert secret not in everything
    first, second = (line["failures"][0]["said"] for line in gateway.log("decision")[-2:])
    assert first.startswith("Cannot read …") and "Field required" in second


@pytest.mark.parametrize("escape", [json.dumps, quote, lambda text: repr(text.encode())])
def test_an_escaped_echo_of_the_state_does_not_reach_the_log(shared_gateway, shared_upstream, escape):
    state = "Müller 患者 alice@example.com"
    shared_upstream.script.append(Says(400, {"detail": f"Bad input {escape(state)}"}))
    shared_gateway.decide(state)
    line = shared_gateway.log("decision")[-1]
    assert re.findall(r"\w+", line["failures"][0]["said"]) == ["Bad", "input"]
