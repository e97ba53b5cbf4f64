"""A configured provider, and what this replica has learnt about it."""

from dataclasses import dataclass, field

from cachetools import LRUCache
from msgspec import Struct

from gateway.upstream.gate import Gate
from gateway.upstream.health import Health, RetryBudget
from gateway.upstream.prices import Prices
from providers import Provider


@dataclass(kw_only=True, eq=False)
class Connection:
    name: str
    provider: Provider
    identity: str  # a digest of the settings that can change an answer
    retries: int
    attempt_timeout: float | None
    gate: Gate
    prices: Prices
    health: Health = field(default_factory=Health)
    retry_budget: RetryBudget = field(default_factory=RetryBudget)
    # The model that last answered for each name that was asked for: an alias moves over time.
    answering: LRUCache[str, str] = field(default_factory=lambda: LRUCache(64))


class Target(Struct, frozen=True):
    """A connection, and the model to ask it for."""

    connection: Connection
    model: str
