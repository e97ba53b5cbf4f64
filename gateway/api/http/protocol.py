"""How one connection speaks HTTP/1.1."""

import asyncio
from typing import Any, Literal, cast

from uvicorn.protocols.http.zttp_impl import ZttpProtocol

from gateway.api.http.body import UPLOAD_SECONDS

_Task = Literal["sending", "reading"]


class HttpProtocol(ZttpProtocol):
    """uvicorn's zttp protocol, which here also hangs up on a caller who never finishes a request or reads a reply.

    httptools loses the body of a request with `Upgrade: h2c`, and h11 makes a cache hit half as costly again.
    zttp's makers call it experimental, so tests/server/test_http.py holds it to HTTP's rules.
    """

    patience: float = UPLOAD_SECONDS + 5  # so that a handler which is reading a body answers 408 first

    def connection_made(self, transport: Any) -> None:
        super().connection_made(cast(asyncio.Transport, _JoiningTransport(transport, self.loop)))
        self._deadlines: dict[_Task, asyncio.TimerHandle] = {}
        self._start_deadline("sending")

    def data_received(self, data: bytes) -> None:
        earlier = self.cycle
        super().data_received(data)
        request = self.cycle
        is_being_answered = request is not None and not request.more_body and not request.response_complete
        if is_being_answered or request is not earlier:
            self._end_deadline("sending")
        if not is_being_answered:
            self._start_deadline("sending")

    def pause_writing(self) -> None:
        super().pause_writing()
        self._start_deadline("reading")

    def resume_writing(self) -> None:
        super().resume_writing()
        self._end_deadline("reading")

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        for deadline in self._deadlines.values():
            deadline.cancel()

    def _start_deadline(self, task: _Task) -> None:
        if task not in self._deadlines:
            self._deadlines[task] = self.loop.call_later(self.patience, self.transport.abort)

    def _end_deadline(self, task: _Task) -> None:
        if deadline := self._deadlines.pop(task, None):
            deadline.cancel()


class _JoiningTransport:
    """Holds a write until the next one, or the loop's next turn, so that a reply's head and body are one packet."""

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self.is_closing = transport.is_closing
        self._transport = transport
        self._loop = loop
        self._held = b""

    def write(self, data: bytes) -> None:
        if self._held:
            self._held += data
            self._flush()
        elif data:
            self._held = data
            self._loop.call_soon(self._flush)

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        held, self._held = self._held, b""
        if held and not self.is_closing():
            self._transport.write(held)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)
