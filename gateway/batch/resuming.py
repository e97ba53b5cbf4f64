"""Taking up what earlier runs of a batch have finished."""

import fcntl
import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec import Struct

from gateway.batch.backlog import Backlog
from gateway.batch.journal import Journal
from gateway.domain.errors import malformed
from gateway.domain.schemas import Schema


class _Heading(Struct):
    """What a journal's answers are to."""

    schema: str
    definition: str
    input: str


@contextmanager
def resuming(
    output: Path, backlog: Backlog, schema: Schema, note: Callable[[str], None], *, restart: bool
) -> Iterator[Journal]:
    """The journal beside the output, whose answers are put into the backlog. One process has it at a time."""
    journal = Journal(output.with_name(f"{output.name}.journal"))
    definition = (schema.questions.fingerprint, schema.thresholds, schema.model, schema.routing)
    now = _Heading(schema.label, hashlib.sha256(msgspec.json.encode(definition)).hexdigest(), backlog.digest)
    journal.path.touch(mode=0o600)
    with journal.path.open("rb") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise malformed(f"Another batch is writing {output}: wait for it, or stop it.") from None
        if restart or not journal.heading():
            journal.begin(msgspec.json.encode(now))
        before = _read_heading(journal)
        if (before.schema, before.definition) != (now.schema, now.definition):
            fix = "add --restart to decide and pay for every row again"
            if before.schema != now.schema:
                raise malformed(f"This batch began with {before.schema}, not {now.schema}: name that one, or {fix}.")
            raise malformed(f"The schema has changed since this batch began: name another --output, or {fix}.")
        backlog.keep(journal.entries())
        if before.input != now.input:
            note("The input has changed since this batch began. Only rows whose state is new are decided.")
        if finished := backlog.size - backlog.unreadable - backlog.count_unanswered():
            note(f"{finished:,} rows were decided before, and are not paid for again. --restart decides them afresh.")
        yield journal


def _read_heading(journal: Journal) -> _Heading:
    try:
        return msgspec.json.decode(journal.heading(), type=_Heading)
    except msgspec.DecodeError:
        raise malformed(f"{journal.path} is not a batch's journal: add --restart to overwrite it.") from None
