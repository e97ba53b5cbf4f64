import time

from tests.support.load import ask_all, in_background, send_only
from tests.support.process import eventually
from tests.support.site import connection
from tests.support.upstream import Says


def cache_results(*responses):
    return [response.json()["cache"] for response in responses]


def test_a_hit_costs_nothing_and_counts_what_it_saved(gateway, upstream):
    paid = gateway.post("/v1/decide/next-step", content='{"state":{"a":[1,2]}}').json()
    hit = gateway.post("/v1/decide/next-step", content='{ "state": {\n"a": [1, 2]\n} }').json()
    assert (hit["cache"], hit["costUsd"], hit["usage"]) == ("hit", 0, {"inputTokens": 0, "outputTokens": 0})
    assert (hit["value"], hit["meta"], len(upstream.calls)) == (paid["value"], paid["meta"], 1)
    assert gateway.metric("decide_saved_usd_total") == paid["costUsd"]


def test_whatever_can_change_an_answer_is_part_of_the_key(gateway, upstream):
    def options(*names):
        return {"q": {"type": "choice", "instructions": "Which?", "options": dict.fromkeys(names)}}

    responses = [
        gateway.decide(questions=options("a", "b")),
        gateway.decide(questions=options("b", "a")),
        gateway.decide({"user_id": "u1", "text": "x"}),
        gateway.decide({"user_id": "u2", "text": "x"}),
        gateway.decide({"text": "x", "user_id": "u1"}),
        gateway.decide([2**70]),
        gateway.decide([2**70 + 1]),
        gateway.decide("a b"),
        gateway.decide("a  b"),
        gateway.decide("a b", options={"longContext": True}),
        gateway.decide("a b", model="jev-1.13.0"),
    ]
    assert cache_results(*responses) == ["miss"] * 11
    assert [list(call.body["questions"]["q"]["criteria"]) for call in upstream.calls[:2]] == [["a", "b"], ["b", "a"]]


def test_200_identical_calls_make_one_and_another_workspace_makes_its_own(site, upstream):
    gateway = site.serve(others={"sales": {}})
    upstream.open.clear()
    burst = in_background(ask_all, gateway, ["same"] * 200)
    eventually(lambda: gateway.metric("decide_waiting") == 199 and len(upstream.calls) == 1)
    other = in_background(gateway.decide, "same", key="key-of-sales")
    eventually(lambda: len(upstream.calls) == 2)
    upstream.open.set()
    assert sorted(it.body["cache"] for it in burst.result()) == ["joined"] * 199 + ["miss"]
    assert sum(it.body["costUsd"] for it in burst.result()) == other.result().json()["costUsd"] > 0
    assert cache_results(gateway.decide("new"), gateway.decide("new", key="key-of-sales")) == ["miss", "miss"]


def test_a_call_outlives_the_caller_who_started_it(gateway, upstream):
    upstream.open.clear()
    with send_only(gateway, "same"):
        eventually(lambda: upstream.calls)
        others = in_background(ask_all, gateway, ["same"] * 19)
        eventually(lambda: gateway.metric("decide_waiting") == 19)
    upstream.open.set()
    assert [(it.status, it.body["costUsd"]) for it in others.result()] == [(200, 0)] * 19
    assert gateway.metric("decide_cost_usd_total") == upstream.billed_nano / 1e9
    assert gateway.get("/v1/usage").json()["items"][0]["costUsd"] == upstream.billed_nano / 1e9


def test_joined_callers_share_a_failure_which_is_not_cached(gateway, upstream):
    upstream.script.append(Says(401))
    upstream.open.clear()
    burst = in_background(ask_all, gateway, ["same"] * 5)
    eventually(lambda: gateway.metric("decide_waiting") == 4)
    upstream.open.set()
    assert {it.body["reason"] for it in burst.result()} == {"provider_key"}
    assert len({it.body["id"] for it in burst.result()}) == 5
    assert cache_results(gateway.decide("same")) == ["miss"]


def test_cache_control(gateway):
    assert cache_results(
        gateway.decide("a", headers={"cache-control": "no-store"}),
        gateway.decide("a"),
        gateway.decide("a", headers={"cache-control": "max-age=0, No-Cache"}),
        gateway.decide("b", headers={"cache-control": "no-cache"}),
        gateway.decide("b"),
    ) == ["bypass", "miss", "bypass", "bypass", "hit"]


def test_a_ttl_of_zero_never_joins_and_entries_expire(site, upstream):
    gateway = site.serve(cache={"ttl": 0}, others={"brief": {"cache": {"ttl": 0.2}}})
    upstream.delay = 0.05
    assert {it.body["cache"] for it in ask_all(gateway, ["same"] * 5)} == {"bypass"}
    assert len(upstream.calls) == 5
    gateway.decide(key="key-of-brief")
    time.sleep(0.25)
    assert cache_results(gateway.decide(key="key-of-brief")) == ["miss"]


def test_the_cache_is_bounded_by_bytes(site):
    gateway = site.serve(top={"limits": {"cache_bytes": 3000}})
    for number in range(10):
        gateway.decide(number)
    assert cache_results(gateway.decide(9), gateway.decide(0)) == ["hit", "miss"]


def test_entries_retire_when_an_alias_moves(gateway, upstream):
    upstream.latest = "jev-1.13.0"
    gateway.decide("old")
    upstream.latest = "jev-1.14.0"
    gateway.decide("new")
    again = gateway.decide("old").json()
    assert (again["cache"], again["model"]) == ("miss", "jev-1.14.0")
    assert gateway.metric("decide_model_changes_total", connection="main") == 1
    assert [(line["was"], line["now"]) for line in gateway.log("model changed")] == [("jev-1.13.0", "jev-1.14.0")]


def test_a_fallback_models_answer_is_served_only_while_the_preferred_is_away(site, upstream, fallback):
    gateway = site.serve({"main": connection(upstream), "spare": connection(fallback, "openai")})
    upstream.script.append(Says(429, headers={"retry-after": "2"}))
    assert [gateway.decide().json()[field] for field in ("model", "cache")] == ["gpt-6-luna", "hit"]
    back = eventually(lambda: (it := gateway.decide().json())["model"] == "jev-1.14.0" and it)
    assert (back["cache"], len(fallback.calls)) == ("miss", 1)


def test_the_same_model_from_a_second_connection_stays_cached(site, upstream, fallback):
    gateway = site.serve({"main": connection(upstream), "spare": connection(fallback, "openrouter")})
    upstream.script.append(Says(500))
    assert cache_results(gateway.decide(), gateway.decide()) == ["miss", "hit"]
