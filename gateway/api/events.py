"""Reading the log of events."""

from typing import Annotated, get_args

from litestar import get
from msgspec import Meta, Struct

from gateway.api.http.dependencies import Given
from gateway.api.http.guards import viewer_with
from gateway.api.record_types import Limit, NoParams
from gateway.domain.errors import malformed, quoted
from gateway.domain.events import Event, EventType, event_types
from gateway.service import Service
from gateway.store.events import list_events
from gateway.workspaces.principal import Viewer


class EventParams(NoParams):
    after: Annotated[str | None, Meta(description="The id of the last event that you have read.")] = None
    type: tuple[Annotated[str, Meta(description="Such as `handoff.answered` or `budget.*`.")], ...] = ()
    limit: Limit = 100


class EventList(Struct):
    items: list[Event]


@get("/v1/events", summary="Events, oldest first.", guards=[viewer_with("records")])
async def get_events(service: Given[Service], viewer: Given[Viewer], params: Given[EventParams]) -> EventList:
    for pattern in params.type:
        if not event_types(pattern):
            raise malformed(f"No event has the type {quoted(pattern)}: use {', '.join(get_args(EventType))}.")
    own, types = viewer.workspace, [name for pattern in params.type for name in event_types(pattern)]
    return EventList(
        await service.ledger.read_for(own, list_events, own, types, after=params.after, limit=params.limit)
    )


HANDLERS = (get_events,)
