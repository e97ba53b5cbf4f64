"""The ledger as a command reads it. Reading never migrates, so it cannot disturb the replicas that are running."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, Column, Connection, Engine, MetaData, Table, create_engine, insert, select, true
from sqlalchemy.exc import DBAPIError

from gateway.store.additions import Addition, missing_parts
from gateway.store.database import LedgerUnusable, cause, open_database, refuse_newer_format, stored_format
from gateway.store.local_files import LocalFiles
from gateway.store.tables import decisions, unindexed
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
            revision, missing = stored_format(connection), missing_parts(connection)
        refuse_newer_format(revision)
        if not missing:
            _replay(engine, Spool(LocalFiles.of(url, data_folder)), make_log(logging.WARNING))
        with engine.connect() as connection:
            _begin_snapshot(connection)
            _show_in_todays_format(connection, missing)
            if revision == "1":
                _index_newest_rows(connection)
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


def _show_in_todays_format(connection: Connection, missing: list[Addition]) -> None:
    """Through temporary tables and views, which only this connection sees and which end with its transaction."""
    added: dict[str, list[str]] = defaultdict(list)
    for part in missing:
        if isinstance(part, Table):
            columns = [Column(old.name, old.type, primary_key=old.primary_key, autoincrement=False) for old in part.c]
            Table(part.name, MetaData(), *columns, prefixes=["TEMPORARY"]).create(connection)
        elif isinstance(part, Column):
            added[part.table.name].append(f"CAST(NULL AS {part.type}) AS {part.name}")
    for name, nulls in added.items():
        real_table = f"main.{name}" if connection.dialect.name == "sqlite" else name
        connection.exec_driver_sql(f"CREATE TEMPORARY VIEW {name} AS SELECT *, {', '.join(nulls)} FROM {real_table}")


def _index_newest_rows(connection: Connection) -> None:
    newest = select(decisions.c.id, true()).order_by(decisions.c.id.desc()).limit(1)
    connection.execute(insert(unindexed).from_select(unindexed.c.keys(), newest))
    for _ in range(_FORMAT_1_BATCHES):
        if not backfill(connection):
            return
