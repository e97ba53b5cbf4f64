"""Each rollout's two sides, and stopping or resuming one."""

from typing import Annotated

from litestar import get, post
from litestar.params import FromPath
from msgspec import Meta

from gateway.api.http.dependencies import Given
from gateway.api.http.guards import viewer_with
from gateway.api.record_types import NoParams
from gateway.domain.errors import GatewayError, Reason, malformed, quoted
from gateway.domain.standings import StopCause
from gateway.quality.guard import switch
from gateway.quality.rollout_reports import RolloutReport, rollout_report, rollout_reports
from gateway.service import Service
from gateway.store.reading.paging import Page
from gateway.workspaces.principal import Viewer, no_such_workspace

_READERS, _MANAGERS = [viewer_with("records")], [viewer_with("manage")]


class RolloutParams(NoParams):
    ended: Annotated[bool, Meta(description="List the latest rollouts that have left the config instead.")] = False


class RolloutPage(Page[RolloutReport]):
    pass


@get("/v1/rollouts", summary="Each shadow's or canary's candidate beside its baseline.", guards=_READERS)
async def list_rollouts(service: Given[Service], viewer: Given[Viewer], params: Given[RolloutParams]) -> RolloutPage:
    own, config = viewer.workspace, service.config
    return RolloutPage(await service.ledger.read_for(own, rollout_reports, config, own, ended=params.ended), None)


@post("/v1/rollouts/{schema:str}/stop", summary="Stop a rollout on every replica.", guards=_MANAGERS, status_code=200)
async def stop_rollout(service: Given[Service], viewer: Given[Viewer], schema: FromPath[str]) -> RolloutReport:
    return await switch_by_hand(service, viewer, schema, "manual")


@post("/v1/rollouts/{schema:str}/resume", summary="Resume a stopped rollout.", guards=_MANAGERS, status_code=200)
async def resume_rollout(service: Given[Service], viewer: Given[Viewer], schema: FromPath[str]) -> RolloutReport:
    return await switch_by_hand(service, viewer, schema, None)


async def switch_by_hand(service: Service, viewer: Viewer, schema: str, cause: StopCause | None) -> RolloutReport:
    """With no cause, it resumes the rollout."""
    config, own = service.config, viewer.workspace
    if own is None:
        raise malformed("An admin's key belongs to no workspace: name one in the header `Decide-Workspace`.")
    if own not in config.workspaces:
        raise no_such_workspace(own)
    if (rollout := config.workspaces[own].rollouts.get(schema)) is None:
        raise GatewayError(Reason.NOT_FOUND, f"{quoted(schema)} has no rollout here: GET /v1/rollouts lists them.")
    report = await service.ledger.read_for(own, rollout_report, config, own, rollout.name)
    report = await service.ledger.write_for(own, switch, rollout, report, cause, viewer.name)
    await service.changes.refresh()
    return report


HANDLERS = (list_rollouts, stop_rollout, resume_rollout)
