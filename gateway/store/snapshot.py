"""The ledger as a command reads it. Reading never migrates, so it cannot disturb the replicas that are running."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, Column, Connection, Engine, MetaData, Table, create_engine, insert, inspect, select, true
from sqlalchemy.exc import DBAPIError

from gateway.store.database import LedgerUnusable, cause, open_database, refuse_newer_format, stored_format
from gateway.store.local_files import LocalFiles
from gateway.store.tables import REVISION, decisions, metadata, unindexed
from gateway.store.upkeep.backfill import backfill
from gateway.store.writing.committer import Committer
from gateway.store.writing.spool import Spool
from gateway.telemetry.log import Log, make_log

_FORMAT_1_BATCHES = 40  # how much of a format 1 ledger is indexed for one command: a second or two of work


def is_missing(url: URL) -> bool:
    return url.get_backend_name() == "sqlite" and not Path(url.database or "").exists()


@contextmanager
def reading(url: URL, data_folder: Path) -> Iterator[Connection]:
    """One snapshot of the ledger, with the records that were waiting in the spool. A missing ledger reads as empty."""
    engine = create_engine("sqlite://") if is_missing(url) else open_database(url, only_to_read=True)
    try:
        with engine.connect() as connection:
            revision = stored_format(connection)
        refuse_newer_format(revision)
        if revision == REVISION:
            _replay(engine, Spool(LocalFiles.of(url, data_folder)), make_log(logging.WARNING))
        with engine.connect() as connection:
            _begin_snapshot(connection)
            if revision != REVISION:
                _show_in_todays_format(connection, is_empty=revision is None)
            yield connection
    except DBAPIError as error:
        raise LedgerUnusable(f"The ledger cannot be read: {cause(error)}") from None
    finally:
        engine.dispose()


def _replay(engine: Engine, spool: Spool, log: Log) -> None:
    try:
        spool.replay(Committer(engine, spool.files, log).commit, in_use_too=True)
    except (DBAPIError, OSError) as error:  # a user who may only read, for one
        log.warning("the records that wait in the spool are left out", cause=cause(error))


def _begin_snapshot(connection: Connection) -> None:
    if connection.dialect.name == "postgresql":
        connection.execution_options(isolation_level="REPEATABLE READ")
    else:
        connection.exec_driver_sql("BEGIN")


def _show_in_todays_format(connection: Connection, *, is_empty: bool) -> None:
    """Through temporary tables and a view, which only this connection sees and which end with its transaction."""
    existing = [] if is_empty else inspect(connection).get_table_names()
    for table in metadata.sorted_tables:
        if table.name not in existing:
            columns = [Column(old.name, old.type, primary_key=old.primary_key, autoincrement=False) for old in table.c]
            Table(table.name, MetaData(), *columns, prefixes=["TEMPORARY"]).create(connection)
    if is_empty:
        return
    stored = {column["name"] for column in inspect(connection).get_columns(decisions.name)}
    added = [f"CAST(NULL AS {column.type}) AS {column.name}" for column in decisions.c if column.name not in stored]
    real_table = "main.decisions" if connection.dialect.name == "sqlite" else "decisions"
    connection.exec_driver_sql(f"CREATE TEMPORARY VIEW decisions AS SELECT *, {', '.join(added)} FROM {real_table}")
    newest = select(decisions.c.id, true()).order_by(decisions.c.id.desc()).limit(1)
    connection.execute(insert(unindexed).from_select(unindexed.c.keys(), newest))
    for _ in range(_FORMAT_1_BATCHES):
        if not backfill(connection):
            return
