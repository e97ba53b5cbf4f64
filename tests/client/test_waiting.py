"""The client's side of a hand-off, with the network replaced."""

import asyncio
import base64
import json
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from standardwebhooks import Webhook

from decide_client import AsyncClient, Client, DecideError, SchemaMismatch, _waiting, verify_webhook
from decide_client.testing import Stub
from tests.client.test_client import NextStep, Tone, Topic, Triage

SECRET = "whsec_" + base64.b64encode(b"a secret of 24 bytes....").decode()
OPEN = {"id": "dec_1", "status": "open", "dueAt": "2026-03-01T10:00:00Z"}
ANSWERED = OPEN | {"status": "answered", "value": {"topic": "bug", "tone": {"anger": 2, "leaving": True}}}
RIGHT = Triage(Topic.BUG, Tone(2, True))


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(_waiting, "_BETWEEN_POLLS", 0)


def test_the_stub_scripts_a_persons_answer_and_every_other_end():
    stub = Stub()
    stub.answer(Triage(Topic.OTHER, Tone(2, True)), unsure=["topic"], handoff=True)
    stub.person_answers(RIGHT, by="ana")
    stub.ask_human(["billing", "other"], handoff=True)
    stub.handoff_ends("expired")
    stub.fail("upstream", handoff=True)
    stub.handoff_ends("cancelled")
    client = stub.client()
    ended = client.wait_for_handoff(Triage, client.decide(Triage, "x").handoff)
    assert (ended.status, ended.value, ended.by) == ("answered", RIGHT, "ana")
    ended = client.wait_for_handoff(dict, client.route(["x"], schema="desk").handoff)
    assert (ended.status, ended.value) == ("expired", None)
    with pytest.raises(DecideError) as failed:
        client.decide(Triage, "x")
    assert client.cancel_handoff(failed.value.handoff).status == "cancelled"


def test_a_persons_answer_that_does_not_fit_the_type_is_a_mismatch():
    stub = Stub()
    stub.person_answers({"step": "cancel", "urgent": True})
    with pytest.raises(SchemaMismatch, match="cancel"):
        stub.client().wait_for_handoff(NextStep, "dec_1")
    with pytest.raises(ValueError, match="no hand-off"):
        stub.client().wait_for_handoff(NextStep, None)


def replying(*replies):
    queue, requests = [*replies], []

    def reply(request):
        requests.append(request)
        step = queue.pop(0) if len(queue) > 1 else queue[0]
        if isinstance(step, Exception):
            raise step
        return httpx.Response(step) if isinstance(step, int) else httpx.Response(200, json=step)

    return Client("http://stub.invalid", "", http=httpx.Client(transport=httpx.MockTransport(reply))), requests


def test_a_wait_outlasts_failures_that_may_pass():
    client, requests = replying(OPEN, httpx.ConnectError("down"), 503, 429, httpx.ReadTimeout("slow"), ANSWERED)
    assert client.wait_for_handoff(Triage, "dec_1").value == RIGHT
    assert {(it.url.params["wait"], it.extensions["timeout"]["read"]) for it in requests} == {("30", 45)}


@pytest.mark.parametrize(("status", "timeout", "outage"), [(404, None, 300), (503, 0, 300), (503, None, 0)])
def test_a_wait_gives_up(monkeypatch, status, timeout, outage):
    monkeypatch.setattr(_waiting, "_LONGEST_OUTAGE", outage)
    with pytest.raises(DecideError, match=str(status)):
        replying(status)[0].wait_for_handoff(dict, "dec_1", timeout)


def test_waits_keep_no_decision_from_its_turn():
    stub = Stub()
    stub.answer(RIGHT)

    async def main():
        is_waiting, has_decided = asyncio.Event(), asyncio.Event()

        async def reply(request):
            if "handoffs" not in request.url.path:
                return stub._reply(request)
            is_waiting.set()
            await has_decided.wait()
            return httpx.Response(200, json=ANSWERED)

        http = httpx.AsyncClient(transport=httpx.MockTransport(reply))
        client = AsyncClient("http://stub.invalid", "", http=http, max_concurrency=1)
        waiting = asyncio.create_task(client.wait_for_handoff(Triage, "dec_1"))
        await is_waiting.wait()
        async with asyncio.timeout(30):
            decision = await client.decide(Triage, "x")
        has_decided.set()
        return decision.value, (await waiting).value

    assert asyncio.run(main()) == (RIGHT, RIGHT)


def signed(age=0, secret=SECRET):
    at = datetime.now(UTC) - timedelta(seconds=age)
    body = json.dumps({"id": "evt_1", "type": "handoff.answered", "timestamp": at.isoformat(), "data": ANSWERED})
    signature = Webhook(secret).sign("evt_1", at, body)
    headers = {"Webhook-Id": "evt_1", "Webhook-Timestamp": str(int(at.timestamp())), "Webhook-Signature": signature}
    return body.encode(), headers


def test_only_a_fresh_webhook_that_the_secret_signed_is_believed():
    body, headers = signed()
    assert verify_webhook(body, headers, SECRET + "\n").handoff(Triage).value == RIGHT
    for refused in [(body.replace(b"bug", b"other"), headers), (body, {}), signed(age=400), signed(secret="b3RoZXI=")]:
        with pytest.raises(DecideError, match="unauthorized"):
            verify_webhook(*refused, SECRET)
