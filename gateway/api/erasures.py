"""Erasing a person from the ledger."""

from litestar import post
from msgspec import Struct

from gateway.api.http.dependencies import Given
from gateway.api.http.guards import viewer_with
from gateway.domain.errors import malformed
from gateway.pipeline.context import checked_id
from gateway.service import Service
from gateway.store.reading.usage import has_records
from gateway.workspaces.principal import Viewer, no_such_workspace


class ErasureRequest(Struct, forbid_unknown_fields=True):
    subject: str


class ErasureParams(Struct, forbid_unknown_fields=True):
    """There are none but `workspace`. A misspelling of it is refused, as it would erase in every workspace."""


class Erasure(Struct):
    erased: int


@post(
    "/v1/erasures",
    summary="Remove a subject's states, digests, tags and run ids. Answers and costs stay.",
    status_code=200,
    guards=[viewer_with("records", admin=True)],
)
async def erase(
    service: Given[Service], viewer: Given[Viewer], params: Given[ErasureParams], payload: Given[ErasureRequest]
) -> Erasure:
    subject = checked_id(payload.subject, "subject")
    if subject is None:
        raise malformed("`subject` is empty: give the value that was sent as `Decide-Subject`.")
    name = viewer.workspace
    if name and name not in service.config.workspaces and not await service.ledger.read(has_records, name):
        raise no_such_workspace(name)
    return Erasure(await service.ledger.erase(name, subject, viewer.name))


HANDLERS = (erase,)
