"""Who has signed in or reviewed, with what scopes; ending their sessions, and withdrawing their labels."""

from typing import NamedTuple

from litestar import get, post
from litestar.response.base import ASGIResponse
from sqlalchemy import Connection

from gateway.config import Config
from gateway.console.visit import HOME, CurrentVisit, form_of
from gateway.domain.errors import GatewayError, Reason, malformed
from gateway.reviews.withdrawal import withdraw_labels
from gateway.store.people import KnownPerson, end_sessions_of, list_people
from gateway.store.reading.reviewers import answers_by_reviewer
from gateway.workspaces.people import principal_of
from gateway.workspaces.principal import EVERY_WORKSPACE, Scope, Viewer


class _Row(NamedTuple):
    name: str
    known: KnownPerson | None  # None for a key, and for someone of whom this viewer may know only the name
    scopes: dict[str, list[Scope]]  # by workspace
    reviews: int


@get(f"{HOME}/people")
async def show_people(visit: CurrentVisit) -> ASGIResponse:
    config = visit.service.config
    rows = await visit.read(_rows, config, visit.viewer)
    return await visit.page("people.html", rows=rows, has_sign_in=bool(config.sign_in), admins=EVERY_WORKSPACE)


@post(f"{HOME}/people/end-sessions")
async def end_sessions(visit: CurrentVisit) -> ASGIResponse:
    if not visit.viewer.is_admin:
        raise GatewayError(Reason.SCOPE, "Only an admin may end someone's sessions, as they reach other workspaces.")
    person_id = (await form_of(visit.request)).get("id", "")
    await visit.write(end_sessions_of, person_id, visit.service.config.keyring.roles, visit.viewer.name)
    return visit.redirect("/people")


@post(f"{HOME}/people/withdraw")
async def withdraw(visit: CurrentVisit) -> ASGIResponse:
    if not (author := (await form_of(visit.request)).get("author")):
        raise malformed("Name the author whose labels are to be withdrawn.")
    count = await withdraw_labels(visit.service.ledger, visit.viewer.workspace, author, visit.viewer.name)
    return visit.redirect("/people", withdrawn=count)


def _rows(connection: Connection, config: Config, viewer: Viewer) -> list[_Row]:
    """Those with access here, and those who have reviewed here, whose labels stay after they have left."""
    reviews, rows = answers_by_reviewer(connection, viewer.workspace), []
    for known in list_people(connection):
        person = known.person
        is_current = config.sign_in and config.sign_in.issuer == person.issuer
        held = principal_of(person, config.keyring.roles if is_current else {}).scopes
        shown = (viewer.workspace, EVERY_WORKSPACE)
        scopes = {name: sorted(held[name]) for name in held if viewer.workspace is None or name in shown}
        if scopes or viewer.workspace is None:
            rows.append(_Row(person.name, known, scopes, reviews.pop(person.name, 0)))
    rows += [_Row(name, None, {}, count) for name, count in reviews.items()]
    return sorted(rows, key=lambda row: row.name.casefold())


HANDLERS = (show_people, end_sessions, withdraw)
