"""Posting to one URL over kept-alive sockets, with network faults as `ProviderError`.

httpx's own pool is very slow with many calls at once, so its transport is aiohttp's. That is called directly,
as httpx's client would add a third to each call's CPU time.
"""

import math
import ssl
import time
from collections.abc import Mapping
from typing import Any, cast

import aiohttp
import httpx
from httpx_aiohttp import AiohttpTransport

from providers.errors import Fault, ProviderError
from providers.http_reply import HttpReply, proxy_refusal

_MAX_REPLY_BYTES = 32 * 1024 * 1024
_MAX_ERROR_BYTES = 256 * 1024
_KEEP_ALIVE_SECONDS = 30
_AVOID_POOL_SECONDS = 1
_FIXED_HEADERS = {"content-type": "application/json", "accept-encoding": "identity", "user-agent": "decide-gateway"}


class Transport:
    def __init__(
        self, url: httpx.URL, api_key: str | None, proxy: httpx.Proxy | None, certificates: ssl.SSLContext | None
    ) -> None:
        self._url = url
        # The key goes on each request: aiohttp would show a session's headers to the proxy too.
        self._key_header = httpx.Headers({"authorization": f"Bearer {api_key}"} if api_key else {})
        self._pooled = _aiohttp_transport(proxy, ssl=certificates or True, keepalive_timeout=_KEEP_ALIVE_SECONDS)
        self._unpooled = _aiohttp_transport(proxy, ssl=certificates or True, force_close=True)
        self._pool_expires_at = self._avoid_pool_until = -math.inf

    async def post(self, body: bytes, headers: Mapping[str, str] | None) -> HttpReply:
        # Given `content`, httpx would work out Host and Content-Length, which the transport does anyway.
        request = httpx.Request("POST", self._url, headers=self._key_header, stream=httpx.ByteStream(body))
        if headers:
            request.headers.update(headers)
        request.read()
        now = time.monotonic()
        uses_pool = now >= self._avoid_pool_until
        may_reuse_socket = uses_pool and now < self._pool_expires_at
        try:
            response = await (self._pooled if uses_pool else self._unpooled).handle_async_request(request)
        except (httpx.TransportError, aiohttp.ClientError) as cause:
            error = _network_error(cause)
            if may_reuse_socket and error.possibly_billed:
                # When one idle socket has died, its neighbours usually have too, so the retry must not take one.
                error.stale_socket = True
                self._avoid_pool_until = time.monotonic() + _AVOID_POOL_SECONDS
            raise error from cause
        if uses_pool:
            self._pool_expires_at = time.monotonic() + _KEEP_ALIVE_SECONDS
        return HttpReply(response.status_code, response.headers, await _read_body(response))

    async def close(self) -> None:
        await self._pooled.aclose()
        await self._unpooled.aclose()


def _aiohttp_transport(proxy: httpx.Proxy | None, **connector_settings: Any) -> AiohttpTransport:
    def session() -> aiohttp.ClientSession:
        # Headers cost far less CPU time on the session than on each httpx request.
        connector = aiohttp.TCPConnector(limit=0, **connector_settings)
        return aiohttp.ClientSession(connector=connector, headers=_FIXED_HEADERS, cookie_jar=aiohttp.DummyCookieJar())

    return AiohttpTransport(trust_env=False, verify=False, proxy=proxy, client=session)


def _network_error(error: Exception) -> ProviderError:
    cause = error.__cause__ if isinstance(error, httpx.TransportError) else error
    if isinstance(cause, aiohttp.ClientHttpProxyError):
        return proxy_refusal(cause.status)
    if isinstance(cause, aiohttp.ClientProxyConnectionError):
        return ProviderError(Fault.UNAVAILABLE, "Its proxy could not be reached.", said=str(error))
    if isinstance(cause, aiohttp.ClientConnectorCertificateError):
        hint = "Its certificate is not trusted: check base_url, or name your authority's file in SSL_CERT_FILE."
        return ProviderError(Fault.UNAVAILABLE, hint, said=str(error), retryable=False)
    if isinstance(cause, aiohttp.ClientConnectorError):
        return ProviderError(Fault.UNAVAILABLE, "It could not be reached.", said=str(error))
    return ProviderError(Fault.UNAVAILABLE, "The connection broke.", said=str(error), possibly_billed=True)


async def _read_body(response: httpx.Response) -> bytes:
    response.headers.encoding = "latin-1"  # or httpx would try each encoding on every header
    # Few replies are compressed, and the stream itself takes less than half the CPU time of `aiter_bytes`.
    is_compressed = "content-encoding" in response.headers
    stream, body = cast(httpx.AsyncByteStream, response.stream), bytearray()
    try:
        async for chunk in response.aiter_bytes() if is_compressed else stream:
            body += chunk
            if response.status_code >= 400 and len(body) > _MAX_ERROR_BYTES:
                return b""  # it echoes a large state, and parsing that would stall every other call
            if len(body) > _MAX_REPLY_BYTES:
                raise ProviderError(Fault.MALFORMED_REPLY, "It is over 32 MiB.", possibly_billed=True)
    except (httpx.RequestError, aiohttp.ClientError) as cause:
        raise _network_error(cause) from cause
    finally:
        await stream.aclose()
    return bytes(body)
