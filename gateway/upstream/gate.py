"""The way into one connection: its concurrency, its pace, its cooldown, and a fair queue for all three."""

import asyncio
import math
from contextlib import suppress
from enum import Enum, auto
from time import monotonic

from gateway.domain.shared_state import SharedState

_PACE_MARGIN = 1.05  # calls that leave evenly do not arrive evenly
_TIMER_SLACK = 0.02  # seconds of pace that may be caught up after a late timer
_FIRST_COOLDOWN = 0.25
_LONGEST_OWN_COOLDOWN = 2.0
_LONGEST_STATED_COOLDOWN = 300.0
_DOUBLING_SECONDS = 0.2  # after a cooldown, concurrency starts at one and doubles this often
_SHORT_WAIT = 0.25  # a wait for the pace below this is no reason to leave a preferred connection


class Turn(Enum):
    GRANTED = auto()
    EXPIRED = auto()
    DISMISSED = auto()  # the connection changed for the worse: choose again


class Gate:
    def __init__(self, name: str, max_concurrency: int, requests_per_second: float | None) -> None:
        self._name = name
        self.max_concurrency = max_concurrency
        self._interval = _PACE_MARGIN / requests_per_second if requests_per_second else 0.0
        self._in_flight = 0
        self._single_file = False
        self._cooled_at = self._cool_until = -math.inf
        self._next_cooldown = _FIRST_COOLDOWN
        self._paced_until = -math.inf
        # A queue for each workspace, with the time at which each turn expires; both dicts are in order of turn.
        self._queues: dict[str, dict[asyncio.Future[Turn], float]] = {}
        self._queued = 0
        self._room_changed = asyncio.Event()
        self._usher: asyncio.Task[None] | None = None

    def cooldown_left(self, now: float) -> float:
        return max(0.0, self._cool_until - now)

    def is_recovering(self, now: float) -> bool:
        return now < self._cool_until + _DOUBLING_SECONDS * math.log2(self.max_concurrency)

    def least_wait(self, workspace: str, now: float) -> float:
        """The least that a newcomer from this workspace would wait."""
        if not self._interval:
            return self.cooldown_left(now)
        rounds = len(self._queues.get(workspace, ())) + 1
        ahead = sum(min(len(queue), rounds) for queue in self._queues.values())
        return max(self.cooldown_left(now), self._paced_until - now) + ahead * self._interval

    def is_crowded(self, workspace: str, now: float) -> bool:
        return self._in_flight + self._queued >= self._room(now) or self.least_wait(workspace, now) > _SHORT_WAIT

    def try_enter(self) -> bool:
        if self._queues or self._interval or self._in_flight >= self._room(monotonic()):
            return False
        self._in_flight += 1
        return True

    async def wait_for_turn(self, workspace: str, patience: float, shared: SharedState) -> Turn:
        loop = asyncio.get_running_loop()
        turn: asyncio.Future[Turn] = loop.create_future()
        self._queues.setdefault(workspace, {})[turn] = monotonic() + patience
        self._queued += 1
        if self._usher is None or self._usher.done():
            self._usher = loop.create_task(self._grant_turns(shared))
        expiry = loop.call_later(patience, self._resolve, workspace, turn, Turn.EXPIRED)
        try:
            return await asyncio.shield(turn)
        except asyncio.CancelledError:
            self._resolve(workspace, turn, Turn.EXPIRED)
            if turn.result() is Turn.GRANTED:
                self.leave()
            raise
        finally:
            expiry.cancel()

    def leave(self) -> None:
        self._in_flight -= 1
        if self._queues:
            self._room_changed.set()

    def cool_down(self, stated_wait: float | None, attempt_started: float) -> None:
        """Hold every caller back. Calls that were already in flight share one cooldown between them."""
        now = monotonic()
        wait = min(stated_wait or 0.0, _LONGEST_STATED_COOLDOWN)
        if attempt_started >= self._cooled_at:
            if not self.is_recovering(attempt_started - _LONGEST_OWN_COOLDOWN):
                self._next_cooldown = _FIRST_COOLDOWN
            if stated_wait is None:
                wait = self._next_cooldown
                self._next_cooldown = min(2 * wait, _LONGEST_OWN_COOLDOWN)
            self._cooled_at = now
        if now + wait > self._cool_until:
            self._cool_until = now + wait
            self.dismiss_queue()

    def set_single_file(self, single_file: bool) -> None:
        """A benched connection takes one call at a time, and each is a probe."""
        if single_file != self._single_file:
            self._single_file = single_file
            self._room_changed.set()

    def dismiss_queue(self) -> None:
        self._end_waits(Turn.DISMISSED, expiring_before=math.inf)

    def _end_waits(self, outcome: Turn, expiring_before: float) -> None:
        for workspace, queue in list(self._queues.items()):
            for turn, expiry in list(queue.items()):
                if expiry < expiring_before:
                    self._resolve(workspace, turn, outcome)

    def _room(self, now: float) -> int:
        if now < self._cool_until:
            return 0
        if self._single_file:
            return 1
        if self.is_recovering(now):
            return int(2 ** ((now - self._cool_until) / _DOUBLING_SECONDS))
        return self.max_concurrency

    async def _grant_turns(self, shared: SharedState) -> None:
        while self._queues:
            if self._in_flight >= self._room(now := monotonic()):
                await self._wait_for_room(now)
            elif self._interval and (wait := await self._take_pace(shared)):
                self._paced_until = monotonic() + wait
                if wait > _SHORT_WAIT:  # perhaps for another replica's calls, which nobody here could foresee
                    self._end_waits(Turn.EXPIRED, expiring_before=self._paced_until)
                await asyncio.sleep(max(wait, 0.001))
            elif self._queues and self._in_flight < self._room(monotonic()):
                workspace = next(iter(self._queues))
                queue = self._queues[workspace] = self._queues.pop(workspace)  # to the back of the line
                self._in_flight += 1
                self._resolve(workspace, next(iter(queue)), Turn.GRANTED)

    async def _take_pace(self, shared: SharedState) -> float:
        return await shared.take(f"pace:{self._name}", self._interval, 1 + _TIMER_SLACK / self._interval)

    async def _wait_for_room(self, now: float) -> None:
        """`now` is when there was none: by a later clock a cooldown may be over, and nothing would end this wait."""
        grows_in = (self.cooldown_left(now) or _DOUBLING_SECONDS / 4) if self.is_recovering(now) else None
        self._room_changed.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(grows_in):
                await self._room_changed.wait()

    def _resolve(self, workspace: str, turn: asyncio.Future[Turn], outcome: Turn) -> None:
        if turn.done():
            return
        queue = self._queues[workspace]
        del queue[turn]
        self._queued -= 1
        if not queue:
            del self._queues[workspace]
            self._room_changed.set()  # so that the usher ends with the last queue
        turn.set_result(outcome)
