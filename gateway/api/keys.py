"""Issuing, listing and revoking keys."""

from typing import Annotated, Literal

from litestar import get, post
from litestar.params import FromPath
from msgspec import Meta, Struct
from msgspec.structs import asdict
from sqlalchemy import Connection

from gateway.api.http.dependencies import Given
from gateway.api.http.guards import viewer_with
from gateway.api.key_list import KeyInfo, key_info, list_keys
from gateway.api.key_requests import KeyRequest, NewKey, make_key
from gateway.api.record_types import Cursor, Limit, NoParams
from gateway.service import Service
from gateway.store.issued_keys import revoke_key, store_key
from gateway.store.key_spending import spending_of_keys
from gateway.store.reading.paging import Page, Window
from gateway.workspaces.principal import Viewer


class KeyParams(NoParams):
    name: Annotated[str, Meta(description="A part of the key's name.")] = ""
    limit: Limit = 100
    cursor: Cursor = None


class KeyPage(Page[KeyInfo]):
    """By workspace and name."""


class IssuedKeyInfo(KeyInfo, kw_only=True):
    """`key` is shown only here."""

    key: str


class RevokedKey(Struct):
    id: str
    workspace: str
    name: str
    state: Literal["revoked"] = "revoked"


@get("/v1/keys", summary="The file's keys and the issued ones.", guards=[viewer_with("manage")])
async def get_keys(service: Given[Service], viewer: Given[Viewer], params: Given[KeyParams]) -> KeyPage:
    page = await keys_for(service, viewer, params.name, Window(params.limit, params.cursor))
    return KeyPage(page.items, page.next)


@post("/v1/keys", summary="Issue a key, which is shown once.", status_code=201, guards=[viewer_with("manage")])
async def post_key(service: Given[Service], viewer: Given[Viewer], payload: Given[KeyRequest]) -> IssuedKeyInfo:
    return await issue(service, viewer, payload)


@post("/v1/keys/{id:str}/revoke", summary="End an issued key.", status_code=200, guards=[viewer_with("manage")])
async def post_revocation(service: Given[Service], viewer: Given[Viewer], id: FromPath[str]) -> RevokedKey:
    return await revoke(service, viewer, id)


async def keys_for(service: Service, viewer: Viewer, search: str, window: Window) -> Page[KeyInfo]:
    own, in_force = viewer.workspace, service.in_force
    await service.key_use.store()
    return await service.ledger.read_for(
        own, list_keys, in_force.from_files.keyring, in_force.changes, own, search, window
    )


async def issue(service: Service, viewer: Viewer, request: KeyRequest) -> IssuedKeyInfo:
    made = make_key(request, viewer, service.in_force.from_files, service.in_force.changes)
    info = await service.ledger.write_for(made.workspace, store_and_describe, made)
    await service.changes.refresh()
    return info


async def revoke(service: Service, viewer: Viewer, key_id: str) -> RevokedKey:
    workspace, name = await service.ledger.write_for(
        viewer.workspace, revoke_key, viewer.workspace, key_id, viewer.name
    )
    await service.changes.refresh()
    return RevokedKey(key_id, workspace, name)


def store_and_describe(connection: Connection, made: NewKey) -> IssuedKeyInfo:
    spent = spending_of_keys(connection, made.workspace, made.name)  # an earlier key may have had the name
    store_key(connection, made.workspace, made.name, made.stored)
    info = key_info(made.stored.grant(made.workspace, made.name), made.stored, spent)
    return IssuedKeyInfo(**asdict(info), key=made.secret)


HANDLERS = (get_keys, post_key, post_revocation)
