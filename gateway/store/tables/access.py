"""The use of keys, the people who have signed in, and the console's sessions."""

from sqlalchemy import BigInteger, Column, Integer, Text

from gateway.store.tables.definition import Highest, Upkeep, by_time, table

_NOT_COPIED = Upkeep(None, "never", None)

# The last day on which each key was accepted. `key_id` is a hash of the key's digest.
key_use = table(
    "key_use",
    Upkeep(None, Highest("day"), None),
    Column("key_id", Text, primary_key=True),
    Column("day", Integer, nullable=False),
)

# Every replica seals the console's cookies with this one secret.
console_secret = table(
    "console_secret",
    _NOT_COPIED,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("secret", Text, nullable=False),
)

console_sessions = table(
    "console_sessions",
    Upkeep(by_time("expires_us"), "never", None),
    Column("id", Text, primary_key=True),
    Column("key_digest", Text),
    Column("expires_us", BigInteger, nullable=False),
    Column("person_id", Text),
)

# What the issuer last said of each person who has been let in.
people = table(
    "people",
    Upkeep(by_time("signed_in_us"), Highest("signed_in_us"), None),
    Column("id", Text, primary_key=True),
    Column("person", Text, nullable=False),
    Column("signed_in_us", BigInteger, nullable=False),
)

# One row: the access that the files gave when it was last told as events.
file_access = table(
    "file_access",
    _NOT_COPIED,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("lines", Text, nullable=False),
)

# Only release 1.1 uses this.
console_sign_outs = table(
    "console_sign_outs",
    _NOT_COPIED,
    Column("session", Text, primary_key=True),
    Column("expires", BigInteger, nullable=False),
)
