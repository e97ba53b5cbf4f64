"""The ASGI application that every request enters. It passes each to a decision route, the console or Litestar."""

from typing import Any

from litestar import Litestar
from litestar.types import ASGIApp, HTTPScope, Receive, Send

from gateway.api.http.cors import apply_browser_rules
from gateway.api.http.decision_routes import DecisionRoutes, usual_error
from gateway.api.http.errors import as_gateway_error
from gateway.api.http.exchange import Exchange, Shared
from gateway.api.http.response import LARGE_REPLY_BYTES, error_response, send_body


class Front:
    def __init__(
        self, shared: Shared, decision_routes: DecisionRoutes, litestar: Litestar, console: ASGIApp | None
    ) -> None:
        self._shared = shared
        self._decision_routes = decision_routes
        self._litestar = litestar
        self._console = console

    async def __call__(self, scope: HTTPScope, receive: Receive, send: Send) -> None:
        if not scope["path"].startswith("/"):  # HTTP lets a caller write the whole URL
            scope["path"] = "/" + scope["path"].partition("//")[2].partition("/")[2]
        exchange = Exchange(self._shared, scope, receive, send)
        prefix = exchange.config.public_path  # some proxies leave it on
        if prefix and f"{scope['path']}/".startswith(f"{prefix}/") and not _is_consoles(scope["path"]):
            scope["path"] = scope["path"].removeprefix(prefix) or "/"
        route, exchange.name = self._decision_routes.match(scope["path"])
        handler = route.handler if route and scope["method"] == "POST" else None
        console = self._console if not handler and exchange.config.console and _is_consoles(scope["path"]) else None
        try:
            # A cookie opens the console, so no other site may be allowed to read it.
            if preflight := apply_browser_rules(exchange, allow_cors=console is None):
                await preflight.send(exchange.send)
            elif handler:
                await handler.handle(exchange)
            elif console:
                await console(scope, receive, send)
            else:
                await self._serve_ordinary(exchange, takes_post=route is not None)
        except Exception as exception:
            error = as_gateway_error(exception, self._shared.service.log, route.path if route else None)
            render_error = handler.render_error if handler else usual_error
            await error_response(error, render_error(error, None)).send(exchange.send)
        finally:
            exchange.close()

    async def _serve_ordinary(self, exchange: Exchange, *, takes_post: bool) -> None:
        """The reply is sent only if its workspace has room for it, as its caller may be slow to read it."""
        messages: list[Any] = []

        async def collect(message: Any) -> None:
            messages.append(message)

        scope: Any = {**exchange.scope, "state": {"exchange": exchange, "takes_post": takes_post}}
        if scope["method"] == "HEAD":
            scope["method"] = "GET"  # the server leaves the body out
        await self._litestar(scope, exchange.receive, collect)
        body = b"".join(message["body"] for message in messages[1:])
        if len(body) > LARGE_REPLY_BYTES:
            exchange.hold(len(body))
        await exchange.send(messages[0])
        await send_body(exchange.send, body)


def _is_consoles(path: str) -> bool:
    return path in ("/", "/console") or path.startswith("/console/")
