"""Every HTTP adapter reads a reply for what it means. The bodies are synthetic."""

import json
from decimal import Decimal

import pytest

from providers import Fault, HttpReply
from providers.chat import Chat
from providers.openai import OpenAI
from providers.openrouter import OpenRouter
from providers.systemone import SystemOne
from providers.typesafe import TypeSafe
from tests.providers.asking import ask, connect
from tests.support.upstream import Says

ADAPTERS = [TypeSafe, OpenRouter, OpenAI, SystemOne, Chat]
CAUSES = [
    ({"error": {"type": "insufficient_quota", "code": "project_limit_exceeded"}}, Fault.PROVIDER_KEY),
    ({"error": {"code": "credit_balance_exhausted"}}, Fault.PROVIDER_KEY),
    ({"error": {"code": "billing_not_active"}}, Fault.PROVIDER_KEY),
    ({"error": {"code": "organization_spend_limit_exceeded"}}, Fault.PROVIDER_KEY),
    ({"error": {"code": "rate_limit_exceeded"}}, Fault.RATE_LIMITED),
    ({"detail": {"error_type": "max_tokens_exceeded"}}, Fault.TOO_LARGE),
    ({"error_type": "system_overloaded", "message": "Busy"}, Fault.OVERLOADED),
    ({"detail": {"error_type": "api_usage_error", "message": "Unknown model: x"}}, Fault.UNKNOWN_MODEL),
    ({"error": "model 'x' not found"}, Fault.UNKNOWN_MODEL),
]
WRAPPERS = [
    lambda body: body,
    lambda body: {"error": {"code": 400, "message": f"HTTP 400: {json.dumps(body)}"}},
    lambda body: {"error": {"message": "Provider returned error", "metadata": {"raw": json.dumps(body)}}},
    lambda body: {"success": False, "errors": [{"code": 10000, "message": json.dumps(body)}]},
]


def error_of(status, body):
    return HttpReply(status, {}, (body if isinstance(body, str) else json.dumps(body)).encode()).error()


@pytest.mark.parametrize(("body", "fault"), CAUSES)
def test_a_cause_is_found_under_any_status_and_any_wrapping(body, fault):
    for status in (200, 400, 403, 429, 500, 502):
        for wrapped in (outer(inner(body)) for outer in WRAPPERS for inner in WRAPPERS):
            error = error_of(status, wrapped)
            assert (error.fault, error.inferred) == (fault, False), (status, wrapped)


@pytest.mark.parametrize("adapter", ADAPTERS)
@pytest.mark.parametrize("status", [200, 429])
def test_an_empty_balance_is_never_retried(shared_upstream, adapter, status):
    shared_upstream.script.append(Says(status, CAUSES[0][0], {"x-should-retry": "true"}))
    error = ask(connect(adapter, shared_upstream.url))
    assert (error.fault, error.retryable) == (Fault.PROVIDER_KEY, False)


def test_a_relayed_status_counts_for_more_than_the_relays_own():
    assert error_of(400, {"error": {"code": 400, "message": "HTTP 401: {}"}}).fault is Fault.PROVIDER_KEY
    assert error_of(502, {"error": {"message": "HTTP 429: Slow down"}}).fault is Fault.RATE_LIMITED


def test_a_firewalls_page_is_only_a_guess_at_blocked_content():
    for body in ("<html>", "error code: 1010", "", {"error": {"message": "HTTP 403: <html>"}}):
        assert (error_of(403, body).fault, error_of(403, body).inferred) == (Fault.CONTENT_BLOCKED, True)
    assert not error_of(403, {"error": {"metadata": {"reasons": ["violence"]}}}).inferred


def test_an_echoed_state_cannot_pass_for_a_cause():
    state = {"error": {"code": "insufficient_quota"}}
    listed = {"detail": [{"loc": ["state"], "msg": "Bad", "input": state}]}
    for body in (listed, {"error": {"message": f"Bad state: {json.dumps(state)}"}}):
        assert error_of(422, body).fault is Fault.BAD_REQUEST


def test_endless_wrapping_is_cut_short():
    assert error_of(500, '{"error":' * 100_000).fault is Fault.UNAVAILABLE
    assert error_of(500, '{"error":' * 500 + "1" + "}" * 500).fault is Fault.UNAVAILABLE


def test_an_error_that_echoes_a_large_state_is_judged_by_its_status_alone(shared_upstream):
    shared_upstream.script.append(Says(422, {"detail": [{"loc": [], "msg": "Bad", "input": [[]] * 100_000}]}))
    error = ask(connect(TypeSafe, shared_upstream.url))
    assert (error.fault, error.inferred, error.said) == (Fault.BAD_REQUEST, True, "")


def test_a_data_policy_is_named(shared_upstream):
    message = "No endpoints available matching your guardrail restrictions and data policy. Configure it."
    shared_upstream.script.append(Says(404, {"error": {"code": 404, "message": message}}))
    hint = ask(connect(OpenRouter, shared_upstream.url)).hint
    assert "data_collection" in hint and "privacy" in hint and "base_url" not in hint


def test_missing_probabilities_are_named_and_paid_for(shared_upstream):
    spoilt = {"answers": {"q": {"type": "choice", "choice": "a"}}, "usage": {"cost": 0.00001176}}
    shared_upstream.script.append(lambda reply: reply | spoilt)
    error = ask(connect(OpenRouter, shared_upstream.url))
    assert "`probabilities`" in error.hint and error.billed.usage.cost_usd == Decimal("0.00001176")


@pytest.mark.parametrize("adapter", ADAPTERS)
@pytest.mark.parametrize(
    ("status", "rest"), [(200, {"answers": [float("nan")]}), (200, {"model": 7}), (500, {"error": "Broke"})]
)
def test_a_useless_reply_keeps_its_cost(shared_upstream, adapter, status, rest):
    shared_upstream.script.append(Says(status, {"usage": {"prompt_tokens": 400}, **rest}))
    error = ask(connect(adapter, shared_upstream.url))
    assert (error.billed.usage.input_tokens, error.possibly_billed) == (400, False)
