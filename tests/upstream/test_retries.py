"""What is retried, what fails over, and who is blamed."""

import time
from email.utils import formatdate

import pytest

from providers import Fault, ProviderError
from tests.support.upstream import HANG, HTML, Says, answers
from tests.upstream.harness import OK, Caller, Host, on_virtual_time, outcomes

TOO_MANY_TOKENS = Says(400, {"detail": {"error_type": "max_tokens_exceeded"}})
BLOCKED = Says(403, "<html>Blocked</html>")
TOO_MANY_CHOICES = Says(400, {"detail": "Too many choices."})
NO_CREDIT = Says(429, {"error": {"type": "insufficient_quota", "code": "credit_balance_exhausted"}})
REFUSAL = answers({"step": {"type": "refusal"}})


def gap(host):
    return host.calls[1].time - host.calls[0].time - host.delay


@pytest.mark.parametrize(
    ("step", "expected", "calls"),
    [
        (Says(429), (429, "rate_limited", "provider"), 3),
        (Says(529), (429, "rate_limited", "provider"), 3),
        (Says(408), (504, "upstream", "timeout"), 3),
        (Says(503, "<html>"), (502, "upstream", "unavailable"), 3),
        (Says(501), (502, "upstream", "unavailable"), 1),
        (Says(404, {"detail": "Not Found"}), (502, "upstream", "unavailable"), 1),
        (Says(401), (502, "unauthorized", "provider_key"), 1),
        (Says(403, {"detail": {"error_type": "authentication_error"}}), (502, "unauthorized", "provider_key"), 1),
        (NO_CREDIT, (502, "unauthorized", "provider_key"), 1),
        (TOO_MANY_TOKENS, (413, "invalid_request", "too_large"), 1),
    ],
)
@on_virtual_time
async def test_what_is_retried(step, expected, calls):
    main = Host(otherwise=step)
    asked = await Caller(main).ask()
    assert (asked.outcome, len(main.calls)) == (expected, calls)
    assert (asked.error.retry_after is not None) == (expected[0] == 429)


@pytest.mark.parametrize(
    "step",
    [
        *(Says(status) for status in (302, 401, 402, 404, 413, 422, 429, 451, 500)),
        *(HTML, answers({}), TOO_MANY_TOKENS, BLOCKED, TOO_MANY_CHOICES, NO_CREDIT),
    ],
)
@on_virtual_time
async def test_a_healthy_next_connection_is_preferred_to_a_retry_or_an_error(step):
    main = Host(otherwise=step)
    caller = Caller(main, Host("spare"))
    assert ((await caller.ask()).result.connection, len(main.calls)) == ("spare", 1)
    assert caller.metric("decide_failovers_total", connection="main") == 1


@pytest.mark.parametrize(
    ("step", "reason", "calls_to_spare"),
    [
        (TOO_MANY_TOKENS, "too_large", 8),
        (BLOCKED, "content_blocked", 8),
        (TOO_MANY_CHOICES, "malformed", 8),
        (ProviderError(Fault.BAD_REQUEST), "malformed", 0),
        (REFUSAL, "refused", 0),
    ],
)
@on_virtual_time
async def test_a_fault_of_the_request_spares_the_connection_and_only_a_clear_one_ends_it(step, reason, calls_to_spare):
    main, spare = Host(otherwise=step), Host("spare", otherwise=step)
    asked = await Caller(main, spare).ask_all(["rm -rf /"] * 8, at_once=1)
    assert {each.error.reason.label for each in asked} == {reason}
    assert (len(main.calls), len(spare.calls)) == (8, calls_to_spare)
    assert not main.connection.health.benched


@pytest.mark.parametrize("steps", [(TOO_MANY_TOKENS, Says(503)), (Says(503), TOO_MANY_TOKENS)])
@on_virtual_time
async def test_the_request_is_not_blamed_while_a_connection_that_might_take_it_is_down(steps):
    asked = await Caller(Host(otherwise=steps[0]), Host("spare", otherwise=steps[1])).ask()
    assert asked.outcome == (502, "upstream", "unavailable")


@on_virtual_time
async def test_a_block_whatever_the_state_is_the_connections_fault_and_pages():
    main = Host(otherwise=BLOCKED)
    asked = await Caller(main, Host("spare")).ask_all(range(30), at_once=1)
    assert outcomes(asked) == {OK}
    assert [each.attempts[0] for each in asked[3:6]] == [
        ("main", "rejected"),
        ("main", "provider_key"),
        ("spare", "ok"),
    ]
    assert main.connection.health.benched and len(main.calls) <= 7

    alone = await Caller(main).ask()
    assert alone.outcome == (502, "unauthorized", "provider_key") and "whatever the state" in alone.error.message
    main.script.append(None)
    later = await Caller(main).ask_all(["fine", "rm -rf /"], at_once=1)
    assert [each.outcome for each in later] == [OK, (422, "invalid_request", "content_blocked")]


@on_virtual_time
async def test_states_that_a_moderator_flags_by_name_are_never_the_connections_fault():
    main = Host(otherwise=Says(403, {"error": {"metadata": {"reasons": ["violence"]}}}))
    assert outcomes(await Caller(main).ask_all(range(20), at_once=1)) == {(422, "invalid_request", "content_blocked")}
    assert not main.connection.health.benched


@pytest.mark.parametrize(("model", "benched"), [(None, True), ("jev-9.0.0", False)])
@on_virtual_time
async def test_a_connection_is_benched_for_lacking_its_own_model_but_not_for_a_callers(model, benched):
    main = Host(otherwise=Says(404, {"error": {"code": "model_not_found"}}))
    await Caller(main).ask_all(range(5), at_once=1, model=model)
    assert main.connection.health.benched == benched


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize(
    "headers",
    [
        lambda: {"retry-after": "0.7"},
        lambda: {"retry-after-ms": "700", "retry-after": "60"},
        lambda: {"retry-after": formatdate(time.time() + 6, usegmt=True)},
    ],
)
@on_virtual_time
async def test_a_stated_wait_is_kept(status, headers):
    main = Host()
    main.script.append(Says(status, headers=headers()))
    assert (await Caller(main).ask()).outcome == OK
    assert gap(main) >= 0.69


@pytest.mark.parametrize("value", ["", "-5", "soon", "nan", "1e999", "Mon, 01 Jan 2001 00:00:00 GMT"])
@on_virtual_time
async def test_a_senseless_wait_gets_the_normal_backoff(value):
    main = Host()
    main.script.append(Says(429, headers={"retry-after": value}))
    assert (await Caller(main).ask()).outcome == OK
    assert gap(main) == pytest.approx(0.25)


@pytest.mark.parametrize(("stated", "told"), [("60", 60), ("1e300", 300)])
@on_virtual_time
async def test_a_wait_that_cannot_fit_is_not_started_and_the_caller_is_told_a_capped_one(stated, told):
    main = Host(otherwise=Says(429, headers={"retry-after": stated}))
    for asked in await Caller(main).ask_all(range(2), at_once=1, seconds=50):
        assert asked.outcome == (429, "rate_limited", "provider") and asked.seconds < 1
        assert asked.error.retry_after == told
    assert len(main.calls) == 1


@on_virtual_time
async def test_silence_ends_at_the_deadline():
    main = Host(otherwise=HANG)
    asked = await Caller(main).ask(seconds=0.5)
    assert (asked.outcome, asked.seconds) == ((504, "upstream", "timeout"), pytest.approx(0.5))
    assert len(main.calls) == 1


@on_virtual_time
async def test_a_connections_timeout_bounds_one_attempt():
    main = Host(timeout=0.3)
    main.script.append(HANG)
    assert (await Caller(main).ask()).attempts == [("main", "timeout"), ("main", "ok")]


@on_virtual_time
async def test_a_dead_kept_alive_socket_is_retried_at_once_but_only_once():
    dead = ProviderError(Fault.UNAVAILABLE, stale_socket=True, possibly_billed=True)
    main = Host(retries=0)
    main.script.extend([dead] * 20)
    caller = Caller(main)
    asked = await caller.ask_all(range(20))
    assert outcomes(asked) == {OK} and max(each.seconds for each in asked) == pytest.approx(2 * main.delay)
    main.otherwise = dead
    assert (await caller.ask()).attempts == [("main", "unavailable")] * 2
