"""One HTTP request, as the gateway's handlers see it."""

from collections.abc import Callable
from typing import Any, TypeVar

from litestar.types import HTTPScope, Receive, Send
from msgspec import Raw

from gateway.api.http import headers
from gateway.api.http.body import decompressed, estimate_values, receive_body, too_large
from gateway.api.http.fair_share import BodyMemory, ParsingThread
from gateway.api.http.question_cache import QuestionCache
from gateway.pipeline.context import Context
from gateway.service import Service
from gateway.workspaces.principal import Caller, Scope
from gateway.workspaces.workspace import Workspace

T = TypeVar("T")

# A body is parsed on the event loop if it is small, or has few values and is not huge. Either takes under 1 ms.
_SMALL_BYTES = 16 * 1024
_FEW_VALUES = 4000
_HUGE_BYTES = 256 * 1024

_COPIES = 3  # a body is also held in the form that it is made from or turned into, and in a socket's buffer


class Shared:
    """What all the requests to one gateway share."""

    def __init__(self, service: Service) -> None:
        self.service = service
        self.memory = BodyMemory()
        self.parsing = ParsingThread()
        self.questions = QuestionCache()


class Exchange:
    """`close` must be called when the response has been sent."""

    def __init__(self, shared: Shared, scope: HTTPScope, receive: Receive, send: Send) -> None:
        self.shared = shared
        self.config = shared.service.config  # one request sees one config, whatever is reloaded meanwhile
        self.scope = scope
        self.receive = receive
        self.send = send
        self.headers = headers.combined(scope["headers"])
        self.body_limit = self.config.limits.body_bytes
        self.name = ""  # the schema or tool that the path of a decision route names
        self.echo: Any = None  # what a format has read from the request and must repeat in its answer
        self.owner: str | None = None  # the workspace whose share of memory and CPU this takes, once that is known
        self._held = 0

    def caller(self, scope: Scope | None = "decide") -> Caller:
        workspace = headers.text(self.headers, b"decide-workspace")
        caller = self.config.keyring.identify(headers.bearer_key(self.headers), scope, workspace)
        self.owner = caller.workspace.name
        return caller

    def context(self) -> Context:
        return headers.context(self.headers)

    def has_small_body(self, received: bytes | None = None) -> bool:
        """Whether that is certain without decompressing it."""
        length = headers.declared_length(self.headers) if received is None else len(received)
        return length is not None and length <= _SMALL_BYTES and b"content-encoding" not in self.headers

    async def read_body(self, parse: Callable[[bytes], T]) -> T:
        """Receive the body, decompress it and parse it, at its owner's expense."""
        return await self.parse(await self.decompress(await self.receive_body()), parse)

    async def receive_body(self) -> bytes:
        length = headers.declared_length(self.headers) or 0
        if length > self.body_limit:
            raise too_large(self.body_limit)
        self.hold(length)
        start = b""
        if 0 < length <= _SMALL_BYTES:  # it nearly always comes whole, so it is spared a timer of its own
            message: Any = await self.receive()
            start = bytes(message.get("body", b""))
            if len(start) == length:
                return start
        return await receive_body(self.receive, self.body_limit, self.hold, start)

    async def decompress(self, body: bytes) -> bytes:
        encoding, limit = self.headers.get(b"content-encoding", b"").lower(), self.body_limit
        if encoding in (b"", b"identity"):
            return body
        plain = decompressed(body, encoding, min(limit, _HUGE_BYTES)) if len(body) <= _HUGE_BYTES else None
        if plain is None:  # it is too large to decompress on the loop
            plain = await self._on_thread(lambda: decompressed(body, encoding, limit))
        if plain is None:
            raise too_large(limit)
        self.hold(len(plain))
        return plain

    async def parse(self, text: bytes, parse: Callable[[bytes], T]) -> T:
        """Parse the body or a part of it, on another thread unless that is cheap."""
        if len(text) <= _SMALL_BYTES or (len(text) <= _HUGE_BYTES and estimate_values(text) <= _FEW_VALUES):
            return parse(text)
        return await self._on_thread(lambda: parse(text))

    def questions(self, workspace: Workspace, reader: Callable[[bytes, int], T], text: Raw) -> T:
        return self.shared.questions.read(workspace.name, reader, bytes(text), self.config.limits.questions)

    def hold(self, body_bytes: int) -> None:
        """Count a body of this size against the owner's limit, until `close`."""
        if self.owner is not None and (size := body_bytes * _COPIES) > self._held:
            self.shared.memory.grow(self.owner, self._held, size, self.config.limits.waiting_bytes)
            self._held = size

    def close(self) -> None:
        if self.owner is not None and self._held:
            self.shared.memory.release(self.owner, self._held)

    async def _on_thread(self, work: Callable[[], T]) -> T:
        assert self.owner is not None  # no body is read before its key is checked
        return await self.shared.parsing.run(self.owner, work)
