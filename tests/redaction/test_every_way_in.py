"""Nothing personal reaches a provider, the ledger or the log, however the state comes in."""

import asyncio
import hashlib
import json
import random
import uuid

import pytest

from tests.api import ways_in
from tests.api.test_mcp import over_stdio
from tests.redaction.texts import NEAR_MISSES
from tests.support.load import in_background
from tests.support.process import eventually
from tests.support.site import connection, outcome

REDACT = {"kinds": ["email", "phone", "card", "iban", "ip"], "patterns": {"member": r"M-\d{7}"}, "phone_region": "GB"}
VALUES = [
    "ana@example.com",
    "020 7946 0958",
    "4111 1111 1111 1111",
    "GB82WEST12345698765432",
    "203.0.113.7",
    "M-1234567",
]
PLACEHOLDERS = "<EMAIL_1>, <PHONE_1>, <CARD_1>, <IBAN_1>, <IP_1>, <MEMBER_1>"
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="


def message(opening="hello"):
    """A new one each time, so that the cache never answers."""
    return f"{opening} {'x'.join(uuid.uuid4().hex)}: {', '.join(VALUES)}"


@pytest.fixture(scope="module")
def gateway(shared_site):
    connections = {
        "main": connection(shared_site.upstream),
        "big": connection(shared_site.upstream, model="jev-1.13.0"),
    }
    usual = {"redact": REDACT, "record_state": True, "connections": ["main"]}
    shadow = {"next-step": {"mode": "shadow", "share": 1, "model": "jev-1.13.0"}}
    others = {
        "support": usual,
        "twice": usual | {"escalate": {"connection": "big"}, "rollouts": shadow, "audit": {"rate": 1}},
        "plain": {"connections": ["main"]},
        "stalling": usual | {"redact": {"patterns": {"slow": "(a|aa)+$"}}},
    }
    return shared_site.serve(connections, others=others)


@pytest.fixture
def assert_redacted(gateway, shared_site, shared_upstream):
    def check(calls=1):
        assert [PLACEHOLDERS in call.text for call in shared_upstream.calls] == [True] * calls
        gateway.get("/v1/usage")  # the records are written before any read
        stored = [path.read_bytes() for path in (shared_site.folder / "data").rglob("*") if path.is_file()]
        seen = b"".join([*stored, gateway.stderr.encode(), *(call.text.encode() for call in shared_upstream.calls)])
        assert not [value for value in VALUES if value.encode() in seen]

    return check


@pytest.mark.parametrize("api", ways_in.FORMATS)
@pytest.mark.parametrize("shape", [str, lambda text: {"ticket": [{"body": text}]}], ids=["text", "object"])
def test_each_format_with_every_character_escaped(gateway, assert_redacted, api, shape):
    text = message()
    path, body, headers = ways_in.request(api, shape(text))
    escaped = json.dumps(body).replace(text, "".join(f"\\u{ord(character):04x}" for character in text))
    assert gateway.post(path, content=escaped, headers=headers).status_code == 200
    assert_redacted()


def test_json_that_a_format_joins_into_text(gateway, assert_redacted):
    path, body, headers = ways_in.request("ai_sdk", {"body": message()})
    body["stateParts"].insert(0, {"type": "text", "text": "The ticket:"})
    assert gateway.post(path, content=json.dumps(body).replace("@", "\\u0040"), headers=headers).status_code == 200
    assert_redacted()


def test_routers_and_tools(gateway, assert_redacted):
    call = {"name": "decide_next-step", "arguments": {"context": message()}}
    for path, body in {
        "/v1/route/support-desk": {"messages": [{"role": "user", "content": [{"type": "text", "text": message()}]}]},
        "/v1/tools/decide_next-step": {"context": message()},
        "/v1/tools/decide": {"context": message(), "question": "It is urgent"},
        "/mcp": {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call},
    }.items():
        assert gateway.post(path, json=body, headers={"accept": "application/json, text/event-stream"}).is_success
    assert_redacted(4)


def test_mcp_over_stdio(shared_site, assert_redacted):
    async def call():
        async with over_stdio(shared_site, "--config", shared_site.config) as client:
            await client.call_tool("decide_next-step", {"context": message()})

    asyncio.run(call())
    assert_redacted()


def test_the_commands(shared_site, assert_redacted):
    cases = shared_site.folder / "cases.jsonl"
    cases.write_text(json.dumps({"state": message(), "gold": {"step": "refund"}}))
    for command in (
        ("ask", "next-step", message()),
        ("ask", "support-desk", message()),
        ("eval", "next-step", cases),
        ("batch", "next-step", cases, "--output", shared_site.folder / "decided.csv"),
    ):
        ran = shared_site.run(*command, "--workspace", "support")
        assert ran.code == 0, ran.stderr
    assert_redacted(4)


def test_an_escalation_a_shadow_and_an_audit(gateway, assert_redacted):
    assert gateway.decide(message("unclear"), key="key-of-twice").json()["escalated"]
    eventually(lambda: gateway.records("key-of-twice", purpose="shadow"))
    assert_redacted(3)


def test_the_digest_the_cache_and_the_record_know_only_the_redacted_state(gateway):
    first, second = (gateway.decide(f"Write to {name}@example.com").json() for name in ("ana", "ben"))
    record = gateway.get(f"/v1/decisions/{first['id']}").json()
    assert (record["state"], second["cache"]) == ("Write to <EMAIL_1>", "hit")
    assert record["stateDigest"] == hashlib.sha256(b'"Write to <EMAIL_1>"').hexdigest()


def test_images_are_refused(gateway, shared_upstream):
    parts = [{"type": "input_image", "image_url": f"data:image/png;base64,{PIXEL}"}]
    refused = ways_in.ask(gateway, "openai", input=[{"role": "user", "content": parts}])
    assert "cannot do in images" in refused.text and not shared_upstream.calls


def test_a_state_with_nothing_to_redact_reaches_the_provider_byte_for_byte_as_without_redaction(
    gateway, shared_upstream
):
    chance = random.Random(12)
    scalars = ["1.50", "-0.0", "1E+2", "12345678901234567890", "null", r'"\/\u00e9\ud83d\ude00\\n"', '"é<EMAIL_1>"']

    def written(depth):
        if depth == 0:
            return chance.choice(
                [*scalars, *(json.dumps(it, ensure_ascii=chance.random() < 0.5) for it in NEAR_MISSES)]
            )
        items = [written(chance.randrange(depth)) for _ in range(chance.randrange(1, 5))]
        pairs = (f'"{chance.choice("zya")}" : {item}' for item in items)  # keys come in any order, and may repeat
        return chance.choice([f"[{', '.join(items)}]", f"{{{','.join(pairs)}}}"])

    for _ in range(40):
        body = f'{{"state": {written(3)}}}'
        for key in ("key-of-support", "key-of-plain"):
            headers = {"authorization": f"Bearer {key}", "cache-control": "no-store"}
            assert gateway.post("/v1/decide/next-step", content=body, headers=headers).status_code == 200
        assert shared_upstream.calls[-2].text == shared_upstream.calls[-1].text
    assert len(shared_upstream.calls) == 80


def test_a_pattern_that_never_ends_is_given_up_and_nothing_is_sent(gateway, shared_upstream):
    stalled = in_background(gateway.decide, "a" * 80 + "!", key="key-of-stalling")
    assert gateway.decide(message()).status_code == 200
    assert outcome(stalled.result())[2] == "unsupported" and len(shared_upstream.calls) == 1
