"""Shared state for a replica on its own."""

from time import monotonic

from cachetools import LRUCache

_ENTRY_OVERHEAD = 400  # bytes that an entry's key and bookkeeping take
# A full table is rebuilt again and again as entries turn over. One large table would fragment the heap, so the cache
# is kept in parts.
_PART_BYTES = 4 * 1024 * 1024


class MemoryState:
    def __init__(self, cache_bytes: int) -> None:
        count = max(1, cache_bytes // _PART_BYTES)
        # Entries carry their own time, and the reader judges their age.
        self._parts = [LRUCache[bytes, bytes](cache_bytes // count, getsizeof=_footprint) for _ in range(count)]
        self._booked_until: dict[str, float] = {}

    async def cached(self, key: bytes) -> bytes | None:
        return self._part(key).get(key)

    async def store(self, key: bytes, entry: bytes, ttl: float) -> None:
        part = self._part(key)
        if _footprint(entry) <= part.maxsize:
            part[key] = entry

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

    def _part(self, key: bytes) -> LRUCache[bytes, bytes]:
        return self._parts[hash(key) % len(self._parts)]


def _footprint(entry: bytes) -> int:
    return len(entry) + _ENTRY_OVERHEAD
