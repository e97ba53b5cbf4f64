"""Who has signed in through the issuer, and ending their sessions."""

import time
from datetime import datetime

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, delete, func, select, update

from gateway.domain.events import NewEvent
from gateway.store.console_sessions import Session, start_session
from gateway.store.events import record_events
from gateway.store.reading.paging import moment_of
from gateway.store.rows.bulk import BulkInsert, update_existing
from gateway.store.rows.row import json_text
from gateway.store.tables import console_sessions, people
from gateway.workspaces.people import Person, Roles, principal_of
from gateway.workspaces.principal import EVERY_WORKSPACE, Principal

_KEEP_LATEST = BulkInsert(
    people, update_existing(people, person="excluded.person", signed_in_us="excluded.signed_in_us")
)


class KnownPerson(Struct):
    person: Person
    signed_in: datetime
    sessions: int


def update_person(connection: Connection, person: Person) -> None:
    """For someone who is refused, so that the sessions that they already have go by their new groups too."""
    connection.execute(update(people).where(people.c.id == person.id).values(person=json_text(person)))


def sign_in_person(connection: Connection, person: Person, principal: Principal, seconds: int) -> str:
    """Returns the new session's id."""
    _KEEP_LATEST.run(connection, [(person.id, json_text(person), time.time_ns() // 1000)])
    session_id = start_session(connection, Session(person=person), seconds)
    events = [
        NewEvent("person.signed_in", _own(name), {"person": person.name, "scopes": sorted(scopes)}, person.name)
        for name, scopes in principal.scopes.items()
    ]
    record_events(connection, *events)
    return session_id


def end_sessions_of(connection: Connection, person_id: str, roles: Roles, actor: str | None) -> None:
    ended = connection.execute(delete(console_sessions).where(console_sessions.c.person_id == person_id)).rowcount
    if ended and (text := connection.scalar(select(people.c.person).where(people.c.id == person_id))):
        person = msgspec.json.decode(text, type=Person)
        data, workspaces = {"person": person.name, "sessions": ended}, principal_of(person, roles).scopes
        told = [_own(name) for name in workspaces] or [None]
        record_events(connection, *(NewEvent("person.signed_out", workspace, data, actor) for workspace in told))


def list_people(connection: Connection) -> list[KnownPerson]:
    session = console_sessions.c
    is_open = session.expires_us > time.time_ns() // 1000
    counted = select(session.person_id, func.count()).where(is_open).group_by(session.person_id)
    sessions = dict(connection.execute(counted).all())
    return [
        KnownPerson(msgspec.json.decode(text, type=Person), moment_of(signed_in_us), sessions.get(person_id, 0))
        for person_id, text, signed_in_us in connection.execute(select(people))
    ]


def _own(workspace: str) -> str | None:
    """An admin's events are the gateway's own."""
    return None if workspace == EVERY_WORKSPACE else workspace
