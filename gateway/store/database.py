"""Opening the ledger's database, locking it and bringing its tables up to date, on SQLite and on PostgreSQL."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect
from sqlalchemy.exc import DBAPIError

from gateway.store.additions import add_missing_parts, missing_parts
from gateway.store.tables import REVISION, VERSION_TABLE, format_1_trigger, metadata

_POOL: dict[str, Any] = {
    "hide_parameters": True,  # they hold records, and so perhaps states, which must stay out of exceptions
    "pool_size": 8,
    "pool_use_lifo": True,  # the connection that was used last has the statements prepared and the pages cached
    "max_overflow": -1,  # each user of the pool limits itself, so that none can use up another's connections
}
_SQLITE_STEPS_PER_CHECK = 100_000


class Lock(IntEnum):
    """The keys of PostgreSQL's advisory locks."""

    MIGRATION = 8400  # release 1.0 takes this one too
    ERASURE = 8401


class LedgerUnusable(Exception):
    """Waiting will not help; the message says what will."""


def open_database(url: URL, *, only_to_read: bool = False) -> Engine:
    if url.get_backend_name() == "postgresql":
        from gateway.store.postgresql import open_postgresql  # needs the extra

        return open_postgresql(url, _POOL, only_to_read=only_to_read)
    path = Path(url.database or "")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)  # SQLite gives its side files the same mode
    except OSError as error:
        fix = "Set DECIDE_DATA_DIR to a folder that can be written."
        raise LedgerUnusable(f"The ledger {path} cannot be created: {error.strerror}. {fix}") from None
    engine = create_engine(url, **_POOL)
    event.listen(engine, "connect", _prepare_sqlite)
    return engine


@contextmanager
def writing(url: URL) -> Iterator[Engine]:
    """The ledger, in today's format, for a command that changes it."""
    engine = open_database(url)
    try:
        refuse_newer_format(migrate(engine))
        yield engine
    except DBAPIError as error:
        raise LedgerUnusable(f"The database failed, and the command can be run again: {cause(error)}") from None
    finally:
        engine.dispose()


def stored_format(connection: Connection) -> str | None:
    """The revision of the ledger's tables, or None if there are none."""
    tables = inspect(connection).get_table_names()
    if VERSION_TABLE in tables:
        return connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()
    return "1" if {"decisions", "daily_usage", "runs", "question_sets"} <= set(tables) else None


def refuse_newer_format(revision: str | None) -> None:
    if _is_newer(revision):
        raise LedgerUnusable("The ledger was written by a newer release: upgrade this one.")


def migrate(engine: Engine) -> str:
    """Create the tables or bring older ones up to date, and return their revision. Newer ones are left alone."""
    with engine.connect() as connection:
        found = stored_format(connection)
        if found and (_is_newer(found) or (found == REVISION and not missing_parts(connection))):
            return found
        lock(connection, Lock.MIGRATION)  # replicas that start together take turns
        if stored_format(connection) is None:
            _create_tables(connection)
        else:
            _upgrade(connection)
        connection.commit()
    return REVISION


def lock(connection: Connection, key: Lock, *, shared: bool = False) -> None:
    """Begin a transaction that holds a lock. SQLite has only its one lock for writing."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock{'_shared' if shared else ''}({key.value})")
    else:
        begin_writing(connection)


def begin_writing(connection: Connection) -> None:
    """SQLite cannot always turn a read into a write, so a transaction that will write says so first."""
    driver: Any = connection.connection.driver_connection
    if connection.dialect.name == "sqlite" and not driver.in_transaction:
        connection.exec_driver_sql("BEGIN IMMEDIATE")


def database_time_us(connection: Connection) -> int:
    """The one clock that all replicas share."""
    if connection.dialect.name == "sqlite":
        return time.time_ns() // 1000
    return int(connection.exec_driver_sql("SELECT extract(epoch FROM clock_timestamp()) * 1000000").scalar_one())


@contextmanager
def cancelled_at(deadline: float, connection: Connection) -> Iterator[None]:
    """Have the database give up its work at a time on the monotonic clock."""
    if connection.dialect.name == "postgresql":

        def limit_statement(_connection: Connection, cursor: Any, *_: object) -> None:
            milliseconds = max(1, round((deadline - time.monotonic()) * 1000))
            cursor.connection.execute(f"SET LOCAL statement_timeout = {milliseconds}")

        event.listen(connection, "before_cursor_execute", limit_statement)
        yield
        return
    sqlite: Any = connection.connection.driver_connection
    sqlite.set_progress_handler(lambda: time.monotonic() > deadline, _SQLITE_STEPS_PER_CHECK)
    try:
        yield
    finally:
        sqlite.set_progress_handler(None, 0)


def cause(error: BaseException) -> str:
    """The driver's first line. Later ones may quote a row."""
    return str(error.orig).partition("\n")[0] if isinstance(error, DBAPIError) else type(error).__name__


def _is_newer(revision: str | None) -> bool:
    return revision is not None and not (revision.isdecimal() and int(revision) <= int(REVISION))


def _create_tables(connection: Connection) -> None:
    metadata.create_all(connection, checkfirst=False)
    statements = [
        *format_1_trigger(connection.dialect.name),
        f"CREATE TABLE {VERSION_TABLE} (version_num VARCHAR(32) NOT NULL PRIMARY KEY)",
        f"INSERT INTO {VERSION_TABLE} VALUES ('{REVISION}')",
    ]
    if connection.dialect.name == "sqlite":
        # So that release 1.0 can open this file after a rollback. In PostgreSQL the name is not ours to take.
        statements.append("CREATE TABLE IF NOT EXISTS alembic_version AS SELECT '1' AS version_num")
    for statement in statements:
        connection.exec_driver_sql(statement)


def _upgrade(connection: Connection) -> None:
    if connection.dialect.name == "postgresql":
        # Autovacuum gives way only after a second's wait. Waiting for this weak lock holds up no read or write.
        connection.exec_driver_sql("SET LOCAL lock_timeout = 3000")
        connection.exec_driver_sql("LOCK TABLE decisions IN SHARE UPDATE EXCLUSIVE MODE")
        # While a change to a table waits for its lock, the other replicas' writes wait behind it.
        connection.exec_driver_sql("SET LOCAL lock_timeout = 500")
    if stored_format(connection) != REVISION:
        from alembic import command, config  # slow to import, and seldom needed

        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", "gateway.store:migrations")
        command.upgrade(settings, "head")
    add_missing_parts(connection)


def _prepare_sqlite(connection: Any, _record: Any) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = NORMAL")  # a commit survives a killed process, without an fsync
    connection.execute("PRAGMA secure_delete = ON")  # what is deleted is overwritten
