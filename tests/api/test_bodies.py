"""One workspace's bodies, however large, slow or many, cost only itself. benchmarks/large_bodies.py has the times."""

import asyncio
import gzip
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.json import Decoder

from gateway.api.http import body
from gateway.api.http.fair_share import ParsingThread
from gateway.domain.errors import GatewayError, Reason
from tests.api.ways_in import FORMATS, request
from tests.support import needs
from tests.support.process import eventually
from tests.support.site import outcome
from tests.support.wire import Wire, head

MEGABYTE = 1_000_000
GZIP = {"content-encoding": "gzip"}
OVERLOADED = (429, "rate_limited", "overloaded")
PATHS = [*(request(api, "x")[0] for api in FORMATS), "/v1/route", "/v1/tools/decide", "/mcp"]


@pytest.fixture(scope="module")
def gateway(shared_site):
    """Each workspace may hold 10 MB, which is three bodies of a megabyte."""
    one_request = {"rate_limit": {"requests_per_second": 0.001, "burst": 1}}
    others = {"limited": one_request, "once": one_request, "other": {}, "reader": {}}
    settings = {"others": others, "top": {"limits": {"waiting_bytes": 10 * MEGABYTE}}, "cache": {"ttl": 0}}
    gateway = shared_site.serve(**settings)
    gateway.decide(key="key-of-limited").raise_for_status()
    return gateway


def send(gateway, path, content, key="key-of-support", **headers):
    headers |= {"authorization": f"Bearer {key}", "accept": "application/json", "content-type": "application/json"}
    return gateway.post(path, content=content, headers=headers)


def is_refused_while_another_is_served(gateway, key="key-of-support"):
    """It sends no body, so it takes up no room of its own for longer than the check."""
    with Wire(gateway.url, head(f"content-length: {MEGABYTE}", "expect: 100-continue", key=key)) as probe:
        status = probe.reply()[0]
    return status == 429 and gateway.decide("x" * MEGABYTE, key="key-of-other").status_code == 200


@pytest.mark.parametrize("path", PATHS)
def test_a_small_gzip_of_a_million_arrays_is_refused_unparsed(gateway, path):
    bomb = gzip.compress(b'{"state": [' + b"[[]]," * 800_000 + b"not JSON")
    refused = send(gateway, path, bomb, **GZIP)
    assert refused.status_code == 413 and "JSON keys and values" in refused.text


@pytest.mark.parametrize("path", PATHS)
def test_past_its_rate_limit_a_workspace_cannot_have_a_costly_body_parsed(gateway, path):
    for content, headers in ((b"not gzip", GZIP), (b"not JSON" * 10_000, {}), (iter([b"not JSON" * 10_000]), {})):
        refused = send(gateway, path, content, "key-of-limited", **headers)
        assert refused.status_code == 429 and int(refused.headers["retry-after"]) > 0


def test_a_costly_call_over_mcp_counts_once_against_the_rate_limit(gateway):
    params = {"name": "decide_triage", "arguments": {"context": "x" * 100_000}}
    call = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    listing = iter([b'{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}'])
    assert send(gateway, "/mcp", listing, "key-of-once").json()["result"]["tools"]
    assert send(gateway, "/mcp", call, "key-of-once").json()["result"]["isError"] is False
    assert send(gateway, "/mcp", call, "key-of-once").status_code == 429


def test_a_pinned_router_still_gives_its_default_for_a_body_that_it_will_not_read(gateway):
    answer = send(gateway, "/v1/route/support-desk", b"unread", "key-of-limited", **GZIP).json()
    assert (answer["branch"], answer["reason"]) == ("other", "workspace")


@pytest.mark.parametrize("path", ["/v1/decide", "/mcp", "/v1/decisions/any/feedback"])
def test_unfinished_uploads_count_against_their_workspace_until_they_end(gateway, path):
    chunk = b"%x\r\n%b\r\n" % (MEGABYTE, bytes(MEGABYTE))

    def is_refused_beside_an_upload():
        with Wire(gateway.url, head("transfer-encoding: chunked", path=path) + chunk * 3):
            time.sleep(0.2)  # if the upload is read second, it is the one that is refused
            return is_refused_while_another_is_served(gateway)

    eventually(is_refused_beside_an_upload)
    eventually(lambda: gateway.decide("x" * 3 * MEGABYTE).status_code == 200)


def test_calls_in_flight_count_at_their_inflated_size(gateway, shared_upstream):
    small = gzip.compress(json.dumps({"state": "x" * MEGABYTE}).encode())
    shared_upstream.open.clear()
    with ThreadPoolExecutor(3) as callers:
        try:
            held = [callers.submit(send, gateway, "/v1/decide/triage", small, **GZIP) for _ in range(3)]
            eventually(lambda: len(shared_upstream.calls) == 3)
            assert outcome(send(gateway, "/v1/decide/triage", small, **GZIP)) == OVERLOADED
        finally:
            shared_upstream.open.set()
    assert [call.result().status_code for call in held] == [200] * 3


def test_replies_that_are_not_read_count_against_their_workspace(gateway):
    questions = {"q": {"type": "yesNo", "instructions": "x" * 3 * MEGABYTE}}
    decision = gateway.decide(questions=questions, key="key-of-reader").json()["id"]
    reading = head(method="GET", path=f"/v1/decisions/{decision}", key="key-of-reader")
    with Wire(gateway.url, reading * 4):  # more than the system's buffers take
        eventually(lambda: is_refused_while_another_is_served(gateway, "key-of-reader"))
        with Wire(gateway.url, reading) as another:
            assert another.reply()[0] == 429
    eventually(lambda: not is_refused_while_another_is_served(gateway, "key-of-reader"))


def test_an_upload_that_stalls_gets_408_and_is_closed(gateway):
    needs.slow("it waits for the real deadline")
    with ExitStack() as stack:
        wires = [stack.enter_context(Wire(gateway.url, head("content-length: 9", path=it) + b"{")) for it in PATHS]
        assert [(wire.reply()[0], wire.is_closed()) for wire in wires] == [(408, True)] * len(PATHS)


@pytest.mark.parametrize(("pause", "limit"), [(60, "STALL_SECONDS"), (0.001, "UPLOAD_SECONDS")])
def test_a_body_may_neither_pause_nor_trickle_for_ever(monkeypatch, pause, limit):
    async def receive():
        await asyncio.sleep(pause)
        return {"type": "http.request", "body": b" ", "more_body": True}

    monkeypatch.setattr(body, limit, 0.05)
    with pytest.raises(GatewayError) as raised:
        asyncio.run(body.receive_body(receive, MEGABYTE, lambda size: None))
    assert raised.value.reason is Reason.SLOW_BODY


def test_workspaces_take_turns_on_the_parsing_thread():
    order, go = [], threading.Event()

    async def parse_all():
        thread = ParsingThread()
        jobs = [thread.run(name, lambda name=name: go.wait() and order.append(name)) for name in "aaab"]
        asyncio.get_running_loop().call_later(0.01, go.set)
        await asyncio.gather(*jobs)

    asyncio.run(parse_all())
    assert order == list("abaa")


@given(strings=st.lists(st.text('\\",:[{a', max_size=6), min_size=2, max_size=8), slice_bytes=st.integers(1, 9))
@settings(derandomize=True, database=None, deadline=None)
def test_punctuation_inside_strings_is_never_counted_as_values(strings, slice_bytes):
    text = json.dumps(strings).encode()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(body, "_SLICE_BYTES", slice_bytes)
        patch.setattr(body, "MAX_VALUES", len(strings))
        assert body.decode_body(Decoder(), text) == strings
        patch.setattr(body, "MAX_VALUES", len(strings) - 1)
        with pytest.raises(GatewayError, match="keys and values"):
            body.decode_body(Decoder(), text)
