"""The day on which each key was last used, on any replica."""

import asyncio
import hashlib
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from msgspec import Struct
from sqlalchemy import Connection, func, select, text

from gateway.domain.errors import GatewayError
from gateway.store import tables
from gateway.store.ledger import Ledger
from gateway.store.reading.paging import EPOCH, within
from gateway.workspaces.keys import Grant

_STORE_EVERY_SECONDS = 10
_KEEP_LATER_DAY = text(
    "INSERT INTO key_use (key_id, day) VALUES (:key_id, :day) "
    "ON CONFLICT (key_id) DO UPDATE SET day = excluded.day WHERE excluded.day > key_use.day"
)


class LastUses(Struct):
    by_key_id: dict[str, date] = {}
    by_name: dict[tuple[str, str], date] = {}  # the last decision, by workspace and key name

    def of_key(self, digest: str) -> date | None:
        return self.by_key_id.get(_key_id(digest))

    def of(self, digest: str, grant: Grant, *, has_name_alone: bool) -> date | None:
        """Decisions under a key's name also show its use by a command, or under release 1.0."""
        decided = self.by_name.get((grant.workspace or "", grant.name or "")) if has_name_alone else None
        return max(filter(None, (self.of_key(digest), decided)), default=None)


class KeyUse:
    def __init__(self, ledger: Ledger, used: set[str]) -> None:
        """The keyring adds to `used` the digest of each key that it accepts."""
        self._ledger = ledger
        self._used = used
        self._days: dict[str, int] = {}
        self._stored_days: dict[str, int] = {}

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_STORE_EVERY_SECONDS)
            await self.store()

    async def read(self, workspace: str | None) -> LastUses | None:
        """None while the ledger cannot be read."""
        await self.store()
        if self._ledger.writer.up:
            with suppress(GatewayError):
                return await self._ledger.read_for(workspace, last_uses, workspace)
        return None

    async def store(self) -> None:
        """Each key is written once a day, however often it is used."""
        self._days |= dict.fromkeys(self._used, (datetime.now(UTC) - EPOCH).days)
        self._used.clear()
        new = dict(self._days.items() - self._stored_days.items())
        if new and self._ledger.writer.up:
            with suppress(GatewayError):  # logged by the ledger; the next round tries again
                await self._ledger.write(_store_days, new)
                self._stored_days |= new


def _store_days(connection: Connection, days: dict[str, int]) -> None:
    # In one order on every replica, so that two of them cannot deadlock.
    rows = [{"key_id": _key_id(digest), "day": day} for digest, day in sorted(days.items())]
    connection.execute(_KEEP_LATER_DAY, rows)


def last_uses(connection: Connection, workspace: str | None) -> LastUses:
    usage = tables.daily_usage
    name = usage.c.workspace, usage.c.key_name
    decided = select(*name, func.max(usage.c.day)).where(*within(usage, workspace)).group_by(*name)
    return LastUses(
        {key_id: _date(day) for key_id, day in connection.execute(select(tables.key_use))},
        {(owner, key_name): _date(day) for owner, key_name, day in connection.execute(decided)},
    )


def _key_id(digest: str) -> str:
    return hashlib.sha256(digest.encode()).hexdigest()[:32]


def _date(day: int) -> date:
    return EPOCH.date() + timedelta(days=day)
