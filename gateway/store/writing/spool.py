"""The spool: records on local disk that the database may not have yet, as files with one line of JSON for each.

A process holds a lock on a file while it appends to it or replays it. A lock ends with its process, so a file
without one is there for any process to replay.
"""

import fcntl
import os
import re
import secrets
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import msgspec

from gateway.store.local_files import LocalFiles
from gateway.store.rows.row import Row

_NAME = re.compile(r"(?P<ledger>.+)\.[0-9a-f]{24}\.spool")
_MAX_SEARCHED_BYTES = 32 * 1024 * 1024
_ENCODER = msgspec.json.Encoder()
_DECODER = msgspec.json.Decoder(Row)


class SpoolFile:
    """A file that this process appends to. It is created by the first append."""

    def __init__(self, files: LocalFiles) -> None:
        self.size = 0
        self._files = files
        self._descriptor: int | None = None
        self._ending = ""

    def append(self, *rows: Row) -> bool:
        """True once the rows would survive a kill; False if the disk does not take them all."""
        lines = _ENCODER.encode_lines(rows)
        with suppress(OSError):
            if os.write(self._create() if self._descriptor is None else self._descriptor, lines) == len(lines):
                self.size += len(lines)
                return True
        # Nothing may follow half a line, so the next row starts a new file.
        if self.size:
            self.release()
        else:
            self.delete()
        return False

    def release(self) -> None:
        """Leave the file to be replayed."""
        if self._descriptor is not None:
            with suppress(OSError):
                os.close(self._descriptor)
            self._descriptor, self.size = None, 0

    def delete(self) -> None:
        if self._descriptor is not None:
            with suppress(OSError):  # replaying it does no harm
                self._files.path(self._ending).unlink()
            self.release()

    def _create(self) -> int:
        while True:
            self._ending = f"{time.time_ns():016x}{secrets.token_hex(4)}.spool"
            self._descriptor = self._files.open(self._ending, os.O_WRONLY | os.O_APPEND | os.O_EXCL)
            if _take(self._descriptor):
                return self._descriptor
            self.release()  # another process took the empty file for an abandoned one


class Spool:
    """All of a ledger's spool files, whichever process wrote them."""

    def __init__(self, files: LocalFiles) -> None:
        self.files = files

    def paths(self) -> list[Path]:
        """Oldest first."""
        return sorted(path for ledger, path in self._in_folder() if ledger == self.files.ledger_name)

    def warnings(self) -> list[str]:
        """What would keep spooled records from the database."""
        folder, own = self.files.folder, self.files.ledger_name
        others = {ledger for ledger, _ in self._in_folder() if not (folder / ledger).exists()} - {own}
        fix = f"if this is the same database at a new address, rename them to begin with {own}"
        warnings = [f"{folder} has spool files of the ledger {other}: {fix}" for other in sorted(others)]
        warnings += [
            f"{path} cannot be read: change its owner" for path in self.paths() if not os.access(path, os.R_OK)
        ]
        if not os.access(next(path for path in (folder, *folder.parents) if os.path.exists(path)), os.W_OK):
            warnings.append(f"{folder} cannot be written, so there is no spool: set DECIDE_DATA_DIR to a volume")
        return warnings

    def size(self) -> int:
        total = 0
        for path in self.paths():
            with suppress(OSError):
                total += path.stat().st_size
        return total

    def replay(self, store: Callable[[list[Row]], None], *, in_use_too: bool = False) -> int:
        """Store each file's rows and delete it, and return how many lines were damaged.

        With `in_use_too`, the rows of a file that another process holds are stored as well, but the file is left.
        So is a file that cannot be read, which must not hold up the others.
        """
        damaged = 0
        for path in self.paths():
            with ExitStack() as until_stored:
                try:
                    file = until_stored.enter_context(path.open("rb"))
                    taken = _take(file.fileno())
                    # A last line without its end was cut off by a kill or a full disk, before anyone relied on it.
                    rows = [_decode(line) for line in file if line.endswith(b"\n")] if taken or in_use_too else []
                except OSError:
                    continue
                store([row for row in rows if row])
                if taken:
                    damaged += sum(row is None for row in rows)
                    with suppress(OSError):
                        path.unlink()
        return damaged

    def first_row_with(self, text: str, since: float) -> Row | None:
        """It reads only the first files that were written to since a Unix time, however long the spool is."""
        wanted, unread = text.encode(), _MAX_SEARCHED_BYTES
        for path in self.paths():
            with suppress(OSError):
                content = path.read_bytes() if unread > 0 and path.stat().st_mtime >= since else b""
                if (found := content.find(wanted)) >= 0:
                    return _decode(content[content.rfind(b"\n", 0, found) + 1 : content.find(b"\n", found)])
                unread -= len(content)
        return None

    def _in_folder(self) -> list[tuple[str, Path]]:
        try:
            names = os.listdir(self.files.folder)
        except OSError:
            return []
        return [(found["ledger"], self.files.folder / name) for name in names if (found := _NAME.fullmatch(name))]


def as_line(row: Row) -> bytes:
    return _ENCODER.encode(row) + b"\n"


def _decode(line: bytes) -> Row | None:
    try:
        return _DECODER.decode(line)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None


def _take(descriptor: int) -> bool:
    """Lock a file, unless another process holds it or has just deleted it."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return os.fstat(descriptor).st_nlink > 0
