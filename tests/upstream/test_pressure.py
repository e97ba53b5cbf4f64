"""Cooldowns, benching, pacing and shedding."""

import asyncio
import itertools

import pytest

from gateway.store.shared.memory import MemoryState
from gateway.upstream.admission.gate import Gate
from gateway.upstream.admission.lane import Turn
from providers import Fault, ProviderError
from tests.support.upstream import HANG, HTML, Says
from tests.upstream.harness import OK, Caller, Host, on_virtual_time, outcomes

SHED = (429, "rate_limited", "overloaded")


@on_virtual_time
async def test_one_429_is_one_cooldown_for_all_of_a_workspaces_callers():
    main = Host()
    main.script.append(Says(429, headers={"retry-after": "1"}))
    caller = Caller(main)
    first = caller.ask_all(["first"])
    await asyncio.sleep(0.2)
    assert caller.waiting.requests.total() == 1
    assert outcomes(await caller.ask_all(range(29))) == outcomes(await first) == {OK}
    assert len(main.calls) == 31
    assert main.calls[1].time - main.calls[0].time >= 0.99


@on_virtual_time
async def test_a_whole_wave_of_429s_is_answered_after_one_cooldown():
    main = Host()
    main.script.extend([Says(429)] * 30)
    assert (outcomes(await Caller(main).ask_all(range(30))), len(main.calls)) == ({OK}, 60)


@pytest.mark.parametrize("step", [Says(429), Says(429, headers={"retry-after": "0"}), Says(500)])
@on_virtual_time
async def test_an_outage_does_not_multiply_the_load(step):
    main = Host(otherwise=step, delay=0.001)
    assert OK not in outcomes(await Caller(main).ask_all(range(200), at_once=100, seconds=1))
    assert len(main.calls) <= 240


@on_virtual_time
async def test_five_web_pages_bench_a_connection_until_a_probe_succeeds():
    main = Host(otherwise=HTML)
    caller, health = Caller(main, Host("spare")), main.connection.health
    for _ in range(5):
        assert not health.benched
        assert (await caller.ask()).result.connection == "spare"
    assert health.benched and main.connection.is_passed_over("support")
    assert (outcomes(await caller.ask_all(range(30))), len(main.calls)) == ({OK}, 5)
    main.otherwise = None
    await asyncio.sleep(1)
    assert (await caller.ask()).result.connection == "main"
    assert not health.benched


@on_virtual_time
async def test_a_benched_only_connection_serves_a_burst_as_soon_as_it_is_back():
    main = Host(retries=0)
    main.script.extend([Says(500)] * 5)
    caller = Caller(main)
    await caller.ask_all(range(5), at_once=1)
    assert main.connection.health.benched
    assert outcomes(await caller.ask_all(range(50))) == {OK}


@pytest.mark.parametrize("death", [ProviderError(Fault.UNAVAILABLE), HANG, Says(529), HTML], ids=str)
@on_virtual_time
async def test_no_caller_notices_the_first_connection_die(death):
    main, spare = Host(), Host("spare")
    main.script.extend([None] * 50)
    main.otherwise = death
    assert outcomes(await Caller(main, spare).ask_all(range(300), at_once=20, seconds=3)) == {OK}
    assert len(spare.calls) == 250 and len(main.calls) < 80


@on_virtual_time
async def test_a_paced_connection_keeps_within_its_providers_limit():
    main = Host(requests_per_second=20)
    main.choose = lambda call: Says(429) if sum(call.time - each.time < 1 for each in main.calls) > 20 else None
    assert outcomes(await Caller(main).ask_all(range(50))) == {OK}
    assert len(main.calls) == 50


@on_virtual_time
async def test_a_burst_beyond_the_pace_is_refused_rather_than_left_to_time_out():
    main = Host(requests_per_second=2)
    asked = await Caller(main).ask_all(range(20), seconds=2)
    assert outcomes(asked) == {OK, SHED}
    assert len(main.calls) == sum(each.outcome == OK for each in asked)


@on_virtual_time
async def test_a_queue_at_a_slow_connection_starts_no_call_that_cannot_end_in_time():
    main = Host(delay=2.5, max_concurrency=2)
    asked = await Caller(main).ask_all(range(200), at_once=20, seconds=9)
    assert outcomes(asked) == {OK, SHED} and not main.connection.health.benched
    assert len(main.calls) == sum(each.outcome == OK for each in asked)


@pytest.mark.parametrize(("limits", "waiting"), [({"waiting": 5}, 5), ({"waiting_bytes": 35_000}, 3)])
@on_virtual_time
async def test_waiting_is_bounded_and_the_gateway_recovers(limits, waiting):
    main = Host(max_concurrency=2)
    caller = Caller(main, **limits)
    burst = caller.ask_all(f"{number:010000}" for number in range(20))
    await asyncio.sleep(0.05)
    assert (len(main.calls), caller.waiting.requests.total()) == (2, waiting)
    shed = [each for each in await burst if each.outcome != OK]
    assert {(*each.outcome, each.error.retry_after) for each in shed} == {(*SHED, 1)}
    assert (len(shed), (await caller.ask()).outcome, caller.waiting.requests.total()) == (18 - waiting, OK, 0)


def test_a_cooldown_that_ends_between_two_looks_at_the_clock_still_lets_a_caller_in():
    @on_virtual_time
    async def wait_with(clock):
        gate = Gate("main", 1, None, clock)
        lane = gate.lane("support")
        lane.cooldown.begin(0.05, 0, clock())
        assert await gate.wait_for_turn(lane, 5, MemoryState(0)) is Turn.GRANTED

    for ticks_to_the_end in range(1, 8):
        wait_with(itertools.count(0, 0.05 / ticks_to_the_end).__next__)
