"""A fake provider that costs a few microseconds a call, so that it leaves the machine to the gateway."""

import asyncio
import random
from collections import deque
from collections.abc import Callable
from time import monotonic
from typing import Any

import httptools

from benchmarks.workload import reply_body

FAULTS = {
    "529": (529, b"", b"{}"),
    "429": (429, b"", b"{}"),
    "429 with Retry-After": (429, b"retry-after: 5\r\n", b"{}"),
    "html": (200, b"", b"<!doctype html><title>Welcome</title>"),
}


class Upstream:
    def __init__(self, delay: float = 0.0) -> None:
        self.delay = delay
        self.varying_delay: Callable[[], float] | None = None  # in place of `delay`
        self.fault: str | None = None  # one of FAULTS, or "hung"
        self.fault_share = 1.0
        self.most_per_second: int | None = None
        self.calls = self.answered = self.port = 0
        self.sockets: set[asyncio.Transport] = set()
        self._recent: deque[float] = deque()

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    async def start(self) -> "Upstream":
        loop = asyncio.get_running_loop()
        self._server = await loop.create_server(lambda: _Socket(self), "127.0.0.1", self.port, backlog=4096)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    def stop(self) -> None:
        self._server.close()
        for socket in list(self.sockets):
            socket.abort()

    def respond(self, request: bytes) -> bytes | None:
        self.calls += 1
        fault = self.fault if self.fault and random.random() < self.fault_share else None
        fault = "429" if self._is_over_its_limit() else fault
        if fault == "hung":
            return None
        self.answered += fault is None
        status, headers, body = FAULTS[fault] if fault else (200, b"", reply_body(request))
        head = b"HTTP/1.1 %d -\r\ncontent-type: application/json\r\ncontent-length: %d\r\n" % (status, len(body))
        return b"%b%b\r\n%b" % (head, headers, body)

    def _is_over_its_limit(self) -> bool:
        if self.most_per_second is None:
            return False
        self._recent.append(monotonic())
        while self._recent[0] <= self._recent[-1] - 1:
            self._recent.popleft()
        return len(self._recent) > self.most_per_second


class Collector(Upstream):
    """Takes exported spans, and drops them."""

    def respond(self, request: bytes) -> bytes:
        self.calls += 1
        return b"HTTP/1.1 200 -\r\ncontent-length: 0\r\n\r\n"


class _Socket(asyncio.Protocol):
    def __init__(self, upstream: Upstream) -> None:
        self._upstream = upstream
        self._parser = httptools.HttpRequestParser(self)
        self._body = b""

    def connection_made(self, transport: Any) -> None:
        self._transport = transport
        self._upstream.sockets.add(transport)

    def connection_lost(self, _: Exception | None) -> None:
        self._upstream.sockets.discard(self._transport)

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def on_body(self, part: bytes) -> None:
        self._body += part

    def on_message_complete(self) -> None:
        request, self._body = self._body, b""
        response = self._upstream.respond(request) if request else b"HTTP/1.1 404 -\r\ncontent-length: 0\r\n\r\n"
        delay = self._upstream.varying_delay() if self._upstream.varying_delay else self._upstream.delay
        if response is not None and delay:
            asyncio.get_running_loop().call_later(delay, self._write, response)
        elif response is not None:
            self._write(response)

    def _write(self, response: bytes) -> None:
        if not self._transport.is_closing():
            self._transport.write(response)
