"""The server keeps HTTP's rules, with real clients and with requests written by hand."""

import asyncio
import json
import subprocess
import threading
import time
from pathlib import Path

import pytest
import uvicorn

from gateway.api.http.protocol import HttpProtocol, StallTracking
from gateway.api.http.response import send_body
from tests.support import needs
from tests.support.process import eventually
from tests.support.site import KEY
from tests.support.wire import Wire, head

BODY = b'{"state": "refund"}'
LENGTH = f"content-length: {len(BODY)}"
CHUNKED = "transfer-encoding: chunked"


@pytest.fixture
def url(shared_gateway, shared_upstream):
    return shared_gateway.url


def post(state, *lines):
    body = json.dumps({"state": state}).encode()
    return head(f"content-length: {len(body)}", *lines) + body


def step(reply):
    status, _, body = reply
    assert status == 200, body
    return json.loads(body)["value"]["step"]


def test_javas_own_client(url, shared_gateway):
    source = Path(__file__).with_name("Post.java")
    command = [needs.program("java"), "-XX:TieredStopAtLevel=1", source, f"{url}/v1/decide/next-step", KEY, BODY]
    replies = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()
    assert [json.loads(reply)["value"]["step"] for reply in replies] == ["refund"] * 3
    assert "pgrade" not in shared_gateway.stderr


@pytest.mark.parametrize("flags", [["--http2"], ["--http1.0"], ["--http2", "-H", CHUNKED]], ids=" ".join)
def test_curl(url, flags):
    command = [needs.program("curl"), "-sS", "--noproxy", "*", "--oauth2-bearer", KEY, "-d", BODY, *flags]
    printed = subprocess.run([*command, f"{url}/v1/decide/next-step"], stdout=subprocess.PIPE, check=True).stdout
    assert json.loads(printed)["value"]["step"] == "refund"


def test_an_offer_to_upgrade_is_declined_and_the_connection_goes_on(url):
    with Wire(url) as wire:
        for protocol in ("h2c", "websocket", "TLS/1.2"):
            wire.send(post("lookup", "connection: Upgrade", f"upgrade: {protocol}"))
            assert step(wire.reply()) == "lookup"


def test_pipelined_requests_are_answered_in_order(url):
    refused = head(LENGTH, key="wrong") + BODY
    with Wire(url, post("human") + head(method="GET", path="/healthz") + refused + post("lookup")) as wire:
        first, health, refusal, last = (wire.reply() for _ in range(4))
    assert (step(first), health[0], refusal[0], step(last)) == ("human", 200, 401, "lookup")


def test_a_request_that_comes_a_byte_at_a_time(url):
    with Wire(url) as wire:
        for byte in post("human"):
            wire.send(bytes([byte]))
            time.sleep(0.001)
        assert step(wire.reply()) == "human"


def test_chunks_with_extensions_and_trailers(url):
    chunks = b'5;note=1\r\n{"sta\r\nE\r\nte": "lookup"}\r\n0\r\nchecksum: none\r\n\r\n'
    with Wire(url, head(CHUNKED) + chunks + post("human")) as wire:
        assert [step(wire.reply()), step(wire.reply())] == ["lookup", "human"]


def test_expect_continue_is_granted_only_to_a_request_that_will_be_read(url):
    with Wire(url, head(LENGTH, "expect: 100-continue")) as wire:
        assert wire.reply()[0] == 100
        wire.send(BODY)
        assert step(wire.reply()) == "refund"
    for key, length, status in (("wrong", LENGTH, 401), (KEY, "content-length: 5000000", 413)):
        with Wire(url, head(length, "expect: 100-continue", key=key)) as wire:
            assert wire.reply()[0] == status


def test_the_body_of_a_refused_request_is_never_read_as_a_request(url, shared_upstream):
    hidden = post("human")
    with Wire(url, head(f"content-length: {len(hidden)}", key="wrong")) as wire:
        assert wire.reply()[0] == 401
        wire.send(hidden + post("lookup"))
        assert step(wire.reply()) == "lookup" and len(shared_upstream.calls) == 1


@pytest.mark.parametrize(
    "opening", [head(LENGTH, version="1.0"), head(LENGTH, "connection: close")], ids=["1.0", "close"]
)
def test_a_connection_that_is_not_kept_alive_closes_after_its_reply(url, opening):
    with Wire(url, opening + BODY) as wire:
        assert step(wire.reply()) == "refund" and wire.is_closed()


MALFORMED = {
    "two lengths": head(LENGTH, "content-length: 5") + BODY,
    "a list of two lengths": head(f"{LENGTH}, 5") + BODY,
    "a length and chunks": head(LENGTH, CHUNKED) + b"13\r\n" + BODY + b"\r\n0\r\n\r\n",
    "a negative length": head("content-length: -1"),
    "a length with a sign": head("content-length: +19") + BODY,
    "a length past 64 bits": head(f"content-length: {2**64 + 19}") + BODY,
    "an unknown coding": head("transfer-encoding: rot13") + BODY,
    "a chunk size that is not a number": head(CHUNKED) + b"zz\r\n" + BODY,
    "a chunk longer than it says": head(CHUNKED) + b"2\r\n" + BODY + b"\r\n0\r\n\r\n",
    "a space before a colon": head("content-length : 19") + BODY,
    "a folded line": head(LENGTH, "note: a", " b") + BODY,
    "a null in a header": head(LENGTH, "note: a\0b") + BODY,
    "a bare carriage return": head(LENGTH, "note: a\rb") + BODY,
    "a path that is not ASCII": head(LENGTH, path="/v1/decide/é") + BODY,
    "a huge header": head(LENGTH, "note: " + "a" * 70_000) + BODY,
    "a header that never ends": head(LENGTH)[:-2] + b"note: " + b"a" * 70_000,
    "headers that never end": head(LENGTH)[:-2] + b"note: a\r\n" * 2000,
    "TLS": b"\x16\x03\x01\x02\x00\x01\x00\x01\xfc\x03\x03\r\n\r\n",
}


@pytest.mark.parametrize("fault", MALFORMED)
def test_malformed_http_gets_400_and_ends_the_connection(url, shared_gateway, shared_upstream, fault):
    with Wire(url, MALFORMED[fault]) as wire:
        assert wire.reply()[0] == 400 and wire.is_closed()
    assert not shared_upstream.calls and not any(line["level"] == "error" for line in shared_gateway.log())


@pytest.mark.parametrize(
    "request_bytes",
    [
        head(LENGTH, LENGTH) + BODY,
        head(LENGTH, "cookie: " + "a" * 8000, "note: \xe9") + BODY,
        head(f"Content-LENGTH:\t{len(BODY)} ", "content-type: text/plain") + BODY,
        head(LENGTH) + BODY + b"\r\n",
        head(LENGTH, path="/v1//decide/next-step/?a=b") + BODY,
        head(LENGTH, path="/v1/decide/next-step%401") + BODY,
        head(LENGTH, path="http://localhost/v1/decide/next-step") + BODY,
    ],
    ids=["a length twice", "a large cookie", "case and spaces", "a line after", "slashes", "escapes", "a whole URL"],
)
def test_unusual_but_valid_http_is_answered(url, request_bytes):
    with Wire(url, request_bytes) as wire:
        assert step(wire.reply()) == "refund"


def test_head_has_the_headers_of_get_and_no_body(url):
    paths = ["/healthz", "/v1/schemas", "/openapi.json"]
    with Wire(url) as wire:
        for path in paths:
            wire.send(head(method="HEAD", path=path) + head(method="GET", path=path))
            (status, headers, _), (_, _, body) = wire.reply(has_body=False), wire.reply()
            assert (status, int(headers["content-length"])) == (200, len(body))


@pytest.mark.parametrize(("path", "allowed"), [("/v1/decisions", "GET, POST"), ("/mcp", "POST"), ("/v1/usage", "GET")])
def test_a_wrong_method_is_told_the_right_ones(shared_gateway, path, allowed):
    response = shared_gateway.http.delete(path)
    assert (response.status_code, response.headers["allow"]) == (405, allowed)


def test_a_caller_that_leaves_mid_body_is_not_billed(url, shared_gateway, shared_upstream):
    Wire(url, head("content-length: 20", "decide-run-id: left") + BODY).close()
    eventually(lambda: any(line["run"] == "left" for line in shared_gateway.log("decision")))
    assert not shared_upstream.calls


async def plain_app(scope, receive, send):
    """It refuses /refuse unread. Otherwise it reads the body, and takes longer to answer than a caller may."""
    while scope["path"] != "/refuse" and (await receive()).get("more_body"):
        pass
    await asyncio.sleep(1.5 * (scope["path"] == "/slow"))
    body = bytes(32_000_000 if scope["path"] == "/large" else 1)
    await send({"type": "http.response.start", "status": 200, "headers": [(b"content-length", b"%d" % len(body))]})
    await send_body(send, body)


def test_a_caller_that_stalls_is_hung_up_on_but_one_that_waits_is_not():
    settings = {"port": 0, "lifespan": "off", "log_config": None, "timeout_keep_alive": 1}
    server = uvicorn.Server(uvicorn.Config(StallTracking(plain_app), http=HttpProtocol, **settings))
    threading.Thread(target=server.run, daemon=True).start()
    url = f"http://127.0.0.1:{eventually(lambda: server.started and server.servers[0].sockets[0].getsockname()[1])}"
    silent, half_body, refused = (
        Wire(url),
        Wire(url, head(LENGTH)),
        Wire(url, head("content-length: 999", path="/refuse")),
    )
    unread, waiting = Wire(url, head(path="/large")), Wire(url, head(path="/slow"))
    trickling = Wire(url, head()[:-2] + b"note: ")
    try:
        with pytest.raises(ConnectionError):
            eventually(lambda: trickling.send(b"a"))
        assert refused.reply()[0] == waiting.reply()[0] == 200
        assert silent.is_closed() and half_body.is_closed() and refused.is_closed()
        waiting.close()
        eventually(lambda: not server.server_state.connections)  # so the unread reply is given up, too
    finally:
        server.should_exit = True
        for wire in (silent, half_body, refused, unread, waiting, trickling):
            wire.close()
