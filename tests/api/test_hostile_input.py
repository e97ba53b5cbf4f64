"""Seeded property tests: no request and no reply can crash the gateway or get a wrong answer through."""

import copy
import gzip
import json
import os
import socket
import sys
from urllib.parse import quote

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.api.ways_in import request
from tests.support.site import KEY, connection, outcome
from tests.support.upstream import Says

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

FEWER = 1 if os.environ.get("DECIDE_TEST_EVERYTHING") else 8  # CI tries every example
SEEDED = settings(derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
TEXT = st.text(st.characters(), max_size=8) | st.sampled_from(["", "a.b", "\0", "\ud83d", "choice", "noul", "0", "<i>"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from([10**400, 0.5, 1.0, -1, 2]) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)
QUESTIONS = {
    "a": {"type": "yesNo", "instructions": "x"},
    "b.c": {"type": "choice", "instructions": "x", "options": {"p": None, "q": "y"}},
    "b.d": {"type": "score", "instructions": "x", "levels": {"1": "low", "2": "high"}},
}
DECIDE = {"state": "x", "questions": QUESTIONS, "minConfidence": 0.5, "model": None, "options": {"longContext": False}}
MESSAGES = [{"role": "user", "content": [{"type": "text", "text": "x"}]}]
TOOL = {"context": "x", "question": "y", "options": ["p", {"name": "q"}]}
BODIES = {
    "/v1/decide": DECIDE,
    "/v1/decide/triage": DECIDE,
    "/v1/systemone": {
        "state": ["<i>"],
        "model": "jev-latest",
        "questions": {"a": {"type": "score", "criteria": ["x", "y"]}, "b": {"type": "box", "instructions": "x"}},
        "assets": {"<i>": {"type": "image", "format": "png", "data_base64": "YWJj"}},
    },
    "/v1/route": {"messages": MESSAGES, "branches": ["p", "q"], "default": "p", "onLowConfidence": "ask_human"},
    "/v1/route/support-desk": {"messages": MESSAGES},
    "/v1/ag-ui": {"threadId": "t", "runId": "r", "forwardedProps": {"hashbrown": {"decision": DECIDE}}},
    "/v1/tools/decide": TOOL,
    "/mcp": {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": "decide", "arguments": TOOL, "_meta": {"runId": "r"}},
    },
    "/v1/decisions/{id}/feedback": {"value": {"topic": "bug", "tone": {"anger": 1}}},
}
IMAGE = {"type": "file", "mediaType": "image/png", "data": {"type": "data", "data": "iVBORw=="}}
IMAGE_URL = "data:image/png;base64,iVBORw=="
WITH_ROOM_FOR_IMAGES = {
    "/api/alpha/decisions": request("openrouter", [{"type": "image_url", "image_url": {"url": IMAGE_URL}}, IMAGE])[1]
    | {"provider": {"zdr": False}, "user": "u", "session_id": "s"},
    "/v1/decisions": request("openai", "x")[1]
    | {
        "input": [
            {"role": "user", "content": [{"type": "input_json", "data": {}}]},
            {"type": "function_call_output", "output": [{"type": "input_image", "image_url": IMAGE_URL}]},
        ]
    },
    "/v4/ai/decision-model": request("ai_sdk", "x")[1]
    | {"stateParts": [{"type": "json", "value": {}}, IMAGE], "providerOptions": {"gateway": {"user": "u"}}},
}
HEADERS = {"typesafe-danger-zone-images": "true", "accept": "application/json", "content-type": "application/json"}
CALLERS_STATUSES = {200, 400, 404, 413, 422}


def places(node):
    for key, item in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        yield node, key
        yield from places(item)


def damaged(data, sound):
    """A sound document with a part or two replaced, renamed or removed: random JSON alone gets nowhere."""
    holder = [copy.deepcopy(sound)]
    for _ in range(data.draw(st.integers(1, 2))):
        parent, key = data.draw(st.sampled_from([*places(holder)][::-1]))
        harm = data.draw(st.sampled_from(["replace", "replace", "remove", "rename"]))
        if harm == "replace" or parent is holder:
            parent[key] = data.draw(JSON)
        elif harm == "rename" and isinstance(parent, dict):
            parent[data.draw(TEXT)] = parent.pop(key)
        else:
            del parent[key]
    return holder[0]


@pytest.mark.parametrize("route", BODIES | WITH_ROOM_FOR_IMAGES)
@given(data=st.data())
@settings(SEEDED, max_examples=150 // FEWER)
def test_any_body_gets_a_documented_status(shared_gateway, route, data):
    body = json.dumps(damaged(data, (BODIES | WITH_ROOM_FOR_IMAGES)[route])).encode()
    if data.draw(st.integers(0, 9)) == 9:
        cut = data.draw(st.integers(0, len(body)))
        body = body[:cut] + data.draw(st.binary(max_size=3)) + body[cut + 1 :]
    path = route.format(id=shared_gateway.decide("x", "triage").json()["id"]) if "{" in route else route
    response = shared_gateway.post(path, content=body, headers=HEADERS)
    assert response.status_code in CALLERS_STATUSES | ({202} if route == "/mcp" else set()), response.text
    assert '"internal"' not in response.text and "crash" not in shared_gateway.stderr


@given(
    route=st.sampled_from(["decisions", "decisions/", "runs", "runs/", "usage", "schemas/", "tools", "models"]),
    tail=st.binary(max_size=6),
    query=st.dictionaries(
        st.sampled_from(["limit", "cursor", "since", "until", "by", "format"]),
        st.text(max_size=5) | st.sampled_from(["0001-01-01", "9999-12-31T23:59-23:00", "dec_é", "after:x", "day", "²"]),
        max_size=2,
    ),
)
@settings(SEEDED, max_examples=300 // FEWER)
def test_any_path_and_query_gets_a_documented_status(shared_gateway, route, tail, query):
    response = shared_gateway.get(f"/v1/{route}{quote(tail, '') * route.endswith('/')}", params=query)
    assert response.status_code in CALLERS_STATUSES, response.text


@pytest.mark.parametrize("provider", ["typesafe", "openrouter", "openai", "systemone"])
def test_any_reply_gives_a_checked_answer_or_a_typed_error(site, upstream, provider):
    model = {"model": "open-model"} if provider == "systemone" else {}
    gateway = site.serve({"main": connection(upstream, provider, retries=0, **model)}, cache={"ttl": 0})
    sound = []
    upstream.script.append(lambda reply: sound.append(reply) or reply)
    gateway.decide(questions=QUESTIONS)
    error = {"error": {"code": 400, "message": "HTTP 400: {}", "metadata": {}}, "detail": [{"loc": [], "msg": "x"}]}

    @given(data=st.data(), status=st.sampled_from([200] * 8 + [201, 302, 400, 403, 404, 422, 500]))
    @settings(SEEDED, max_examples=250 // FEWER)
    def check(data, status):
        upstream.otherwise = Says(status, json.dumps(damaged(data, sound[0] if status == 200 else error)))
        response = gateway.decide(questions=QUESTIONS)
        answer = response.json()
        if response.status_code != 200:
            assert answer["reason"] != "internal" and "adapter failed" not in answer["message"], gateway.log()[-1]
            return
        value, meta = answer["value"], answer["meta"]
        assert value["a"] == (meta["a"]["probability"] >= 0.5) and 0 <= meta["a"]["probability"] <= 1
        assert meta["b.c"]["probabilities"][value["b"]["c"]] >= 0.49 and value["b"]["d"] in (1, 2)
        for it in (meta["b.c"], meta["b.d"]):
            assert 0 <= it["confidence"] <= 1 and sum(it["probabilities"].values()) == pytest.approx(1, abs=0.021)
        assert answer["costUsd"] is None or answer["costUsd"] >= 0

    check()


@pytest.mark.parametrize("route", [*BODIES])
def test_a_body_past_the_limit_is_refused_before_it_is_sent(shared_gateway, route):
    with socket.create_connection(("127.0.0.1", int(shared_gateway.url.rpartition(":")[2])), 10) as caller:
        head = f"POST {route.format(id='x')} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {KEY}\r\n"
        caller.sendall(f"{head}content-length: {4 * 2**20 + 1}\r\n\r\n".encode())
        assert caller.recv(4096).startswith(b"HTTP/1.1 413")


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (lambda: iter([b" " * 2**20] * 5), "identity"),
        (lambda: gzip.compress(b" " * 2**27, 1), "gzip"),
        (lambda: zstd.compress(b" " * 2**27), "zstd"),
    ],
)
def test_chunked_bodies_and_compression_bombs_are_held_to_the_limit(shared_gateway, content, encoding):
    refused = shared_gateway.post("/v1/decide/triage", content=content(), headers={"content-encoding": encoding})
    assert outcome(refused) == (413, "invalid_request", "too_large")
