"""The console as the server mounts it. It is imported at its first request, so that it does not slow the start."""

import asyncio
import secrets
from contextlib import suppress

from litestar.types import ASGIApp, Receive, Scope, Send

from gateway.console.addresses import with_public_addresses
from gateway.domain.errors import GatewayError
from gateway.service import Service
from gateway.store.console_sessions import cookie_secret


class Console:
    """An ASGI app. Its cookies are sealed with a secret that the ledger keeps, so that every replica can open them.

    Until the ledger has been reached, a secret of this process's own stands in, so that pages can say what is wrong.
    """

    def __init__(self, service: Service) -> None:
        self._service = service
        self._app: ASGIApp | None = None
        self._has_shared_secret = False
        self._building = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not self._has_shared_secret:
            async with self._building:
                await self._build()
        assert self._app is not None
        await self._app(scope, receive, with_public_addresses(self._service.config, send))

    async def _build(self) -> None:
        ledger, secret = self._service.ledger, None
        if ledger.writer.up and not self._has_shared_secret:
            with suppress(GatewayError):
                secret = await ledger.write(cookie_secret)
        if secret or self._app is None:
            self._app = await asyncio.to_thread(_create_app, self._service, secret or secrets.token_hex())
            self._has_shared_secret = secret is not None


def _create_app(service: Service, secret: str) -> ASGIApp:
    from gateway.console.app import create_app

    return create_app(service, secret)
