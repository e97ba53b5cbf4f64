"""`hedge: {share}`: the slowest calls are sent again, within their share, and both calls are accounted."""

import asyncio
import random

import pytest

from tests.support.process import eventually
from tests.support.site import connection
from tests.support.upstream import HANG, HTML, Says
from tests.upstream.harness import CALL_COST, OK, Budget, Caller, Host, on_virtual_time, outcomes

HEDGED = {"hedge_share": 0.05}


async def warmed_up(*hosts):
    """A caller whose calls have taken 0.1 s, and have earned some hedges."""
    caller = Caller(*hosts)
    await caller.ask_all(range(100), at_once=1, **HEDGED)
    await asyncio.sleep(10)
    for host in hosts:
        host.calls.clear()
    return caller


def hedges(caller):
    return [caller.metric("decide_hedges_total", workspace="support", outcome=each) or 0 for each in ("won", "lost")]


def steady(name="main", **settings):
    """Each call is a little faster than the last, so that none counts as slow."""
    delays = (0.1 - number * 1e-6 for number in range(10**5))
    return Host(name, delay=lambda: next(delays), **settings)


@pytest.mark.parametrize("seed", range(3))
@on_virtual_time
async def test_rare_stalls_leave_the_tail_for_at_most_the_share_and_every_call_is_accounted(seed):
    chance, budget = random.Random(seed), Budget(10**15)
    main = Host(delay=lambda: 2 if chance.random() < 0.03 else chance.gauss(0.1, 0.005))
    caller = Caller(main)
    asked = await caller.ask_all(range(1500), at_once=16, budget=budget, **HEDGED)
    assert sorted(each.seconds for each in asked)[1485] < 0.4
    assert len(main.calls) - 1500 == sum(hedges(caller)) <= 75
    late = [attempt for each in asked for attempt in await each.late_bills()]
    recorded = sum(each.bill.known_cost for each in asked) + sum(attempt.cost for attempt in late)
    assert recorded == budget.spent == main.billed
    assert not caller.metric("decide_failovers_total", connection="main")


@on_virtual_time
async def test_a_provider_that_gets_ever_slower_for_everyone_gets_no_more_than_the_share():
    main = Host(delay=lambda: 0.1 + len(main.calls) / 500)
    asked = await Caller(main).ask_all(range(600), at_once=16, **HEDGED)
    assert outcomes(asked) == {OK} and 620 < len(main.calls) <= 630


@pytest.mark.parametrize(("spare_is", "winner"), [(None, "spare"), ("benched", "main"), ("full", "main")])
@on_virtual_time
async def test_it_goes_to_the_next_healthy_connection_or_else_to_the_same(spare_is, winner):
    main, spare = steady(), Host("spare", max_concurrency=1)
    caller = await warmed_up(main, spare)
    if spare_is:
        spare.otherwise = HTML if spare_is == "benched" else HANG
        Caller(spare).ask_all(range(5), at_once=1)
        await asyncio.sleep(1)
    main.script.append(HANG)
    asked = await caller.ask(**HEDGED)
    assert asked.attempts == [("main", "overtaken"), (winner, "ok")] and asked.seconds == pytest.approx(0.2, abs=0.01)
    (late,) = await asked.late_bills()
    assert hedges(caller) == [1, 0] and (late.connection, late.outcome, late.estimate > 0) == ("main", "timeout", True)


@pytest.mark.parametrize("step", [Says(503), Says(429), HTML, HANG])
@on_virtual_time
async def test_a_hedge_that_fails_is_not_retried_and_the_first_call_still_answers(step):
    main, spare = steady(), Host("spare", otherwise=step)
    caller = await warmed_up(main, spare)
    main.delay = 1
    assert (await caller.ask(**HEDGED)).result.connection == "main"
    assert (len(main.calls), len(spare.calls), hedges(caller)) == (1, 1, [0, 1])


@pytest.mark.parametrize("obstacle", ["no slot", "no pace", "a neighbour's 429", "a spent budget"])
@on_virtual_time
async def test_no_hedge_is_sent_or_waits_when(obstacle):
    limits = {"no slot": {"max_concurrency": 1}, "no pace": {"requests_per_second": 1}}.get(obstacle, {})
    main, budget = steady(retries=0, **limits), Budget(1)
    caller = await warmed_up(main)
    if obstacle == "a neighbour's 429":
        main.script.append(Says(429))
        await caller.ask(workspace="neighbour")
        main.calls.clear()
    main.delay = 0.9
    asking = caller.ask_all(["slow"], budget=budget, **HEDGED)
    await asyncio.sleep(0.01)
    budget.spent = int(obstacle == "a spent budget")
    assert outcomes(await asking) == {OK}
    await asyncio.sleep(10)
    assert (len(main.calls), hedges(caller)) == (1, [0, 0])


@on_virtual_time
async def test_a_paced_connection_with_time_to_spare_is_hedged():
    main = steady(requests_per_second=50)
    caller = await warmed_up(main)
    main.script.append(HANG)
    assert (await caller.ask(**HEDGED)).seconds < 0.21


@on_virtual_time
async def test_a_rate_limit_that_only_the_losing_hedge_meets_stops_the_hedging():
    main = steady()
    caller = await warmed_up(main)
    main.delay = 0.15
    main.script.extend([None, Says(429)])
    await (await caller.ask(**HEDGED)).late_bills()
    assert (await caller.ask(**HEDGED)).bill.known_cost == CALL_COST and len(main.calls) == 3


def test_a_served_hedge_reaches_the_metrics_and_the_ledger_and_a_backlog_gets_none(site, upstream):
    gateway = site.serve({"main": connection(upstream)}, hedge={"share": 1})
    gateway.decide("first")
    upstream.delay = 0.5
    gateway.decide("backlog", headers={"decide-priority": "low"})
    assert len(upstream.calls) == 2
    record = gateway.get(f"/v1/decisions/{gateway.decide('slow').json()['id']}").json()
    assert sorted(attempt["outcome"] for attempt in record["attempts"]) == ["ok", "overtaken"]
    eventually(lambda: len(gateway.records()) == 4)
    assert gateway.get("/v1/usage?by=workspace").json()["items"][0]["costUsd"] == upstream.billed_nano / 1e9
    assert gateway.metric("decide_upstream_attempts_total") == len(upstream.calls) == 4
    assert gateway.metric("decide_hedges_total") == 1


@on_virtual_time
async def test_a_connection_that_has_the_hedge_is_not_asked_again_when_the_first_call_fails():
    main, spare = steady(retries=0), Host("spare", delay=lambda: 1)
    caller = await warmed_up(main, spare)
    main.delay = lambda: 0.5
    main.script.append(Says(503))
    asked = await caller.ask(**HEDGED)
    assert sorted(asked.attempts) == [("main", "unavailable"), ("spare", "ok")] and len(spare.calls) == 1
