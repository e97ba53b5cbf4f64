"""The ledger's side of the pipeline's hand-off step. While the database is down, it goes by what it last knew."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

from sqlalchemy import Connection

from gateway.domain.errors import GatewayError
from gateway.domain.handoffs import HandoffNotice, HandoffRequest
from gateway.store.handoffs.opening import join_shared
from gateway.store.ledger import Ledger
from gateway.store.reading.handoffs import as_handoff, count_open, find_handoff_row, find_match
from gateway.telemetry.metrics import Metrics

T = TypeVar("T")

_PATIENCE = 2  # seconds that a decision waits for each answer from the database


class HandoffOpener:
    def __init__(self, ledger: Ledger, metrics: Metrics) -> None:
        self._ledger = ledger
        self._metrics = metrics
        self._has_given_up = False
        # Each is by workspace, and the last two then by match key.
        self._last_count: Counter[str] = Counter()
        self._being_stored: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._spooled: defaultdict[str, dict[str, HandoffNotice]] = defaultdict(dict)

    async def place(self, request: HandoffRequest) -> HandoffNotice | None:
        workspace, key, deadline = request.workspace, request.match_key, time.monotonic() + _PATIENCE
        being_stored = self._being_stored[workspace]
        while not (shared := await self._look_up(request)):
            count = self._last_count[workspace] + len(self._spooled[workspace])
            if count + len(being_stored) < request.max_open or key in being_stored:
                being_stored[key] += 1
                return request.own
            if count >= request.max_open or time.monotonic() > deadline:
                self._metrics.count_handoffs(workspace, request.schema, "refused")
                return None
            await asyncio.sleep(0.05)  # some of those that are being stored may have been counted already
        return shared

    async def confirm(self, request: HandoffRequest, keep_state: bool) -> HandoffNotice:
        workspace, key, own = request.workspace, request.match_key, request.own
        row = None
        try:
            with suppress(GatewayError, TimeoutError):
                row = await self._ask(workspace, self._ledger.writer.flush, find_handoff_row, workspace, own.id)
        finally:
            self._being_stored[workspace] -= Counter((key,))
        if row and row.shares:
            shared = HandoffNotice(row.shares, row.status, as_handoff(row).due_at)
            with suppress(GatewayError, TimeoutError):  # the shared id is right, even if this is not tidied up
                async with asyncio.timeout(_PATIENCE):
                    await self._ledger.write_for(workspace, join_shared, own.id, shared, keep_state)
            return shared
        if row:
            self._last_count[workspace] += 1
        else:
            self._spooled[workspace][key] = own
        self._metrics.count_handoffs(workspace, request.schema, "open")
        return own

    async def _look_up(self, request: HandoffRequest) -> HandoffNotice | None:
        workspace, caught_up = request.workspace, self._ledger.writer.replayer.wait_until_caught_up
        try:
            shared, count = await self._ask(workspace, caught_up, _match_or_count, request)
        except (GatewayError, TimeoutError):
            spooled = self._spooled[workspace].get(request.match_key)
            return spooled if spooled and spooled.due_at.timestamp() > time.time() else None
        self._spooled[workspace].clear()
        if not shared:
            self._last_count[workspace] = count
        return shared

    async def _ask(
        self, workspace: str, first: Callable[[str], Awaitable[None]], query: Callable[..., T], *args: Any
    ) -> T:
        """A late commit is waited for, but once that has been in vain, not again until the ledger is back."""
        writer = self._ledger.writer
        if self._has_given_up and not writer.up:
            raise TimeoutError
        try:
            async with asyncio.timeout(_PATIENCE):
                await first(workspace)
                if not writer.up:
                    raise TimeoutError
                return await self._ledger.poll_for(workspace, query, *args)
        finally:
            self._has_given_up = not writer.up


def _match_or_count(connection: Connection, request: HandoffRequest) -> tuple[HandoffNotice | None, int]:
    if row := find_match(connection, request.workspace, request.match_key):
        return as_handoff(row).notice(), 0
    return None, count_open(connection, request.workspace, request.max_open)
