"""For the caller of a decision that was handed to a person: waiting for the answer, or cancelling it."""

from typing import Annotated, Any

from litestar import Request, get, post
from litestar.params import FromPath
from msgspec import Meta

from gateway.api.http.dependencies import Given
from gateway.api.http.guards import viewer_with
from gateway.api.http.headers import bearer_key
from gateway.api.record_types import ListParams, NoParams
from gateway.domain.handoffs import Handoff, HandoffStatus
from gateway.reviews.waiting import MAX_WAIT_SECONDS
from gateway.service import Service
from gateway.store.handoffs.ending import cancel_handoff
from gateway.store.reading.handoffs import ListedHandoff, list_handoffs
from gateway.store.reading.paging import Page
from gateway.workspaces.principal import Viewer


class WaitParams(NoParams):
    wait: Annotated[
        float, Meta(ge=0, description=f"Seconds to wait for its end. Over {MAX_WAIT_SECONDS} counts as that.")
    ] = 0


class HandoffParams(ListParams):
    status: HandoffStatus | None = None
    schema: Annotated[str | None, Meta(description="`name` or `name@N`.")] = None


class HandoffPage(Page[ListedHandoff]):
    pass


@get("/v1/handoffs/{id:str}", summary="One hand-off, with no state.", guards=[viewer_with("decide", "records")])
async def get_handoff(
    request: Request[Any, Any, Any],
    service: Given[Service],
    viewer: Given[Viewer],
    id: FromPath[str],
    params: Given[WaitParams],
) -> Handoff:
    handoff = await service.handoffs.wait(viewer.workspace, id, params.wait)
    service.config.keyring.principal(bearer_key(request.state.exchange.headers))  # it may have been revoked meanwhile
    return handoff


@post(
    "/v1/handoffs/{id:str}/cancel",
    summary="Say that its answer is no longer needed. One that has ended keeps its end.",
    guards=[viewer_with("decide")],
    status_code=200,
)
async def cancel(service: Given[Service], viewer: Given[Viewer], id: FromPath[str]) -> Handoff:
    await service.handoffs.wait(viewer.workspace, id, 0)  # tells "not stored yet" from "not found"
    return await service.ledger.write_for(viewer.workspace, cancel_handoff, viewer.workspace, id, viewer.name)


@get("/v1/handoffs", summary="Hand-offs, newest first.", guards=[viewer_with("records")])
async def get_handoffs(service: Given[Service], viewer: Given[Viewer], params: Given[HandoffParams]) -> HandoffPage:
    own = viewer.workspace
    page = await service.ledger.read_for(own, list_handoffs, own, params.status, params.schema, params.window())
    return HandoffPage(page.items, page.next)


HANDLERS = (get_handoff, cancel, get_handoffs)
