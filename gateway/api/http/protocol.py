"""How one connection speaks HTTP/1.1, and when the server hangs up on a caller who has stalled."""

import asyncio
from collections.abc import Awaitable, Callable
from math import inf
from time import monotonic
from typing import Any, cast

from litestar.types import HTTPScope, Receive, Send
from uvicorn import Config
from uvicorn.protocols.http.zttp_impl import ZttpProtocol

from gateway.api.http.response import LARGE_REPLY_BYTES

App = Callable[[HTTPScope, Receive, Send], Awaitable[None]]


class HttpProtocol(ZttpProtocol):
    """A caller has as long to send a request, or to read a reply, as it may stay idle. uvicorn limits only the last.

    httptools loses the body of a request with `Upgrade: h2c`, and h11 makes a cache hit half as costly again.
    zttp's makers call it experimental, so tests/server/test_http.py holds it to HTTP's rules.
    """

    def __init__(self, config: Config, app_state: dict[str, Any], **others: Any) -> None:
        self._caller = _Waits()
        self._patience = config.timeout_keep_alive
        super().__init__(config=config, app_state=app_state | {"waits": self._caller}, **others)

    def connection_made(self, transport: Any) -> None:
        super().connection_made(cast(asyncio.Transport, _JoinedWrites(transport)))
        self._hang_up_if_stalled(transport)

    def pause_writing(self) -> None:
        super().pause_writing()
        self._caller.to_read = monotonic()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._caller.to_read = inf

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._next_check.cancel()

    def _hang_up_if_stalled(self, transport: asyncio.Transport) -> None:
        waited = max(0, monotonic() - min(self._caller.to_send, self._caller.to_read))
        if waited >= self._patience:
            transport.abort()
        else:
            loop = asyncio.get_running_loop()
            self._next_check = loop.call_later(self._patience - waited, self._hang_up_if_stalled, transport)


class _JoinedWrites:
    """Sends what one turn of the loop writes in one packet: uvicorn writes a reply's head and its body apart."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._loop = asyncio.get_running_loop()
        self._unsent = b""
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if data and not self._unsent:
            self._loop.call_soon(self._send)
        self._unsent += data
        if len(self._unsent) > LARGE_REPLY_BYTES:  # the socket must know of it now, to make its writer wait
            self._send()

    def close(self) -> None:
        self._send()
        self._transport.close()

    def _send(self) -> None:
        if not self._transport.is_closing():
            self._transport.write(self._unsent)
        self._unsent = b""


class _Waits:
    """Since when the server has waited for the caller to send, and to read. Infinity means that it is not waiting."""

    def __init__(self) -> None:
        self.to_send = monotonic()
        self.to_read = inf


class StallTracking:
    """Wraps the application, to tell `HttpProtocol` when the caller has sent all and is the one who waits."""

    def __init__(self, app: App) -> None:
        self._app = app

    async def __call__(self, scope: HTTPScope, receive: Receive, send: Send) -> None:
        waits: _Waits = scope["state"]["waits"]

        async def receive_and_note() -> Any:
            message = await receive()
            if not message.get("more_body"):
                waits.to_send = inf
            return message

        waits.to_send = monotonic()
        try:
            await self._app(scope, receive_and_note, send)
        finally:
            waits.to_send = monotonic()
