import pytest

from tests.support.site import outcome
from tests.support.upstream import HANG, HTML, Says

INLINE = {"branches": {"sales": "Buying", "help": "Problems"}, "default": "reception"}


def route(gateway, text, path="/v1/route/support-desk", **fields):
    return gateway.post(path, json={"messages": [{"role": "user", "content": text}], **fields})


def test_picked(shared_gateway):
    answer = route(shared_gateway, "delivery").json()
    assert answer.pop("id").startswith("dec_") and answer.pop("costUsd") > 0
    assert answer == {
        "branch": "delivery",
        "status": "picked",
        "reason": None,
        "choice": "delivery",
        "confidence": 0.88,
        "probabilities": {"billing": 0.04, "delivery": 0.92, "other": 0.04},
    }


def test_low_confidence_takes_a_default_that_need_not_be_a_branch(shared_gateway):
    answer = route(shared_gateway, "help, unclear", "/v1/route", **INLINE).json()
    assert (answer["branch"], answer["status"], answer["choice"]) == ("reception", "low_confidence", "help")
    assert route(shared_gateway, "help, unclear", "/v1/route", **INLINE, minConfidence=0.2).json()["branch"] == "help"


def test_ask_human(shared_gateway):
    answer = route(shared_gateway, "unclear").json()
    assert (answer["branch"], answer["status"], len(answer["options"])) == (None, "ask_human", 3)
    assert answer["options"][0] == {"number": 1, "name": "billing", "description": "Charges, invoices and refunds"}


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        (Says(500), "unavailable"),
        (Says(401), "provider_key"),
        (Says(429, headers={"retry-after": "60"}), "provider"),
        (Says(403, "<html>"), "content_blocked"),
        (HTML, "malformed"),
        (HANG, "timeout"),
    ],
)
def test_no_failure_of_the_provider_fails_a_route(site, upstream, step, reason):
    gateway, upstream.otherwise = site.serve(timeout=1), step
    response = route(gateway, "billing")
    answer = response.json()
    assert (response.status_code, answer["branch"], answer["status"]) == (200, "other", "unavailable")
    assert answer["reason"] == reason
    assert gateway.metric("decide_requests_total", api="route", reason=reason) == 1


def test_the_model_reads_the_last_user_message_and_the_last_reply(shared_gateway, shared_upstream):
    messages = [
        {"role": "system", "content": "Be brief"},
        {"role": "user", "content": "An old question"},
        {"role": "assistant", "content": [{"type": "text", "text": "Which order?"}, {"type": "tool_use", "id": "1"}]},
        {"role": "user", "content": [{"type": "text", "text": "Order 7"}, {"type": "image_url"}, "is late"]},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "2"}]},
        {"role": "tool", "content": "Shipped", "tool_call_id": "2"},
        {"role": "user", "content": [{"type": "tool_result", "content": "Shipped"}]},
    ]
    assert shared_gateway.post("/v1/route/support-desk", json={"messages": messages}).status_code == 200
    assert shared_upstream.calls[0].body["state"] == [
        {"role": "assistant", "content": "Which order?"},
        {"role": "user", "content": "Order 7\nis late"},
    ]


def test_a_callers_own_mistake_is_an_error(shared_gateway, shared_upstream):
    malformed = (400, "invalid_request", "malformed")
    assert outcome(shared_gateway.post("/v1/route/support-desk", json={"messages": []})) == malformed
    assert outcome(route(shared_gateway, [{"type": "image_url"}])) == malformed
    assert outcome(route(shared_gateway, "x", "/v1/route", branches=["a", "b"])) == malformed
    assert outcome(route(shared_gateway, "x", "/v1/route/next-step")) == malformed
    assert outcome(route(shared_gateway, "x", "/v1/route/absent")) == (404, "invalid_request", "not_found")
    body = {"messages": [{"role": "user", "content": "x"}], **INLINE}
    pinned = shared_gateway.post("/v1/route", json=body, headers={"authorization": "Bearer key-of-pinned"})
    assert outcome(pinned) == (403, "unauthorized", "questions_not_allowed") and not shared_upstream.calls


def test_a_router_without_other_gets_a_warning(site):
    (site.schemas / "narrow.v1.yaml").write_text("branches: [sales, help]\ndefault: help\n")
    (warning,) = site.serve().log("`other`")
    assert "narrow.v1.yaml" in warning["event"]


def test_a_safeguard_spelt_as_in_a_file_is_refused_and_not_ignored(shared_gateway):
    assert "`onLowConfidence`" in route(shared_gateway, "x", "/v1/route", **INLINE, on_low_confidence="ask_human").text
    assert "`minConfidence`" in shared_gateway.decide(min_confidence=0.99).text
    assert shared_gateway.decide({"min_confidence": 1}).status_code == 200
