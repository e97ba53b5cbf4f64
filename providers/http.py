"""The base of every adapter that posts JSON to one endpoint."""

import asyncio
import re
from collections.abc import Mapping
from typing import ClassVar

import httpx

from providers import network
from providers.errors import SettingsError
from providers.http_reply import HttpReply
from providers.provider import Provider, Settings
from providers.transport import Transport

_PASTED_TAIL = re.compile(r"(/api)?(/v1|/alpha)?(/systemone|/decisions)?$")


class HttpProvider(Provider):
    default_base_url: ClassVar[str | None] = None
    path: ClassVar[str]

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._url = self._endpoint(_parse_base_url(settings.base_url or self.default_base_url))
        self._proxy = network.proxy_for(self._url)
        self._uses_tls = "https" in (self._url.scheme, self._proxy and self._proxy.scheme)
        if self._uses_tls:
            network.check_certificate_file()
        self._transport: Transport | None = None

    async def start(self) -> None:
        await asyncio.to_thread(self._open_transport)  # loading certificates would stall the first call

    async def post(self, body: bytes, headers: Mapping[str, str] | None = None) -> HttpReply:
        """Send one JSON body. Network faults raise `ProviderError`; any status is returned."""
        return await (self._transport or self._open_transport()).post(body, headers)

    async def close(self) -> None:
        """The sockets close once no call uses them. wreq's own `close` would cancel the task of a call in flight."""
        self._transport = None

    def _endpoint(self, base_url: httpx.URL) -> httpx.URL:
        """The same endpoint from any of the forms in which people paste a provider's address."""
        prefix = base_url.path.rstrip("/")
        return base_url.copy_with(
            path=prefix if prefix.endswith(self.path) else _PASTED_TAIL.sub("", prefix) + self.path
        )

    def _open_transport(self) -> Transport:
        authorities = network.trusted_authorities() if self._uses_tls else None
        self._transport = Transport(self._url, self.settings.api_key, self._proxy, authorities)
        return self._transport


def _parse_base_url(base_url: str | None) -> httpx.URL:
    try:
        url = httpx.URL((base_url or "").strip())
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host or url.userinfo or url.query or url.fragment:
        raise SettingsError("base_url", "give the server's root, such as https://host, with no password or query")
    return url
