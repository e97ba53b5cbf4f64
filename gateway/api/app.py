"""The web application: every way in, mounted on one service."""

from typing import Any, cast

import litestar
from litestar import HttpMethod, Litestar
from litestar.exceptions import HTTPException
from litestar.handlers import HTTPRouteHandler
from litestar.types import HTTPScope, Receive, Scope, Send

from gateway.api import ops, records, schemas
from gateway.api.formats import ag_ui, decide, route, systemone
from gateway.api.http.cors import allow_origin, require_loopback
from gateway.api.http.docs_page import docs_endpoints
from gateway.api.http.exchange import Endpoint, Exchange, Response, error_response
from gateway.api.question_reader import QuestionReaders
from gateway.api.tools import http as tools
from gateway.api.tools.mcp_http import McpOverHttp
from gateway.domain.errors import GatewayError, Reason, internal, malformed
from gateway.service import Service
from gateway.telemetry.scrubbing import crash_site


def create_app(service: Service) -> Litestar:
    ways_in = (decide, schemas, systemone, tools, route, ag_ui, records, ops)
    endpoints = [*(endpoint for module in ways_in for endpoint in module.ENDPOINTS), McpOverHttp().endpoint]
    service.metrics.registry.register(ops.Gauges(service))
    questions = QuestionReaders()
    return Litestar(
        [_mount(endpoint, service, questions) for endpoint in (*endpoints, *docs_endpoints(endpoints))],
        exception_handlers={HTTPException: _unrouted},
        openapi_config=None,
        logging_config=None,
    )


def _mount(endpoint: Endpoint, service: Service, questions: QuestionReaders) -> HTTPRouteHandler:
    async def respond(scope: Scope, receive: Receive, send: Send) -> None:
        exchange = Exchange(service, questions, cast(HTTPScope, scope), receive, send)
        try:
            response = _turned_back(exchange, endpoint) or await endpoint.handle(exchange)
        except GatewayError as error:
            response = error_response(error)
        except Exception as bug:
            service.log.error("request failed", route=endpoint.path, crash=crash_site(bug))
            response = error_response(internal())
        if response is not None:
            await response.send(exchange.send)

    async def unreached() -> None: ...

    # A run's id is the caller's own, and may hold slashes.
    path = endpoint.path.replace("}", ":str}").replace("{run:str}", "{run:path}")
    # As the route's middleware, `respond` answers before Litestar builds a request for its handler.
    # Litestar's plain ASGI routes would do the same, but cannot take path parameters.
    return litestar.route(path, http_method=list(HttpMethod), middleware=[lambda app: respond])(unreached)


def _turned_back(exchange: Exchange, endpoint: Endpoint) -> Response | None:
    """The response to a request that does not reach its endpoint."""
    if exchange.config.keyring.anyone is not None:
        require_loopback(exchange)
    origin = exchange.headers.get(b"origin")
    if origin is not None and (preflight := allow_origin(exchange, origin)):
        return preflight
    method = exchange.scope["method"]
    if method == endpoint.method or (method, endpoint.method) == ("HEAD", "GET"):
        return None
    response = error_response(GatewayError(Reason.WRONG_METHOD, f"This route takes {endpoint.method}."))
    response.headers.append((b"allow", endpoint.method.encode()))
    return response


def _unrouted(_: litestar.Request[Any, Any, Any], exception: HTTPException) -> litestar.Response[Any]:
    error = GatewayError(Reason.NOT_FOUND, "There is no such route: /docs lists them.")
    if exception.status_code == 400:
        error = malformed("The `Host` header is not a host name.")
    return litestar.Response(error.body(), status_code=error.reason.status)
