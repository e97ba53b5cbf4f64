"""The answers that have been paid for so far, kept on disk so that an interrupted run resumes."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from gateway.batch.outcome import RowOutcome

_ENTRY = msgspec.json.Decoder(tuple[str, RowOutcome])


class Journal:
    """A file with one outcome on each line. It is only ever appended to, so a kill can spoil only its last line."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def entries(self) -> Iterator[tuple[str, RowOutcome]]:
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            for line in file:
                with suppress(msgspec.DecodeError):  # the heading, or a line that was cut short
                    yield _ENTRY.decode(line)

    def add(self, key: str, outcome: RowOutcome) -> None:
        self._append(b"\n" + msgspec.json.encode((key, outcome)))

    def heading(self) -> bytes:
        """The first line, which says what the journal is of. It is empty if none was written."""
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            return file.readline().strip()
        return b""

    def begin(self, heading: bytes) -> None:
        """Forget whatever it held."""
        self._append(heading, os.O_TRUNC)

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)

    def _append(self, text: bytes, extra_flags: int = 0) -> None:
        with open(self.path, "ab", opener=lambda path, flags: os.open(path, flags | extra_flags, 0o600)) as file:
            file.write(text)
