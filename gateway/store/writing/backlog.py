"""Records that the database did not take at once. They go to the spool, or stay in memory if the disk fails."""

import shutil
from collections import Counter

from msgspec.structs import replace

from gateway.store.local_files import LocalFiles
from gateway.store.rows.personal_data import remove_state
from gateway.store.rows.rewriting import rewritten
from gateway.store.rows.row import Row
from gateway.store.writing.spool import SpoolFile

MAX_MEMORY_BYTES = 128 * 1024 * 1024
LOW_DISK_BYTES = 1024 * 1024 * 1024

_FILE_BYTES = 4 * 1024 * 1024  # a file is read whole when it is replayed
_ROW_OVERHEAD = 500


class Backlog:
    """Space is shared by one rule: when it runs short, a workspace may not hold more than is still free.

    Past that, its paid records lose their states and its unpaid ones are dropped, so the others keep their room.
    """

    def __init__(self, files: LocalFiles) -> None:
        self.dropped = 0
        self.in_memory: dict[str, Row] = {}
        self.is_empty = True
        self._files = files
        self._file = SpoolFile(files)
        self._disk_bytes: Counter[str] = Counter()  # by workspace, since the backlog was last empty
        self._memory_bytes: Counter[str] = Counter()

    def add(self, row: Row) -> bool:
        """False if the row was cut down or dropped."""
        self.is_empty = False
        kept = self._add_to_disk(row) or self._add_to_memory(row)
        self.dropped += kept is None
        return kept is row

    def holds(self, workspace: str) -> bool:
        return bool(self._disk_bytes[workspace] or self._memory_bytes[workspace])

    def hand_over(self) -> list[Row]:
        """Leave the spool file to be replayed, and return the rows in memory. Call `stored` once they are."""
        self._file.release()
        self.is_empty = True
        return [*self.in_memory.values()]

    def stored(self, rows: list[Row]) -> None:
        for row in rows:
            del self.in_memory[row.id]
            self._memory_bytes[row.workspace] -= size_of(row)
        if self.is_empty:
            self._disk_bytes.clear()

    def _add_to_disk(self, row: Row) -> Row | None:
        free = self._free_disk()
        kept = row if free > LOW_DISK_BYTES else _within_share(row, self._disk_bytes[row.workspace], free)
        if kept is None or not self._file.append(kept):
            return None
        self._disk_bytes[row.workspace] += size_of(kept)
        if self._file.size > _FILE_BYTES:
            self._file.release()
        return kept

    def _add_to_memory(self, row: Row) -> Row | None:
        free = MAX_MEMORY_BYTES - self._memory_bytes.total()
        kept = _within_share(row, self._memory_bytes[row.workspace], free)
        if kept is None or size_of(kept) > free:
            return None
        self.in_memory[row.id] = kept
        self._memory_bytes[row.workspace] += size_of(kept)
        return kept

    def _free_disk(self) -> float:
        try:
            return shutil.disk_usage(self._files.folder).free
        except OSError:  # the folder is made by the first append
            return float("inf")


def size_of(row: Row) -> int:
    return _ROW_OVERHEAD + len(row.record) + len(row.questions or "")


def _within_share(row: Row, held: int, free: float) -> Row | None:
    if held + size_of(row) <= free:
        return row
    return replace(rewritten(row, remove_state), questions=None) if row.cost or row.unpriced or row.estimated else None
