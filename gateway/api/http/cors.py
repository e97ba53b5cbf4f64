"""What stands between web pages and the gateway: CORS, and the loopback rule of a gateway with no key."""

from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from litestar.types import Send

from gateway.api.http.exchange import Exchange
from gateway.api.http.response import HeaderLines, Response
from gateway.domain.errors import GatewayError, Reason

_EXPOSED = (
    b"Decide-Id, Decide-Cache, Decide-Connection, Decide-Cost-Usd, Decide-Unsure, Decide-Escalated, Decide-Handoff, "
    b"Retry-After, X-TypeSafe-Request-Id, X-Request-Id"
)


def apply_browser_rules(exchange: Exchange, *, allow_cors: bool) -> Response | None:
    """Refuse the request, answer its preflight, or let it through with CORS headers if its origin is listed."""
    origin = exchange.headers.get(b"origin")
    if exchange.config.keyring.anyone is not None:
        _require_loopback(exchange.headers.get(b"host", b""), origin)
    if origin is None or not allow_cors or not is_listed(exchange, origin):
        return None
    granted = [
        (b"access-control-allow-origin", origin),
        (b"access-control-expose-headers", _EXPOSED),
        (b"vary", b"Origin"),
    ]
    exchange.send = _adding_headers(exchange.send, granted)
    if exchange.scope["method"] != "OPTIONS":
        return None
    preflight = [
        (b"access-control-allow-methods", b"GET, POST"),
        (b"access-control-allow-headers", exchange.headers.get(b"access-control-request-headers", b"")),
        (b"access-control-max-age", b"600"),
    ]
    return Response(b"", 200, preflight)


def is_listed(exchange: Exchange, origin: bytes) -> bool:
    listed = exchange.config.cors_origins
    return "*" in listed or origin.decode("latin-1").lower() in listed


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


def _adding_headers(send: Send, headers: HeaderLines) -> Send:
    async def send_with_headers(message: Any) -> None:
        if message["type"] == "http.response.start":
            message["headers"] = [*message["headers"], *headers]
        await send(message)

    return send_with_headers


def _require_loopback(host: bytes, origin: bytes | None) -> None:
    """Without a key, any web page could otherwise spend the provider's credit through its visitor's browser."""
    if not (_names_loopback(b"//" + host) and (origin is None or _names_loopback(origin))):
        message = "This gateway has no key, so it serves only loopback hosts and origins: set DECIDE_API_KEY."
        raise GatewayError(Reason.NOT_LOOPBACK, message)


def _names_loopback(address: bytes) -> bool:
    try:
        return is_loopback(urlsplit(address.decode("latin-1")).hostname)
    except ValueError:
        return False
