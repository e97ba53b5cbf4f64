"""One HTTP request and its response, as every endpoint sees them.

Litestar routes each request, and the endpoint then speaks plain ASGI. Litestar's request and response objects
cost more than the rest of a cache hit, and its body decoding is too lax for a gateway.
"""

from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import parse_qsl

import msgspec
from litestar.types import HTTPScope, Receive, Send
from msgspec import Struct

from gateway.api.http.body import read_body
from gateway.api.question_reader import QuestionReaders
from gateway.domain.errors import GatewayError
from gateway.domain.money import usd_text
from gateway.pipeline.ask import Arrival, Ask, CacheUse
from gateway.pipeline.context import checked_context
from gateway.pipeline.decision import Decision
from gateway.service import Service
from gateway.workspaces.keys import Caller, Scope
from gateway.workspaces.workspace import Workspace

Headers = list[tuple[bytes, bytes]]


class Response(Struct):
    body: bytes
    status: int = 200
    headers: Headers = []
    media_type: bytes = b"application/json"

    async def send(self, send: Send) -> None:
        headers = [(b"content-type", self.media_type), (b"content-length", b"%d" % len(self.body)), *self.headers]
        await send({"type": "http.response.start", "status": self.status, "headers": headers})
        await send({"type": "http.response.body", "body": self.body, "more_body": False})


class Exchange:
    __slots__ = ("config", "headers", "questions", "receive", "scope", "send", "service")

    def __init__(
        self, service: Service, questions: QuestionReaders, scope: HTTPScope, receive: Receive, send: Send
    ) -> None:
        self.service = service
        self.questions = questions
        self.config = service.config  # one request sees one config, whatever is reloaded meanwhile
        self.scope = scope
        self.receive = receive
        self.send = send
        self.headers = dict(scope["headers"])

    @property
    def key(self) -> bytes | None:
        scheme, _, key = self.headers.get(b"authorization", b"").partition(b" ")
        return key.strip() if scheme.lower() == b"bearer" else None

    @property
    def cache_use(self) -> CacheUse:
        directives = self.headers.get(b"cache-control")
        if directives is None:
            return "use"
        directives = directives.lower()
        return "skip" if b"no-store" in directives else "refresh" if b"no-cache" in directives else "use"

    @property
    def run(self) -> str:
        # Bytes that are not UTF-8 become unprintable, which the pipeline refuses by name.
        return self.headers.get(b"decide-run-id", b"").decode(errors="surrogateescape")

    def caller(self, scope: Scope | None = "decide") -> Caller:
        return self.config.keyring.identify(self.key, scope)

    def path(self, name: str) -> str:
        """Empty if this endpoint's path has no such part."""
        return str(self.scope["path_params"].get(name, ""))

    def query(self) -> dict[str, str]:
        return dict(parse_qsl(self.scope["query_string"].decode(errors="replace")))

    def body(self, limit: int | None = None) -> Awaitable[bytes]:
        return read_body(self.headers, self.receive, limit or self.config.limits.body_bytes)

    def decide(self, api: str, read: Callable[[Workspace], Awaitable[Ask]]) -> Awaitable[Decision]:
        # The server lets a handler run on after its caller has left, so this is never cancelled.
        return self.service.pipeline.decide(Arrival(api, self.caller, read, lambda: checked_context(run=self.run)))


class Endpoint(Struct, frozen=True, kw_only=True):
    """A route, and what the API docs say of it. `body` and `answer` are types."""

    method: str
    path: str
    handle: Callable[[Exchange], Awaitable[Response | None]]  # None if it has sent its own response
    summary: str
    body: Any = None
    answer: Any = None
    error: Any = None  # if it is not the usual one
    query: dict[str, str] = {}
    media_type: str = "application/json"
    needs_key: bool = True


def json_response(content: object, decision: Decision | None = None) -> Response:
    return Response(msgspec.json.encode(content), 200, decision_headers(decision) if decision else [])


def error_response(error: GatewayError, decision: Decision | None = None, content: object = None) -> Response:
    response = json_response(content or error.body(decision.id if decision else None), decision)
    response.status = error.reason.status
    if error.retry_after is not None:
        response.headers.append((b"retry-after", b"%d" % error.retry_after))
    if response.status == 401:
        response.headers.append((b"www-authenticate", b"Bearer"))
    return response


def decision_headers(decision: Decision) -> Headers:
    headers = [(b"decide-id", decision.id.encode())]
    if decision.bill.cache is not None:
        headers.append((b"decide-cache", decision.bill.cache.encode()))
    if (source := decision.source) is not None:
        headers.append((b"decide-connection", source.connection.encode()))
    if not decision.bill.unpriced and (decision.result is not None or decision.bill.known_cost):
        headers.append((b"decide-cost-usd", usd_text(decision.bill.known_cost).encode()))
    return headers
