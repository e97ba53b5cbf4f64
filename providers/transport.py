"""Posting to one URL over kept-alive sockets, with network faults as `ProviderError`.

wreq is a native client, which takes a third of the CPU time of httpx over aiohttp. The clients built on rustls are
as fast, but they refuse the self-signed certificates that `openssl req -x509` makes.
"""

import math
import time
from collections.abc import Iterator, Mapping
from datetime import timedelta
from functools import partial

import httpx
import wreq
from wreq import exceptions

from providers.errors import Fault, ProviderError
from providers.http_reply import HttpReply, proxy_wants_credentials

_MAX_REPLY_BYTES = 32 * 1024 * 1024
_MAX_ERROR_BYTES = 256 * 1024
_KEEP_ALIVE_SECONDS = 30
_AVOID_POOL_SECONDS = 1
_FIXED_HEADERS = {"content-type": "application/json", "accept-encoding": "identity", "user-agent": "decide-gateway"}
# BoringSSL's own list lacks Ed25519 and P-521, which private certificates may use.
_SIGNATURES = (
    "ecdsa_secp256r1_sha256:ecdsa_secp384r1_sha384:ecdsa_secp521r1_sha512:ed25519:rsa_pss_rsae_sha256:"
    "rsa_pss_rsae_sha384:rsa_pss_rsae_sha512:rsa_pkcs1_sha256:rsa_pkcs1_sha384:rsa_pkcs1_sha512"
)
_NEVER_SENT = (exceptions.ConnectionError, exceptions.ProxyConnectionError, exceptions.TlsError)
_BROKEN = (
    exceptions.ConnectionResetError,
    exceptions.RequestError,
    exceptions.BodyError,
    exceptions.DecodingError,
    exceptions.TimeoutError,
)


class Transport:
    def __init__(self, url: httpx.URL, api_key: str | None, proxy: httpx.URL | None, authorities: bytes | None) -> None:
        self._url = str(url)
        client = partial(
            wreq.Client,
            runtime=wreq.Runtime(workers=1),
            headers=_FIXED_HEADERS | ({"authorization": f"Bearer {api_key}"} if api_key else {}),
            redirect=wreq.Policy.none(),
            http1_only=True,  # over HTTP/2 all calls would share one socket, its limit on streams, and its stalls
            dns_options=wreq.DnsOptions(system_dns=True),
            no_proxy=proxy is None,
            proxies=[wreq.Proxy.all(str(proxy))] if proxy else [],
            tls_verify=True if authorities is None else wreq.CertStore.from_pem_stack(authorities),
            tls_options=wreq.TlsOptions(sigalgs_list=_SIGNATURES),
        )
        self._pooled = client(pool_idle_timeout=timedelta(seconds=_KEEP_ALIVE_SECONDS))
        self._unpooled = client(pool_max_idle_per_host=0)
        self._pool_expires_at = self._avoid_pool_until = -math.inf

    async def post(self, body: bytes, headers: Mapping[str, str] | None) -> HttpReply:
        now = time.monotonic()
        uses_pool = now >= self._avoid_pool_until
        may_reuse_socket = uses_pool and now < self._pool_expires_at
        client = self._pooled if uses_pool else self._unpooled
        try:
            response = await client.post(self._url, body=body, headers=dict(headers or {}))
        except (*_NEVER_SENT, *_BROKEN) as cause:
            error = _network_error(cause)
            if may_reuse_socket and error.possibly_billed:
                # When one idle socket has died, its neighbours usually have too, so the retry must not take one.
                error.stale_socket = True
                self._avoid_pool_until = time.monotonic() + _AVOID_POOL_SECONDS
            raise error from None
        if uses_pool:
            self._pool_expires_at = time.monotonic() + _KEEP_ALIVE_SECONDS
        status = response.status.as_int()
        return HttpReply(status, _Headers(response), await _read_body(response, status))


class _Headers(Mapping[str, str]):
    """Few replies have their headers read, so each is decoded only when it is asked for, by its name in any case."""

    def __init__(self, response: wreq.Response) -> None:
        self._response = response

    def __getitem__(self, name: str) -> str:
        if not (values := self._response.headers.get_all(name.lower())):
            raise KeyError(name)
        return ", ".join(str(value, "latin-1") for value in values)

    def __iter__(self) -> Iterator[str]:
        return (str(name, "latin-1") for name in self._response.headers.keys())  # noqa: SIM118

    def __len__(self) -> int:
        return self._response.headers.keys_len()


def _network_error(cause: Exception) -> ProviderError:
    said = str(cause).partition(", connect_info")[0]  # the rest may hold the proxy's password
    if not isinstance(cause, _NEVER_SENT):
        return ProviderError(Fault.UNAVAILABLE, "The connection broke.", said=said, possibly_billed=True)
    if "CERTIFICATE_VERIFY_FAILED" in said:
        hint = "Its certificate is not trusted: check base_url, or name your authority's file in SSL_CERT_FILE."
        return ProviderError(Fault.UNAVAILABLE, hint, said=said, retryable=False)
    if "ProxyAuthRequired" in said:
        return proxy_wants_credentials()
    if isinstance(cause, exceptions.ProxyConnectionError):
        return ProviderError(Fault.UNAVAILABLE, "Its proxy could not be reached, or would not connect.", said=said)
    return ProviderError(Fault.UNAVAILABLE, "It could not be reached.", said=said)


async def _read_body(response: wreq.Response, status: int) -> bytes:
    body = bytearray()
    try:
        if (response.content_length or math.inf) <= _MAX_ERROR_BYTES:  # it is None if the body is compressed
            return bytes(await response.bytes())
        async for chunk in response.stream():
            if isinstance(chunk, memoryview):  # or else it is the trailers
                body += chunk
            if status >= 400 and len(body) > _MAX_ERROR_BYTES:
                return b""  # it echoes a large state, and parsing that would stall every other call
            if len(body) > _MAX_REPLY_BYTES:
                raise ProviderError(Fault.MALFORMED_REPLY, "It is over 32 MiB.", possibly_billed=True)
    except _BROKEN as cause:
        raise _network_error(cause) from None
    return bytes(body)
