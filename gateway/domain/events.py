"""What has happened, as the log of events, webhooks and the console tell it. No event holds a state or a secret."""

from datetime import datetime
from fnmatch import fnmatchcase
from typing import Any, Literal, get_args

from msgspec import Struct

EventType = Literal[
    "handoff.opened", "handoff.answered", "handoff.declined", "handoff.expired", "handoff.cancelled",
    "target.broken", "target.holds", "threshold.moved", "audit.stalled", "rollout.stopped", "rollout.resumed",
    "budget.low", "budget.spent", "connection.down", "connection.up", "config.refused",
    "key.issued", "key.revoked", "key.expiring", "person.signed_in", "person.signed_out", "access.changed",
    "labels.withdrawn", "subject.erased",
]  # fmt: skip
GATEWAY_EVENTS = frozenset(("connection.down", "connection.up", "config.refused"))  # never a workspace's


class NewEvent(Struct, frozen=True):
    type: EventType
    workspace: str | None  # None for the gateway's own, which only admins see
    data: Any
    actor: str | None = None  # None for the gateway itself
    once: str | None = None  # an event is not stored if one of its type and workspace has this already
    decision_id: str | None = None  # readers add this decision's `subject`, `runId` and `tags` to `data`


class Event(Struct, frozen=True):
    """`workspace` is null for the gateway's own events, and `actor` where no key or person caused it."""

    id: str
    type: str
    timestamp: datetime
    workspace: str | None
    actor: str | None
    data: dict[str, Any]


def event_types(pattern: str) -> list[str]:
    """Those that a name such as `handoff.answered` or `budget.*` stands for."""
    return [name for name in get_args(EventType) if fnmatchcase(name, pattern)]
