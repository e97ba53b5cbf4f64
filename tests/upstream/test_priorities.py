"""Batch and shadow calls take only what live calls leave."""

import asyncio
import random

import pytest

from tests.support.upstream import HANG, Says
from tests.upstream.harness import OK, Caller, Host, now, on_virtual_time, outcomes

SHED = (429, "rate_limited", "overloaded")


async def live_latencies(caller, per_second, count=200):
    """The same random arrivals every time, sorted by how long they took."""
    chance, asking = random.Random(1), []
    for number in range(count):
        await asyncio.sleep(chance.expovariate(per_second))
        asking.append(asyncio.create_task(caller.ask(f"live {number}")))
    asked = await asyncio.gather(*asking)
    assert outcomes(asked) == {OK}
    return sorted(each.seconds for each in asked)


def backlog(caller):
    """Keeps twenty low-priority calls going, and returns the list of those that are answered."""
    answered = []

    async def keep_asking():
        while True:
            asked = await caller.ask("row", purpose="batch")
            answered.extend([asked] if asked.result else [])
            await asyncio.sleep(asked.error.retry_after if asked.error else 0)

    caller.backlog = [asyncio.create_task(keep_asking()) for _ in range(20)]
    return answered


@pytest.mark.parametrize(
    ("limit", "live_per_second", "least_batch_per_second"),
    [
        ({"requests_per_second": 20}, 10, 8),
        ({"requests_per_second": 5}, 2, 2),
        ({"max_concurrency": 16}, 15, 10),
        ({"max_concurrency": 16, "shared": True}, 10, 8),
    ],
)
@on_virtual_time
async def test_a_backlog_costs_live_calls_at_most_100_ms(limit, live_per_second, least_batch_per_second):
    usual = await live_latencies(Caller(Host(delay=0.3, **limit)), live_per_second)
    caller, started = Caller(Host(delay=0.3, **limit)), now()
    answered = backlog(caller)
    beside_backlog = await live_latencies(caller, live_per_second)
    assert beside_backlog[-2] - usual[-2] <= 0.1
    assert len(answered) / (now() - started) >= least_batch_per_second


@pytest.mark.parametrize("pace", [5, 20])
@on_virtual_time
async def test_a_backlog_and_occasional_live_calls_together_keep_within_the_pace(pace):
    main = Host(requests_per_second=pace)
    caller = Caller(main)
    backlog(caller)
    for _ in range(10):
        await asyncio.sleep(1.37)
        await caller.ask()
    assert min(later.time - call.time for call, later in zip(main.calls, main.calls[pace:], strict=False)) >= 1


@on_virtual_time
async def test_a_batch_call_waits_behind_every_other_and_is_shed_first():
    main = Host(max_concurrency=1)
    caller = Caller(main, waiting=8)
    batch = caller.ask_all(["row"] * 8, purpose="batch")
    await asyncio.sleep(0.01)
    live = await asyncio.gather(caller.ask_all(["live"] * 4), caller.ask_all(["live"], "other"))
    assert outcomes(live[0] + live[1]) == {OK}
    assert [each.outcome for each in await batch] == [SHED] * 3 + [OK] * 5
    assert ["live" in call.text for call in main.calls] == [False] + [True] * 5 + [False] * 4


@pytest.mark.parametrize("purpose", ["batch", "shadow"])
@pytest.mark.parametrize("step", [HANG, Says(500), Says(429, headers={"retry-after": "60"})], ids=str)
@on_virtual_time
async def test_failures_in_the_background_never_cool_or_bench_a_connection_for_live_calls(purpose, step):
    main = Host(max_concurrency=16)
    main.choose = lambda call: None if "live" in call.text else step
    caller = Caller(main, Host("spare", otherwise=step))
    await caller.ask_all(range(20), at_once=4, purpose=purpose)
    asked = await caller.ask_all(["live"] * 4)
    assert {(*each.attempts, round(each.seconds, 3)) for each in asked} == {(("main", "ok"), main.delay)}


@on_virtual_time
async def test_a_shadow_gets_one_attempt():
    main, spare = Host(otherwise=Says(503)), Host("spare")
    asked = await Caller(main, spare).ask_all(range(10), at_once=1, purpose="shadow")
    assert outcomes(asked) == {(502, "upstream", "unavailable")}
    assert (len(main.calls), spare.calls, main.connection.health.benched) == (10, [], False)


@pytest.mark.parametrize("limit", [{"max_concurrency": 1}, {"requests_per_second": 1}])
@on_virtual_time
async def test_a_shadow_never_queues(limit):
    caller = Caller(Host(**limit))
    caller.ask_all(["live"])
    await asyncio.sleep(0.01)
    asked = await caller.ask(purpose="shadow")
    assert (asked.outcome, asked.attempts, asked.seconds) == (SHED, [], 0)
    await asyncio.sleep(3)
    assert (await caller.ask(purpose="shadow")).outcome == OK


@on_virtual_time
async def test_hanging_shadows_give_their_slots_up_to_live_calls():
    main = Host(max_concurrency=8)
    main.choose = lambda call: None if "live" in call.text else HANG
    caller = Caller(main)
    shadows = caller.ask_all(range(20), purpose="shadow")
    await asyncio.sleep(1)
    assert main.in_flight == 2
    live = caller.ask_all(["live"] * 8)
    await asyncio.sleep(0.01)
    assert main.in_flight == 8
    assert max(each.seconds for each in await live) == pytest.approx(main.delay)
    assert [round(each.seconds) for each in await shadows if each.bill.possibly_billed] == [1, 1]
    assert outcomes(await shadows) == {SHED}
