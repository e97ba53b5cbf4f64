import asyncio
import itertools

import pytest

from gateway.store.shared.memory import MemoryState
from gateway.upstream import gate
from tests.support.load import ask_all, in_background
from tests.support.process import eventually
from tests.support.site import connection, outcome
from tests.support.upstream import HANG, HTML, Says


def statuses(answers):
    return sorted({answer.status for answer in answers})


def test_one_429_is_one_cooldown_for_everyone(gateway, upstream):
    upstream.script.append(Says(429, headers={"retry-after": "1"}))
    first = in_background(gateway.decide, "first")
    eventually(lambda: gateway.metric("decide_waiting") == 1)
    assert statuses(ask_all(gateway, range(29))) == [first.result().status_code] == [200]
    assert len(upstream.calls) == 31
    assert upstream.calls[1].time - upstream.calls[0].time >= 0.99


def test_a_whole_wave_of_429s_is_answered_after_one_cooldown(gateway, upstream):
    upstream.script.extend([Says(429)] * 30)
    upstream.open.clear()
    burst = in_background(ask_all, gateway, range(30))
    eventually(lambda: len(upstream.calls) == 30)
    upstream.open.set()
    assert (statuses(burst.result()), len(upstream.calls)) == ([200], 60)


@pytest.mark.parametrize("step", [Says(429), Says(429, headers={"retry-after": "0"}), Says(500)])
def test_an_outage_does_not_multiply_the_load(site, upstream, step):
    gateway = site.serve(timeout=1)
    upstream.otherwise = step
    assert 200 not in statuses(ask_all(gateway, range(200), at_once=100))
    assert len(upstream.calls) <= 240


def test_five_web_pages_bench_a_connection_until_a_probe_succeeds(site, upstream, fallback):
    gateway = site.serve({"main": connection(upstream), "spare": connection(fallback)}, cache={"ttl": 0})
    upstream.otherwise = HTML
    for _ in range(5):
        assert gateway.metric("decide_connection_up", connection="main") == 1
        assert gateway.decide().json()["connection"] == "spare"
    assert gateway.metric("decide_connection_up", connection="main") == 0
    assert statuses(ask_all(gateway, range(30))) == [200]
    assert len(upstream.calls) <= 7
    upstream.otherwise = None
    eventually(lambda: gateway.decide().json()["connection"] == "main")
    assert gateway.metric("decide_connection_up", connection="main") == 1


def test_a_benched_only_connection_serves_a_burst_as_soon_as_it_is_back(site, upstream):
    gateway = site.serve({"main": connection(upstream, retries=0)})
    upstream.script.extend([Says(500)] * 5)
    for number in range(5):
        gateway.decide(number)
    assert gateway.metric("decide_connection_up") == 0
    assert statuses(ask_all(gateway, range(50))) == [200]


def test_one_workspaces_failures_do_not_bench_a_connection_that_answers_others(site, upstream):
    gateway = site.serve({"main": connection(upstream, retries=0)}, others={"odd": {}})
    upstream.choose = lambda call: Says(500) if "poison" in call.text else None
    gateway.decide("fine")
    for _ in range(10):
        gateway.decide("poison", key="key-of-odd")
    assert (gateway.metric("decide_connection_up"), len(upstream.calls)) == (1, 11)


@pytest.mark.parametrize("death", ["refused", HANG, Says(529), HTML], ids=str)
def test_no_caller_notices_the_first_connection_die(site, upstream, fallback, death):
    gateway = site.serve({"main": connection(upstream), "spare": connection(fallback)}, timeout=3)
    burst = in_background(ask_all, gateway, range(10**6), at_once=20, until=lambda: len(fallback.calls) > 200)
    eventually(lambda: len(upstream.calls) > 50)
    if death == "refused":
        upstream.stop()
    upstream.otherwise = death
    assert statuses(burst.result()) == [200]


def test_a_paced_connection_keeps_within_its_providers_limit(site, upstream):
    gateway = site.serve({"main": connection(upstream, requests_per_second=20)})
    upstream.choose = lambda call: Says(429) if sum(call.time - it.time < 1 for it in upstream.calls) > 20 else None
    assert statuses(ask_all(gateway, range(50))) == [200]
    assert len(upstream.calls) <= 52


def test_a_burst_beyond_the_pace_is_refused_rather_than_left_to_time_out(site, upstream):
    gateway = site.serve({"main": connection(upstream, requests_per_second=2)}, timeout=2)
    answers = ask_all(gateway, range(20))
    assert {outcome(it) for it in answers} == {(200, None, None), (429, "rate_limited", "overloaded")}
    assert len(upstream.calls) == sum(it.status == 200 for it in answers)


@pytest.mark.parametrize(("limits", "waiting"), [({"waiting": 5}, 5), ({"waiting_bytes": 35_000}, 3)])
def test_waiting_is_bounded_and_the_gateway_recovers(site, upstream, limits, waiting):
    gateway = site.serve({"main": connection(upstream, max_concurrency=2)}, top={"limits": limits})
    upstream.open.clear()
    burst = in_background(ask_all, gateway, [f"{number:010000}" for number in range(20)])
    eventually(lambda: gateway.metric("decide_requests_total", outcome="rate_limited") == 18 - waiting)
    eventually(lambda: (len(upstream.calls), gateway.metric("decide_waiting")) == (2, waiting))
    upstream.open.set()
    shed = [it for it in burst.result() if it.status != 200]
    assert {(*outcome(it), it.headers["retry-after"]) for it in shed} == {(429, "rate_limited", "overloaded", "1")}
    assert (len(shed), gateway.decide().status_code, gateway.metric("decide_waiting")) == (18 - waiting, 200, 0)


def test_a_flood_does_not_starve_another_workspace(site, upstream):
    gateway = site.serve({"main": connection(upstream, max_concurrency=1)}, others={"quiet": {}})
    upstream.open.clear()
    flood = in_background(ask_all, gateway, range(100))
    eventually(lambda: gateway.metric("decide_waiting") == 99)
    quiet = in_background(gateway.decide, "polite", key="key-of-quiet")
    eventually(lambda: gateway.metric("decide_waiting") == 100)
    upstream.open.set()
    assert statuses(flood.result()) == [quiet.result().status_code] == [200]
    assert "polite" in upstream.calls[2].text


def test_a_workspaces_rate_limit(site):
    gateway = site.serve(rate_limit={"requests_per_second": 0.01, "burst": 3}, others={"free": {}})
    assert [gateway.decide().status_code for _ in range(3)] == [200] * 3
    refused = gateway.decide()
    assert outcome(refused) == (429, "rate_limited", "workspace") and int(refused.headers["retry-after"]) > 60
    assert gateway.decide(key="key-of-free").status_code == 200


def test_those_who_joined_a_call_do_not_crowd_out_its_retry(site, upstream):
    gateway = site.serve(top={"limits": {"waiting": 3}})
    upstream.script.append(Says(503))
    upstream.open.clear()
    burst = in_background(ask_all, gateway, ["same"] * 4)
    eventually(lambda: gateway.metric("decide_waiting") == 3)
    upstream.open.set()
    assert (statuses(burst.result()), len(upstream.calls)) == ([200], 2)


def test_a_cooldown_that_ends_between_two_looks_at_the_clock_still_lets_a_caller_in(monkeypatch):
    async def turn():
        single = gate.Gate("main", 1, None)
        single.cool_down(0.05, 0)
        return await single.wait_for_turn("support", 5, MemoryState(0))

    for ticks_to_the_end in range(1, 8):
        clock = itertools.count(0, 0.05 / ticks_to_the_end)
        monkeypatch.setattr(gate, "monotonic", clock.__next__)
        assert asyncio.run(turn()) is gate.Turn.GRANTED
