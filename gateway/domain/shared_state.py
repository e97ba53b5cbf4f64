"""What replicas share. `gateway.store.shared` provides it."""

from typing import Protocol


class SharedState(Protocol):
    """State that replicas share if they can. No method fails: each falls back on this process's own."""

    async def cached(self, workspace: str, key: bytes) -> bytes | None: ...

    async def store(self, workspace: str, key: bytes, entry: bytes, ttl: float) -> None:
        """Cache an entry. The space that it takes counts against its workspace."""

    async def take(self, limit: str, interval: float, burst: float) -> float:
        """Take one request's place under a rate limit and return 0, or return the wait for one."""

    async def add_spending(self, account: str, at_least: int, amount: int) -> int | None:
        """Raise the replicas' total to `at_least`, add `amount` and return it; None when alone."""
