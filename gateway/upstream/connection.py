"""A configured provider, and what this replica has learnt about it."""

from dataclasses import dataclass, field

from msgspec import Struct

from gateway.upstream.admission.gate import Gate
from gateway.upstream.admission.health import Health
from gateway.upstream.prices import Prices
from providers import Provider


@dataclass(kw_only=True, eq=False)
class Connection:
    name: str
    provider: Provider
    provider_name: str = ""  # as the config spells it
    identity: str  # a digest of the settings that can change an answer
    retries: int
    attempt_timeout: float | None
    max_concurrency: int
    requests_per_second: float | None
    prices: Prices
    gate: Gate
    health: Health = field(default_factory=Health)
    # The model that last answered for each trusted name that was asked for: an alias moves over time.
    answering: dict[str, str] = field(default_factory=dict)

    def take_effect(self, *, shared: bool) -> None:
        """Apply its limits, once its config is being served: the gate may be that of the config before."""
        self.gate.set_limits(self.max_concurrency, self.requests_per_second, shared=shared)

    def is_passed_over(self, workspace: str) -> bool:
        """Whether this workspace's calls go to another connection for now, if they have one."""
        lane, now = self.gate.lane(workspace), self.gate.clock()
        return lane.breaker.awaits_probe(now) or lane.cooldown_left(now) > 0


class Target(Struct, frozen=True):
    """A connection, and the model to ask it for."""

    connection: Connection
    model: str
