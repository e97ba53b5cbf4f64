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
from gateway.workspaces.keys import Caller, Scope
from gateway.workspaces.workspace import Workspace

T = TypeVar("T")

# A body is parsed on the event loop if it is small, or has few values and is not huge. Either takes under 1 ms.
_SMALL_BYTES = 16 * 1024
_FEW_VALUES = 4000
_HUGE_BYTES = 256 * 1024

_COPIES = 3  # a body is also held as the provider's request, and in that socket's buffer


class Shared:
    """What all the requests to one gateway share."""

    def __init__(self, service: Service) -> None:
        self.service = service
        self.memory = BodyMemory()
        self.parsing = ParsingThread()
        self.questions = QuestionCache()


class Exchange:
    """`close` must be called when the response has been sent."""

    __slots__ = ("_held", "_holder", "config", "echo", "headers", "name", "receive", "scope", "send", "shared")

    def __init__(self, shared: Shared, scope: HTTPScope, receive: Receive, send: Send) -> None:
        self.shared = shared
        self.config = shared.service.config  # one request sees one config, whatever is reloaded meanwhile
        self.scope = scope
        self.receive = receive
        self.send = send
        self.headers = headers.combined(scope["headers"])
        self.name = ""  # the schema or tool that the path of a decision route names
        self.echo: Any = None  # what a format has read from the request and must repeat in its answer
        self._holder, self._held = "", 0

    def caller(self, scope: Scope | None = "decide") -> Caller:
        workspace = headers.text(self.headers, b"decide-workspace")
        return self.config.keyring.identify(headers.bearer_key(self.headers), scope, workspace)

    def context(self) -> Context:
        return headers.context(self.headers)

    def has_small_body(self) -> bool:
        """Whether that is certain before any of it is read."""
        length = headers.declared_length(self.headers)
        return length is not None and length <= _SMALL_BYTES and b"content-encoding" not in self.headers

    async def read_body(self, workspace: str, parse: Callable[[bytes], T], limit: int | None = None) -> T:
        """Receive the body at that workspace's expense, and parse it."""
        self._holder, limit = workspace, limit or self.config.limits.body_bytes
        length = headers.declared_length(self.headers) or 0
        if length > limit:
            raise too_large(limit)
        self._hold(length)
        body = await receive_body(self.receive, limit, self._hold)
        encoding = self.headers.get(b"content-encoding", b"").lower()
        if encoding not in (b"", b"identity"):
            body = await self._decompress(body, encoding, limit)
        return await self.parse(body, parse)

    async def parse(self, text: bytes, parse: Callable[[bytes], T]) -> T:
        """Parse the body or a part of it, on another thread unless that is cheap."""
        if len(text) <= _SMALL_BYTES or (len(text) <= _HUGE_BYTES and estimate_values(text) <= _FEW_VALUES):
            return parse(text)
        return await self.shared.parsing.run(self._holder, lambda: parse(text))

    def questions(self, workspace: Workspace, reader: Callable[[bytes, int], T], text: Raw) -> T:
        return self.shared.questions.read(workspace.name, reader, bytes(text), self.config.limits.questions)

    def close(self) -> None:
        if self._held:
            self.shared.memory.release(self._holder, self._held)

    async def _decompress(self, body: bytes, encoding: bytes, limit: int) -> bytes:
        plain = decompressed(body, encoding, min(limit, _HUGE_BYTES)) if len(body) <= _HUGE_BYTES else None
        if plain is None:
            plain = await self.shared.parsing.run(self._holder, lambda: decompressed(body, encoding, limit))
        if plain is None:
            raise too_large(limit)
        self._hold(len(plain))
        return plain

    def _hold(self, body_bytes: int) -> None:
        if (size := body_bytes * _COPIES) > self._held:
            self.shared.memory.grow(self._holder, self._held, size, self.config.limits.waiting_bytes)
            self._held = size
