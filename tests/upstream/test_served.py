"""What only a running gateway shows: sockets, headers, gauges, the ledger and reloads."""

import json
import signal
from contextlib import closing

import pytest

from tests.support.load import ask_all, in_background
from tests.support.process import eventually
from tests.support.site import connection, outcome
from tests.support.upstream import DROP, HANG, HTML, Says, Upstream, answers


@pytest.fixture(scope="module")
def spare():
    with closing(Upstream()) as fake:
        yield fake


@pytest.fixture(scope="module")
def served(shared_site, spare):
    """Each test that leaves a mark on a connection has a workspace of its own."""
    main, gone = shared_site.upstream, Upstream()
    gone.close()
    connections = {
        "main": connection(main),
        "spare": connection(spare, "openrouter"),
        "gone": connection(gone),
        "benched": connection(main),
        "stale": connection(main, retries=0),
        "narrow": connection(main, max_concurrency=2),
        "halved": connection(main, max_concurrency=2),
    }
    alone, both = {"connections": ["main"]}, {"connections": ["main", "spare"]}
    others = {
        "dropped": alone,
        "joined": alone,
        "told-to-wait": alone,
        "inventive": alone,
        "limited": alone | {"rate_limit": {"requests_per_second": 0.01, "burst": 3}},
        "two": both,
        "hedged": both | {"timeout": 4},
        "late": both | {"timeout": 4},
        "refused": {"connections": ["gone", "spare"]},
        "benched": {"connections": ["benched", "spare"], "cache": {"ttl": 0}},
        "stale": {"connections": ["stale"]},
        "narrow": {"connections": ["narrow"]},
        "greedy": {"connections": ["halved"]},
        "modest": {"connections": ["halved"]},
    }
    shared_site.configure(connections, others=others, top={"limits": {"waiting": 3}})
    config = json.loads(shared_site.config.read_text())
    config["workspaces"]["support"]["connections"] = ["main"]
    shared_site.config.write_text(json.dumps(config))
    return shared_site.start()


@pytest.fixture
def main(shared_upstream):
    yield shared_upstream
    shared_upstream.otherwise = shared_upstream.choose = None
    shared_upstream.delay = 0
    shared_upstream.open.set()


def read(gateway, workspace, path):
    return gateway.get(path, headers={"authorization": f"Bearer key-of-{workspace}"}).json()


def test_a_dropped_socket_is_retried_or_failed_over(served, main):
    main.otherwise = DROP
    response = served.decide(key="key-of-dropped")
    assert (outcome(response), len(main.calls)) == ((502, "upstream", "unavailable"), 3)
    assert "retry-after" not in response.headers
    failovers = served.metric("decide_failovers_total", connection="main")
    assert (served.decide("dropped", key="key-of-two").json()["connection"], len(main.calls)) == ("spare", 4)
    assert served.metric("decide_failovers_total", connection="main") == failovers + 1


def test_no_caller_notices_a_connection_that_refuses_sockets(served):
    assert {answer.status for answer in ask_all(served, range(30), at_once=3, key="key-of-refused")} == {200}


def test_every_call_is_answered_when_every_pooled_socket_is_dead(served, main):
    main.delay = 0.05
    ask_all(served, range(20), key="key-of-stale")
    main.script.extend([DROP] * 20)
    main.open.clear()
    burst = in_background(ask_all, served, range(20, 40), key="key-of-stale")
    eventually(lambda: len(main.calls) == 40)
    main.open.set()
    assert {answer.status for answer in burst.result()} == {200}


def test_the_gauge_follows_a_benched_connection(served, main):
    main.otherwise = HTML
    for _ in range(5):
        assert served.metric("decide_connection_up", connection="benched") == 1
        assert served.decide(key="key-of-benched").json()["connection"] == "spare"
    assert served.metric("decide_connection_up", connection="benched") == 0
    main.otherwise = None
    eventually(lambda: served.decide(key="key-of-benched").json()["connection"] == "benched")
    assert served.metric("decide_connection_up", connection="benched") == 1


def test_the_cost_is_that_of_all_attempts(served, main, spare):
    before = main.billed_nano + spare.billed_nano
    main.script.append(answers({}))
    body, billed = served.decide("twice", key="key-of-two").json(), main.billed_nano + spare.billed_nano - before
    assert (body["costUsd"], body["usage"]["inputTokens"]) == (billed / 1e9, billed // 42)


def test_silence_leaves_time_for_the_next_connection_and_is_marked_possibly_billed(served, main, spare):
    main.otherwise, before = HANG, spare.billed_nano
    body = served.decide(key="key-of-hedged").json()
    assert (body["connection"], body["costUsd"]) == ("spare", (spare.billed_nano - before) / 1e9)
    assert [warning["code"] for warning in body["warnings"]] == ["possibly_billed"]
    attempts = read(served, "hedged", f"/v1/decisions/{body['id']}")["attempts"]
    assert [(each["outcome"], each.get("possiblyBilled")) for each in attempts] == [("timeout", True), ("ok", None)]


def test_a_call_that_lost_reaches_the_ledger_when_it_is_billed(served, main, spare):
    before = main.billed_nano + spare.billed_nano
    main.open.clear()
    assert served.decide(key="key-of-late").json()["connection"] == "spare"
    main.open.set()
    eventually(lambda: len(read(served, "late", "/v1/decisions")["items"]) == 2)
    (usage,) = read(served, "late", "/v1/usage?by=workspace")["items"]
    assert usage["costUsd"] == (main.billed_nano + spare.billed_nano - before) / 1e9


def test_a_cooldown_reaches_the_caller_and_outlives_a_reload(served, shared_site, main):
    main.script.append(Says(429, headers={"retry-after": "120"}))
    first = served.decide("first", key="key-of-told-to-wait")
    config = json.loads(shared_site.config.read_text())
    config["connections"]["main"]["timeout"] = 30
    shared_site.config.write_text(json.dumps(config))
    served.signal(signal.SIGHUP)
    eventually(lambda: served.log("config reloaded"))
    for response in (first, served.decide("second", key="key-of-told-to-wait")):
        assert outcome(response) == (429, "rate_limited", "provider")
        assert 60 < int(response.headers["retry-after"]) <= 120
    assert len(main.calls) == 1


def test_waiting_is_shown_and_bounded(served, main):
    main.open.clear()
    burst = in_background(ask_all, served, range(8), key="key-of-narrow")
    eventually(lambda: served.metric("decide_requests_total", workspace="narrow", outcome="rate_limited") == 3)
    eventually(lambda: (len(main.calls), served.metric("decide_waiting")) == (2, 3))
    main.open.set()
    shed = [(*outcome(answer), answer.headers["retry-after"]) for answer in burst.result() if answer.status != 200]
    assert (shed, served.metric("decide_waiting")) == ([(429, "rate_limited", "overloaded", "1")] * 3, 0)


def test_a_connection_that_two_workspaces_list_keeps_a_slot_from_each(served, main):
    main.open.clear()
    greedy = in_background(ask_all, served, range(3), key="key-of-greedy")
    eventually(lambda: (len(main.calls), served.metric("decide_waiting")) == (1, 2), 5)
    modest = in_background(served.decide, key="key-of-modest")
    eventually(lambda: len(main.calls) == 2)
    main.open.set()
    assert {answer.status for answer in greedy.result()} == {modest.result().status_code} == {200}


def test_those_who_joined_a_call_do_not_crowd_out_its_retry(served, main):
    main.script.append(Says(503))
    main.open.clear()
    burst = in_background(ask_all, served, ["same"] * 4, key="key-of-joined")
    eventually(lambda: served.metric("decide_waiting") == 3)
    main.open.set()
    assert ({answer.status for answer in burst.result()}, len(main.calls)) == ({200}, 2)


def test_a_workspaces_rate_limit(served):
    assert [served.decide(key="key-of-limited").status_code for _ in range(3)] == [200] * 3
    refused = served.decide(key="key-of-limited")
    assert outcome(refused) == (429, "rate_limited", "workspace") and int(refused.headers["retry-after"]) > 60
    assert served.decide().status_code == 200


@pytest.mark.parametrize("echoed", [True, False])
def test_a_made_up_model_becomes_no_metric_label_or_usage_row(served, main, echoed):
    main.latest = "jev-2.7.0" if echoed else "jev-1.14.0"  # the fake answers to the name of its latest model
    statuses = [served.decide(echoed * "hi", model="jev-2.7.0", key="key-of-inventive").status_code for _ in range(2)]
    main.latest = "jev-1.14.0"
    assert statuses == [200 if echoed else 400] * 2
    assert "jev-2.7" not in served.get("/metrics").text + json.dumps(read(served, "inventive", "/v1/usage?by=model"))
