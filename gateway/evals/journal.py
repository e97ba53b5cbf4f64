"""The answers that an eval has paid for so far, kept on disk until it ends so that an interrupted one resumes."""

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from gateway.domain.labels import Label

_LIFETIME = 7 * 86400  # older answers may be another model's, under the same alias


class Outcome(Struct, kw_only=True):
    """What one connection made of one state."""

    values: dict[str, Label] = {}
    certainties: dict[str, float] = {}
    branch: str | None = None
    model: str | None = None
    seconds: float = 0.0
    cost: int | None = 0
    error: str | None = None


class Journal:
    def __init__(self, folder: Path, subject: object) -> None:
        """`subject` is all that, with the state, decides an answer."""
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._path = folder / f"{hashlib.sha256(msgspec.json.encode(subject)).hexdigest()[:32]}.jsonl"
        self._outcomes: dict[str, Outcome] = {}
        if self._path.exists() and time.time() - self._path.stat().st_mtime > _LIFETIME:
            self.discard()
        for line in self._path.read_bytes().splitlines() if self._path.exists() else ():
            with suppress(msgspec.DecodeError):  # cut short by a kill
                digest, outcome = msgspec.json.decode(line, type=tuple[str, Outcome])
                self._outcomes[digest] = outcome

    def get(self, state: bytes) -> Outcome | None:
        return self._outcomes.get(hashlib.sha256(state).hexdigest())

    def add(self, state: bytes, outcome: Outcome) -> None:
        with open(self._path, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(b"\n" + msgspec.json.encode((hashlib.sha256(state).hexdigest(), outcome)))

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)
