"""Backing up a SQLite ledger while it is being written."""

import os
import sqlite3
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from gateway.store.database import LedgerUnusable

_PAGES_AT_ONCE = 4096


def back_up(ledger: Path, file: Path, report: Callable[[int, int], None]) -> None:
    """`file` appears only once it is whole. `report` is told how many pages are done, and of how many."""
    try:
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=f".{file.name}.") as folder:
            unfinished = Path(folder, file.name)
            unfinished.touch(mode=0o600)
            _copy_pages(ledger, unfinished, report)
            os.replace(unfinished, file)
    except (OSError, sqlite3.Error) as error:
        why = error.strerror if isinstance(error, OSError) else error
        raise LedgerUnusable(f"The backup {file} cannot be written: {why}.") from None


def _copy_pages(ledger: Path, file: Path, report: Callable[[int, int], None]) -> None:
    with closing(sqlite3.connect(ledger)) as source, closing(sqlite3.connect(file)) as target:
        # Outside a transaction, the backup would start again at each commit of the gateway's.
        source.execute("BEGIN")
        source.execute("SELECT count(*) FROM sqlite_master").fetchall()
        source.backup(target, pages=_PAGES_AT_ONCE, progress=lambda _, left, total: report(total - left, total))
        target.execute("PRAGMA journal_mode = DELETE")  # so that reading it makes no side files
