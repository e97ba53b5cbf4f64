"""The way into one connection: a call starts when a slot, the pace and its lane all allow it. Until then it queues."""

import asyncio
import math
from collections.abc import Callable
from contextlib import suppress
from time import monotonic

from gateway.domain.shared_state import SharedState
from gateway.upstream.admission.lane import Lane, Turn
from gateway.upstream.admission.pace import Pace
from gateway.upstream.admission.slots import Slots

Clock = Callable[[], float]

_SHORT_WAIT = 0.25  # a wait for the pace below this is no reason to leave a preferred connection


class Gate:
    """Workspaces take turns, and low-priority calls go only when no live call can."""

    def __init__(
        self, name: str, max_concurrency: int, requests_per_second: float | None, clock: Clock = monotonic
    ) -> None:
        self._name = name
        self.clock = clock
        self.slots = Slots(max_concurrency)
        self._lanes: dict[tuple[str, bool], Lane] = {}
        self._waiting: dict[Lane, None] = {}  # the lanes with a queue, in order of turn
        self._paced_until = {False: -math.inf, True: -math.inf}  # by `low_priority`
        self._changed = asyncio.Event()
        self._granting: asyncio.Task[None] | None = None
        self.set_limits(max_concurrency, requests_per_second, shared=False)

    def set_limits(self, max_concurrency: int, requests_per_second: float | None, *, shared: bool) -> None:
        self.slots.resize(max_concurrency, shared=shared)
        self._pace = Pace(self._name, requests_per_second) if requests_per_second else None
        self._changed.set()

    @property
    def max_concurrency(self) -> int:
        return self.slots.count

    def lane(self, workspace: str, *, low_priority: bool = False) -> Lane:
        lane = self._lanes.get((workspace, low_priority))
        if lane is None:
            lane = Lane(workspace, self.lane(workspace) if low_priority else None)
            self._lanes[workspace, low_priority] = lane
        return lane

    def least_wait(self, lane: Lane, now: float) -> float:
        """The least that a new call of this lane would wait."""
        if self._pace is None:
            return lane.cooldown_left(now)
        rounds, ahead = len(lane.queue) + 1, 0.0
        for other in self._waiting:
            if other is not lane and other.room(now) < 1:
                continue
            interval = self._pace.low_priority_interval if other.low_priority else self._pace.interval
            if other.low_priority == lane.low_priority:
                ahead += min(len(other.queue), rounds) * interval
            elif lane.low_priority:
                ahead += len(other.queue) * interval
        return max(lane.cooldown_left(now), self._paced_until[lane.low_priority] - now) + ahead

    def is_crowded(self, lane: Lane, now: float) -> bool:
        return self._room(lane, now) <= len(lane.queue) or self.least_wait(lane, now) > _SHORT_WAIT

    def try_enter(self, lane: Lane, now: float) -> bool:
        if self._pace or self._room(lane, now) < 1 or (self._waiting and self._next_lane(now)):
            return False
        self.slots.take(lane, now)
        return True

    def is_rate_limited(self, now: float) -> bool:
        """Whether the provider has lately limited the rate of any workspace's calls."""
        return any(lane.cooldown.is_recovering(now) for lane in self._lanes.values())

    def has_room_for_hedge(self, lane: Lane, now: float) -> bool:
        is_busy = self._room(lane, now) < 1 or self._next_lane(now) is not None
        return not (is_busy or lane.breaker.is_open or self.is_rate_limited(now))

    async def try_enter_hedge(self, lane: Lane, shared: SharedState) -> bool:
        if self._pace and await self._pace.take(shared, self.clock(), low_priority=True):
            return False
        if has_room := self.has_room_for_hedge(lane, now := self.clock()):
            self.slots.take(lane, now)
        return has_room

    async def admits_shadow(self, workspace: str, shared: SharedState) -> bool:
        """Whether a call could start now without making any other wait."""
        lane, now = self.lane(workspace), self.clock()
        if lane.breaker.is_open or lane.cooldown.is_recovering(now) or self._next_lane(now):
            return False
        if self._pace and self.slots.can_lend(workspace) and await self._pace.take(shared, now, low_priority=True):
            return False
        return self.slots.can_lend(workspace)

    async def wait_for_turn(self, lane: Lane, until: float, shared: SharedState) -> Turn:
        loop = asyncio.get_running_loop()
        turn: asyncio.Future[Turn] = loop.create_future()
        if not lane.queue:
            self._waiting[lane] = None
            self._changed.set()
        lane.queue[turn] = until
        if self._granting is None or self._granting.done():
            self._granting = loop.create_task(self._grant_turns(shared))
        expiry = loop.call_later(until - self.clock(), self._end_wait, lane, turn, Turn.DENIED)
        try:
            return await asyncio.shield(turn)
        except asyncio.CancelledError:
            self._end_wait(lane, turn, Turn.DENIED)
            if turn.result() is Turn.GRANTED:
                self.leave(lane)
            raise
        finally:
            expiry.cancel()

    def leave(self, lane: Lane) -> None:
        self.slots.release(lane)
        if self._waiting:
            self._changed.set()

    def end_waits(self, lane: Lane, outcome: Turn, expiring_before: float = math.inf) -> None:
        for turn, expiry in list(lane.queue.items()):
            if expiry < expiring_before:
                self._end_wait(lane, turn, outcome)

    def _room(self, lane: Lane, now: float) -> float:
        return min(lane.room(now), self.slots.free_for(lane, now))

    def _next_lane(self, now: float) -> Lane | None:
        ready = (lane for lane in self._waiting if self._room(lane, now) >= 1)
        return min(ready, key=lambda lane: lane.low_priority, default=None)

    async def _grant_turns(self, shared: SharedState) -> None:
        while self._waiting:
            self._changed.clear()
            now = self.clock()  # read once: by a later reading a cooldown may be over, and nothing would end the wait
            if (lane := self._next_lane(now)) is None:
                await self._wait_for_change(min(lane.room_may_grow_in(now) for lane in self._waiting))
            elif self._pace and (wait := await self._pace.take(shared, now, low_priority=lane.low_priority)):
                await self._wait_for_pace(lane, wait)
            elif lane := self._next_lane(now := self.clock()):  # again, as the pace may have come from Redis
                self._waiting[lane] = self._waiting.pop(lane)  # to the back of the line
                self.slots.take(lane, now)
                self._end_wait(lane, next(iter(lane.queue)), Turn.GRANTED)

    async def _wait_for_pace(self, next_lane: Lane, wait: float) -> None:
        paced_until = self._paced_until[next_lane.low_priority] = self.clock() + wait
        if wait > _SHORT_WAIT:  # perhaps for another replica's calls, which nobody here could foresee
            for lane in list(self._waiting):
                if lane.low_priority >= next_lane.low_priority:
                    self.end_waits(lane, Turn.DENIED, expiring_before=paced_until)
        await self._wait_for_change(max(wait, 0.001))

    async def _wait_for_change(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(None if seconds == math.inf else seconds):
                await self._changed.wait()

    def _end_wait(self, lane: Lane, turn: asyncio.Future[Turn], outcome: Turn) -> None:
        if turn.done():
            return
        del lane.queue[turn]
        if not lane.queue:
            del self._waiting[lane]
            self._changed.set()  # so that `_grant_turns` ends with the last queue
        turn.set_result(outcome)
