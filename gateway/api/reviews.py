"""The review queue, for a team's own tool, and withdrawing a reviewer's labels."""

from typing import Annotated, Literal

from litestar import Response, post
from litestar.params import FromPath
from msgspec import Meta, Struct

from gateway.api.http.dependencies import Given
from gateway.api.http.guards import viewer_with
from gateway.api.record_types import Labels, NoParams
from gateway.reviews import claims
from gateway.reviews.claims import Reviewer
from gateway.reviews.tasks import Task
from gateway.reviews.withdrawal import withdraw_labels
from gateway.service import Service
from gateway.workspaces.principal import Viewer

_REVIEWERS = (viewer_with("review"),)


class ClaimRequest(Struct, forbid_unknown_fields=True):
    schema: Annotated[str | None, Meta(description="Only a task of this `name` or `name@N`.")] = None


class TaskReceipt(Struct):
    id: str
    status: Literal["answered", "declined", "released"]


class WithdrawalRequest(Struct, forbid_unknown_fields=True):
    author: Annotated[str, Meta(min_length=1, max_length=1000)]


class WithdrawalReceipt(Struct):
    withdrawn: int


@post(
    "/v1/reviews/claim",
    summary="Hold the next task for five minutes.",
    guards=_REVIEWERS,
    status_code=200,
    opt={"answer": Task, "optional_body": True, "when_empty": "No task is waiting"},
)
async def claim(service: Given[Service], viewer: Given[Viewer], payload: Given[ClaimRequest]) -> Response[Task | None]:
    await service.ledger.writer.flush(viewer.workspace)  # so that a decision that was just drawn is offered
    held = await service.ledger.write_for(viewer.workspace, claims.claim, _reviewer(viewer), payload.schema)
    return Response(held.shown()) if held else Response(None, status_code=204)


@post(
    "/v1/reviews/{id:str}/answer",
    summary="Answer each of a task's questions. 409 if another reviewer holds it, or it has ended.",
    guards=_REVIEWERS,
    status_code=200,
)
async def answer(
    service: Given[Service], viewer: Given[Viewer], id: FromPath[str], payload: Given[Labels]
) -> TaskReceipt:
    status = await service.ledger.write_for(viewer.workspace, claims.answer, _reviewer(viewer), id, payload.value)
    return TaskReceipt(id, status)


@post(
    "/v1/reviews/{id:str}/release",
    summary="Give a task back, to be offered to others first.",
    guards=_REVIEWERS,
    status_code=200,
)
async def release(service: Given[Service], viewer: Given[Viewer], id: FromPath[str]) -> TaskReceipt:
    await service.ledger.write_for(viewer.workspace, claims.release, _reviewer(viewer), id)
    return TaskReceipt(id, "released")


@post(
    "/v1/labels/withdraw",
    summary="Take one author's labels out of every figure. What they had replaced counts again.",
    guards=[viewer_with("manage")],
    status_code=200,
)
async def withdraw(
    service: Given[Service], viewer: Given[Viewer], params: Given[NoParams], payload: Given[WithdrawalRequest]
) -> WithdrawalReceipt:
    return WithdrawalReceipt(await withdraw_labels(service.ledger, viewer.workspace, payload.author, viewer.name))


def _reviewer(viewer: Viewer) -> Reviewer:
    return Reviewer(viewer.name, viewer.workspace)


HANDLERS = (claim, answer, release, withdraw)
