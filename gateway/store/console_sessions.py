"""What replicas share about the console's sessions: the secret that seals their cookies, and who has signed out."""

import secrets
import time
from contextlib import suppress

from sqlalchemy import Connection, delete, insert, select
from sqlalchemy.exc import IntegrityError

from gateway.store.tables import console_secret, console_sign_outs


def cookie_secret(connection: Connection) -> str:
    """The first replica to ask makes it."""
    stored = select(console_secret.c.secret)
    if connection.scalar(stored) is None:
        connection.rollback()  # SQLite cannot always turn a read into a write
        with suppress(IntegrityError), connection.begin():
            connection.execute(insert(console_secret).values(id=1, secret=secrets.token_hex()))
    return str(connection.scalar(stored))


def sign_out(connection: Connection, session: str, lifetime_seconds: int) -> None:
    """A session is remembered for as long as a copy of its cookie could be valid."""
    now = int(time.time())
    with suppress(IntegrityError), connection.begin():
        connection.execute(delete(console_sign_outs).where(console_sign_outs.c.expires < now))
        connection.execute(insert(console_sign_outs).values(session=session, expires=now + lifetime_seconds))


def is_signed_out(connection: Connection, session: str) -> bool:
    found = connection.scalar(select(console_sign_outs.c.session).where(console_sign_outs.c.session == session))
    return found is not None
