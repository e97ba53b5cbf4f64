"""Telling, as events, how edits of the files have changed who has access."""

import hashlib
from collections import defaultdict
from collections.abc import Callable

import msgspec
from sqlalchemy import Connection, select

from gateway.domain.events import NewEvent
from gateway.store.events import record_events
from gateway.store.ledger import Ledger
from gateway.store.rows.bulk import BulkInsert, update_existing
from gateway.store.rows.row import json_text
from gateway.store.tables import file_access
from gateway.workspaces.keys import Keyring
from gateway.workspaces.people import SignIn
from gateway.workspaces.principal import EVERY_WORKSPACE

_Lines = dict[str, dict[str, str]]  # by workspace: what each line allows, under a hash that a new key changes too

_KEEP_LATEST = BulkInsert(file_access, update_existing(file_access, lines="excluded.lines"))


class FileAccessWatch:
    """The last access that was told is in the ledger, so an edit is told once, even one made between two starts."""

    def __init__(self, ledger: Ledger, access: Callable[[], tuple[Keyring, SignIn | None]]) -> None:
        self._ledger = ledger
        self._access = access
        self._told: Keyring | None = None

    async def step(self) -> None:
        keyring, sign_in = self._access()
        if keyring is not self._told:
            await self._ledger.write(_tell_changes, _lines_of(keyring, sign_in))
            self._told = keyring


def _lines_of(keyring: Keyring, sign_in: SignIn | None) -> _Lines:
    lines: _Lines = defaultdict(dict)

    def add(workspace: str, line: str, digest: str = "") -> None:
        lines[workspace][hashlib.sha256(f"{line} {digest}".encode()).hexdigest()[:16]] = line

    for digest, grant in keyring.grants.items():
        until = f" until {grant.expires}" if grant.expires else ""
        add(grant.workspace or EVERY_WORKSPACE, f"key {grant.name}: {', '.join(sorted(grant.scopes))}{until}", digest)
    for members, scopes in keyring.roles.items():
        add(members.workspace, f"{members.by} {members.value}: {', '.join(sorted(scopes))}")
    for workspace in keyring.issuing:
        add(workspace, "issued keys")
    if sign_in:
        add(EVERY_WORKSPACE, f"sign-in through {sign_in.issuer}{'' if sign_in.allows_keys else ', and never by key'}")
    return lines


def _tell_changes(connection: Connection, now: _Lines) -> None:
    stored = connection.scalar(select(file_access.c.lines))
    before, events = now if stored is None else msgspec.json.decode(stored, type=_Lines), []
    for workspace in sorted({*before, *now}):
        old, new = before.get(workspace, {}), now.get(workspace, {})
        if old != new:
            data = {"added": _only_in(new, old), "removed": _only_in(old, new)}
            events.append(NewEvent("access.changed", None if workspace == EVERY_WORKSPACE else workspace, data))
    if stored is None or events:
        _KEEP_LATEST.run(connection, [(1, json_text(now))])
        record_events(connection, *events)


def _only_in(these: dict[str, str], others: dict[str, str]) -> list[str]:
    return sorted(these[name] for name in these.keys() - others.keys())
