"""Never a cent unaccounted for: what callers, metrics, the ledger and the provider say was spent agrees."""

import itertools
import random

import pytest

from tests.support.load import ask_all, in_background, send_only
from tests.support.needs import slow
from tests.support.process import eventually
from tests.support.site import DOLLAR_A_CALL, connection, outcome
from tests.support.upstream import Says, answers


def nano(usd):
    return round(usd * 1e9)


@pytest.mark.parametrize("count", [1500, 10_000])
def test_mixed_calls_reconcile_to_the_nano_dollar(site, upstream, fallback, either_ledger, count):
    if count > 1500:
        slow("it makes ten thousand calls")
    gateway = site.serve({"main": connection(upstream), "spare": connection(fallback, "openrouter")})
    chance = random.Random(1)
    upstream.delay = fallback.delay = 0.01
    upstream.choose = lambda _: Says(503) if chance.random() < 0.1 else None
    fallback.choose = lambda _: Says(503) if chance.random() < 0.3 else None  # so that some calls meet both faults
    answered = ask_all(gateway, (number // 3 + chance.randrange(9) for number in range(count)), at_once=32)

    def books():
        records = gateway.records()
        return {
            "provider": upstream.billed_nano + fallback.billed_nano,
            "metric": nano(gateway.metric("decide_cost_usd_total")),
            "records": sum(nano(it["costUsd"]) for it in records),
            "usage": nano(gateway.get("/v1/usage?by=workspace").json()["items"][0]["costUsd"]),
        }, records

    totals, records = books()
    assert set(totals.values()) == {sum(nano(float(it.headers.get("decide-cost-usd", 0))) for it in answered)}
    assert totals["provider"] == sum(nano(it.body.get("costUsd", 0)) for it in answered)
    assert len(records) == count and {it["cache"] for it in records} == {"miss", "hit", "joined"}
    assert {("main", "spare"), ("main", "spare", "main")} <= {
        tuple(attempt["connection"] for attempt in it["attempts"]) for it in records
    }

    upstream.choose = lambda _: answers({}) if chance.random() < 0.2 else None
    for number in range(100):
        calls = len(upstream.calls) + len(fallback.calls)
        with send_only(gateway, f"leaves {number}"):
            eventually(lambda calls=calls: len(upstream.calls) + len(fallback.calls) > calls)
    ask_all(gateway, (f"more {number}" for number in range(400)), at_once=32)
    eventually(lambda: gateway.metric("decide_requests_total") == count + 500)
    more, _ = books()
    assert len(set(more.values())) == 1 and more["provider"] > totals["provider"]
    assert gateway.metric("decide_upstream_attempts_total", outcome="invalid_response") > 0


def test_every_paid_answer_that_was_received_survives_a_kill(site, upstream, either_ledger):
    gateway = site.serve()
    load = in_background(ask_all, gateway, itertools.count(), at_once=32)
    eventually(lambda: len(upstream.calls) > 1000)
    gateway.kill()
    received = {it.body["id"]: it.body["costUsd"] for it in load.result() if it.status == 200}
    stored = {it["id"]: it["costUsd"] for it in site.start().records()}
    assert len(received) > 900 and received.items() <= stored.items()


@pytest.mark.parametrize("per", ["day", "month"])
def test_a_budget_refuses_paid_calls_but_not_hits_and_survives_a_restart(site, upstream, per):
    connections = {"main": connection(upstream, **DOLLAR_A_CALL)}
    gateway = site.serve(connections, budget={"usd": 2, "per": per}, others={"sales": {}})
    assert (gateway.decide("a").json()["costUsd"], gateway.metric("decide_budget_remaining_usd")) == (1, 1)
    assert gateway.decide("b").status_code == 200
    assert outcome(gateway.decide("c")) == (402, "rate_limited", "budget")
    assert (gateway.decide("a").json()["cache"], gateway.decide("c", key="key-of-sales").status_code) == ("hit", 200)
    gateway.kill()
    assert (site.start().decide("d").status_code, len(upstream.calls)) == (402, 3)


def test_a_budget_is_overshot_by_no_more_than_the_calls_in_flight(site, upstream):
    connections = {"main": connection(upstream, max_concurrency=4, **DOLLAR_A_CALL)}
    gateway, upstream.delay = site.serve(connections, budget={"usd": 10, "per": "day"}), 0.05
    statuses = [it.status for it in ask_all(gateway, range(100))]
    assert set(statuses) == {200, 402} and 10 <= len(upstream.calls) == statuses.count(200) < 10 + 4


def test_a_budget_counts_what_commands_spend(site, upstream):
    gateway = site.serve({"main": connection(upstream, **DOLLAR_A_CALL)}, budget={"usd": 1, "per": "day"})
    assert site.run("ask", "next-step", "hello").code == 0
    eventually(lambda: gateway.metric("decide_budget_remaining_usd") == 0)


def test_a_budget_that_runs_out_midway_leaves_the_free_connection(site, upstream, fallback):
    paid, free = connection(upstream, **DOLLAR_A_CALL), connection(fallback, price={"input_per_million": 0})
    gateway = site.serve({"first": paid, "second": paid, "free": free}, budget={"usd": 1, "per": "day"})
    upstream.script.append(answers({}))
    answer = gateway.decide().json()
    assert (answer["connection"], answer["costUsd"], len(upstream.calls)) == ("free", 1, 1)


def test_an_odd_token_count_does_not_lose_a_stated_cost(site, upstream):
    gateway = site.serve({"main": connection(upstream, "openrouter")})
    upstream.script.append(lambda reply: reply | {"usage": {"input_tokens": "many", "cost": 0.5}})
    assert gateway.decide().json()["costUsd"] == 0.5
