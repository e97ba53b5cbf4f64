"""Shared state in Redis or Valkey. While that is lost or slow, the replica carries on with its own."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from typing import Any

from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import RedisError

from gateway.store.shared.memory import MemoryState
from gateway.telemetry.log import Log

_PREFIX = "decide:1:"
_PATIENCE = 0.25
_SOCKETS = 32
_CHECK_EVERY = 0.5
_SPENDING_LIFETIME = 35 * 86400

# `MemoryState.take`, on Redis's clock and in microseconds.
_TAKE = """
local clock = redis.call('TIME')
local now = clock[1] * 1e6 + clock[2]
local interval, burst = tonumber(ARGV[1]), tonumber(ARGV[2])
local booked = math.max(tonumber(redis.call('GET', KEYS[1]) or 0), now)
local wait = math.floor(booked - now - (burst - 1) * interval)
if wait > 0 then return wait end
booked = booked + interval
redis.call('SET', KEYS[1], string.format('%.0f', booked), 'PX', math.ceil((booked - now) / 1000) + 1)
return 0
"""

# Amounts stay strings, as Lua's numbers would round them.
_ADD_SPENDING = """
if tonumber(redis.call('GET', KEYS[1]) or -1) < tonumber(ARGV[1]) then
  redis.call('SET', KEYS[1], ARGV[1], 'EX', ARGV[3])
end
redis.call('INCRBY', KEYS[1], ARGV[2])
return redis.call('GET', KEYS[1])
"""


class RedisState:
    def __init__(self, url: str, own: MemoryState, log: Log) -> None:
        self.up = True
        self._own = own
        self._log = log
        self._redis = Redis.from_url(
            url, socket_timeout=_PATIENCE, socket_connect_timeout=_PATIENCE, retry=Retry(NoBackoff(), 0)
        )
        self._sockets = asyncio.Semaphore(_SOCKETS)
        self._take = self._redis.register_script(_TAKE)
        self._add_spending = self._redis.register_script(_ADD_SPENDING)

    async def cached(self, key: bytes) -> bytes | None:
        # Redis first, so that an answer refreshed on one replica is refreshed on all.
        entry: bytes | None = await self._try(lambda: self._redis.get(f"{_PREFIX}cache:{key.hex()}"))
        return entry or await self._own.cached(key)

    async def store(self, key: bytes, entry: bytes, ttl: float) -> None:
        await self._own.store(key, entry, ttl)
        await self._try(lambda: self._redis.set(f"{_PREFIX}cache:{key.hex()}", entry, px=math.ceil(ttl * 1000)))

    async def take(self, limit: str, interval: float, burst: float) -> float:
        wait = await self._try(lambda: self._take([_PREFIX + limit], [interval * 1e6, burst]))
        return await self._own.take(limit, interval, burst) if wait is None else float(wait) / 1e6

    async def add_spending(self, account: str, at_least: int, amount: int) -> int | None:
        arguments = [at_least, amount, _SPENDING_LIFETIME]
        total = await self._try(lambda: self._add_spending([f"{_PREFIX}spent:{account}"], arguments))
        return None if total is None else int(total)

    async def watch(self) -> None:
        """Notice a loss while idle, and a return."""
        while True:
            try:
                # A write, since a Redis that is full or read-only still answers a ping.
                await self._redis.set(f"{_PREFIX}alive", 1, ex=10)
            except (RedisError, OSError) as error:
                self._lost(error)
            else:
                if not self.up:
                    self.up = True
                    self._log.info("redis is back")
            await asyncio.sleep(_CHECK_EVERY)

    async def close(self) -> None:
        await self._redis.aclose()

    async def _try(self, command: Callable[[], Awaitable[Any]]) -> Any:
        async with self._sockets:
            if not self.up:
                return None
            try:
                return await command()
            except (RedisError, OSError) as error:
                self._lost(error)
                return None

    def _lost(self, error: Exception) -> None:
        if self.up:
            self.up = False
            self._log.warning("redis is lost; this replica carries on alone", cause=type(error).__name__)
