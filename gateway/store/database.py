"""Opening the ledger's database and bringing its tables up to date. All that differs by dialect is here."""

from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect
from sqlalchemy.exc import DBAPIError

from gateway.store.tables import REVISION

_MIGRATION_LOCK = 8400


class LedgerUnusable(Exception):
    """Waiting will not help; the message says what will."""


def open_database(url: URL) -> Engine:
    # Parameters hold records, and so perhaps states: they stay out of exceptions.
    if url.get_backend_name() == "postgresql":
        options = {"connect_timeout": 3, "tcp_user_timeout": 10_000, "keepalives_idle": 10}
        return create_engine(url, hide_parameters=True, pool_pre_ping=True, connect_args=options)
    path = Path(url.database or "")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)  # SQLite gives its side files the same mode
    except OSError as error:
        fix = "Set DECIDE_DATA_DIR to a folder that can be written."
        raise LedgerUnusable(f"The ledger {path} cannot be created: {error.strerror}. {fix}") from None
    engine = create_engine(url, hide_parameters=True)
    event.listen(engine, "connect", _prepare_sqlite)
    return engine


def migrate(engine: Engine) -> None:
    with engine.connect() as connection:
        if _revision(connection) == REVISION:
            return
        from alembic import command, config, util  # only when there is something to do

        # Replicas that start together take turns.
        postgres = engine.dialect.name == "postgresql"
        connection.exec_driver_sql(
            f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})" if postgres else "BEGIN IMMEDIATE"
        )
        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", "gateway.store:migrations")
        try:
            command.upgrade(settings, "head")
        except util.CommandError:
            raise LedgerUnusable("The ledger was written by a newer release: upgrade this one.") from None
        connection.commit()


def placeholder(engine: Engine) -> str:
    return "?" if engine.dialect.paramstyle == "qmark" else "%s"


def cause(error: Exception) -> str:
    """The driver's first line. Later ones may quote a row."""
    return str(error.orig).partition("\n")[0] if isinstance(error, DBAPIError) else type(error).__name__


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def _prepare_sqlite(connection: Any, _record: Any) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = NORMAL")  # a commit survives a killed process, without an fsync
