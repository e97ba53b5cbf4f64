"""The keys of a workspace: their use and spending, issuing one, and revoking one."""

import shlex
from collections.abc import Mapping
from contextlib import suppress
from typing import get_args

import msgspec
from litestar import get, post
from litestar.response.base import ASGIResponse

from gateway.api.key_requests import KeyRequest
from gateway.api.keys import IssuedKeyInfo, issue, keys_for, revoke
from gateway.console.addresses import full_address
from gateway.console.visit import HOME, CurrentVisit, Visit, form_of
from gateway.domain.errors import GatewayError, Reason, malformed
from gateway.store.reading.paging import Window
from gateway.workspaces.principal import Scope

_KEYS_PER_PAGE = 50
_EXAMPLE_STATE = "Where is my order?"
_FIRST_PAGES = {"records": "/v1/decisions", "usage": "/v1/usage", "manage": "/v1/keys"}


@get(f"{HOME}/keys")
async def show_keys(visit: CurrentVisit) -> ASGIResponse:
    return await _page(visit)


@post(f"{HOME}/keys")
async def issue_key(visit: CurrentVisit) -> ASGIResponse:
    form = await form_of(visit.request)
    try:
        issuer = visit.principal.viewer("manage", workspace=form.get("for") or visit.viewer.workspace)
        issued = await issue(visit.service, issuer, _request(form))
    except GatewayError as error:
        if error.reason is Reason.UNAVAILABLE:
            raise
        return await _page(visit, error.reason.status, form, error.message)
    # Nothing more is read, as a failure now would lose the only sight of the key.
    return await visit.page("key_issued.html", 201, issued=issued, call=_first_call(visit, issued))


@post(f"{HOME}/keys/revoke")
async def revoke_issued_key(visit: CurrentVisit) -> ASGIResponse:
    try:
        revoked = await revoke(visit.service, visit.viewer, (await form_of(visit.request)).get("id", ""))
    except GatewayError as error:
        if error.reason is not Reason.NOT_FOUND:
            raise
        return await _page(visit, 404, problem=error.message)
    return visit.redirect("/keys", revoked=revoked.name)


async def _page(
    visit: Visit, status: int = 200, form: Mapping[str, str] | None = None, problem: str | None = None
) -> ASGIResponse:
    window, issuing = Window(_KEYS_PER_PAGE, visit.parameter("cursor")), visit.service.config.keyring.issuing
    return await visit.page(
        "keys.html",
        status,
        found=await keys_for(visit.service, visit.viewer, visit.parameter("name") or "", window),
        issuing=[workspace.name for workspace in visit.workspaces if workspace.name in issuing],
        scopes=[scope for scope in get_args(Scope) if visit.viewer.may(scope)],
        form=form or {"decide": "on"},
        problem=problem,
    )


def _request(form: Mapping[str, str]) -> KeyRequest:
    scopes = [scope for scope in get_args(Scope) if scope in form]
    if not scopes:
        raise malformed("Choose at least one scope.")
    request = {
        "name": form.get("name", "").strip(),
        "scopes": scopes,
        "expires": form.get("expires") or None,
        "budget": {"usd": _number(form["usd"]), "per": form.get("per")} if form.get("usd") else None,
        "rateLimit": {"requestsPerSecond": _number(form["rate"])} if form.get("rate") else None,
    }
    try:
        return msgspec.convert(request, KeyRequest)
    except msgspec.ValidationError as error:
        raise malformed(f"{str(error).replace('`$.', '`')[:300]}.") from None


def _number(text: str) -> float | str:
    """Browsers send numbers, such as .5, that JSON does not allow."""
    with suppress(ValueError):
        return float(text)
    return text


def _first_call(visit: Visit, issued: IssuedKeyInfo) -> str | None:
    """A call that this key may make, ready to run."""

    def curl(path: str, *options: str) -> str:
        address, key = full_address(visit.request, path), f"-H 'Authorization: Bearer {issued.key}'"
        return " \\\n  ".join([f"curl {shlex.quote(address)}", key, *options])

    if "decide" not in issued.scopes:
        return next((curl(path) for scope, path in _FIRST_PAGES.items() if scope in issued.scopes), None)
    schemas = visit.service.config.workspaces[issued.workspace or ""].latest_schemas
    if name := next((name for name, schema in schemas.items() if schema.routing is None), None):
        return curl(f"/v1/decide/{name}", f"""-d '{{"state": "{_EXAMPLE_STATE}"}}'""")
    return curl("/v1/schemas")


HANDLERS = (show_keys, issue_key, revoke_issued_key)
