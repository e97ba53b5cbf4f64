"""Signing in and out. A session is kept in the ledger, and its cookie holds only its id."""

import math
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
from gateway.store.console_sessions import Session, end_session, find_session, start_session
from gateway.workspaces.keys import key_digest
from gateway.workspaces.principal import Principal, Scope, Viewer

SIGN_IN = f"{HOME}/sign-in"
SIGN_OUT = f"{HOME}/sign-out"
SESSION_SECONDS = 12 * 3600
CONSOLE_SCOPES: tuple[Scope, ...] = ("records", "review", "usage", "manage")

_FREE_GUESSES = 5
_SECONDS_PER_GUESS = 5
_REFUSALS = {
    Reason.BAD_KEY: "That key is not one of this gateway's, or it has expired.",
    Reason.SCOPE: "That key opens no page. Use one with the scope `records`, `review`, `usage` or `manage`.",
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
    principal = await _signed_in(request, service)
    viewer = principal.viewer(*CONSOLE_SCOPES, workspace=request.query_params.get("workspace"))
    if viewer.is_admin and viewer.name:
        _log_admin_action(request, service, viewer)
    request.state.visit = visit = Visit(request, service, principal, viewer)
    return visit


async def _signed_in(request: AnyRequest, service: Service) -> Principal:
    """While the ledger is down this fails, as nothing shows that the session has not been ended."""
    keyring, session_id = service.config.keyring, request.session.get("id")
    session = await service.ledger.poll(find_session, session_id) if session_id else None
    try:
        principal = keyring.principal_by_digest(session.key_digest if session else None)
        principal.viewer(*CONSOLE_SCOPES)
    except GatewayError:
        raise NotSignedIn from None
    return principal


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
        viewer = service.config.keyring.principal_by_digest(digest).viewer(*CONSOLE_SCOPES)
    except GatewayError as error:
        await guesses.count_wrong(address)
        service.log.warning("console sign-in refused", address=address)
        return _form(_REFUSALS[error.reason], error.reason.status)
    service.log.info("console sign-in", workspace=viewer.workspace, key=viewer.name)
    _set_session(request, {"id": await service.ledger.write(start_session, Session(digest), SESSION_SECONDS)})
    destination = request.query_params.get("next", "")
    is_ours = destination.startswith((f"{HOME}/", f"{HOME}?")) and destination.isascii() and destination.isprintable()
    return Redirect(destination if is_ours else HOME, status_code=303)


@post(SIGN_OUT)
async def sign_out(request: AnyRequest) -> Redirect:
    if request.session:
        with suppress(GatewayError):  # with the ledger down, this browser at least loses its cookie
            await request.app.state.service.ledger.write(end_session, request.session["id"])
    _set_session(request, {})
    return Redirect(SIGN_IN, status_code=303)


def _log_admin_action(request: AnyRequest, service: Service, viewer: Viewer) -> None:
    """As on the API's routes, the query is left out, since it may name a person."""
    action = f"{request.method} {request.scope['path_template']}"
    decision = {"id": request.path_params["decision_id"][:100]} if "decision_id" in request.path_params else {}
    service.log.info("admin action", key=viewer.name, action=action, workspace=viewer.workspace, **decision)


def _set_session(request: AnyRequest, session: dict[str, str]) -> None:
    request.set_session(session)
    request.state.session_changed = True


def _form(problem: str | None, status_code: int) -> Template:
    return Template("sign_in.html", context={"problem": problem}, status_code=status_code)


HANDLERS = (sign_in_form, sign_in, sign_out)
