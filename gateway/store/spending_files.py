"""What budgets have spent, on local disk, so that a restart does not need the database to know it."""

import fcntl
import os
from urllib.parse import quote

from gateway.store.local_files import LocalFiles

_LINE_BYTES = 64  # always the same, so that one write replaces the line


class SpendingFiles:
    """One file for each budget, with one line: the period and its total. The processes on a data folder share it."""

    def __init__(self, files: LocalFiles) -> None:
        self._files = files
        self._open: dict[str, int] = {}

    def add(self, budget: str, period: str, at_least: int, amount: int) -> int | None:
        try:
            if budget not in self._open:
                self._open[budget] = self._files.open(f"{quote(budget, safe='')}.spent", os.O_RDWR)
            file = self._open[budget]
            fcntl.flock(file, fcntl.LOCK_EX)
            try:
                return _add(file, period.encode(), at_least, amount)
            finally:
                fcntl.flock(file, fcntl.LOCK_UN)
        except OSError:
            return None

    def close(self) -> None:
        while self._open:
            os.close(self._open.popitem()[1])


def _add(file: int, period: bytes, at_least: int, amount: int) -> int:
    saved_period, _, digits = os.pread(file, _LINE_BYTES, 0).strip().partition(b" ")
    saved = int(digits) if saved_period == period and digits.isdigit() else 0
    total = max(saved, at_least) + amount
    if total != saved:
        os.pwrite(file, (b"%s %d" % (period, total)).ljust(_LINE_BYTES - 1) + b"\n", 0)
    return total
