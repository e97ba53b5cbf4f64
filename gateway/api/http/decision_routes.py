"""The routes that decide. They alone speak plain ASGI, as Litestar's objects would add a third to a cache hit."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Protocol

from litestar.utils import normalize_path
from msgspec import Struct
from msgspec.structs import replace

from gateway.api.http.exchange import Exchange
from gateway.api.http.response import Response, decision_headers, error_response
from gateway.domain.errors import ErrorBody, GatewayError
from gateway.pipeline.ask import Arrival, Ask
from gateway.pipeline.decision import Decision
from gateway.pipeline.grouping import let_others_catch_up
from gateway.workspaces.workspace import Workspace


def usual_error(error: GatewayError, decision: Decision | None) -> ErrorBody:
    if decision is None:
        return error.body()
    refused = [warning for warning in decision.warnings() if warning.code == "handoff_refused"]
    return replace(error.body(decision.id), handoff=decision.handoff, warnings=refused)


class Format(Struct, frozen=True, kw_only=True):
    """A wire format: how to read a request in it, and how to write an answer and an error."""

    api: str  # its name in records and metrics
    read: Callable[[Exchange, Workspace, bytes], Ask]  # runs on another thread if the body is large
    render: Callable[[Exchange, Decision], Response]
    render_error: Callable[[GatewayError, Decision | None], object] = usual_error
    answers_failure: Callable[[Exchange, Decision], bool] | None = None  # true if `render` tells of this failure
    body_limit: Callable[[Exchange], int] | None = None  # if it is not `limits.body_bytes`
    id_header: bytes | None = None  # where its SDKs look for a request's id
    path_names_schema: bool = True  # and not a tool

    async def handle(self, exchange: Exchange) -> None:
        def read(workspace: Workspace) -> Awaitable[Ask]:
            if self.body_limit:
                exchange.body_limit = self.body_limit(exchange)
            return exchange.read_body(lambda body: self.read(exchange, workspace, body))

        schema = exchange.name if self.path_names_schema else ""
        arrival = Arrival(self.api, exchange.caller, read, exchange.context, schema, exchange.has_small_body())
        # The server lets a handler run on after its caller has left, so this is never cancelled.
        decision = await exchange.shared.service.pipeline.decide(arrival)
        if decision.error is None or (self.answers_failure and self.answers_failure(exchange, decision)):
            response = self.render(exchange, decision)
        else:
            response = error_response(decision.error, self.render_error(decision.error, decision))
        response.headers += decision_headers(decision)
        if self.id_header:
            response.headers.append((self.id_header, decision.id.encode()))
        await let_others_catch_up()
        await response.send(exchange.send)


class Handler(Protocol):
    """A `Format`, or MCP, in which not every request is a decision."""

    @property
    def render_error(self) -> Callable[[GatewayError, Decision | None], object]: ...

    async def handle(self, exchange: Exchange) -> None: ...


class DecisionRoute(Struct, frozen=True):
    """A POST route, and what the API docs say of it. Its path may end in one `{parameter}`."""

    path: str
    handler: Handler
    summary: str
    body: Any
    answer: Any
    error: Any = ErrorBody
    media_type: str = "application/json"
    headers: dict[str, str] = {}  # those that only this route reads


class DecisionRoutes:
    """Finds the decision route of a path."""

    def __init__(self, routes: Sequence[DecisionRoute]) -> None:
        self._plain = {route.path: route for route in routes if "{" not in route.path}
        self._by_parent = {route.path.rpartition("/")[0]: route for route in routes if "{" in route.path}

    def match(self, path: str) -> tuple[DecisionRoute | None, str]:
        """The route, and the value of its parameter."""
        if route := self._plain.get(path):
            return route, ""
        if "//" in path or (path.endswith("/") and path != "/"):
            return self.match(normalize_path(path))
        parent, _, name = path.rpartition("/")
        return self._by_parent.get(parent), name
