"""The log of events, and the deliveries that webhooks have failed to take."""

from typing import get_args

from litestar import get, post
from litestar.response.base import ASGIResponse

from gateway.console.visit import HOME, CurrentVisit, Visit, form_of
from gateway.domain.errors import GatewayError, Reason, malformed, quoted
from gateway.domain.events import EventType, event_types
from gateway.domain.webhooks import Webhook
from gateway.events.sentences import console_path, sentence
from gateway.store.deliveries import failed_deliveries, send_again
from gateway.store.events import list_events

_EVENTS_PER_PAGE = 50
_FAILURES_PER_WEBHOOK = 5
_KINDS = tuple(dict.fromkeys(f"{name.partition('.')[0]}.*" for name in get_args(EventType)))


@get(f"{HOME}/activity")
async def show_activity(visit: CurrentVisit) -> ASGIResponse:
    visit.refuse_other_parameters("type", "queued")
    pattern = visit.parameter("type")
    types = event_types(pattern) if pattern else []
    if pattern and not types:
        raise malformed(f"No event has the type {quoted(pattern)}: use one of {', '.join(_KINDS)}.")
    own, before = visit.viewer.workspace, visit.parameter("cursor")
    found = await visit.read(list_events, own, types, before=before, limit=_EVENTS_PER_PAGE + 1, newest_first=True)
    events = found[:_EVENTS_PER_PAGE]
    return await visit.page(
        "activity.html",
        events=events,
        next=events[-1].id if found != events else None,
        kinds=dict.fromkeys((*_KINDS, pattern) if pattern else _KINDS),
        webhooks=[(it, *await visit.read(failed_deliveries, it, _FAILURES_PER_WEBHOOK)) for it in _webhooks(visit)],
        sentence=sentence,
        console_path=console_path,
    )


@post(f"{HOME}/activity/send-again")
async def send_delivery_again(visit: CurrentVisit) -> ASGIResponse:
    form = await form_of(visit.request)
    webhook = next((it for it in _webhooks(visit) if it.id == form.get("webhook")), None)
    if webhook is None:
        raise GatewayError(Reason.NOT_FOUND, "This workspace has no such webhook.")
    await visit.write(send_again, webhook, form.get("event"))
    return visit.redirect("/activity", queued="true")


def _webhooks(visit: Visit) -> list[Webhook]:
    return [it for it in visit.service.config.webhooks.values() if visit.viewer.workspace in (None, it.workspace)]


HANDLERS = (show_activity, send_delivery_again)
