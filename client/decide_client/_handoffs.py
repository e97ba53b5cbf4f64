"""Decisions that were handed to a person, and the webhooks that tell of them."""

import builtins
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from email.message import Message
from typing import Any, Generic, TypeVar

import msgspec
from standardwebhooks import Webhook, WebhookVerificationError

from decide_client._answers import to_typed_value
from decide_client._errors import DecideError, unreadable
from decide_client._results import HandoffRef, HandoffStatus

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Handoff(Generic[T]):
    id: str
    status: HandoffStatus
    value: T | None  # the whole answer, if `status` is "answered"
    by: str | None
    due_at: datetime
    ended_at: datetime | None


class WireHandoff(HandoffRef, frozen=True):
    value: dict[str, Any] | None = None
    by: str | None = None
    ended_at: datetime | None = None

    def typed(self, shape: type[T]) -> Handoff[T]:
        value = None if self.value is None else to_typed_value(shape, self.value)
        return Handoff(
            id=self.id, status=self.status, value=value, by=self.by, due_at=self.due_at, ended_at=self.ended_at
        )


class Event(msgspec.Struct, frozen=True):
    """It may be delivered more than once, under the same `id`."""

    id: str
    type: str
    timestamp: datetime
    data: dict[str, Any]  # a hand-off's has its `schema`, `subject`, `runId` and `tags`
    workspace: str | None = None
    actor: str | None = None

    def handoff(self, shape: builtins.type[T]) -> Handoff[T]:
        """The hand-off of a `handoff.*` event, with its value as a `shape`."""
        if not self.type.startswith("handoff."):
            raise ValueError(f"A {self.type} event holds no hand-off.")
        return msgspec.convert(self.data, WireHandoff).typed(shape)


def verify_webhook(body: bytes | str, headers: Mapping[str, str] | Message, secret: str) -> Event:
    """`body` is as it was received. Raises `DecideError` unless `secret` signed it in the last five minutes."""
    try:
        Webhook(secret.strip()).verify(body, dict(headers.items()), json_parse=False)
        return msgspec.json.decode(body, type=Event)
    except WebhookVerificationError as error:
        raise DecideError("unauthorized", "signature", f"The webhook is not the gateway's: {error}.") from None
    except msgspec.DecodeError as error:
        raise unreadable(str(error)) from None
