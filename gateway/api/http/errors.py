"""Whatever a handler raises, as one of the gateway's own errors."""

from typing import Any

from litestar import Request, Response
from litestar.exceptions import HTTPException, MethodNotAllowedException, NotFoundException

from gateway.api.http.decision_routes import usual_error
from gateway.api.http.response import error_response
from gateway.domain.errors import GatewayError, Reason, internal, malformed
from gateway.telemetry.log import Log
from gateway.telemetry.scrubbing import crash_site


def as_gateway_error(exception: Exception, log: Log, route: str | None) -> GatewayError:
    while isinstance(exception, ExceptionGroup):  # Litestar resolves dependencies in a task group
        exception = exception.exceptions[0]
    if isinstance(exception, GatewayError):
        return exception
    if isinstance(exception, NotFoundException):
        return GatewayError(Reason.NOT_FOUND, "There is no such route: /docs lists them.")
    if isinstance(exception, HTTPException) and exception.status_code == 400:
        return malformed("The `Host` header or the path is not valid.")
    log.error("request failed", route=route, crash=crash_site(exception))
    return internal()


def respond_to_exception(request: Request[Any, Any, Any], exception: Exception) -> Response[bytes]:
    """A handler whose callers expect another error body sets the option `render_error`."""
    headers = {}
    if methods := _other_methods(request, exception):
        error = GatewayError(Reason.WRONG_METHOD, f"This route takes {' or '.join(methods)}.")
        headers["allow"] = ", ".join(methods)
    else:
        log = request.state.exchange.shared.service.log
        error = as_gateway_error(exception, log, request.scope.get("path_template"))
    handler = request.scope.get("route_handler")
    render_error = handler.opt.get("render_error", usual_error) if handler else usual_error
    response = error_response(error, render_error(error, None))
    headers |= {name.decode(): value.decode() for name, value in response.headers}
    return Response(response.body, status_code=response.status, headers=headers, media_type="application/json")


def _other_methods(request: Request[Any, Any, Any], exception: Exception) -> list[str]:
    """The methods that the path takes, if the request came by another. Litestar knows of no decision route."""
    methods = {"POST"} if request.state.takes_post else set()
    if isinstance(exception, MethodNotAllowedException):
        return sorted(methods.union((exception.headers or {})["allow"].split(", ")) - {"OPTIONS"})
    return sorted(methods) if isinstance(exception, NotFoundException) else []
