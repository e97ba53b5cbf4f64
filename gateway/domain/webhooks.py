"""An address to which events are sent."""

from dataclasses import dataclass, field
from typing import Literal

WebhookFormat = Literal["standard", "slack"]


@dataclass(frozen=True, kw_only=True)
class Webhook:
    name: str  # the variable or file that holds its URL, as the URL itself may be a secret
    workspace: str | None  # None: it gets every workspace's events, and the gateway's own
    url: str = field(repr=False)
    secret: bytes | None = field(repr=False)
    format: WebhookFormat
    types: tuple[str, ...]
    loaded_us: int  # one that the ledger does not know yet gets the events from this time on

    @property
    def id(self) -> str:
        """It leaves the URL out, so that waiting deliveries go to a corrected one."""
        return f"{self.workspace or ''}/{self.name}"
