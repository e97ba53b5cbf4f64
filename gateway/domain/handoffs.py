"""A decision that is handed to a person. These shapes are public, and stored."""

import hashlib
from datetime import datetime
from typing import Any, Literal, NamedTuple, Protocol

import msgspec
from msgspec import Struct

HandoffEnd = Literal["answered", "declined", "expired", "cancelled"]
HandoffStatus = Literal["open", HandoffEnd]


class HandoffNotice(Struct, frozen=True, rename="camel"):
    """A person has been asked. `id` is that of the decision that asked first: wait at /v1/handoffs/{id}."""

    id: str
    status: HandoffStatus
    due_at: datetime


class Handoff(Struct, frozen=True, rename="camel"):
    """`value` is null unless it is answered. It has the person's answers to the unsure questions, and the model's."""

    id: str
    status: HandoffStatus
    value: dict[str, Any] | None
    by: str | None
    due_at: datetime
    ended_at: datetime | None

    def notice(self) -> HandoffNotice:
        return HandoffNotice(self.id, self.status, self.due_at)


class HandoffRequest(NamedTuple):
    workspace: str
    schema: str
    match_key: str
    max_open: int
    own: HandoffNotice  # what the caller is told, unless a person has been asked already


class HandoffStore(Protocol):
    async def place(self, request: HandoffRequest) -> HandoffNotice | None:
        """The hand-off to share, else the request's own, or None if too many are open."""

    async def confirm(self, request: HandoffRequest, keep_state: bool) -> HandoffNotice:
        """Call it once the decision is recorded. Another decision may have opened the same hand-off meanwhile."""


def match_key(schema: str, state_digest: str, subject: str | None, run: str | None, tags: dict[str, str]) -> str:
    """Equal for the decisions that share one hand-off."""
    return hashlib.sha256(msgspec.json.encode((schema, state_digest, subject, run, tags), order="sorted")).hexdigest()
