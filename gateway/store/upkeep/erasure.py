"""Removing personal data from the ledger: a subject's when asked to, and states when they are old."""

import time
from collections.abc import Sequence

from sqlalchemy import Connection, Engine, delete, exists, func, insert, select, update

from gateway.domain.errors import GatewayError, Reason
from gateway.domain.records import id_prefix
from gateway.store.database import Lock, lock
from gateway.store.handoffs.ending import end_handoffs
from gateway.store.rows.personal_data import ALL_WORKSPACES, remove_personal_data, remove_state, subject_digest
from gateway.store.rows.rewriting import ids_of_subject, ids_with_state, lock_rows, rewrite
from gateway.store.tables import decisions, erasures, runs, upkeep_rules
from gateway.store.writing.committer import Committer
from gateway.store.writing.spool import Spool

_ROWS_AT_ONCE = 200
_SPOOL_WAIT_SECONDS = 20
_CHECKPOINT_TRIES = 4  # each waits 5 s for readers, and so together they outlast any search


def erase(engine: Engine, spool: Spool, committer: Committer, workspace: str | None, subject: str) -> int:
    spool.replay(committer.commit, in_use_too=True)  # first, so that the waiting records are counted too
    erased = erase_subject(engine, workspace, subject)
    _wait_for_spool(spool, committer)
    purge_file(engine)
    return erased


def erase_subject(engine: Engine, workspace: str | None, subject: str) -> int:
    """Erase the subject from its stored decisions, and from those that began by now and are stored later."""
    erased = 0
    with engine.connect() as connection:
        # Each commit either ends before this one, so its rows are found below, or sees this erasure.
        lock(connection, Lock.ERASURE)
        erasure = {"before_id": id_prefix(time.time_ns() // 1000), "subject_digest": subject_digest(subject)}
        connection.execute(insert(erasures).values(**erasure, workspace=workspace or ALL_WORKSPACES))
        connection.commit()
        more = True
        while more:
            ids = ids_of_subject(connection, workspace, subject, _ROWS_AT_ONCE)
            erase_decisions(connection, ids)
            connection.commit()
            erased, more = erased + len(ids), len(ids) == _ROWS_AT_ONCE
    return erased


def erase_decisions(connection: Connection, ids: Sequence[str]) -> None:
    """`ids` are sorted. The caller commits."""
    if not ids:
        return
    lock_rows(connection, ids)
    row = decisions.c
    query = select(row.run, row.workspace, func.coalesce(row.repeats, 1), row.cost, row.unpriced)
    steps = connection.execute(query.where(row.id.in_(ids), row.run.is_not(None)).order_by(row.run)).all()
    rewrite(connection, ids, remove_personal_data)
    total = runs.c
    for run, workspace, count, cost, unpriced in steps:
        this_run = (total.run == run, total.workspace == workspace)
        less = {"decisions": total.decisions - count, "cost": total.cost - cost, "unpriced": total.unpriced - unpriced}
        connection.execute(update(runs).where(*this_run).values(less))
        connection.execute(delete(runs).where(*this_run, ~exists().where(row.run == run, row.workspace == workspace)))
    end_handoffs(connection, ids, "cancelled")
    for table, upkeep in upkeep_rules():
        if upkeep.erased:
            connection.execute(upkeep.erased(table, ids))


def expire_states(connection: Connection, workspace: str, before_us: int) -> bool:
    """Remove some of the states from before a time, and say whether there may be more. The caller commits."""
    ids = ids_with_state(connection, workspace, id_prefix(max(before_us, 0)), _ROWS_AT_ONCE)
    if ids:
        rewrite(connection, ids, remove_state)
    return len(ids) == _ROWS_AT_ONCE


def purge_file(engine: Engine) -> None:
    """SQLite leaves old copies of rows in its pages' unused space and in its WAL, so write both afresh."""
    if engine.dialect.name != "sqlite":
        return
    with engine.connect() as connection:
        connection.exec_driver_sql("VACUUM")
        for _ in range(_CHECKPOINT_TRIES):
            if not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                return
            time.sleep(0.25)  # it does not wait for another connection's checkpoint
    message = "The records are erased, but a long read, such as a backup, keeps old copies in the file: erase again."
    raise GatewayError(Reason.UNAVAILABLE, message)


def _wait_for_spool(spool: Spool, committer: Committer) -> None:
    """Until the files that are there now are gone. A running process deletes its own after its next commit."""
    files, deadline = set(spool.paths()), time.monotonic() + _SPOOL_WAIT_SECONDS
    while files.intersection(spool.paths()):
        if time.monotonic() > deadline:
            message = "The records are erased, but a process that cannot commit still holds a spool file: erase again."
            raise GatewayError(Reason.UNAVAILABLE, message)
        time.sleep(0.05)
        spool.replay(committer.commit)
