"""Removing personal data from the ledger: a subject's when asked to, and states when they are old."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence

from sqlalchemy import Connection, Engine, delete, exists, func, insert, select, update

from gateway.domain.errors import GatewayError, Reason
from gateway.domain.events import NewEvent
from gateway.domain.records import id_prefix
from gateway.store.database import Lock, lock
from gateway.store.events import record_events
from gateway.store.handoffs.ending import end_handoffs
from gateway.store.rows.personal_data import ALL_WORKSPACES, remove_personal_data, remove_state, subject_digest
from gateway.store.rows.rewriting import ids_of_subject, ids_with_state, lock_rows, rewrite
from gateway.store.tables import decisions, erasures, runs, upkeep_rules
from gateway.store.upkeep import unused_space
from gateway.store.writing.committer import Committer
from gateway.store.writing.spool import Spool

_ROWS_AT_ONCE = 200
_SPOOL_WAIT_SECONDS = 20


def erase(
    engine: Engine, spool: Spool, committer: Committer, workspace: str | None, subject: str, actor: str | None = None
) -> int:
    spool.replay(committer.commit, in_use_too=True)  # first, so that the waiting records are counted too
    erased = erase_subject(engine, workspace, subject, actor)
    _wait_for_spool(spool, committer)
    purge_file(engine)
    return erased


def erase_subject(engine: Engine, workspace: str | None, subject: str, actor: str | None = None) -> int:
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
            started = time.monotonic()
            ids = ids_of_subject(connection, workspace, subject, _ROWS_AT_ONCE)
            erase_decisions(connection, ids)
            erased, more = erased + len(ids), len(ids) == _ROWS_AT_ONCE
            if not more:
                record_events(connection, NewEvent("subject.erased", workspace, {"decisions": erased}, actor))
            connection.commit()
            time.sleep(time.monotonic() - started if more else 0)  # leaves half of the time to other writers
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
    """SQLite leaves old copies of rows in its pages' unused space and in its WAL."""
    if engine.dialect.name != "sqlite":
        return
    command = [sys.executable, "-I", "-S", unused_space.__file__, os.path.realpath(engine.url.database or "")]
    if status := subprocess.run(command, capture_output=True, check=False).returncode:
        is_held = status == unused_space.HELD_BY_A_READER
        why = "a long read, such as a backup, keeps" if is_held else "a failure to write has left"
        raise GatewayError(
            Reason.UNAVAILABLE, f"The records are erased, but {why} old copies in the file: erase again."
        )


def _wait_for_spool(spool: Spool, committer: Committer) -> None:
    """Until the files that are there now are gone. A running process deletes its own after its next commit."""
    files, deadline = set(spool.paths()), time.monotonic() + _SPOOL_WAIT_SECONDS
    while files.intersection(spool.paths()):
        if time.monotonic() > deadline:
            message = "The records are erased, but a process that cannot commit still holds a spool file: erase again."
            raise GatewayError(Reason.UNAVAILABLE, message)
        time.sleep(0.05)
        spool.replay(committer.commit)
