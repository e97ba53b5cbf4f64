"""Shared state in Redis or Valkey. While that is lost or slow, the replica carries on with its own."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import AuthenticationError, RedisError, ResponseError

from gateway.store.shared import redis_scripts
from gateway.store.shared.memory import MemoryState
from gateway.telemetry.log import Log

T = TypeVar("T")

_CLUSTER_REFUSAL = "Redis Cluster is not supported: give the URL of a single Redis or Valkey server"
_SENTINEL_REFUSAL = "this is a Sentinel's port: give an address that leads to the primary"

_PREFIX = "decide:1:"
_TIMEOUT_SECONDS = 0.25
_MAX_SOCKETS = 32
_CHECK_EVERY = 0.5
_ENTRY_OVERHEAD = 400  # bytes that an entry's key and bookkeeping take
_SPENDING_LIFETIME = 35 * 86400
_CACHE_BYTES_WITHOUT_MAXMEMORY = 256 * 1024 * 1024


class RedisState:
    def __init__(self, url: str, own: MemoryState, log: Log) -> None:
        self.problem: str | None = None  # why it is lost for now
        self.refusal: str | None = None  # why this server can never be used
        self.workspace_count = 1  # the cache's space is divided equally among them
        self._own = own
        self._log = log
        self._redis = Redis.from_url(
            url, socket_timeout=_TIMEOUT_SECONDS, socket_connect_timeout=_TIMEOUT_SECONDS, retry=Retry(NoBackoff(), 0)
        )
        self._sockets = asyncio.Semaphore(_MAX_SOCKETS)
        self._cache_bytes = _CACHE_BYTES_WITHOUT_MAXMEMORY
        self._take = self._redis.register_script(redis_scripts.TAKE)
        self._add_spending = self._redis.register_script(redis_scripts.ADD_SPENDING)

    @property
    def up(self) -> bool:
        return self.problem is None

    async def cached(self, workspace: str, key: bytes) -> bytes | None:
        # Redis first, so that an answer refreshed on one replica is refreshed on all.
        entry = await self._try(lambda: self._redis.get(f"{_PREFIX}cache:{key.hex()}"), bytes)
        return entry or await self._own.cached(workspace, key)

    async def store(self, workspace: str, key: bytes, entry: bytes, ttl: float) -> None:
        await self._own.store(workspace, key, entry, ttl)
        await self._try(lambda: self._store(workspace, f"{_PREFIX}cache:{key.hex()}", entry, ttl), int)

    async def take(self, limit: str, interval: float, burst: float) -> float:
        wait = await self._try(lambda: self._take([_PREFIX + limit], [interval * 1e6, burst]), float)
        return await self._own.take(limit, interval, burst) if wait is None else wait / 1e6

    async def add_spending(self, account: str, at_least: int, amount: int) -> int | None:
        arguments = [at_least, amount, _SPENDING_LIFETIME]
        return await self._try(lambda: self._add_spending([f"{_PREFIX}spent:{account}"], arguments), int)

    async def check(self) -> None:
        """Find out whether Redis can be used, and how much it may hold."""
        try:
            if not self.up:
                # A socket stays with the server that it first reached, which may no longer be the primary.
                with suppress(RedisError, OSError):
                    await self._redis.connection_pool.disconnect()
            await self._read_settings()
            # A script that writes: a Redis that is full, read-only or without scripting still answers a ping.
            await self._add_spending([f"{_PREFIX}alive"], [1, 0, 10])
        except Exception as error:
            self._mark_lost(self.refusal or _cause(error))
            return
        if self.refusal:
            self._mark_lost(self.refusal)
        elif not self.up:
            self.problem = None
            self._log.info("redis is back")

    async def watch(self) -> None:
        """Notice a loss while idle, and a return."""
        while True:
            await asyncio.sleep(_CHECK_EVERY)
            await self.check()

    async def close(self) -> None:
        await self._redis.aclose()

    async def _store(self, workspace: str, key: str, entry: bytes, ttl: float) -> None:
        """Each command names its one key, as a host that shards keys behind one address requires."""
        size, milliseconds = len(entry) + _ENTRY_OVERHEAD, math.ceil(ttl * 1000)
        quota = self._cache_bytes // self.workspace_count
        if size > quota:
            await self._redis.delete(key)
            return
        pipeline = self._redis.pipeline(transaction=False)
        pipeline.set(key, entry, px=milliseconds)
        pipeline.eval(redis_scripts.MAKE_ROOM, 1, f"{_PREFIX}entries-of:{workspace}", key, size, milliseconds, quota)
        replies = await pipeline.execute(raise_on_error=False)  # its own exception would quote the entry
        for reply in replies:
            if isinstance(reply, Exception):
                raise reply
        for oldest in set(replies[-1]) - {key.encode()}:
            pipeline.delete(oldest)
        await pipeline.execute()

    async def _read_settings(self) -> None:
        try:
            settings = await self._redis.info()
        except ResponseError:  # some hosts and proxies do not allow INFO
            return
        if settings.get("redis_mode", settings.get("server_mode")) == "sentinel":  # Valkey has the second name
            self.refusal = _SENTINEL_REFUSAL
        else:
            self.refusal = _CLUSTER_REFUSAL if settings.get("cluster_enabled") else None
        # The other half is left for budgets, rate limits and Redis's own needs.
        self._cache_bytes = settings.get("maxmemory", 0) // 2 or _CACHE_BYTES_WITHOUT_MAXMEMORY

    async def _try(self, command: Callable[[], Awaitable[Any]], convert: Callable[[Any], T]) -> T | None:
        async with self._sockets:
            if not self.up:
                return None
            try:
                reply = await command()
                return None if reply is None else convert(reply)
            except Exception as error:  # no fault of Redis or of its client may fail a decision
                self._mark_lost(_cause(error))
                return None

    def _mark_lost(self, cause: str) -> None:
        if self.up:
            self._log.warning("redis is lost; this replica carries on alone", cause=cause)
        self.problem = cause


def _cause(error: Exception) -> str:
    """Redis's own words, without the arguments that it repeats of an unknown command: those may hold the password."""
    if isinstance(error, AuthenticationError):
        return "it wants another password: put it in the URL, as in redis://:password@host:6379/0"
    said = str(error).partition(", with args")[0] if isinstance(error, RedisError | OSError) else ""
    return said[:300] or type(error).__name__
