"""Whether each question's error target holds."""

from litestar import get

from gateway.api.http.dependencies import Given
from gateway.api.http.guards import viewer_with
from gateway.quality.targets import QualityList, list_quality
from gateway.service import Service
from gateway.workspaces.principal import Viewer


@get("/v1/quality", summary="Each question's audited error, against its target.", guards=[viewer_with("records")])
async def quality(service: Given[Service], viewer: Given[Viewer]) -> QualityList:
    return await service.ledger.read_for(viewer.workspace, list_quality, service.config, viewer.workspace)


HANDLERS = (quality,)
