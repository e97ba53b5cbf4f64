"""What every response tells the browser, and which forms are refused before they are read."""

from litestar.datastructures import Headers, MutableScopeHeaders
from litestar.response.base import ASGIResponse
from litestar.types import ASGIApp, Message, Receive, Scope, Send

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "content-security-policy": _POLICY,
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}
_MAX_URL_ENCODED_BYTES = 8192


def with_browser_rules(app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers.from_scope(scope)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                is_tls = _is_tls(headers) or scope.get("state", {}).get("is_tls", False)  # a handler may know better
                _add_headers(MutableScopeHeaders.from_message(message), is_tls)
            await send(message)

        refusal = _refusal(headers) if scope.get("method") == "POST" else None
        await (refusal or app)(scope, receive, send_with_headers)

    return guarded


def _is_tls(headers: Headers) -> bool:
    """Whether a proxy in front speaks TLS. A caller that lies about it only makes its own cookies stricter."""
    return headers.get("x-forwarded-proto", "").startswith("https") or headers.get("origin", "").startswith("https:")


def _add_headers(response: MutableScopeHeaders, secure: bool) -> None:
    for name, value in _HEADERS.items():
        response.setdefault(name, value)
    if secure and (cookies := response.getall("set-cookie", [])):
        del response["set-cookie"]
        for cookie in cookies:
            response.add("set-cookie", f"{cookie}; Secure")


def _refusal(headers: Headers) -> ASGIResponse | None:
    if _is_cross_origin(headers):
        message = "This form came from another site, so nothing was changed. Open the console itself and try again."
        return ASGIResponse(body=message, status_code=403, media_type="text/plain")
    # Litestar caches the URL-encoded forms that it parses, so large ones from strangers could fill the memory.
    is_small = int(headers.get("content-length", 0)) <= _MAX_URL_ENCODED_BYTES and "transfer-encoding" not in headers
    if not is_small and not headers.get("content-type", "").startswith("multipart/form-data"):
        return ASGIResponse(body="Send a large form as multipart/form-data.", status_code=413, media_type="text/plain")
    return None


def _is_cross_origin(headers: Headers) -> bool:
    """The CSRF token is not enough alone: a page on another port of this host can plant the cookie that it matches."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] not in (
        headers.get("host"),
        headers.get("x-forwarded-host"),
    )
