"""The web application: every route, mounted on one service."""

from litestar import Litestar
from litestar.types import ASGIApp

from gateway.api import (
    confusions,
    erasures,
    events,
    handoffs,
    keys,
    models,
    ops,
    quality,
    records,
    reviews,
    rollouts,
    schemas,
    status,
)
from gateway.api.formats import ag_ui, ai_sdk, decide, openai, openrouter, route, systemone
from gateway.api.http.decision_routes import DecisionRoutes
from gateway.api.http.dependencies import dependencies
from gateway.api.http.docs_page import docs_handlers
from gateway.api.http.errors import respond_to_exception
from gateway.api.http.exchange import Shared
from gateway.api.http.front import Front
from gateway.api.tools import http as tools
from gateway.api.tools.mcp_http import McpOverHttp
from gateway.service import Service

# Modules with `ROUTES`, which decide, and modules with `HANDLERS`, which are ordinary Litestar handlers.
_DECIDING = (decide, route, tools, ag_ui, systemone, openrouter, openai, ai_sdk)
_ORDINARY = (
    schemas,
    models,
    tools,
    records,
    handoffs,
    reviews,
    erasures,
    events,
    quality,
    confusions,
    rollouts,
    status,
    keys,
    ops,
)


def create_app(service: Service, console: ASGIApp | None = None) -> Front:
    routes = [*(route for module in _DECIDING for route in module.ROUTES), McpOverHttp(service).route]
    handlers = [handler for module in _ORDINARY for handler in module.HANDLERS]
    service.metrics.registry.register(ops.Gauges(service))
    litestar = Litestar(
        [*handlers, *docs_handlers(routes, handlers)],
        dependencies=dependencies(),
        exception_handlers={Exception: respond_to_exception},
        openapi_config=None,
        logging_config=None,
    )
    return Front(Shared(service), DecisionRoutes(routes), litestar, console)
