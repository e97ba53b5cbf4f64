"""Signing in through the issuer: OpenID Connect's code flow, with PKCE."""

import asyncio
from typing import TYPE_CHECKING, Any

from cachetools import TTLCache
from litestar import get
from litestar.exceptions import NotFoundException
from litestar.response import Redirect, Response

from gateway.console.addresses import full_address
from gateway.console.claims import SignInFailed, person_from, why_nothing_matches
from gateway.console.sessions import CONSOLE_SCOPES, SESSION_SECONDS, SIGN_IN, our_page, set_session, sign_in_page
from gateway.console.visit import AnyRequest
from gateway.service import Service
from gateway.store.people import sign_in_person, update_person
from gateway.workspaces.people import SignIn, names_groups, principal_of

if TYPE_CHECKING:
    from gateway.console.issuer import Issuer

_CALLBACK = f"{SIGN_IN}/callback"
_METADATA_SECONDS = 600
_TABS = 3  # how many sign-ins one browser may have under way
_LONGEST_RETURN = 500  # the page to return to is kept in the cookie
_OPENS_NO_PAGE = "Your scopes open no page: ask an admin for `records`, `review`, `usage` or `manage`."
_NOT_BEGUN_HERE = "This sign-in did not begin in this browser, or has been used already. Sign in again."


class Issuers:
    """Holds the issuer of the config in force."""

    def __init__(self) -> None:
        self._known: TTLCache[SignIn, Issuer] = TTLCache(1, _METADATA_SECONDS)

    async def of(self, settings: SignIn) -> "Issuer":
        issuer = self._known.get(settings)
        if issuer is None:
            issuer = self._known[settings] = await asyncio.to_thread(_make_issuer, settings)
        return issuer


@get(f"{SIGN_IN}/oidc")
async def go_to_issuer(request: AnyRequest) -> Response[Any]:
    service, settings = _configured(request)
    destination = our_page(request.query_params.get("next", ""))
    try:
        issuer: Issuer = await request.app.state.issuers.of(settings)
        wants_groups = names_groups(service.config.keyring.roles)
        attempt = await issuer.begin(full_address(request, _CALLBACK), wants_groups=wants_groups)
    except SignInFailed as failure:
        return _refused(request, failure, destination)
    url = attempt.pop("url")
    attempt["next"] = destination if len(destination) <= _LONGEST_RETURN else destination.partition("?")[0]
    set_session(request, request.session | {"attempts": [*request.session.get("attempts", []), attempt][-_TABS:]})
    return Redirect(url, status_code=303)


@get(_CALLBACK)
async def return_from_issuer(request: AnyRequest) -> Response[Any]:
    service, settings = _configured(request)
    attempts, state = request.session.get("attempts", []), request.query_params.get("state")
    attempt = next((it for it in attempts if it["state"] == state), None)
    if attempt is None:
        return _refused(request, SignInFailed(_NOT_BEGUN_HERE), "")
    cookie = request.session | {"attempts": [it for it in attempts if it is not attempt]}
    set_session(request, cookie)
    try:
        set_session(request, cookie | {"id": await _start_session(request, service, settings, attempt)})
    except SignInFailed as failure:
        return _refused(request, failure, attempt["next"])
    return Redirect(attempt["next"], status_code=303)


async def _start_session(request: AnyRequest, service: Service, settings: SignIn, attempt: dict[str, str]) -> str:
    reply, roles = request.query_params, service.config.keyring.roles
    if "code" not in reply:
        cause = ": ".join(reply[name] for name in ("error", "error_description") if name in reply)
        raise SignInFailed(f"The issuer did not sign you in ({cause[:300] or 'it gave no cause'}).")
    issuer: Issuer = await request.app.state.issuers.of(settings)
    wants_groups = names_groups(roles)
    claims = await issuer.claims(full_address(request, _CALLBACK), reply["code"], attempt, wants_groups=wants_groups)
    person = person_from(claims, settings)
    principal = principal_of(person, roles)
    if all(scopes.isdisjoint(CONSOLE_SCOPES) for scopes in principal.scopes.values()):
        await service.ledger.write(update_person, person)
        why = why_nothing_matches(person, claims, settings, wants_groups=wants_groups)
        raise SignInFailed(_OPENS_NO_PAGE if principal.scopes else why)
    session_id = await service.ledger.write(sign_in_person, person, principal, SESSION_SECONDS)
    service.log.info("console sign-in", person=person.name)
    return session_id


def _configured(request: AnyRequest) -> tuple[Service, SignIn]:
    service: Service = request.app.state.service
    if service.config.sign_in is None:
        raise NotFoundException
    request.state.is_tls = full_address(request, "").lower().startswith("https:")
    return service, service.config.sign_in


def _refused(request: AnyRequest, failure: SignInFailed, destination: str) -> Response[Any]:
    request.app.state.service.log.warning("console sign-in refused", cause=failure.message)
    return sign_in_page(request, failure.message, failure.status, destination)


def _make_issuer(settings: SignIn) -> "Issuer":
    from gateway.console.issuer import Issuer  # needs the extra

    return Issuer(settings)


HANDLERS = (go_to_issuer, return_from_issuer)
