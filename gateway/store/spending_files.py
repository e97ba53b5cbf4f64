"""What budgets have spent, on local disk, so that a restart does not need the database to know it."""

import asyncio
import fcntl
import os
from contextlib import suppress
from urllib.parse import quote

from gateway.store.local_files import LocalFiles

_LINE_BYTES = 64  # always the same, so that one write replaces the line
_MAX_OPEN_FILES = 128  # each of thousands of keys may have a budget
_RETRY_AFTER = 0.02


class SpendingFiles:
    """One file for each budget, with one line: the period and its total. The processes on a data folder share it."""

    def __init__(self, files: LocalFiles) -> None:
        self._files = files
        self._open: dict[str, _File] = {}  # the least recently used comes first

    def add(self, budget: str, period: str, at_least: int, amount: int) -> int | None:
        try:
            file = self._open.pop(budget, None) or _File(self._files.open(f"{quote(budget, safe='')}.spent", os.O_RDWR))
            self._open[budget] = file
            if len(self._open) > _MAX_OPEN_FILES:
                self._open.pop(next(iter(self._open))).close()
            return file.add(period.encode(), at_least, amount)
        except OSError:
            return None

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()


class _File:
    """This runs on the event loop, so it never waits for another process's lock. It saves a moment later instead."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._period = b""
        self._at_least = self._unsaved = 0
        self._retry: asyncio.TimerHandle | None = None

    def add(self, period: bytes, at_least: int, amount: int) -> int:
        if period != self._period:
            self._period, self._at_least, self._unsaved = period, 0, 0
        self._at_least = max(self._at_least, at_least) + amount
        self._unsaved += amount
        try:
            return self._save()
        except BlockingIOError:
            self._retry = self._retry or asyncio.get_running_loop().call_later(_RETRY_AFTER, self._try_again)
            return self._total(self._saved())

    def close(self) -> None:
        if self._retry:
            self._retry.cancel()
            with suppress(OSError):
                self._save()
        os.close(self._descriptor)

    def _try_again(self) -> None:
        self._retry = None
        with suppress(OSError):
            self.add(self._period, 0, 0)

    def _save(self) -> int:
        fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        try:
            saved = self._saved()
            if (total := self._total(saved)) != saved:
                os.pwrite(self._descriptor, (b"%s %d" % (self._period, total)).ljust(_LINE_BYTES - 1) + b"\n", 0)
            self._at_least = self._unsaved = 0
            return total
        finally:
            fcntl.flock(self._descriptor, fcntl.LOCK_UN)

    def _saved(self) -> int:
        period, _, digits = os.pread(self._descriptor, _LINE_BYTES, 0).strip().partition(b" ")
        return int(digits) if period == self._period and digits.isdigit() else 0

    def _total(self, saved: int) -> int:
        return max(saved + self._unsaved, self._at_least)
