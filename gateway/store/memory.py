"""Shared state for a replica on its own."""

from time import monotonic

from cachetools import LRUCache

_ENTRY_OVERHEAD = 400  # bytes that an entry's key and bookkeeping take


class MemoryState:
    def __init__(self, cache_bytes: int) -> None:
        # Entries carry their own time, and the reader judges their age.
        self._cache: LRUCache[bytes, bytes] = LRUCache(cache_bytes, getsizeof=_footprint)
        self._booked_until: dict[str, float] = {}

    async def cached(self, key: bytes) -> bytes | None:
        return self._cache.get(key)

    async def store(self, key: bytes, entry: bytes, ttl: float) -> None:
        if _footprint(entry) <= self._cache.maxsize:
            self._cache[key] = entry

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
