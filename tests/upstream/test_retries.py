import time
from email.utils import formatdate

import pytest

from tests.support.site import connection, outcome
from tests.support.upstream import DROP, HANG, HTML, Says, answers

TOO_MANY_TOKENS = Says(400, {"detail": {"error_type": "max_tokens_exceeded"}})


@pytest.fixture
def two(site, upstream, fallback):
    return site.serve({"main": connection(upstream), "spare": connection(fallback, "openrouter")}, timeout=2)


def gap(upstream):
    return upstream.calls[1].time - upstream.calls[0].time


@pytest.mark.parametrize(
    ("step", "expected", "calls"),
    [
        (Says(429), (429, "rate_limited", "provider"), 3),
        (Says(529), (429, "rate_limited", "provider"), 3),
        (Says(408), (504, "upstream", "timeout"), 3),
        (Says(503, "<html>"), (502, "upstream", "unavailable"), 3),
        (DROP, (502, "upstream", "unavailable"), 3),
        (Says(501), (502, "upstream", "unavailable"), 1),
        (Says(404, {"detail": "Not Found"}), (502, "upstream", "unavailable"), 1),
        (Says(401), (502, "unauthorized", "provider_key"), 1),
        (Says(403, {"detail": {"error_type": "authentication_error"}}), (502, "unauthorized", "provider_key"), 1),
        (TOO_MANY_TOKENS, (413, "invalid_request", "too_large"), 1),
    ],
)
def test_what_is_retried(gateway, upstream, step, expected, calls):
    upstream.otherwise = step
    response = gateway.decide()
    assert (outcome(response), len(upstream.calls)) == (expected, calls)
    assert ("retry-after" in response.headers) == (expected[0] == 429)


@pytest.mark.parametrize("step", [Says(429), Says(500), Says(401), Says(402), HTML, DROP, answers({})])
def test_a_healthy_next_connection_is_preferred_to_a_retry(two, upstream, step):
    upstream.otherwise = step
    assert (two.decide().json()["connection"], len(upstream.calls)) == ("spare", 1)
    assert two.metric("decide_failovers_total", connection="main") == 1


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        (TOO_MANY_TOKENS, "too_large"),
        (Says(403, "<html>Blocked</html>"), "content_blocked"),
        (Says(400, {"detail": "Too many choices."}), "malformed"),
        (answers({"step": {"type": "refusal"}}), "refused"),
    ],
)
def test_a_fault_of_the_request_ends_it_and_spares_the_connection(two, upstream, fallback, step, reason):
    upstream.otherwise = step
    assert {two.decide("rm -rf /").json()["reason"] for _ in range(8)} == {reason}
    assert (len(upstream.calls), fallback.calls) == (8, [])
    assert two.metric("decide_connection_up", connection="main") == 1


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize(
    "headers",
    [
        lambda: {"retry-after": "0.7"},
        lambda: {"retry-after-ms": "700", "retry-after": "60"},
        lambda: {"retry-after": formatdate(time.time() + 2, usegmt=True)},
    ],
)
def test_a_stated_wait_is_kept(gateway, upstream, status, headers):
    upstream.script.append(Says(status, headers=headers()))
    assert gateway.decide().status_code == 200
    assert gap(upstream) >= 0.69


@pytest.mark.parametrize("value", ["", "-5", "soon", "nan", "1e999", "Mon, 01 Jan 2001 00:00:00 GMT"])
def test_a_senseless_wait_gets_the_normal_backoff(gateway, upstream, value):
    upstream.script.append(Says(429, headers={"retry-after": value}))
    assert gateway.decide().status_code == 200
    assert gap(upstream) >= 0.09


def test_a_wait_that_cannot_fit_is_not_started(site, upstream):
    gateway = site.serve(timeout=50)  # the test client would give up first, were the wait begun
    upstream.script.append(Says(429, headers={"retry-after": "60"}))
    for state in ("first", "second"):
        response = gateway.decide(state)
        assert outcome(response) == (429, "rate_limited", "provider")
        assert 50 < int(response.headers["retry-after"]) <= 60
    assert len(upstream.calls) == 1


def test_silence_ends_at_the_deadline(site, upstream):
    upstream.otherwise = HANG
    assert outcome(site.serve(timeout=0.5).decide()) == (504, "upstream", "timeout")
    assert len(upstream.calls) == 1


def test_silence_leaves_time_for_the_next_connection_and_is_marked_possibly_billed(two, upstream, fallback):
    upstream.otherwise = HANG
    body = two.decide().json()
    assert (body["connection"], body["costUsd"]) == ("spare", fallback.billed_nano / 1e9)
    assert [warning["code"] for warning in body["warnings"]] == ["possibly_billed"]
    attempts = two.get(f"/v1/decisions/{body['id']}").json()["attempts"]
    assert [(it["outcome"], it.get("possiblyBilled")) for it in attempts] == [("timeout", True), ("ok", None)]


def test_a_connections_timeout_bounds_one_attempt(site, upstream):
    upstream.script.append(HANG)
    assert site.serve({"main": connection(upstream, timeout=0.3)}).decide().status_code == 200
    assert len(upstream.calls) == 2


def test_the_cost_is_that_of_all_attempts(two, upstream, fallback):
    upstream.script.append(answers({}))
    body, billed = two.decide().json(), upstream.billed_nano + fallback.billed_nano
    assert (body["costUsd"], body["usage"]["inputTokens"]) == (billed / 1e9, billed // 42)
