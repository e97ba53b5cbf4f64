"""Clearing the old copies of rows out of a SQLite file, without writing the file anew as VACUUM does.

`secure_delete` overwrites a deleted row. But when SQLite moves rows between pages, it may leave a copy in the unused
middle of a page, and no SQL reaches that. Release 1.0 also left rows in free blocks and free pages. This program zeroes
those bytes, which SQLite never reads: see "B-tree Pages" and "The Freelist" at sqlite.org/fileformat.html. It is a
process of its own, as closing a file drops all of a process's locks on it.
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
_PAGE_HEADER = struct.Struct(">xHHH")  # the first free block, the number of cells, and where the first cell begins
_FREE_BLOCK = struct.Struct(">HH")  # the next one, and its own size
_FIRST_TRUNK = struct.Struct(">32xI")  # in the file's header: the first of the pages that list the free pages
_TRUNK = struct.Struct(">II")  # the next one, and how many pages it lists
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

    def free_pages(self) -> dict[int, int]:
        """The offset of each, and how many of its first bytes are in use. Call it while the file is unchanging."""
        free, (trunk,) = {}, _FIRST_TRUNK.unpack(os.pread(self.descriptor, _FIRST_TRUNK.size, 0))
        while trunk and (offset := (trunk - 1) * self.page_size) not in free:
            page = os.pread(self.descriptor, self.page_size, offset)
            trunk, count = _TRUNK.unpack_from(page)
            free[offset] = _TRUNK.size + 4 * count
            free |= {(leaf - 1) * self.page_size: 0 for leaf in struct.unpack_from(f">{count}I", page, _TRUNK.size)}
        return free

    def leftovers(self, start: int, pages: int, free: dict[int, int]) -> Iterator[tuple[int, int, int]]:
        """Each unused stretch that is not blank: the offset of its page, and its own offset and size."""
        data, blank = os.pread(self.descriptor, pages * self.page_size, start), bytes(self.page_size)
        for page in range(0, len(data), self.page_size):
            unused = [(free[start + page], self.page_size)] if start + page in free else _unused_in_tree(data, page)
            for begin, end in unused:
                if end <= self.page_size and not blank.startswith(data[page + begin : page + end]):
                    yield start + page, start + page + begin, end - begin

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


def _unused_in_tree(data: bytes, page: int) -> list[tuple[int, int]]:
    """Where each unused stretch of a B-tree's page begins and ends. Any other page has none."""
    header = _HEADER_BYTES.get(data[page])
    if header is None:
        return []
    block, cells, first_cell = _PAGE_HEADER.unpack_from(data, page)
    unused = [(header + 2 * cells, first_cell or 65_536)]
    while unused[-1][1] <= block <= len(data) - page - _FREE_BLOCK.size:  # they come in order, and 0 ends them
        following, size = _FREE_BLOCK.unpack_from(data, page + block)
        unused.append((block + _FREE_BLOCK.size, block + max(size, _FREE_BLOCK.size)))
        block = following
    return unused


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
        size, free = os.fstat(file.descriptor).st_size, file.free_pages()
    starts = range(0, size, _PAGES_AT_ONCE * file.page_size)
    pages = sorted({page for start in starts for page, _, _ in file.leftovers(start, _PAGES_AT_ONCE, free)})
    for first in range(0, len(pages), _PAGES_PER_LOCK):
        with file.unchanging():
            free = file.free_pages()  # all is read again, as the search held no lock
            for page in pages[first : first + _PAGES_PER_LOCK]:
                for _, offset, length in file.leftovers(page, 1, free):
                    os.pwrite(file.descriptor, bytes(length), offset)
        os.fsync(file.descriptor)


if __name__ == "__main__":
    clear_unused_space(sys.argv[1])
