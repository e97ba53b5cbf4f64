"""Shared state for a replica on its own."""

from collections import defaultdict
from time import monotonic

from cachetools import LRUCache

_ENTRY_OVERHEAD = 400  # bytes that an entry's key and bookkeeping take


class _Cache:
    """When it is full, the workspace that holds the most gives up its oldest entry.

    So a workspace may use all the space that others leave, and can never push another below an equal share.
    """

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._used = 0.0
        self._entries: dict[str, LRUCache[bytes, bytes]] = defaultdict(lambda: LRUCache(capacity, _footprint))

    def get(self, workspace: str, key: bytes) -> bytes | None:
        return self._entries[workspace].get(key)

    def put(self, workspace: str, key: bytes, entry: bytes) -> None:
        if _footprint(entry) > self._capacity:
            return
        own = self._entries[workspace]
        self._used -= own.currsize
        own[key] = entry
        self._used += own.currsize
        while self._used > self._capacity:
            largest = max(self._entries.values(), key=lambda entries: entries.currsize)
            self._used -= _footprint(largest.popitem()[1])


class MemoryState:
    def __init__(self, cache_bytes: int) -> None:
        self._cache = _Cache(cache_bytes)
        self._booked_until: dict[str, float] = {}

    async def cached(self, workspace: str, key: bytes) -> bytes | None:
        return self._cache.get(workspace, key)

    async def store(self, workspace: str, key: bytes, entry: bytes, ttl: float) -> None:
        """`ttl` is not needed here: an entry holds the time of its answer, and the reader checks its age."""
        self._cache.put(workspace, key, entry)

    async def take(self, limit: str, interval: float, burst: float) -> float:
        """The generic cell rate algorithm: each request books `interval` seconds of the future."""
        now = monotonic()
        booked_until = max(self._booked_until.get(limit, now), now)
        wait = booked_until - now - (burst - 1) * interval
        if wait > 1e-9:
            return wait
        self._booked_until[limit] = booked_until + interval
        return 0.0

    async def add_spending(self, account: str, at_least: int, amount: int) -> int | None:
        return None


def _footprint(entry: bytes) -> int:
    return len(entry) + _ENTRY_OVERHEAD
