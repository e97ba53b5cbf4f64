"""`serve --fake`: the same workspaces and schemas, with every provider replaced by the fake, and nothing shared."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace
from sqlalchemy import URL

from gateway.config.file_format import ConfigFile, ConnectionEntry, LedgerEntry
from gateway.config.files import UNREADABLE, Files
from gateway.config.problems import Findings, Place
from gateway.config.reader import read
from gateway.config.storage import data_folder
from providers.fake import Fake

FAKE = "fake"  # the provider, and the connection that answers


def with_fake_providers(file: ConfigFile, rules_file: Path | None, files: Files, findings: Findings) -> ConfigFile:
    """The file's own connections keep their names and models, as escalations and rollouts refer to them."""
    rules = _read_rules(rules_file, files, Place(findings, str(rules_file))) if rules_file else []
    fake = ConnectionEntry(FAKE, retries=0, options={"rules": rules})
    connections = {name: replace(fake, model=entry.model) for name, entry in file.connections.items()}
    workspaces = {name: replace(entry, connections=[FAKE]) for name, entry in file.workspaces.items()}
    ledger = LedgerEntry(retention_days=file.ledger.retention_days)
    return replace(file, connections=connections | {FAKE: fake}, workspaces=workspaces, ledger=ledger, redis=None)


def fake_ledger_url() -> URL:
    """Made-up answers in a config's own ledger would count towards its usage and its error targets."""
    return URL.create("sqlite", database=str(data_folder() / "fake-ledger.sqlite"))


def _read_rules(path: Path, files: Files, place: Place) -> Any:
    """Checked here, so that a mistake is reported once and in the file that has it."""
    written = files.read_yaml(path, place)
    options = None if written is UNREADABLE else read({"rules": written}, Fake.Options, place)
    return msgspec.to_builtins(options.rules) if options else []
