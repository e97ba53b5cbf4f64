"""A schema's versions as files: the one to improve, the checks on a draft, and saving the winner."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from gateway.config.files import Files
from gateway.config.problems import Findings
from gateway.config.schema_files import load_schemas
from gateway.domain.errors import malformed, quoted
from gateway.domain.schema_changes import changes_for_callers
from gateway.domain.schemas import Schema
from gateway.improve.copying import copied_text
from gateway.improve.wording import Wording, all_text, reworded_file, wording_of

_LONGEST_TEXT = 2000


class Version(NamedTuple):
    schema: Schema
    text: str  # of its file


class Dropped(Exception):
    """A draft that is not tried. The text completes the sentence "It was dropped because ..."."""

    def __init__(self, reason: str, copied: str | None = None) -> None:
        super().__init__(reason)
        self.copied = copied  # apart from the reason, which is stored and is shown to the writer


@dataclass(frozen=True)
class Drafts:
    """Turns wording into versions that differ from the baseline in nothing that a caller's code could notice."""

    baseline: Version
    states: list[bytes]  # which no draft may copy

    def from_wording(self, wording: Wording, base: Version) -> Version:
        current = wording_of(base.schema)
        for question, new in wording.items():
            if question not in current or new.descriptions.keys() - current[question].descriptions.keys():
                raise Dropped("it renames or adds a question or an option")
            for text in (new.instructions, *new.descriptions.values()):
                if len(text) > _LONGEST_TEXT or not "".join(text.split()).isprintable():
                    raise Dropped(
                        f"a text of {quoted(question)} is over {_LONGEST_TEXT} characters or is not printable"
                    )
        return self.from_text(reworded_file(base.text, base.schema, wording))

    def from_text(self, text: str) -> Version:
        old, new = self.baseline.schema, _loaded(text)
        changes = changes_for_callers(old, new)
        if (old.model, old.routing is None) != (new.model, new.routing is None):
            changes.append("it has another model, or is another kind of schema")
        if changes:
            raise Dropped(f"it changes more than wording: {'; '.join(changes)}")
        if new.questions.fingerprint == old.questions.fingerprint:
            raise Dropped("its wording is the same")
        before, after = (f"{all_text(wording_of(schema))}\n{file}" for schema, file in (self.baseline, (new, text)))
        if copied := copied_text(after, before, self.states):
            raise Dropped("it copies text from a case", copied)
        # The ledger's records tell drafts from each other and from the version that may later take the next number.
        label = f"{old.name}-draft-{new.questions.fingerprint[:8]}"
        return Version(replace(new, name=label, label=f"{label}@1"), text)


def file_of(schema: Schema, files: Files) -> Path:
    return next(path for path in files.yaml_text if path.name == schema.file_name)


def save(version: Version, folder: Path, name: str) -> Path:
    """As the next number, unless the folder has this very file already, as when the draft was made there."""
    numbers = {path: path.stem.removeprefix(f"{name}.v") for path in folder.glob(f"{name}.v*.*")}
    numbered = {path: int(number) for path, number in numbers.items() if number.isdecimal()}
    if same := [
        path
        for path in numbered
        if path.suffix.lower() in (".yaml", ".yml") and path.read_bytes() == version.text.encode()
    ]:
        return same[0]
    path = folder / f"{name}.v{max(numbered.values()) + 1}.yaml"
    try:
        # A gateway that watches the folder ignores hidden files, so it never reads half of this one.
        unfinished = path.with_name(f".{path.name}")
        unfinished.write_bytes(version.text.encode())
        return unfinished.rename(path)
    except OSError as error:
        raise malformed(
            f"{path} cannot be written: {error.strerror}. Run this again once it can: no call is repeated."
        ) from None


def _loaded(text: str) -> Schema:
    """By the gateway's own reader, so that what is tested is what would be served."""
    findings = Findings()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "draft.v1.yaml")
        path.write_bytes(text.encode())
        schema = load_schemas(path.parent, Files(), findings, max_questions=len(text))["draft@1"]
    if schema is None:
        raise Dropped(
            f"it is not valid: {'; '.join(problem.removeprefix(f'{path}: ') for problem in findings.problems)}"
        )
    return schema
