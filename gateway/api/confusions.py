"""Which answers the models give in place of which."""

from typing import Annotated

from litestar import get
from msgspec import Meta, Struct

from gateway.api.http.dependencies import Given
from gateway.api.http.guards import viewer_with
from gateway.api.record_types import NoParams
from gateway.quality.confusions import AuditedConfusion, list_confusions
from gateway.service import Service
from gateway.workspaces.principal import Viewer


class ConfusionParams(NoParams):
    schema: Annotated[str | None, Meta(description="`name@version`, or a name for all its versions.")] = None


class ConfusionList(Struct):
    items: list[AuditedConfusion]


@get("/v1/quality/confusions", summary="Audited confusions, commonest first.", guards=[viewer_with("records")])
async def confusions(service: Given[Service], viewer: Given[Viewer], params: Given[ConfusionParams]) -> ConfusionList:
    own, schema = viewer.workspace, params.schema or None
    return ConfusionList(await service.ledger.read_for(own, list_confusions, service.config, own, schema))


HANDLERS = (confusions,)
