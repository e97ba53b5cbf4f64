"""A slow call runs on beside the next connection's, and both are accounted."""

import asyncio
import random

import pytest

from tests.support.upstream import HANG, HTML, Says, answers
from tests.upstream.harness import CALL_COST, OK, Budget, Caller, Host, on_virtual_time, outcomes


@pytest.mark.parametrize("step", [Says(503), Says(429), HANG, HTML, answers({"step": {"type": "refusal"}})])
@on_virtual_time
async def test_a_slow_call_is_not_abandoned_for_one_that_fails(step):
    main, spare = Host(delay=5), Host("spare", otherwise=step)
    asked = await Caller(main, spare).ask(seconds=8)
    assert (asked.result.connection, asked.seconds) == ("main", pytest.approx(5))
    assert spare.calls[0].time - main.calls[0].time == pytest.approx(4)


@pytest.mark.parametrize(("delays", "winner", "seconds"), [((5, 0.1), "spare", 4.1), ((5, 3), "main", 5)])
@on_virtual_time
async def test_the_first_answer_wins_and_the_other_is_billed_when_it_comes(delays, winner, seconds):
    main, spare, budget = Host(delay=delays[0]), Host("spare", delay=delays[1]), Budget(10**12)
    asked = await Caller(main, spare).ask(budget=budget)
    assert (asked.result.connection, asked.seconds) == (winner, pytest.approx(seconds))
    assert asked.bill.possibly_billed and budget.spent == CALL_COST
    (late,) = await asked.late_bills()
    assert asked.bill.known_cost + late.cost == main.billed + spare.billed == budget.spent == 2 * CALL_COST
    assert asked.bill.estimated == late.estimate == 0


@on_virtual_time
async def test_an_overtaken_call_that_never_answers_is_charged_an_estimate_when_it_ends():
    budget = Budget(10**12)
    asked = await Caller(Host(otherwise=HANG), Host("spare")).ask(budget=budget)
    assert budget.spent == CALL_COST
    assert await asked.late_bills() == [] and budget.spent > 2 * CALL_COST


@on_virtual_time
async def test_each_connection_gets_half_the_time_that_is_left():
    hosts = Host(otherwise=HANG), Host("second", otherwise=HANG), Host("third")
    asked = await Caller(*hosts).ask(seconds=8)
    assert (asked.result.connection, asked.seconds) == ("third", pytest.approx(6.1))
    assert await asked.late_bills() == []


@on_virtual_time
async def test_a_connection_that_always_loses_is_benched_so_that_calls_are_not_all_paid_twice():
    main = Host(delay=5)
    asked = await Caller(main, Host("spare")).ask_all(range(12), at_once=1)
    assert [round(each.seconds, 1) for each in asked] == [4.1] * 5 + [0.1] * 7


@on_virtual_time
async def test_a_try_that_is_still_queued_when_another_wins_is_never_sent():
    main, spare = Host(delay=5), Host("spare", delay=6, max_concurrency=1)
    Caller(spare).ask_all(["takes the only slot"], "other")
    caller = Caller(main, spare)
    assert (await caller.ask()).attempts == [("main", "ok")]
    await asyncio.sleep(10)
    assert (len(spare.calls), caller.waiting.requests.total()) == (1, 0)


@on_virtual_time
async def test_a_budget_that_runs_out_does_not_end_a_call_in_flight():
    spare, budget = Host("spare"), Budget(1)
    asking = Caller(Host(delay=5), spare).ask_all(["slow"], budget=budget)
    await asyncio.sleep(1)
    budget.spent = 1
    assert (outcomes(await asking), spare.calls) == ({OK}, [])


@pytest.mark.parametrize("seed", range(5))
@on_virtual_time
async def test_under_random_faults_every_bill_is_accounted_and_every_slot_comes_back(seed):
    chance = random.Random(seed)
    hosts = [
        Host(delay=1.2, max_concurrency=8, shared=True),
        Host("paced", delay=0.7, requests_per_second=10),
        Host("third", max_concurrency=4, shared=True),
    ]
    for host in hosts:
        host.choose = lambda _: chance.choice([None] * 6 + [HANG, HTML, Says(429), Says(503), answers({})])
    caller, budget = Caller(*hosts), Budget(10**15)
    groups = [("a", "primary"), ("a", "batch"), ("b", "primary"), ("b", "shadow")]
    asking = [
        caller.ask_all(range(60), workspace, at_once=6, seconds=2, purpose=purpose, budget=budget)
        for workspace, purpose in groups
    ]
    asked = [each for group in await asyncio.gather(*asking) for each in group]
    late = [attempt for each in asked for attempt in await each.late_bills()]
    attempts = late + [attempt for each in asked for attempt in each.bill.attempts]
    assert late and sum(attempt.cost for attempt in attempts) == sum(host.billed for host in hosts)
    assert budget.spent >= sum(attempt.cost + attempt.estimate for attempt in attempts)
    assert max(each.seconds for each in asked) < 2.001 and caller.waiting.requests.total() == 0
    for host in hosts:
        lanes = [host.connection.gate.lane(name, low_priority=purpose == "batch") for name, purpose in groups]
        assert not any(lane.in_flight or lane.overtaken or lane.queue for lane in lanes)
