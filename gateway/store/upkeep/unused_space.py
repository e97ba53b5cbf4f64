"""Clearing the old copies of rows out of a SQLite file, without writing the file anew as VACUUM does.

`secure_delete` overwrites a deleted row. But when SQLite moves rows between pages, it may leave a copy in the unused
middle of a page, and no SQL reaches that. This program zeroes those bytes, which SQLite never reads: see "B-tree Pages"
at sqlite.org/fileformat.html. It is a process of its own, as closing a file drops all of a process's locks on it.
"""

import os
import sqlite3
import struct
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

HELD_BY_A_READER = 3  # an exit status

_HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}  # by a B-tree page's first byte
_MAX_PAGES = 2**25  # below it, a page that begins with a page's number begins with 0 or 1
_CELLS = struct.Struct(">3xHH")  # how many there are, and where the first begins
_PAGES_AT_ONCE = 256
_PAGES_PER_LOCK = 4000
_PATIENCE_SECONDS = 20  # it outlasts any search


class _File:
    def __init__(self, path: str) -> None:
        self.path = path
        self.descriptor = os.open(path, os.O_RDWR)
        # It waits only briefly for readers, as writers wait behind it.
        self.database = sqlite3.connect(path, isolation_level=None, timeout=0.2)
        self.page_size = self.pragma("page_size")

    def pragma(self, name: str) -> int:
        return int(self.database.execute(f"PRAGMA {name}").fetchone()[0])

    def leftovers(self, start: int, pages: int) -> Iterator[tuple[int, int, int]]:
        """The offset of each page whose unused middle is not blank, and that middle's offset and size."""
        data, blank = os.pread(self.descriptor, pages * self.page_size, start), bytes(self.page_size)
        for page in range(0, len(data), self.page_size):
            if header := _HEADER_BYTES.get(data[page]):
                cells, end = _CELLS.unpack_from(data, page)
                begin, end = page + header + 2 * cells, page + (end or 65_536)
                if end <= page + self.page_size and not blank.startswith(data[begin:end]):
                    yield start + page, start + begin, end - begin

    @contextmanager
    def unchanging(self) -> Iterator[None]:
        """The write lock, with an empty WAL: so every page is in the file, and no checkpoint can write to it."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not self._lock_with_empty_wal():
            if time.monotonic() > deadline:
                sys.exit(HELD_BY_A_READER)
            time.sleep(0.2)
        yield
        # A commit makes the other connections forget the pages that they have cached.
        self.database.execute(f"PRAGMA user_version = {self.pragma('user_version')}")
        self.database.execute("COMMIT")

    def _lock_with_empty_wal(self) -> bool:
        with suppress(sqlite3.OperationalError):  # another connection has the lock
            if not self.pragma("wal_checkpoint(TRUNCATE)"):
                self.database.execute("BEGIN IMMEDIATE")
                if os.path.getsize(f"{self.path}-wal") == 0:
                    return True
                self.database.execute("ROLLBACK")
        return False


def clear_unused_space(path: str) -> None:
    file = _File(path)
    if file.pragma("page_count") < _MAX_PAGES and not file.pragma("auto_vacuum"):
        _zero_leftovers(file)
    else:  # other kinds of page may then begin like a B-tree's
        file.database.execute("PRAGMA busy_timeout = 5000")
        file.database.execute("VACUUM")
    with file.unchanging():  # this empties the WAL, which has older copies of pages
        pass


def _zero_leftovers(file: _File) -> None:
    with file.unchanging():
        size = os.fstat(file.descriptor).st_size
    starts = range(0, size, _PAGES_AT_ONCE * file.page_size)
    pages = [page for start in starts for page, _, _ in file.leftovers(start, _PAGES_AT_ONCE)]
    for first in range(0, len(pages), _PAGES_PER_LOCK):
        with file.unchanging():
            for page in pages[first : first + _PAGES_PER_LOCK]:
                for _, offset, length in file.leftovers(page, 1):  # read again, as the search held no lock
                    os.pwrite(file.descriptor, bytes(length), offset)
        os.fsync(file.descriptor)


if __name__ == "__main__":
    clear_unused_space(sys.argv[1])
