"""What stands between web pages and the gateway: CORS, and the loopback rule of a gateway with no key."""

from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from litestar.types import Send

from gateway.api.http.exchange import Exchange, Headers, Response
from gateway.domain.errors import GatewayError, Reason

_EXPOSED = b"Decide-Id, Decide-Cache, Decide-Connection, Decide-Cost-Usd, Retry-After, X-TypeSafe-Request-Id"


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


def require_loopback(exchange: Exchange) -> None:
    """Without a key, any web page could otherwise spend the provider's credit through its visitor's browser."""
    host, origin = exchange.headers.get(b"host", b""), exchange.headers.get(b"origin")
    if not (_names_loopback(b"//" + host) and (origin is None or _names_loopback(origin))):
        message = "This gateway has no key, so it serves only loopback hosts and origins: set DECIDE_API_KEY."
        raise GatewayError(Reason.NOT_LOOPBACK, message)


def allow_origin(exchange: Exchange, origin: bytes) -> Response | None:
    """Add CORS headers to the response if the origin is listed, and answer a preflight."""
    allowed = exchange.config.cors_origins
    if "*" not in allowed and origin.decode("latin-1").lower() not in allowed:
        return None
    granted = [
        (b"access-control-allow-origin", origin),
        (b"access-control-expose-headers", _EXPOSED),
        (b"vary", b"Origin"),
    ]
    exchange.send = _adding(granted, exchange.send)
    if exchange.scope["method"] != "OPTIONS":
        return None
    preflight = [
        (b"access-control-allow-methods", b"GET, POST"),
        (b"access-control-allow-headers", exchange.headers.get(b"access-control-request-headers", b"")),
        (b"access-control-max-age", b"600"),
    ]
    return Response(b"", 200, preflight)


def _names_loopback(address: bytes) -> bool:
    try:
        return is_loopback(urlsplit(address.decode("latin-1")).hostname)
    except ValueError:
        return False


def _adding(headers: Headers, send: Send) -> Send:
    async def send_with_headers(message: Any) -> None:
        if message["type"] == "http.response.start":
            message["headers"] = [*message["headers"], *headers]
        await send(message)

    return send_with_headers
