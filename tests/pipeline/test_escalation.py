"""Unsure answers are asked again of a stronger model, and it all stays one decision."""

import json
import uuid
from contextlib import closing

import pytest

from tests.support.answers import jev_answers
from tests.support.site import DOLLAR_A_CALL, connection
from tests.support.upstream import HANG, Says, Upstream, answers

SURE = {"type": "yesNo", "instructions": "It is urgent"}


def saying(word):
    """A step for the stronger model: it answers as if the state were this word."""
    return lambda call: answers(jev_answers(call.body | {"state": word}))


@pytest.fixture(scope="module")
def stronger():
    with closing(Upstream()) as fake:
        yield fake


@pytest.fixture(scope="module")
def gateway(shared_site, stronger):
    connections = {
        "main": connection(shared_site.upstream, **DOLLAR_A_CALL),
        "big": connection(stronger, model="jev-1.13.0", retries=0, **DOLLAR_A_CALL),
    }

    def escalating(**settings):
        return {"connections": ["main"], "escalate": {"connection": "big", **settings}}

    others = {
        "choosy": escalating(schemas=["triage"]),
        "strict": escalating(min_confidence=0.9),
        "hasty": escalating(timeout=0.3),
        "poor": escalating() | {"budget": {"usd": 1, "per": "day"}},
        "same": escalating() | {"connections": ["big"]},
    }
    shared_site.configure(connections, others=others, escalate={"connection": "big"})
    config = json.loads(shared_site.config.read_text())
    config["workspaces"]["support"]["connections"] = ["main"]
    shared_site.config.write_text(json.dumps(config))
    return shared_site.start()


@pytest.fixture(autouse=True)
def big(stronger):
    stronger.calls.clear()
    stronger.choose = saying("lookup urgent")
    return stronger


def unclear():
    return f"unclear {uuid.uuid4()}"


def test_only_the_unsure_question_is_asked_again_and_the_costs_add_up(gateway, big):
    big.choose = saying("bug")
    answer = gateway.decide(unclear(), "triage").json()
    assert [*big.calls[0].body["questions"]] == answer["escalated"] == ["topic", "tone.leaving"]
    assert answer["value"] == {"topic": "bug", "tone": {"anger": 3, "leaving": False}}
    assert (answer["unsure"], answer["costUsd"], answer["meta"]["topic"]["confidence"]) == ([], 2, 0.88)
    assert (answer["connection"], answer["escalatedTo"]) == ("main", {"connection": "big", "model": "jev-1.13.0"})

    record = gateway.get(f"/v1/decisions/{answer['id']}").json()
    assert [(made["connection"], made.get("escalation")) for made in record["attempts"]] == [
        ("main", None),
        ("big", True),
    ]
    assert {name: first["value"] for name, first in record["firstAnswers"].items()} == {
        "topic": "billing",
        "tone.leaving": True,
    }
    assert record["value"] == answer["value"] and record["escalated"] == answer["escalated"]
    assert gateway.metric("decide_escalations_total", schema="triage@1", outcome="ok") == 1


def test_a_sure_answer_is_left_alone(gateway, big):
    assert "escalated" not in gateway.decide("refund").json() and not big.calls


def test_a_repeat_is_answered_from_the_cache_twice_over(gateway, big):
    first, again = (gateway.decide(state).json() for state in [unclear()] * 2)
    assert (again["value"], again["escalated"]) == (first["value"], ["step", "urgent"])
    assert (again["cache"], again["costUsd"], len(big.calls)) == ("hit", 0, 1)


def test_the_second_answer_never_takes_the_first_ones_place_in_the_cache(gateway, big):
    state = unclear()
    gateway.decide(state)
    answer = gateway.decide(state).json()
    assert answer["connection"] == "main" and answer["escalated"]


@pytest.mark.parametrize(
    ("key", "fields", "unsure"),
    [("key-of-strict", {}, ["step"]), (None, {"minConfidence": 0.99}, ["step", "urgent"])],
)
def test_a_second_answer_below_its_threshold_stays_unsure(gateway, key, fields, unsure):
    answer = gateway.decide(unclear(), key=key, **fields).json()
    assert (answer["value"]["step"], answer["escalated"], answer["unsure"]) == ("lookup", ["step", "urgent"], unsure)


@pytest.mark.parametrize(
    ("key", "step", "cost"),
    [(None, Says(503), 1), (None, answers({}), 2), ("key-of-hasty", HANG, 1), ("key-of-poor", None, 1)],
    ids=["unavailable", "invalid", "timeout", "budget"],
)
def test_if_the_second_call_fails_the_first_answers_stand(gateway, big, key, step, cost):
    big.choose = lambda _: step
    answer = gateway.decide(unclear(), key=key).json()
    assert (answer["value"]["step"], answer["unsure"], answer["costUsd"]) == ("refund", ["step", "urgent"], cost)
    assert "escalated" not in answer and "escalation_failed" in [warning["code"] for warning in answer["warnings"]]


def test_a_router_escalates_before_it_asks_a_person(gateway, big):
    big.choose = saying("delivery")
    route = gateway.post("/v1/route/support-desk", json={"messages": [{"role": "user", "content": unclear()}]}).json()
    assert (route["branch"], route["status"], route["costUsd"]) == ("delivery", "picked", 2)


@pytest.mark.parametrize(
    "request_",
    [{"model": "jev-1.14.0"}, {"key": "key-of-choosy"}, {"key": "key-of-choosy", "questions": {"hot": SURE}}],
    ids=["names a model", "another schema", "own questions"],
)
def test_what_is_never_escalated(gateway, big, request_):
    answer = gateway.decide(unclear(), **request_).json()
    assert answer["unsure"] and "escalated" not in answer and not big.calls


def test_the_stronger_model_is_not_asked_to_repeat_itself(gateway, big):
    big.choose = None
    assert gateway.decide(unclear(), key="key-of-same").json()["unsure"] and len(big.calls) == 1


def test_mistakes_in_the_config_are_named(site):
    checked = site.configure(escalate={"connection": "mian", "schemas": ["next"]}).run("check")
    assert "escalate.connection: mian is not defined: did you mean main?" in checked.stderr
    assert "escalate.schemas: next is not among this workspace's schemas" in checked.stderr
