"""The console's sessions, and the secret that seals their cookies."""

import secrets
import time

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, delete, insert, select

from gateway.store.rows.bulk import SKIP_EXISTING, BulkInsert
from gateway.store.tables import console_secret, console_sessions, people
from gateway.workspaces.people import Person


class Session(Struct, frozen=True):
    """What someone signed in with. What that allows is looked up in the config at every request."""

    key_digest: str | None = None
    person: Person | None = None


def cookie_secret(connection: Connection) -> str:
    """The first replica to ask makes it."""
    BulkInsert(console_secret, SKIP_EXISTING).run(connection, [(1, secrets.token_hex())])
    return str(connection.scalar(select(console_secret.c.secret)))


def start_session(connection: Connection, session: Session, seconds: int) -> str:
    session_id, now_us = secrets.token_hex(16), time.time_ns() // 1000
    connection.execute(delete(console_sessions).where(console_sessions.c.expires_us < now_us))
    started = {"id": session_id, "key_digest": session.key_digest, "expires_us": now_us + seconds * 1_000_000}
    connection.execute(insert(console_sessions).values(**started, person_id=session.person and session.person.id))
    return session_id


def find_session(connection: Connection, session_id: str) -> Session | None:
    stored = console_sessions.c
    query = select(stored.key_digest, people.c.person).outerjoin(people, people.c.id == stored.person_id)
    row = connection.execute(query.where(stored.id == session_id, stored.expires_us > time.time_ns() // 1000)).first()
    return Session(row.key_digest, row.person and msgspec.json.decode(row.person, type=Person)) if row else None


def end_session(connection: Connection, session_id: str) -> None:
    connection.execute(delete(console_sessions).where(console_sessions.c.id == session_id))
