"""For each thing that workspaces share at a connection, one abuses it while another is served."""

import asyncio

import pytest

from tests.support.upstream import HANG, Says
from tests.upstream.harness import OK, Caller, Host, on_virtual_time, outcomes


def poisoned_by(step, **settings):
    host = Host(shared=True, **settings)
    host.choose = lambda call: step if "poison" in call.text else None
    return host


@pytest.mark.parametrize(
    ("step", "seconds"),
    [
        (HANG, 8),
        (None, 0.05),
        (Says(500), 8),
        (Says(429, headers={"retry-after": "300"}), 8),
        (Says(529, headers={"retry-after": "5"}), 8),
        (Says(403, "<html>Blocked</html>"), 8),
    ],
    ids=["hangs", "short timeout", "crashes", "rate limit", "overload", "blocked"],
)
@pytest.mark.parametrize("callers", [6, 40])
@on_virtual_time
async def test_a_quiet_workspace_is_answered_at_once_whatever_anothers_requests_cause(step, seconds, callers):
    main = poisoned_by(step, max_concurrency=16)
    caller = Caller(main)
    caller.ask_all((f"poison {number}" for number in range(300)), "bad", at_once=callers, seconds=seconds)
    for pause in (1, 11, 11):
        await asyncio.sleep(pause)
        asked = await caller.ask_all(range(4), "good")
        assert outcomes(asked) == {OK} and max(each.seconds for each in asked) == pytest.approx(main.delay)
    assert main.peak_in_flight <= 16


@pytest.mark.parametrize(("step", "outcome"), [(Says(500), "unavailable"), (Says(403, "<html>"), "rejected")])
@on_virtual_time
async def test_one_workspaces_failures_raise_no_alert_for_a_connection_that_answers_others(step, outcome):
    main = poisoned_by(step, retries=0)
    caller = Caller(main)
    await caller.ask("fine")
    asked = await caller.ask_all((f"poison {number}" for number in range(10)), "odd", at_once=1)
    assert (main.connection.health.benched, len(main.calls)) == (False, 11)
    assert asked[-1].attempts == [("main", outcome)]


@on_virtual_time
async def test_one_workspace_cannot_spend_anothers_retries():
    main = Host(shared=True)
    main.script.extend([Says(503), None] * 60)
    caller = Caller(main)
    assert outcomes(await caller.ask_all(range(60), "bad", at_once=1)) != {OK}
    main.script.clear()
    main.script.extend([Says(503)] * 4)
    assert outcomes(await caller.ask_all(range(4), "good")) == {OK}


@pytest.mark.parametrize("limit", [{"max_concurrency": 1}, {"requests_per_second": 20}])
@on_virtual_time
async def test_a_flood_does_not_starve_another_workspace(limit):
    main = Host(shared=True, delay=0.05, **limit)
    caller = Caller(main)
    flood = caller.ask_all(range(100))
    await asyncio.sleep(0.01)
    assert {(await caller.ask("polite", "quiet")).outcome} == outcomes(await flood) == {OK}
    assert "polite" in main.calls[2].text


@on_virtual_time
async def test_a_workspace_with_a_connection_to_itself_may_use_every_slot():
    main = Host(max_concurrency=16)
    await Caller(main).ask_all(range(20))
    assert main.peak_in_flight == 16


@pytest.mark.parametrize("step", [None, Says(400, {"detail": {"message": "Unknown model"}}), HANG])
@on_virtual_time
async def test_model_names_that_a_caller_makes_up_are_not_counted_or_kept(step):
    main = Host()
    caller = Caller(main)
    await caller.ask()
    main.otherwise = step
    asked = [await caller.ask(workspace="bad", model=f"jev-2.{number}.0") for number in range(70)]
    assert {attempt.model for each in asked for attempt in each.bill.attempts} == {"other"}
    assert main.connection.answering == {"jev-latest": "jev-1.14.0"}
    if step is None:
        assert (asked[0].result.model, asked[0].result.counted_model) == ("jev-2.0.0", "other")


@on_virtual_time
async def test_a_model_is_counted_by_name_if_the_adapter_the_config_or_an_alias_vouches_for_it():
    main = Host()
    main.latest, caller = "jev-3.0.0", Caller(main)
    for model, configured in ((None, False), ("jev-3.0.0", False), ("jev-1.13.0", False), ("jev-2.0.0", True)):
        asked = await caller.ask(model=model, model_is_configured=configured)
        assert asked.bill.attempts[0].model == asked.result.counted_model == (model or "jev-3.0.0")
