"""The base of every adapter that posts JSON to one endpoint."""

import asyncio
import math
import re
import time
import urllib.request
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Any, ClassVar, TypeVar, cast

import aiohttp
import httpx
import msgspec
from httpx_aiohttp import AiohttpTransport

from providers.errors import Fault, ProviderError, SettingsError
from providers.provider import Provider, Settings

T = TypeVar("T")

_OBJECT = msgspec.json.Decoder(dict[str, Any])
_MAX_REPLY_BYTES = 32 * 1024 * 1024
_PASTED_TAIL = re.compile(r"(/api)?(/v1|/alpha)?(/systemone|/decisions)?$")
_CHECK_BASE_URL = "Check the connection's base_url."
_FAULT_BY_STATUS = {
    400: Fault.BAD_REQUEST,
    401: Fault.PROVIDER_KEY,
    402: Fault.PROVIDER_KEY,
    403: Fault.PROVIDER_KEY,
    408: Fault.TIMEOUT,
    413: Fault.TOO_LARGE,
    422: Fault.BAD_REQUEST,
    429: Fault.RATE_LIMITED,
    504: Fault.TIMEOUT,
    524: Fault.TIMEOUT,
    529: Fault.OVERLOADED,
}


class HttpReply(msgspec.Struct, frozen=True):
    status: int
    headers: Mapping[str, str]
    body: bytes

    def json_object(self) -> dict[str, Any]:
        """The body if it is a JSON object, else an empty one: error bodies come in every form."""
        return json_object(self.body)

    def error(self, fault: Fault | None = None, *, said: str = "") -> ProviderError:
        """This reply as a failure: what its status usually means, unless `fault` says better."""
        status, hint, retryable = self.status, "", None
        if fault is None and status == 403 and not self.json_object():
            fault = Fault.CONTENT_BLOCKED  # a firewall's page: it objects to the body, not to the key
        fault = fault or _FAULT_BY_STATUS.get(status)
        if fault is None:
            fault, retryable = Fault.UNAVAILABLE, status >= 500 and status != 501
            hint = f"It answered HTTP {status}." + (f" {_CHECK_BASE_URL}" if status < 500 else "")
        return ProviderError(
            fault,
            hint,
            said=said,
            retryable=retryable,
            retry_after=_retry_after(self.headers),
            possibly_billed=status in (504, 524),
        )

    def malformed(self, cause: Exception) -> ProviderError:
        """A 200 that is not a reply at all."""
        if self.body.lstrip().startswith(b"<"):
            return ProviderError(Fault.MALFORMED_REPLY, f"It sent a web page. {_CHECK_BASE_URL}")
        return ProviderError(Fault.MALFORMED_REPLY, said=str(cause), possibly_billed=True)


class HttpProvider(Provider):
    default_base_url: ClassVar[str | None] = None
    path: ClassVar[str]

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._url = _endpoint(settings.base_url or self.default_base_url, self.path)
        self._headers = {
            "content-type": "application/json",
            "accept-encoding": "identity",
            "user-agent": "decide-gateway",
        }
        if settings.api_key:
            self._headers["authorization"] = f"Bearer {settings.api_key}"

    @cached_property
    def _transport(self) -> AiohttpTransport:
        # httpx's own pool collapses under concurrency, and its client adds a third to each call's cost.
        # Going straight to the transport leaves the proxy variables to us; the gateway keeps the time.
        proxies = {} if urllib.request.proxy_bypass(self._url.host) else urllib.request.getproxies()
        proxy = proxies.get(self._url.scheme) or proxies.get("all")
        return AiohttpTransport(
            limits=httpx.Limits(max_connections=None, keepalive_expiry=30),
            proxy=httpx.Proxy(proxy if "://" in proxy else f"http://{proxy}") if proxy else None,
        )

    async def start(self) -> None:
        await asyncio.to_thread(getattr, self, "_transport")  # loading certificates would stall the first call

    async def post(self, body: bytes, headers: Mapping[str, str] | None = None) -> HttpReply:
        """Send one JSON body. Network faults raise `ProviderError`; any status is returned."""
        # Given `content` or `headers`, httpx would spend a tenth of the decision on what the transport does anyway.
        request = httpx.Request("POST", self._url, stream=httpx.ByteStream(body))
        request.read()
        request.headers = cast(httpx.Headers, self._headers | _lower_case(headers) if headers else self._headers)
        try:
            response = await self._transport.handle_async_request(request)
            return HttpReply(response.status_code, response.headers, await _read(response))
        except (httpx.TransportError, aiohttp.ClientError) as error:
            never_sent = isinstance(error.__cause__, aiohttp.ClientConnectorError)
            hint = "It could not be reached." if never_sent else "The connection broke."
            raise ProviderError(Fault.UNAVAILABLE, hint, said=str(error), possibly_billed=not never_sent) from error

    async def close(self) -> None:
        if "_transport" in vars(self):
            await self._transport.aclose()


def json_object(text: bytes | str) -> dict[str, Any]:
    return decode_or_empty(_OBJECT, text)


def decode_or_empty(decoder: msgspec.json.Decoder[T], text: bytes | str | msgspec.Raw) -> T:
    try:
        return decoder.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return decoder.decode(b"{}")


def _lower_case(headers: Mapping[str, str]) -> dict[str, str]:
    return {name.lower(): value for name, value in headers.items()}


async def _read(response: httpx.Response) -> bytes:
    assert isinstance(response.stream, httpx.AsyncByteStream)
    body = bytearray()
    try:
        async for chunk in response.stream:
            body += chunk
            if len(body) > _MAX_REPLY_BYTES:
                raise ProviderError(Fault.MALFORMED_REPLY, "It is over 32 MiB.", possibly_billed=True)
    finally:
        await response.stream.aclose()
    return bytes(body)


def _endpoint(base_url: str | None, path: str) -> httpx.URL:
    """The same endpoint from any of the forms in which people paste a provider's address."""
    root = (base_url or "").strip().rstrip("/")
    try:
        url = httpx.URL(root)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or url.userinfo or url.query or url.fragment:
        raise SettingsError("base_url", "give the server's root, such as https://host, with no password or query")
    prefix = url.path.rstrip("/")
    return url if prefix.endswith(path) else url.copy_with(path=_PASTED_TAIL.sub("", prefix) + path)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """The wait that the provider asks for, in seconds; None if it is blank, negative or nonsense."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        text = headers.get(name, "")
        try:
            seconds = float(text) * unit
        except ValueError:
            try:
                seconds = parsedate_to_datetime(text).timestamp() - time.time()
            except (ValueError, OverflowError):
                continue
        if 0 <= seconds < math.inf:
            return seconds
    return None
