"""An erasure from start to end: the spool, the database, and the bytes that SQLite leaves behind. This blocks."""

import time

from sqlalchemy import Engine

from gateway.domain.errors import GatewayError, Reason
from gateway.store.ledger.committer import Committer
from gateway.store.ledger.erasure import erase_subject, purge_file
from gateway.store.ledger.spool import Spool

_SPOOL_WAIT_SECONDS = 20


def erase(engine: Engine, spool: Spool, committer: Committer, workspace: str | None, subject: str) -> int:
    spool.replay(committer.commit, in_use_too=True)  # first, so that the waiting records are counted too
    erased = erase_subject(engine, workspace, subject)
    _wait_for_spool(spool, committer)
    purge_file(engine)
    return erased


def _wait_for_spool(spool: Spool, committer: Committer) -> None:
    """Until the files that are there now are gone. A running process deletes its own after its next commit."""
    files, deadline = set(spool.paths()), time.monotonic() + _SPOOL_WAIT_SECONDS
    while files.intersection(spool.paths()):
        if time.monotonic() > deadline:
            message = "The records are erased, but a process that cannot commit still holds a spool file: erase again."
            raise GatewayError(Reason.UNAVAILABLE, message)
        time.sleep(0.05)
        spool.replay(committer.commit)
