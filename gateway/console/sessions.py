"""Signing in with a key, and out. A session is kept in the ledger, and the cookie holds its id."""

import re
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

from litestar import get, post
from litestar.connection import ASGIConnection
from litestar.middleware import DefineMiddleware
from litestar.middleware.session import SessionMiddleware
from litestar.middleware.session.client_side import ClientSideSessionBackend, CookieBackendConfig
from litestar.response import Redirect, Response, Template
from litestar.types import Message, ScopeSession

from gateway.config import Config
from gateway.console.session_guards import Guesses
from gateway.console.visit import HOME, AnyRequest, Visit, form_of, reviewer_in
from gateway.domain.errors import GatewayError, Reason
from gateway.reviews import claims
from gateway.service import Service
from gateway.store.console_sessions import Session, find_session, start_session
from gateway.workspaces.keys import key_digest
from gateway.workspaces.people import principal_of
from gateway.workspaces.principal import Principal, Scope, Viewer

SIGN_IN = f"{HOME}/sign-in"
SIGN_OUT = f"{HOME}/sign-out"
SESSION_SECONDS = 12 * 3600
CONSOLE_SCOPES: tuple[Scope, ...] = ("records", "review", "usage", "manage")

# No part of the path starts with a dot, however that is written, so none leads out of the console.
_OUR_PAGE = rf"{HOME}(/[\w@:~-][\w@:~.%-]*)*/?(\?[ -~]*)?"
_REFUSALS = {
    Reason.BAD_KEY: "That key is not one of this gateway's, or it has expired.",
    Reason.SCOPE: "That key opens no page. Use one with the scope `records`, `review`, `usage` or `manage`.",
}


class NotSignedIn(Exception):
    pass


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
    session_id = request.session.get("id", "")
    may_be_open = session_id and session_id not in request.app.state.sign_outs.unstored
    session = await service.ledger.poll(find_session, session_id) if may_be_open else None
    try:
        principal = _principal(session or Session(), service.config)
        principal.viewer(*CONSOLE_SCOPES)
    except GatewayError:
        raise NotSignedIn from None
    return principal


async def _still_signed_in(request: AnyRequest, service: Service) -> Principal | None:
    """None too if the ledger cannot say."""
    with suppress(NotSignedIn, GatewayError):
        return await _signed_in(request, service) if service.ledger.writer.up else None
    return None


def _principal(session: Session, config: Config) -> Principal:
    if session.person and config.sign_in and session.person.issuer == config.sign_in.issuer:
        return principal_of(session.person, config.keyring.roles)
    return config.keyring.principal_by_digest(session.key_digest if _takes_keys(config) else None)


def _takes_keys(config: Config) -> bool:
    return config.sign_in is None or config.sign_in.allows_keys


@get(SIGN_IN)
async def sign_in_form(request: AnyRequest) -> Response[Any]:
    service: Service = request.app.state.service
    if service.config.keyring.anyone:
        return Redirect(HOME)
    # Back or a bookmark leads here with a session that is still open.
    has_ended = "id" in request.session and not await _still_signed_in(request, service)
    ended = "Your session has ended, or its access was taken away. Sign in again." if has_ended else None
    return sign_in_page(request, ended, 200)


@post(SIGN_IN)
async def sign_in(request: AnyRequest) -> Response[Any]:
    service: Service = request.app.state.service
    if not _takes_keys(service.config):
        return sign_in_page(request, "Keys do not sign in here.", 403)
    guesses: Guesses = request.app.state.guesses
    address = request.client.host if request.client else ""
    digest = key_digest((await form_of(request)).get("key", "").strip().encode())
    if wait := guesses.seconds_to_wait(address):
        response = sign_in_page(
            request, f"Too many wrong keys were tried from this address. Try again in {wait} s.", 429
        )
        response.set_header("retry-after", str(wait))
        return response
    try:
        viewer = service.config.keyring.principal_by_digest(digest).viewer(*CONSOLE_SCOPES)
    except GatewayError as error:
        await guesses.count_wrong(address)
        service.log.warning("console sign-in refused", address=address)
        return sign_in_page(request, _REFUSALS[error.reason], error.reason.status)
    service.log.info("console sign-in", workspace=viewer.workspace, key=viewer.name)
    set_session(request, {"id": await service.ledger.write(start_session, Session(digest), SESSION_SECONDS)})
    return Redirect(our_page(request.query_params.get("next", "")), status_code=303)


@post(SIGN_OUT)
async def sign_out(request: AnyRequest) -> Redirect:
    service: Service = request.app.state.service
    if "id" in request.session:
        principal = await _still_signed_in(request, service)
        await request.app.state.sign_outs.end(request.session["id"])
        if principal and request.session["id"] not in request.app.state.sign_outs.unstored:
            with suppress(GatewayError):  # their claims run out anyway
                await service.ledger.write(claims.leave, reviewer_in(request, principal.name, None))
    set_session(request, {})
    return Redirect(SIGN_IN, status_code=303)


def _log_admin_action(request: AnyRequest, service: Service, viewer: Viewer) -> None:
    """As on the API's routes, the query is left out, since it may name a person."""
    action = f"{request.method} {request.scope['path_template']}"
    decision = {"id": request.path_params["decision_id"][:100]} if "decision_id" in request.path_params else {}
    service.log.info("admin action", key=viewer.name, action=action, workspace=viewer.workspace, **decision)


def set_session(request: AnyRequest, session: dict[str, Any]) -> None:
    request.set_session(session)
    request.state.session_changed = True


def our_page(wanted: str) -> str:
    """Where to go after signing in, which is only ever a page of the console."""
    return wanted if re.fullmatch(_OUR_PAGE, wanted, re.ASCII) and not wanted.startswith(SIGN_IN) else HOME


def sign_in_page(request: AnyRequest, problem: str | None, status_code: int, wanted: str = "") -> Template:
    config: Config = request.app.state.service.config
    destination = our_page(wanted or request.query_params.get("next", ""))
    # By the public address, as the issuer returns to that one and must find the cookie there.
    issuer_link = config.sign_in and f"{config.public_url}{SIGN_IN}/oidc?{urlencode({'next': destination})}"
    context = {
        "problem": problem,
        "destination": None if destination == HOME else destination,
        "issuer_link": issuer_link,
        "takes_keys": _takes_keys(config),
    }
    return Template("sign_in.html", context=context, status_code=status_code)


HANDLERS = (sign_in_form, sign_in, sign_out)
