"""Taking up what earlier runs of a batch have finished."""

import fcntl
import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec import Struct

from gateway.batch.journal import Journal
from gateway.batch.outcome import Decider
from gateway.batch.pending_rows import PendingRows
from gateway.domain.errors import malformed


class _Heading(Struct):
    """What a journal's answers are to, and who gave them."""

    schema: str
    definition: str
    input: str
    workspace: str | None
    fakes: list[str]


@contextmanager
def resuming(
    output: Path, backlog: PendingRows, decider: Decider, note: Callable[[str], None], *, restart: bool
) -> Iterator[Journal]:
    """The journal beside the output, whose answers are put into the backlog. One process has it at a time."""
    journal, schema = Journal(output.with_name(f"{output.name}.journal")), decider.schema
    definition: list[object] = [schema.questions.fingerprint, schema.thresholds, schema.model, schema.routing]
    # Only where they are used, so that a journal of release 1.1 still matches.
    definition += [schema.terms(name) for name in sorted({*schema.automatic, *schema.always_unsure})]
    digest = hashlib.sha256(msgspec.json.encode(definition)).hexdigest()
    now = _Heading(schema.label, digest, backlog.digest, decider.workspace, decider.fakes)
    journal.path.touch(mode=0o600)
    with journal.path.open("rb") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise malformed(f"Another batch is writing {output}: wait for it, or stop it.") from None
        if restart or not journal.heading():
            journal.begin(msgspec.json.encode(now))
        before = _read_heading(journal)
        if obstacle := _why_not_to_mix(before, now):
            raise malformed(f"{obstacle}, or add --restart to decide and pay for every row again.")
        backlog.keep(journal.entries())
        if before.input != now.input:
            note("The input has changed since this batch began. Only rows whose state is new are decided.")
        if finished := backlog.size - backlog.unreadable - backlog.count_unanswered():
            note(f"{finished:,} rows were decided before, and are not paid for again. --restart decides them afresh.")
        yield journal


def _why_not_to_mix(before: _Heading, now: _Heading) -> str | None:
    if before.schema != now.schema:
        return f"This batch began with {before.schema}, not {now.schema}: name that one"
    if before.definition != now.definition:
        return "The schema has changed since this batch began: name another --output"
    if before.fakes != now.fakes:
        kind = "made-up answers from a fake provider" if before.fakes else "real answers, and these would be made up"
        return f"This batch began with {kind}: name another --output"
    if before.workspace and now.workspace and before.workspace != now.workspace:
        return f"This batch began in the workspace {before.workspace}, not {now.workspace}: name that one"
    return None


def _read_heading(journal: Journal) -> _Heading:
    try:
        return msgspec.json.decode(journal.heading(), type=_Heading)
    except msgspec.DecodeError:
        raise malformed(f"{journal.path} is not a batch's journal: add --restart to overwrite it.") from None
