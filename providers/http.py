"""The base of every adapter that posts JSON to one endpoint."""

import asyncio
import math
import re
import time
from collections.abc import Mapping
from typing import Any, ClassVar, cast

import aiohttp
import httpx
from httpx_aiohttp import AiohttpTransport

from providers import network
from providers.errors import Fault, ProviderError, SettingsError
from providers.http_reply import HttpReply, proxy_refusal
from providers.provider import Provider, Settings

_MAX_REPLY_BYTES = 32 * 1024 * 1024
_MAX_ERROR_BYTES = 256 * 1024
_KEEP_ALIVE_SECONDS = 30
_AVOID_POOL_SECONDS = 1
_FIXED_HEADERS = {"content-type": "application/json", "accept-encoding": "identity", "user-agent": "decide-gateway"}
_PASTED_TAIL = re.compile(r"(/api)?(/v1|/alpha)?(/systemone|/decisions)?$")


class HttpProvider(Provider):
    default_base_url: ClassVar[str | None] = None
    path: ClassVar[str]

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._url = self._endpoint(_parse_base_url(settings.base_url or self.default_base_url))
        self._proxy = network.proxy_for(self._url)
        self._uses_tls = "https" in (self._url.scheme, self._proxy and self._proxy.url.scheme)
        if self._uses_tls:
            network.check_certificate_file()
        # The key goes on each request: aiohttp would show a session's headers to the proxy too.
        self._key_header = httpx.Headers({"authorization": f"Bearer {settings.api_key}"} if settings.api_key else {})
        self._transports: tuple[AiohttpTransport, AiohttpTransport] | None = None
        self._pool_expires_at = self._avoid_pool_until = -math.inf

    async def start(self) -> None:
        await asyncio.to_thread(self._open_transports)  # loading certificates would stall the first call

    async def post(self, body: bytes, headers: Mapping[str, str] | None = None) -> HttpReply:
        """Send one JSON body. Network faults raise `ProviderError`; any status is returned."""
        # Given `content`, httpx would work out Host and Content-Length, which the transport does anyway.
        request = httpx.Request("POST", self._url, headers=self._key_header, stream=httpx.ByteStream(body))
        if headers:
            request.headers.update(headers)
        request.read()
        pooled, unpooled = self._transports or self._open_transports()
        now = time.monotonic()
        uses_pool = now >= self._avoid_pool_until
        may_reuse_socket = uses_pool and now < self._pool_expires_at
        try:
            response = await (pooled if uses_pool else unpooled).handle_async_request(request)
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
        for transport in self._transports or ():
            await transport.aclose()

    def _endpoint(self, base_url: httpx.URL) -> httpx.URL:
        """The same endpoint from any of the forms in which people paste a provider's address."""
        prefix = base_url.path.rstrip("/")
        return base_url.copy_with(
            path=prefix if prefix.endswith(self.path) else _PASTED_TAIL.sub("", prefix) + self.path
        )

    def _open_transports(self) -> tuple[AiohttpTransport, AiohttpTransport]:
        """One that keeps sockets alive, and one that opens a new socket for each call."""
        # httpx's own pool is very slow with many calls at once, and its client adds a third to each call's CPU time.
        certificates = network.load_certificates() if self._uses_tls else True

        def transport(**keep_alive: Any) -> AiohttpTransport:
            def session() -> aiohttp.ClientSession:
                # Headers cost far less CPU time on the session than on each httpx request.
                connector = aiohttp.TCPConnector(limit=0, ssl=certificates, **keep_alive)
                return aiohttp.ClientSession(
                    connector=connector, headers=_FIXED_HEADERS, cookie_jar=aiohttp.DummyCookieJar()
                )

            return AiohttpTransport(trust_env=False, verify=False, proxy=self._proxy, client=session)

        self._transports = transport(keepalive_timeout=_KEEP_ALIVE_SECONDS), transport(force_close=True)
        return self._transports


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
    body = bytearray()
    try:
        async for chunk in response.aiter_bytes() if is_compressed else cast(httpx.AsyncByteStream, response.stream):
            body += chunk
            if response.status_code >= 400 and len(body) > _MAX_ERROR_BYTES:
                return b""  # it echoes a large state, and parsing that would stall every other call
            if len(body) > _MAX_REPLY_BYTES:
                raise ProviderError(Fault.MALFORMED_REPLY, "It is over 32 MiB.", possibly_billed=True)
    except (httpx.RequestError, aiohttp.ClientError) as cause:
        raise _network_error(cause) from cause
    finally:
        await response.aclose()
    return bytes(body)


def _parse_base_url(base_url: str | None) -> httpx.URL:
    try:
        url = httpx.URL((base_url or "").strip())
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or url.userinfo or url.query or url.fragment:
        raise SettingsError("base_url", "give the server's root, such as https://host, with no password or query")
    return url
