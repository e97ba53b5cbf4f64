"""Signing in and out. A session holds its key's digest, which is looked up in the config at every request."""

import math
import secrets
import time
from contextlib import suppress
from typing import Any

from cachetools import TTLCache
from litestar import get, post
from litestar.connection import ASGIConnection
from litestar.middleware import DefineMiddleware
from litestar.middleware.session import SessionMiddleware
from litestar.middleware.session.client_side import ClientSideSessionBackend, CookieBackendConfig
from litestar.response import Redirect, Response, Template
from litestar.types import Message, ScopeSession

from gateway.console.visit import HOME, AnyRequest, Visit, form_of
from gateway.domain.errors import GatewayError, Reason
from gateway.service import Service
from gateway.store import console_sessions
from gateway.workspaces.keys import Viewer, key_digest

SIGN_IN = f"{HOME}/sign-in"
SIGN_OUT = f"{HOME}/sign-out"
SESSION_SECONDS = 12 * 3600

_FREE_GUESSES = 5
_SECONDS_PER_GUESS = 5
_REFUSALS = {
    Reason.BAD_KEY: "That key is not one of this gateway's, or it has expired.",
    Reason.SCOPE: "That key may not read records. Use an admin's key, or one with the scope `records`.",
}


class NotSignedIn(Exception):
    pass


class Guesses:
    """Makes an address wait after a few wrong keys. Even the right key waits, or guessing would be no slower."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._blocked_until: TTLCache[str, float] = TTLCache(10_000, _SECONDS_PER_GUESS)

    def seconds_to_wait(self, address: str) -> int:
        return max(0, math.ceil(self._blocked_until.get(address, 0) - time.monotonic()))

    async def count_wrong(self, address: str) -> None:
        if await self._service.shared.take(f"sign-in:{address}", _SECONDS_PER_GUESS, _FREE_GUESSES):
            self._blocked_until[address] = time.monotonic() + _SECONDS_PER_GUESS


class _SessionCookie(ClientSideSessionBackend):
    """Written only at signing in and out, so that using a session never makes it last longer."""

    async def store_in_message(
        self, scope_session: ScopeSession, message: Message, connection: ASGIConnection[Any, Any, Any, Any]
    ) -> None:
        if connection.state.get("session_changed"):
            await super().store_in_message(scope_session, message, connection)

    def load_data(self, data: list[bytes]) -> dict[str, Any]:
        with suppress(Exception):  # a damaged cookie fails in many ways, all of which mean "not signed in"
            return super().load_data(data)
        return {}


def session_middleware(cookie_name: str, secret: bytes) -> DefineMiddleware:
    config = CookieBackendConfig(secret, key=cookie_name, max_age=SESSION_SECONDS, path=HOME)
    return DefineMiddleware(SessionMiddleware, backend=_SessionCookie(config))


async def current_visit(request: AnyRequest) -> Visit:
    service: Service = request.app.state.service
    keyring, digest = service.config.keyring, request.session.get("key_digest")
    try:
        viewer = keyring.viewer_by_digest(digest)
    except GatewayError:
        raise NotSignedIn from None
    if digest and await _has_signed_out(service, request.session["id"]):
        raise NotSignedIn
    if workspace := request.query_params.get("workspace"):
        viewer = keyring.viewer_by_digest(digest, workspace=workspace)
    if viewer.is_admin and digest:
        _log_admin_action(request, service, viewer)
    request.state.visit = visit = Visit(request, service, viewer, digest)
    return visit


@get(SIGN_IN)
async def sign_in_form(request: AnyRequest) -> Response[Any]:
    if request.app.state.service.config.keyring.anyone:
        return Redirect(HOME)
    ended = "Your session has ended, or its key is no longer valid. Sign in again." if request.session else None
    return _form(ended, 200)


@post(SIGN_IN)
async def sign_in(request: AnyRequest) -> Response[Any]:
    service: Service = request.app.state.service
    guesses: Guesses = request.app.state.guesses
    address = request.client.host if request.client else ""
    digest = key_digest((await form_of(request)).get("key", "").strip().encode())
    if wait := guesses.seconds_to_wait(address):
        response = _form(f"Too many wrong keys were tried from this address. Try again in {wait} s.", 429)
        response.set_header("retry-after", str(wait))
        return response
    try:
        viewer = service.config.keyring.viewer_by_digest(digest)
    except GatewayError as error:
        await guesses.count_wrong(address)
        service.log.warning("console sign-in refused", address=address)
        return _form(_REFUSALS[error.reason], error.reason.status)
    service.log.info("console sign-in", workspace=viewer.workspace, key=viewer.key_name)
    _set_session(request, {"id": secrets.token_hex(16), "key_digest": digest})
    destination = request.query_params.get("next", "")
    is_ours = destination.startswith((f"{HOME}/", f"{HOME}?")) and destination.isascii() and destination.isprintable()
    return Redirect(destination if is_ours else HOME, status_code=303)


@post(SIGN_OUT)
async def sign_out(request: AnyRequest) -> Redirect:
    if request.session:
        with suppress(GatewayError):  # with the ledger down, this browser at least loses its cookie
            ledger = request.app.state.service.ledger
            await ledger.read(console_sessions.sign_out, request.session["id"], SESSION_SECONDS)
    _set_session(request, {})
    return Redirect(SIGN_IN, status_code=303)


def _log_admin_action(request: AnyRequest, service: Service, viewer: Viewer) -> None:
    """As on the API's routes, the query is left out, since it may name a person."""
    action = f"{request.method} {request.scope['path_template']}"
    decision = {"id": request.path_params["decision_id"][:100]} if request.path_params else {}
    service.log.info("admin action", key=viewer.key_name, action=action, workspace=viewer.workspace, **decision)


async def _has_signed_out(service: Service, session: str) -> bool:
    """While the ledger is down the cookie is believed, as that is when the console is needed."""
    if service.ledger.writer.up:
        with suppress(GatewayError):
            return await service.ledger.read(console_sessions.is_signed_out, session)
    return False


def _set_session(request: AnyRequest, session: dict[str, str]) -> None:
    request.set_session(session)
    request.state.session_changed = True


def _form(problem: str | None, status_code: int) -> Template:
    return Template("sign_in.html", context={"problem": problem}, status_code=status_code)


HANDLERS = (sign_in_form, sign_in, sign_out)
