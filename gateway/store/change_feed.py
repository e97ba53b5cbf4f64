"""Following the changes that any replica makes, with a copy on local disk for a start while the database is down."""

import asyncio
import os
import secrets
from collections.abc import Callable
from contextlib import suppress

import msgspec

from gateway.domain.changes import Changes
from gateway.domain.errors import GatewayError
from gateway.store.changes import read_changes
from gateway.store.ledger import Ledger
from gateway.store.threads import in_thread
from gateway.telemetry.log import Log

_POLL_SECONDS = 1
_SNAPSHOT = "changes.json"


class ChangeFeed:
    def __init__(self, ledger: Ledger, apply: Callable[[Changes], None], log: Log) -> None:
        self._ledger = ledger
        self._files = ledger.spool.files
        self._apply = apply
        self._log = log
        self._known = Changes()
        self._one_at_a_time = asyncio.Lock()

    async def start(self) -> None:
        with suppress(OSError, msgspec.DecodeError):
            self._known = msgspec.json.decode(await in_thread(self._files.path(_SNAPSHOT).read_bytes), type=Changes)
        self._apply(self._known)
        if self._ledger.writer.up:
            await self.refresh()

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            await self.refresh()

    async def refresh(self) -> None:
        """Call it after recording a change, so that this replica's next request sees it."""
        async with self._one_at_a_time:
            with suppress(GatewayError):  # what was last known stands
                found = await self._ledger.poll(read_changes, self._known)
                if found is not self._known:
                    self._apply(found)
                    self._known = found
                    await in_thread(self._save, found)

    def _save(self, changes: Changes) -> None:
        unfinished = f"{_SNAPSHOT}.{secrets.token_hex(4)}"  # other processes may share the folder
        try:
            with open(self._files.open(unfinished, os.O_WRONLY), "wb") as file:
                file.write(msgspec.json.encode(changes))
            self._files.path(unfinished).replace(self._files.path(_SNAPSHOT))
        except OSError as error:
            self._log.error("changes made at run time cannot be saved in the data folder", cause=error.strerror)
            for outdated in (unfinished, _SNAPSHOT):  # an older copy could bring a revoked key back
                with suppress(OSError):
                    self._files.path(outdated).unlink()
